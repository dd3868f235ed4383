import pytest
from msgspec.structs import replace
from PySide6.QtTest import QTest

from app.i18n import tr
from app.pages.cases.import_export import export_cases_incrementally
from app.pages.cases.page import PAGE_SIZE
from app.storage.case_store import CaseStore
from app.widgets.buttons import Button
from ingest.cases.case import Case
from ingest.cases.events import Answered, DestinationDecided, ReadingsTyped, ResultShown
from ingest.cases.file import read_case_file, write_case_file
from ingest.cases.stored_text import restore_text
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors
from tests.ingest.cases.builders import get_time_at_minute, make_complete_case

SEARCH_BUTTON_TEXT = "Search by ID, date, age, notes or diagnosis"
CASE_TITLE = "2026-03-14 10:00  ·  Female  ·  74 years  ·  Zacarias"
PASSPHRASE = "several long words"


@pytest.fixture
def cases_window(window, tmp_path):
    """The window on the Cases page, with one finished case in the store."""
    window.workspace.store.import_cases([make_complete_case()])
    window.workspace.update_settings(export_directory=str(tmp_path))
    window.show_page("cases")
    return window


def submit_text(window, text):
    QTest.keyClicks(get_topmost_widget(window).line_edit, text)
    tap_buttons(window, "OK")


def wait_for_text(qtbot, window, expected_text):
    qtbot.waitUntil(lambda: expected_text in collect_text(window), timeout=20_000)


def test_a_case_keeps_the_result_model_and_protocol_that_were_shown(window):
    workspace = window.workspace
    findings = {"arm_right": 4, "leg_right": 4, "gaze": 2, "commands": 2, "face": 2, "age": 70}
    workspace.add_event(Answered(findings))
    workspace.add_event(ReadingsTyped({"sbp": 150}))
    workspace.add_event(DestinationDecided("thrombectomy_centre"))
    store = CaseStore(workspace.data_directory)
    state = store.resume_live_case().state_at_decision()
    store.close()
    result = state.result_event.result
    assert result.probabilities["lvo"] == workspace.triage.estimate.probabilities["lvo"]
    assert restore_text(result.destination.reasons[0]) == "Madrid-DIRECT 4, positive"
    assert result.destination.reasons[0].template == "{scale} {points}, positive"
    assert state.setup.model["evidence"] == "simulated"
    assert state.setup.protocol["scale"]["cut_off"] == 2


def test_an_idle_case_does_not_grow_and_an_empty_one_is_not_stored(window):
    workspace = window.workspace
    workspace.tick()
    assert workspace.store.list_summaries() == []
    workspace.clock = lambda: get_time_at_minute(0)
    workspace.add_event(ReadingsTyped({"sbp": 150}, at=get_time_at_minute(0)))
    for minutes in range(60):
        workspace.clock = lambda minutes=minutes: get_time_at_minute(minutes)
        workspace.tick()
    assert sum(isinstance(event, ResultShown) for event in workspace.case.events) == 2


def test_details_show_uncertainty_vitals_and_history(window):
    events = make_complete_case().events
    result = replace(events[-3].result, intervals={"lvo": (0.25, 0.8)}, uncertain=True)
    events[-3] = ResultShown(result, at=events[-3].at)
    events[-1] = ReadingsTyped({"sbp": 199}, at=get_time_at_minute(20))
    window.workspace.store.import_cases([Case(events)])
    tap_buttons(window, "Menu", "Cases", CASE_TITLE)
    text = collect_text(get_topmost_widget(window)).replace("\N{NO-BREAK SPACE}", " ")
    assert "Large-vessel occlusion: 61 %  ·  Uncertain · 25 % to 80 %" in text
    assert "On an anticoagulant: Yes" in text
    assert "Vitals: systolic pressure 165 mmHg" in text


def test_search_and_paging_reach_every_case(cases_window):
    cases = [
        Case([Answered({"id": f"P{index:03}"}, at=get_time_at_minute(index + 1))])
        for index in range(PAGE_SIZE)
    ]
    cases_window.workspace.store.import_cases(cases)
    cases_window.show_page("cases")
    assert "Zacarias" not in collect_text(cases_window)
    tap_buttons(cases_window, "Older")
    assert "Zacarias" in collect_text(cases_window)
    tap_buttons(cases_window, SEARCH_BUTTON_TEXT)
    submit_text(cases_window, "p007")
    assert [line[-4:] for line in collect_text(cases_window).splitlines() if "2026-" in line] == [
        "P007"
    ]


