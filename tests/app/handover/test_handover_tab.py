from datetime import timedelta

from fhir.resources.R4B.bundle import Bundle

from app.widgets.labels import Label
from ingest.cases.case import Case
from ingest.cases.events import Answered, ExaminationStarted, ReadingsTyped, RecordingAttached
from tests.app.handover.episodes import make_crowded_case
from tests.app.handover.readers import decode_qr_code, extract_pdf_text
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors, process_events
from tests.ingest.cases.builders import make_recording


def test_missing_fields_can_be_answered_from_the_handover_tab(window):
    tap_buttons(
        window,
        "Handover",
        "Anticoagulant?",
        "No",
        "Sex",
        "Female",
        "Glucose",
        *"99",
        "OK",
    )
    tap_buttons(window, "Prior mRS", "0 No symptoms", "Last known well", "1 h ago")
    tap_buttons(window, "Age", *"70", "OK", "Pressure", *"150", "OK")
    assert "No anticoagulants" in collect_text(window)
    tap_buttons(window, "Recent surgery?", "Yes", "Weight", *"80", "OK")
    text = collect_text(window)
    assert "Recent surgery, baseline mRS 0, weight 80 kg." in text
    assert not {"Anticoagulant?", "Prior mRS", "Sex", "Weight"} & set(text.splitlines())


def test_the_tab_follows_the_case_and_saves_both_files(window, tmp_path):
    window.workspace.update_settings(export_directory=str(tmp_path))
    window.show_page("handover")
    window.workspace.add_event(Answered({"age": 74}))
    assert "74-year-old" in collect_text(window)
    tap_buttons(window, "Save PDF", "Save here", "Save FHIR", "Save here")
    assert "74-year-old" in extract_pdf_text(next(tmp_path.glob("*.pdf")).read_bytes())
    Bundle.model_validate_json(next(tmp_path.glob("*.fhir.json")).read_bytes())
    tap_buttons(window, "QR code")
    assert "74-year-old" in decode_qr_code(get_topmost_widget(window).grab().toImage())


def test_a_deleted_export_directory_is_reported(window, tmp_path):
    window.workspace.update_settings(export_directory=str(tmp_path))
    window.show_page("handover")
    tap_buttons(window, "Save PDF")
    tmp_path.rmdir()
    tap_buttons(window, "Save here")
    assert "Not saved" in collect_text(window)


def test_striking_a_typed_pressure_removes_both_values(window):
    workspace = window.workspace
    start = workspace.clock() - timedelta(minutes=3)
    typed = {0: {"sbp": 150}, 10: {"dbp": 85}, 120: {"sbp": 250}, 130: {"dbp": 140}}
    events = (ReadingsTyped(v, at=start + timedelta(seconds=s)) for s, v in typed.items())
    workspace.open_case(Case(events))
    tap_buttons(window, "Vitals", "Strike out a reading")
    artefact_row = next(
        line for line in collect_text(get_topmost_widget(window)).splitlines() if "250" in line
    )
    tap_buttons(window, artefact_row, "Strike out as an artefact", "Handover")
    assert "Pressure 150/85" in collect_text(window)
    assert workspace.observation.features["dbp_max"] == 85
    assert artefact_row.endswith("250/140 mmHg")
    tap_buttons(window, "Undo")
    assert "Severe hypertension: 250/140" in collect_text(window)


def test_saved_notice_is_hidden_after_the_next_entry(window, tmp_path):
    window.workspace.update_settings(export_directory=str(tmp_path))
    tap_buttons(window, "Forced deviation", "Handover", "Save FHIR", "Save here")
    window.workspace.tick()
    assert "Saved as" in collect_text(window)
    tap_buttons(window, "Anticoagulant?", "Yes")
    assert "Saved as" not in collect_text(window)


def test_open_qr_code_follows_the_case(window):
    workspace = window.workspace
    workspace.add_event(ReadingsTyped({"sbp": 150}))
    tap_buttons(window, "Handover", "QR code")
    workspace.add_event(ReadingsTyped({"sbp": 230}))
    assert "230 systolic" in decode_qr_code(get_topmost_widget(window).grab().toImage())
    workspace.undo_last_entry()
    assert "Pressure 150 systolic" in decode_qr_code(get_topmost_widget(window).grab().toImage())


def test_saved_notice_is_hidden_when_the_monitor_adds_a_reading(window, tmp_path):
    workspace = window.workspace
    workspace.update_settings(export_directory=str(tmp_path))
    workspace.add_event(RecordingAttached.from_recording(make_recording(sbp={0: 150})))
    tap_buttons(window, "Handover", "Save FHIR", "Save here")
    assert "Saved as" in collect_text(window)
    grown = make_recording(sbp={0: 150, 1: 230})
    workspace.add_event(
        workspace.state.attachment.make_extension_event(grown, 0, workspace.clock())
    )
    assert "Saved as" not in collect_text(window)


def test_the_tab_shows_what_changed_since_the_pre_alert(window):
    workspace = window.workspace
    workspace.add_event(Answered({"age": 74}))
    window.show_page("handover")
    assert "since the pre-alert" not in collect_text(window)
    workspace.add_event(Answered({"pre_alert_at": workspace.clock()}))
    assert "Nothing new since the pre-alert" in collect_text(window)
    workspace.add_event(ReadingsTyped({"sbp": 230, "dbp": 120}))
    expected = "Update on the 74-year-old patient. Severe hypertension: 230/120."
    assert expected in collect_text(window)


def test_the_destination_of_a_crowded_case_is_in_view_in_spanish(window):
    window.workspace.open_case(make_crowded_case())
    window.workspace.update_settings(language="es")
    window.show_page("handover")
    for size in SCREEN_SIZES:
        window.resize(*size)
        process_events()
        [label] = [
            item
            for item in window.findChildren(Label)
            if item.text().startswith("Destino: Hospital") and item.isVisible()
        ]
        assert label.visibleRegion().boundingRect() == label.rect()
        assert label.height() >= label.heightForWidth(label.width())
        assert find_layout_errors(window) == []


def test_the_buttons_of_every_missing_field_fit_in_spanish(window):
    window.workspace.update_settings(language="es")
    window.resize(1024, 768)
    window.show_page("handover")
    for answers in ({"on_waking": True}, {"anticoagulant": True}):
        window.workspace.add_event(Answered(answers))
        process_events()
        assert find_layout_errors(window) == []


def test_the_questions_use_the_spare_height_and_yield_it_to_a_long_text(window):
    window.resize(1024, 768)
    tap_buttons(window, "Handover")
    tab = window.assessment.form.current_tab
    process_events()
    assert tab._missing_fields._scroll_area.verticalScrollBar().maximum() == 0
    assert tab._text_area.verticalScrollBar().maximum() == 0
    full_height = tab._missing_fields.height()
    for findings in ({"gaze": 2}, {"face": 2}, {"arm_left": 4}, {"language": 2}, {"vertigo": True}):
        window.workspace.add_event(ExaminationStarted(findings))
    window.workspace.add_event(
        Answered({"consciousness": 3, "pre_alert_at": window.workspace.clock()})
    )
    process_events()
    process_events()
    assert tab._missing_fields.height() < full_height
