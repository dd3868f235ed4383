import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton

from app.widgets.buttons import Button, ChoiceGroup
from app.widgets.dialog import list_open_dialogs, show_confirmation
from app.widgets.file_picker import FilePickerDialog, pick_directory, pick_save_path
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, create_column
from app.widgets.trend_plot import TrendPlot
from ingest.recording import TimeSeries
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import find_layout_errors, process_events

LEFT_BUTTON = Qt.MouseButton.LeftButton


def set_content(screen, *widgets):
    screen.setLayout(create_column(*widgets))
    process_events()


def test_markup_is_shown_as_typed(screen):
    plain, marked = Label("x", wrap=False), Label("<h1>x</h1>", wrap=False)
    assert marked.sizeHint().height() == plain.sizeHint().height()
    assert marked.sizeHint().width() > 5 * plain.sizeHint().width()
    assert Button("A&E").shortcut().isEmpty()


def test_tapping_the_selected_answer_again_clears_it(screen):
    choices, submitted = ChoiceGroup([(0, "Normal"), (1, "Weak")]), []
    choices.selected.connect(submitted.append)
    set_content(screen, choices)
    tap_buttons(screen, "Normal", "Weak", "Weak")
    assert submitted == [0, 1, None]


def test_a_drag_scrolls_and_taps_nothing_while_a_shaky_tap_counts(screen, qtbot):
    tapped = []
    area = ScrollArea(*(Button(str(n), lambda n=n: tapped.append(n)) for n in range(60)))
    set_content(screen, area)

    def drag(distance):
        handle = screen.windowHandle()
        QTest.mousePress(handle, LEFT_BUTTON, pos=QPoint(200, 584))
        for step in range(1, 11):
            QTest.mouseMove(handle, QPoint(200, 584 - distance * step // 10))
            qtbot.wait(5)
        QTest.mouseRelease(handle, LEFT_BUTTON, pos=QPoint(200, 584 - distance))

    drag(8)
    assert (tapped, area.verticalScrollBar().value()) == ([10], 0)
    drag(300)
    qtbot.waitUntil(lambda: area.verticalScrollBar().value() > 150)
    area.scroll_to_top()
    assert tapped == [10]
    assert not any(button.isDown() for button in area.findChildren(Button))


def test_the_keyboard_accepts_capitals_accents_symbols_and_hardware_keys(screen):
    submitted = []
    keyboard = KeyboardDialog(screen, "Notes", submitted.append)
    keyboard.open()
    tap_buttons(screen, "Shift", "Ñ", "u", "x", "←", "Space", "á @ ?", "é", "&")
    QTest.keyClicks(keyboard.line_edit, "ok")
    QTest.keyClick(keyboard.line_edit, Qt.Key.Key_Return)
    assert submitted == ["Ñu é&ok"]


def test_a_passphrase_is_not_shown(screen):
    keyboard = KeyboardDialog(screen, "Passphrase", print, text="abc", secret=True)
    assert "abc" not in keyboard.line_edit.displayText()


def test_escape_cancels_a_dialog_and_a_tap_outside_it_does_nothing(screen):
    confirmations = []
    dialog = show_confirmation(
        screen, "Delete?", "For good.", "Delete", lambda: confirmations.append(True)
    )
    QTest.mouseClick(dialog, LEFT_BUTTON, pos=QPoint(3, 3))
    assert list_open_dialogs(screen) == [dialog]
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    assert (list_open_dialogs(screen), confirmations) == ([], [])


def test_the_picker_lists_directories_and_matching_files(screen, tmp_path):
    (tmp_path / "stick").mkdir()
    for name in ("Case.XML", "photo.jpg"):
        (tmp_path / "stick" / name).touch()
    submitted = []
    FilePickerDialog(
        screen, "Open", submitted.append, suffixes=[".xml"], initial_directory=tmp_path
    ).open()
    tap_buttons(screen, "stick/")
    assert "photo.jpg" not in collect_text(screen)
    tap_buttons(screen, "Case.XML")
    pick_directory(screen, "Watch", submitted.append, tmp_path / "stick")
    tap_buttons(screen, "Up", "Use this folder")
    assert submitted == [tmp_path / "stick" / "Case.XML", tmp_path]


def test_a_typed_path_that_cannot_be_opened_is_reported(screen, tmp_path):
    (tmp_path / "vitals.csv").touch()
    submitted = []
    pick_directory(screen, "Outbox", submitted.append, tmp_path)
    for name in ("unplugged", "vitals.csv"):
        tap_buttons(screen, "Type a path")
        list_open_dialogs(screen)[-1].line_edit.setText(name)
        tap_buttons(screen, "OK")
        assert f"Cannot open {tmp_path / name}" in collect_text(list_open_dialogs(screen)[-1])
        tap_buttons(screen, "Close")
    assert not submitted


def test_saving_asks_before_replacing_a_file(screen, tmp_path):
    (tmp_path / "a.pdf").touch()
    submitted = []
    pick_save_path(screen, "Save", "a.pdf", submitted.append, tmp_path)
    tap_buttons(screen, "Save here")
    assert submitted == []
    tap_buttons(screen, "Replace it")
    assert submitted == [tmp_path / "a.pdf"]


def test_the_trend_keeps_a_single_spike_among_hours_of_readings(screen):
    times = np.datetime64("2026-01-01T10:00") + np.arange(7200).astype("timedelta64[s]")
    values = np.full(7200, 60.0)
    values[3333] = 180
    plot = TrendPlot()
    set_content(screen, plot)
    plot.set_readings({"heart_rate": TimeSeries.from_unsorted(times, values)})
    image = plot.grab().toImage()
    middle_row = [image.pixelColor(x, image.height() // 2) for x in range(image.width())]
    assert any(colour.blue() - colour.red() > 40 for colour in middle_row)


def test_find_layout_errors_reports_each_error_type(screen):
    widgets = QPushButton("small"), Button("far too many words"), QLabel("rich"), Button("away")
    for widget, box in zip(
        widgets, [(0, 0, 90, 30), (0, 50, 48, 48), (0, 99, 99, 48), (999, 0, 99, 48)], strict=True
    ):
        widget.setParent(screen)
        widget.setGeometry(*box)
        widget.show()
    assert [error.split("'")[1] for error in find_layout_errors(screen)] == [
        w.text() for w in widgets
    ]
