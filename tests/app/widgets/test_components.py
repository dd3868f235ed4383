import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor

from app.widgets.bar_chart import StackedBar
from app.widgets.buttons import Button
from app.widgets.chips import Chip, ChipRow
from app.widgets.dialog import list_open_dialogs, show_choices
from app.widgets.layout import ScrollArea, create_column
from app.widgets.navigation_rail import NavigationRail
from app.widgets.notices import AlertRow, CaveatRow, EmptyState
from app.widgets.number_pad import NumberPadDialog
from app.widgets.segmented_control import SegmentedControl
from app.widgets.theme import DAY_THEME
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import find_layout_errors, get_accessible_name, process_events


def set_content(screen, *widgets):
    screen.setLayout(create_column(*widgets, None))
    process_events()


def create_arm_row():
    options = enumerate(["Holds", "Drifts", "Paralysed", "Cannot test"])
    return SegmentedControl(
        options, severities={0: "normal", 1: "mild", 2: "severe"}, name="Right arm"
    )


def get_fill(widget):
    return widget.grab().toImage().pixelColor(widget.width() // 2, 2).name()


def test_each_severity_has_its_own_fill_and_selection_moves_no_segment(screen):
    row = create_arm_row()
    set_content(screen, row)
    geometries = [button.geometry() for button in row.buttons.values()]
    fills = {get_fill(row.buttons[0])}
    for value, button in row.buttons.items():
        tap_buttons(screen, button.text())
        assert row.value == value
        assert [button.geometry() for button in row.buttons.values()] == geometries
        fills.add(get_fill(button))
    assert len(fills) == 5
    assert get_accessible_name(row.buttons[1]) == "Right arm: Drifts"


def test_a_previous_answer_is_marked_and_not_selected(screen):
    row = create_arm_row()
    set_content(screen, row)
    unmarked_image = row.grab().toImage()
    row.set_previous_value(0)
    assert row.value is None and not row.buttons[0].isChecked()
    assert row.grab().toImage() != unmarked_image
    assert row.buttons[0].accessibleDescription() == "Previous answer"
    row.set_previous_value(None)
    assert row.grab().toImage() == unmarked_image


def test_chips_wrap_to_the_available_width(screen):
    chips = ChipRow(Chip(f"Item {number} +1") for number in range(6))
    line_height = chips.heightForWidth(2000)
    assert line_height == chips.sizeHint().height()
    assert 2 * line_height < chips.heightForWidth(chips.sizeHint().width() - 1) < 3 * line_height
    chips.set_chips([])
    assert chips.heightForWidth(200) == 0


def test_alerts_differ_from_each_other_and_from_a_caveat_and_hide_when_empty(screen):
    rows = [AlertRow("Text", severity) for severity in ("critical", "warning", "info")]
    set_content(screen, *rows, caveat := CaveatRow("Text"))
    image = screen.grab().toImage()
    fills = {image.pixelColor(row.pos() + QPoint(500, 5)).name() for row in (*rows, caveat)}
    assert len(fills) == 4
    rows[0].set_alert("", "critical")
    assert [row.isVisible() for row in rows] == [False, True, True]


def test_the_stacked_bar_divides_its_width_by_the_fractions(screen):
    bar = StackedBar()
    set_content(screen, bar)
    bar.set_fractions([0.5, 0.1, 0.3, 0.1])
    image = bar.grab().toImage()
    colours = [image.pixelColor(round(x * bar.width()), 7) for x in (0.48, 0.52, 0.62, 0.92)]
    assert colours == list(map(QColor, DAY_THEME.series))


def test_the_rail_keeps_one_section_selected(screen):
    rail = NavigationRail([("exam", "Exam", "stethoscope"), ("vitals", "Vitals", "activity")])
    selected_keys = []
    rail.selected.connect(selected_keys.append)
    set_content(screen, rail)
    tap_buttons(screen, "Vitals", "Vitals")
    assert selected_keys == ["vitals", "vitals"]
    assert [button.isChecked() for button in rail.buttons.values()] == [False, True]
    assert find_layout_errors(screen) == []


def test_an_empty_state_offers_its_action(screen):
    taps = []
    action = Button("Import", lambda: taps.append("import"), "primary", icon="download")
    set_content(screen, EmptyState("inbox", "No cases", "Import a case file.", action))
    tap_buttons(screen, "Import")
    assert taps == ["import"]
    assert "Import a case file." in collect_text(screen)


def test_a_result_key_replaces_the_typed_number(screen):
    results = []
    pad = NumberPadDialog(screen, "Glucose", results.append)
    pad.add_result_key("LO", lambda: results.append("LO"))
    pad.open()
    tap_buttons(screen, "4", "LO")
    assert (results, list_open_dialogs(screen)) == (["LO"], [])


@pytest.mark.parametrize(("option_count", "scrolls"), [(1, False), (9, False), (30, True)])
def test_a_list_of_choices_scrolls_only_if_it_exceeds_the_window(screen, option_count, scrolls):
    options = [(index, "A text that wraps. " * 6) for index in range(option_count)]
    dialog = show_choices(screen, "Choose", options, print)
    assert find_layout_errors(screen) == []
    area = dialog.findChild(ScrollArea)
    assert (area.verticalScrollBar().maximum() > 0) == scrolls
    assert area.height() <= 70 * option_count


def test_a_control_without_an_accessible_name_is_a_layout_error(screen):
    set_content(
        screen, Button(icon="x", icon_only=True), Button("Menu", icon="menu", icon_only=True)
    )
    assert find_layout_errors(screen) == ["'' has no accessible name"]
