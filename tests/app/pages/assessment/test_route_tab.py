import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.pages.assessment.route.hospital_row import HospitalRow
from app.session.demo_patients import DEMO_PATIENTS
from app.widgets import input_guard
from app.widgets.theme import NIGHT_THEME
from models.region.paths import DEMO_POSITIONS
from tests.app.support.interaction import (
    collect_text,
    find_button,
    get_topmost_widget,
    tap_buttons,
)
from tests.app.support.layout_checks import process_events
from tests.app.support.scenes import wait_for_maps

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def tab(window):
    window.workspace.open_demo_patient(DEMO_PATIENTS["occlusion"])
    window.show_page("route")
    process_events()
    return window.assessment.form.current_tab


def test_a_pan_never_proposes_a_position_and_a_tap_needs_confirmation(window, tab):
    view, initial = tab.map_view, window.workspace.triage.position
    start, initial_x = view.rect().center(), view.centre.x()
    QTest.mousePress(view, LEFT, pos=start)
    QTest.mouseMove(view, start + QPoint(40, 0))
    assert view.centre.x() == pytest.approx(initial_x - 40 * view.metres_per_pixel)
    QTest.mouseMove(view, start)
    QTest.mouseRelease(view, LEFT, pos=start)
    assert "Set position here" not in collect_text(tab)

    QTest.mouseClick(view, LEFT, pos=view.convert_to_pixels(*DEMO_POSITIONS["old_town"]).toPoint())
    assert window.workspace.triage.position == initial
    tap_buttons(tab, "Set position here")
    point = window.workspace.triage.position.point
    assert (point.latitude, point.longitude) == pytest.approx(DEMO_POSITIONS["old_town"], abs=0.002)
    tap_buttons(window, "Undo")
    assert window.workspace.triage.position == initial


def test_a_pinch_zooms_and_a_touch_reaches_the_map_and_its_buttons(window, tab, monkeypatch):
    monkeypatch.setattr(input_guard, "UNEXPECTED_CHANGE_SECONDS", 0)
    monkeypatch.setattr(input_guard, "EXPECTED_CHANGE_SECONDS", 0)
    view, device, handle = tab.map_view, QTest.createTouchDevice(), window.windowHandle()
    centre, initial_scale = view.mapTo(window, view.rect().center()), view.metres_per_pixel

    def send_touch(action, *positions):
        sequence = QTest.touchEvent(handle, device, False)
        for index, position in enumerate(positions):
            getattr(sequence, action)(index, position, handle)
        sequence.commit()
        process_events()

    for action, offset in (("press", 30), ("move", 60), ("release", 60)):
        send_touch(action, centre - QPoint(offset, 0), centre + QPoint(offset, 0))
    assert view.metres_per_pixel == pytest.approx(initial_scale / 2)
    assert "Set position here" not in collect_text(tab)

    button = find_button(tab, "Zoom in")
    for position in (button.mapTo(window, button.rect().center()), centre):
        send_touch("press", position)
        send_touch("release", position)
    assert view.metres_per_pixel == pytest.approx(initial_scale / 4)
    assert "Set position here" in collect_text(tab)
    tap_buttons(tab, "Recentre")
    assert view.metres_per_pixel == pytest.approx(initial_scale)


def test_a_short_pan_renders_nothing_and_a_theme_change_redraws(window, tab):
    view = tab.map_view
    wait_for_maps(window)
    QTest.mousePress(view, LEFT, pos=view.rect().center())
    QTest.mouseMove(view, view.rect().center() + QPoint(100, 0))
    view.repaint()
    assert not view.is_rendering
    QTest.mouseRelease(view, LEFT)
    window.workspace.update_settings(night=True)
    wait_for_maps(window)
    image = view.grab().toImage()
    colours = [image.pixelColor(x, 150).name() for x in range(image.width())]
    assert max(colours, key=colours.count) == NIGHT_THEME.background


def test_a_search_sets_the_position_and_a_row_confirms_a_hospital(window, tab):
    workspace = window.workspace
    assert "Advised" in tab.findChildren(HospitalRow)[0].text()
    tap_buttons(tab, "Find address")
    get_topmost_widget(tab).line_edit.setText("zzzz")
    assert "No match" in collect_text(get_topmost_widget(tab))
    get_topmost_widget(tab).line_edit.setText("estacion ejemplos")
    tap_buttons(tab, "Calle de la Estación")
    assert workspace.triage.position.point.source == "search"
    assert "Calle de la Estación, Los Ejemplos" in collect_text(tab)

    tap_buttons(tab, "Hospital Los Ejemplos")
    assert workspace.state.decision is None
    assert "By the protocol: Thrombectomy centre" in collect_text(get_topmost_widget(tab))
    tap_buttons(tab, "Go to this hospital")
    decision = workspace.state.decision
    assert (decision.kind, decision.hospital) == ("stroke_unit", "Hospital Los Ejemplos")
    assert "Confirmed" in find_button(tab, "Hospital Los Ejemplos").text()


def test_typed_times_and_an_off_map_position_are_stated(window, tab):
    tap_buttons(tab, "Type times")
    get_topmost_widget(tab).drive_buttons["scene_to_centre"].click()
    tap_buttons(tab, *"37", "OK", "Close")
    row_text = find_button(tab, "Hospital Central").text()
    assert "37 min" in row_text
    assert "typed time" in row_text
    window.workspace.routing.set_position(41.5, -22.0)
    assert "Off the map" in collect_text(tab)


def test_the_next_patient_inherits_no_map_or_position(window, tab):
    tap_buttons(tab, "Position source", "Serial GPS receiver", "Baud rate", "9600", "Close")
    settings = window.workspace.settings
    assert (settings.position_source, settings.serial_baud_rate) == ("serial", 9600)
    window.workspace.start_new_case()
    window.show_page("route")
    assert window.assessment.form.current_tab.map_view is None
    assert "Drive to the thrombectomy centre" in collect_text(window)
    assert "Hospital Central" not in collect_text(window)
