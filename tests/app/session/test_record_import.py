import json
import os
import shutil

import pytest

from app.handover.live_case import build_live_handover
from app.handover.pdf import render_handover_pdf
from app.pages.assessment.record_offer_card import RecordOfferCard
from app.session import directory_watcher
from app.session.monitor_import import controller as controller_module
from app.session.reader_process import _read_export
from ingest.cases.deidentify import deidentify
from ingest.cases.events import Answered, RecordingAttached, TwelveLeadAttached
from ingest.cases.redaction import redact_removed_recordings
from ingest.recording import Recording
from tests.app.handover.readers import extract_pdf_text

PATIENT = {"resourceType": "Patient", "identifier": [{"value": "A7"}], "gender": "male"}


@pytest.fixture
def watched(window, tmp_path, monkeypatch):
    """A watched directory, polled quickly and read without starting a subprocess."""

    def read_export(path, attempt):
        if isinstance(response := _read_export(path, False), Exception):
            raise response
        return response

    monkeypatch.setattr(controller_module, "POLL_INTERVAL_MS", 10)
    monkeypatch.setattr(directory_watcher, "read_export_in_subprocess", read_export)
    (directory := tmp_path / "watched").mkdir()
    window.workspace.update_settings(watch_directory=str(directory))
    window.show_page("vitals")
    return directory


def drop_record(qtbot, window, path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    card = window.findChild(RecordOfferCard)
    qtbot.waitUntil(card.isVisible, timeout=30_000)
    return card


def test_record_needs_a_tap_is_undoable_and_is_not_offered_to_the_next_patient(
    qtbot, window, watched
):
    workspace = window.workspace
    (watched / "ictus-20260101-1000-abcd-arrival.fhir.json").write_text(
        json.dumps(PATIENT | {"identifier": [{"value": "B8"}]})
    )
    card = drop_record(qtbot, window, watched / "patient.json", PATIENT)
    assert "A7" in card.details.text()
    assert not workspace.state.form
    card.fill_button.click()
    assert workspace.state.form == {"id": "A7", "sex": "male"}
    workspace.undo_last_entry()
    assert not workspace.state.form
    workspace.start_new_case()
    assert workspace.monitor_controller.record_offer is None


@pytest.mark.parametrize("replace_entered", [False, True])
def test_entered_values_are_replaced_only_on_request(qtbot, window, watched, replace_entered):
    entered = {"id": "B8", "glucose_mmol_l": 5.5}
    window.workspace.add_event(Answered(dict(entered)))
    card = drop_record(qtbot, window, watched / "form.csv", "id;edad;glucose_mg_dl\nA7;81;140\n")
    assert "another patient ID" in card.warnings.text()
    (card.replace_button if replace_entered else card.fill_button).click()
    expected = {"id": "A7", "glucose_mg_dl": 140} if replace_entered else entered
    assert window.workspace.state.form == expected | {"age": 81}


def test_unanswered_record_has_a_warning_in_the_next_case(qtbot, window, watched):
    drop_record(qtbot, window, watched / "patient.json", PATIENT)
    workspace, controller = window.workspace, window.workspace.monitor_controller
    shown = controller.record_offer
    workspace.start_new_case()
    controller.accept_record(shown)
    assert not workspace.state.form
    assert controller.record_offer.warnings


def test_record_written_before_start_up_has_a_warning(qtbot, window, watched, tmp_path):
    (path := tmp_path / "patient.json").write_text(json.dumps(PATIENT))
    written_at = window.workspace.clock().timestamp() - 600
    os.utime(path, (written_at, written_at))
    path.rename(watched / path.name)
    controller = window.workspace.monitor_controller
    qtbot.waitUntil(lambda: controller.record_offer is not None, timeout=30_000)
    assert controller.record_offer.warnings == ("The record arrived before this case was opened.",)


def test_superseded_record_of_the_same_patient_is_not_offered(qtbot, window, watched):
    controller = window.workspace.monitor_controller
    drop_record(qtbot, window, watched / "first.json", {"id": "A7", "age": 18})
    card = drop_record(qtbot, window, watched / "second.json", {"id": "A7", "age": 81})
    qtbot.waitUntil(lambda: controller.record_offer.additions["age"] == 81)
    controller.accept_record(controller.record_offer)
    assert not card.isVisible()


def test_twelve_lead_joins_the_attached_vitals(qtbot, window, watched, real_data):
    workspace, controller = window.workspace, window.workspace.monitor_controller
    vitals = Recording().with_reading("heart_rate", workspace.clock(), 80)
    workspace.add_event(RecordingAttached.from_recording(vitals))
    os.utime(shutil.copyfile(real_data / "ecg-formats/sierra/129DYPRG.XML", watched / "ecg.xml"))
    qtbot.waitUntil(lambda: controller.offer is not None, timeout=30_000)
    assert controller.offer.is_stale
    controller.accept_offer(controller.offer, as_just_measured=True)
    recording = workspace.state.recording
    assert list(recording.readings["heart_rate"].values) == [80]
    assert len(recording.twelve_leads[0].leads) == 12
    assert recording.twelve_leads[0].rhythm in workspace.observation.features.values()
    assert controller.offer is None
    pdf_text = extract_pdf_text(render_handover_pdf(build_live_handover(workspace)))
    assert "Sinus bradycardia" in pdf_text
    assert "measure by the squares" in pdf_text
    (shared,) = deidentify(workspace.case).get_state().twelve_leads
    assert shared.original.patient_id == ""
    assert shared.original.twelve_leads[0].statements == ()

    controller.detach_twelve_leads()
    assert controller.offer is None
    assert not workspace.state.recording.twelve_leads
    exported = redact_removed_recordings(workspace.case)
    assert not any(isinstance(event, TwelveLeadAttached) for event in exported.events)
    workspace.undo_last_entry()
    assert workspace.state.recording.twelve_leads