def test_entering_a_diagnosis_does_not_modify_the_live_case(cases_window):
    tap_buttons(cases_window, CASE_TITLE)
    assert "Large-vessel occlusion: 61\xa0%\n" in collect_text(cases_window)
    text = collect_text(cases_window)
    assert "%\nModel: triage 1\n" in text
    assert text.index("Simulated evidence") < text.index("Large-vessel occlusion: 61")
    tap_buttons(cases_window, "Hemorrhage", "Close")
    assert [summary.diagnosis for summary in cases_window.workspace.store.list_summaries()] == [
        "hemorrhage"
    ]
    assert cases_window.workspace.case.events == []


def test_a_case_opens_as_the_live_patient_or_goes_to_replay(cases_window):
    requests = []
    cases_window.workspace.page_requested.disconnect()
    cases_window.workspace.page_requested.connect(lambda *request: requests.append(request))
    tap_buttons(cases_window, CASE_TITLE, "Replay", CASE_TITLE, "Open", "Open as the live patient")
    assert cases_window.workspace.state.form["id"] == "Zacarias"
    assert requests == [("replay", cases_window.workspace.case)]


def test_delete_requires_confirmation_and_clears_the_live_case(cases_window):
    workspace = cases_window.workspace
    workspace.add_event(Answered({"age": 50}))
    tap_buttons(cases_window, "Select all", "Delete", "Cancel")
    assert len(workspace.store.list_summaries()) == 2
    tap_buttons(cases_window, "Delete")
    assert "The live patient is among them" in collect_text(cases_window)
    tap_buttons(cases_window, "Delete for good")
    assert (workspace.store.list_summaries(), workspace.state.form) == ([], {})


def test_export_is_deidentified_and_reimport_adds_no_duplicate(cases_window, qtbot, tmp_path):
    tap_buttons(cases_window, "Select all", "Export", "De-identified", "Save here")
    wait_for_text(qtbot, cases_window, "Cases saved: 1")
    tap_buttons(cases_window, "Close")
    [path] = tmp_path.iterdir()
    assert ["id" in case.get_state().form for case in read_case_file(path)] == [False]
    cases_window.open_path(path)
    wait_for_text(qtbot, cases_window, "Shown at the time")
    assert len(cases_window.workspace.store.list_summaries()) == 1


def test_a_complete_copy_restores_deleted_cases(cases_window, qtbot, tmp_path):
    store = cases_window.workspace.store
    store.import_cases([make_complete_case(60)])
    before = store.list_summaries()
    tap_buttons(cases_window, "Select all", "Export", "Complete, encrypted")
    for typed in ("short", PASSPHRASE, "a mistyped passphrase", PASSPHRASE, PASSPHRASE):
        submit_text(cases_window, typed)
    tap_buttons(cases_window, "Save here")
    wait_for_text(qtbot, cases_window, "Cases saved: 2")
    tap_buttons(cases_window, "Close", "Delete", "Delete for good")
    for passphrase, expected_text in (
        ("not the right one", "is wrong"),
        (PASSPHRASE, "imported: 2"),
    ):
        cases_window.open_path(next(tmp_path.iterdir()))
        submit_text(cases_window, passphrase)
        wait_for_text(qtbot, cases_window, expected_text)
        tap_buttons(cases_window, "Close")
    assert set(store.list_summaries()) == set(before)


def test_a_cancelled_export_leaves_no_file(cases_window, tmp_path):
    store = cases_window.workspace.store
    steps = export_cases_incrementally(
        store, [store.list_summaries()[0].id], tmp_path / "x.ictuscase", None
    )
    next(steps)
    steps.close()
    assert list(tmp_path.iterdir()) == []


def test_a_deidentified_case_can_be_replayed_but_never_becomes_the_live_patient(
    window, qtbot, tmp_path
):
    write_case_file(tmp_path / "one.ictuscase", [make_complete_case(95)])
    window.open_path(tmp_path / "one.ictuscase")
    wait_for_text(qtbot, window, "90 or over")
    buttons = {button.text() for button in get_topmost_widget(window).findChildren(Button)}
    assert buttons & {"Open", "Replay"} == {"Replay"}


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_list_and_a_case_fit_every_screen(cases_window, language):
    cases_window.workspace.update_settings(language=language)
    cases_window.show_page("cases")
    for size in SCREEN_SIZES:
        cases_window.resize(*size)
        assert find_layout_errors(cases_window) == []
        tap_buttons(
            cases_window,
            next(line for line in collect_text(cases_window).splitlines() if "Zacarias" in line),
        )
        assert find_layout_errors(get_topmost_widget(cases_window)) == []
        tap_buttons(cases_window, tr("Close"))
