from datetime import timedelta

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.pages.protocol_editor.location_dialog import LocationDialog
from app.storage import model_registry
from ingest.cases.case import Case
from ingest.cases.events import Answered, DestinationDecided, PositionEntered
from ingest.cases.position import Position
from models.region.paths import DEMO_PROTOCOL_PATH, DEMO_REGION_PATH
from models.region.reader import load_region
from models.triage.protocol import DutyHours, Hospital, Transfer, load_protocol
from tests.app.support.interaction import (
    collect_text,
    find_button,
    get_topmost_widget,
    tap_buttons,
)
from tests.app.support.layout_checks import process_events


def open_editor(window):
    window.show_page("protocol_editor")
    process_events()
    return window.pages["protocol_editor"]


def enter_text(window, text):
    get_topmost_widget(window).line_edit.setText(text)
    tap_buttons(window, "OK")


def test_a_protocol_is_written_by_touch_and_survives_a_call_out(window):
    page = open_editor(window)
    tap_buttons(page, "Longest drive to the centre", *"45", "OK", "Hospitals")
    for name, kind in (("North", "Thrombectomy centre"), (" East ", "Stroke unit")):
        tap_buttons(page, "Add hospital")
        enter_text(window, name)
        tap_buttons(page, kind)
    tap_buttons(page, "To North", *"25", "OK", "Location", "Type coordinates")
    enter_text(window, "40,5")
    enter_text(window, "40,5 -3,25")
    tap_buttons(page, "Use this location", "Add duty hours", "Ends at", "15:30", "OK")

    window.workspace.start_new_case()
    assert window.workspace.protocol.hospitals == ()
    page = open_editor(window)
    tap_buttons(page, "Rota", "Mon", "North", "OK")
    assert "no centre on call on Tuesday" in collect_text(page)
    assert "Gap" in collect_text(page)
    tap_buttons(page, "Review and install")
    tap_buttons(window, "Install")

    installed = model_registry.load_active_protocol()
    assert installed.hospitals == (
        Hospital("North", "thrombectomy_centre"),
        Hospital(
            "East", "stroke_unit", latitude=40.5, longitude=-3.25, duty_hours=(DutyHours(8, 15.5),)
        ),
    )
    assert installed.transfers == (Transfer("East", "North", 25),)
    assert installed.travel.max_total_minutes == 45
    assert installed.rota.duties[0].weekdays == ("monday",)
    assert not open_editor(window).draft.path.exists()


def test_an_invalid_change_is_rejected_and_a_valid_one_can_be_undone(window):
    page = open_editor(window)
    tap_buttons(page, "Positive from", *"50", "OK")
    assert "the cut-off must be from 1" in collect_text(get_topmost_widget(page))
    tap_buttons(page, "Close", "Positive from", "3", "OK")
    assert load_protocol(page.draft.path).scale.cut_off == 3
    tap_buttons(page, "Discard", "Discard")
    assert not page.draft.path.exists()
    tap_buttons(page, "Undo change")
    assert find_button(page, "Positive from").text().endswith("3")


def test_recorded_trips_calibrate_the_draft(window, qtbot):
    page = open_editor(window)
    tap_buttons(page, "Calibrate from recorded trips")
    assert "20" in collect_text(get_topmost_widget(page))
    tap_buttons(page, "Close")
    assert not page.draft.is_modified

    start = window.workspace.clock() - timedelta(hours=2)
    end = start + timedelta(minutes=15)
    cases = [Case() for _ in range(20)]
    for case in cases:
        case.add_event(PositionEntered(Position(40, -3, "map", {"North": 10}), at=start))
        case.add_event(DestinationDecided("stroke_unit", "North", at=start))
        case.add_event(Answered({"departed_at": start}, at=start))
        case.add_event(Answered({"arrived_at": end}, at=end))
    window.workspace.store.import_cases(cases)
    tap_buttons(page, "Calibrate from recorded trips")
    qtbot.waitUntil(lambda: page.draft.is_modified)
    calibration = page.draft.protocol.calibration
    assert (calibration.factor, calibration.trip_count) == (1.5, 20)


def test_a_stale_or_damaged_draft_is_reported(window):
    page = open_editor(window)
    tap_buttons(page, "Positive from", "3", "OK")
    model_registry.install_file(DEMO_PROTOCOL_PATH)
    window.workspace.reload_model_and_protocol()
    assert "was replaced after this draft" in collect_text(open_editor(window))
    page.draft.path.write_bytes(b"[[")
    assert "draft cannot be read" in collect_text(open_editor(window))
    assert page.draft.protocol == load_protocol(DEMO_PROTOCOL_PATH)


def test_undo_cannot_restore_a_protocol_that_was_replaced(window):
    tap_buttons(open_editor(window), "Positive from", "3", "OK", "Discard", "Discard")
    assert open_editor(window).draft.can_undo
    model_registry.install_file(DEMO_PROTOCOL_PATH)
    window.workspace.reload_model_and_protocol()
    draft = open_editor(window).draft
    draft.undo()
    assert draft.protocol == load_protocol(DEMO_PROTOCOL_PATH)


def test_the_protocol_is_saved_to_a_file(window, tmp_path):
    window.workspace.update_settings(export_directory=str(tmp_path))
    tap_buttons(open_editor(window), "Save to a file", "Save here")
    assert load_protocol(tmp_path / "protocol.toml") == window.workspace.protocol


def test_a_hospital_is_placed_by_a_tap_on_the_map(window):
    hospitals, locations = load_protocol(DEMO_PROTOCOL_PATH).hospitals, []
    dialog = LocationDialog(
        window, hospitals[0], hospitals, load_region(DEMO_REGION_PATH), locations.append
    )
    dialog.open()
    process_events()
    view = dialog.map_view
    position = view.rect().center() + QPoint(0, 100)
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=position)
    expected_latitude = hospitals[0].latitude - 100 * view.metres_per_pixel / 111_195
    tap_buttons(window, "Use this location")
    assert locations == [pytest.approx((expected_latitude, hospitals[0].longitude), abs=1e-4)]
