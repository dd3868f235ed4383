import threading

import numpy as np
import pytest

from app.result import explanation_worker
from app.result.routes_dialog import DriveTimeForm
from app.session.demo_patients import DEMO_PATIENTS
from app.storage import model_registry
from app.widgets.buttons import Button
from ingest.cases.events import Answered, RecordingAttached
from ingest.core.times import get_current_time, to_wall_clock
from ingest.recording import Recording, TimeSeries
from models.triage.protocol import BUNDLED_PROTOCOL_DIRECTORY
from tests.app.support.interaction import collect_text, find_button, get_topmost_widget, tap_buttons


def wait_for_advice(window, qtbot):
    qtbot.waitUntil(lambda: window.assessment.result_panel.explanation_worker.advice is not None)
    return window.assessment.result_panel.explanation_worker.advice


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("occlusion", ("Thrombectomy centre", "Madrid-DIRECT 4, positive")),
        ("hemorrhage", ("Nearest stroke unit", "Madrid-DIRECT -2, negative")),
        ("minor", ("Nearest stroke unit", "Madrid-DIRECT 0, negative")),
        ("waking", ("Anticoagulated",)),
        ("mimic", ("Hypoglycemia", "Not valid for routing")),
    ],
)
def test_each_demo_shows_its_key_result_and_is_marked_fictional(window, name, expected):
    tap_buttons(window, "Menu", "Demo patients", DEMO_PATIENTS[name].title)
    for text in expected:
        assert text in collect_text(window.assessment.result_panel)
    assert "Fictional patient" in collect_text(window)
    assert [summary.fictional for summary in window.workspace.store.list_summaries()] == [True]
    tap_buttons(window, "Vitals")
    assert len(window.assessment.form.current_tab.trend.readings["sbp"]) > 3


def test_the_probabilities_come_with_their_evidence_and_the_caution(window, show_demo):
    show_demo(window)
    panel_text = collect_text(window.assessment.result_panel)
    for probability in window.workspace.triage.estimate.probabilities.values():
        assert f"{max(1, round(100 * probability))}\N{NO-BREAK SPACE}%" in panel_text
    assert "Simulated evidence" in panel_text
    assert "Not a certified medical device" in panel_text


def test_stages_findings_and_scales_are_one_tap_away_and_the_card_two(window, show_demo, qtbot):
    show_demo(window)
    wait_for_advice(window, qtbot)
    tap_buttons(window, "Why?")
    for expected in ("Large-vessel occlusion, if ischemic", "Gaze", "FAST-ED", "Simulated"):
        assert expected in collect_text(get_topmost_widget(window))
    tap_buttons(window, "Model card")
    assert "Nobody has measured" in collect_text(get_topmost_widget(window))
    assert "AUC" not in collect_text(get_topmost_widget(window))


def test_ask_next_opens_its_question_and_moves_on_once_answered(window, show_demo, qtbot):
    show_demo(window, "waking")
    # Complete the protocol's scale, whose open items precede the model's question.
    window.workspace.add_event(Answered(dict.fromkeys(window.workspace.triage.open_items, 1)))
    question = wait_for_advice(window, qtbot).question
    tap_buttons(window, f"Ask next: {question.label}")
    tap_buttons(window, collect_text(get_topmost_widget(window)).splitlines()[-1])
    assert question.name in window.workspace.state.form
    assert wait_for_advice(window, qtbot).question.name != question.name


def test_a_slow_explanation_blocks_no_tap_and_never_reaches_the_next_patient(
    window, show_demo, qtbot, monkeypatch
):
    started, release = threading.Event(), threading.Event()
    compute_advice = explanation_worker.compute_advice

    def compute_after_release(triage, bundle):
        started.set()
        release.wait(10)
        return compute_advice(triage, bundle)

    show_demo(window)
    wait_for_advice(window, qtbot)
    panel, explained_probabilities = window.assessment.result_panel, []
    assert "Gaze" in panel.prediction_panel.contributions_label.text().splitlines()[0]
    monkeypatch.setattr(explanation_worker, "compute_advice", compute_after_release)
    tap_buttons(window, "Partial palsy")
    qtbot.waitUntil(started.is_set)
    assert panel.prediction_panel.contributions_label.text() == ""
    show_demo(window, "minor")
    worker = panel.explanation_worker
    worker.ready.connect(
        lambda: explained_probabilities.append(worker.advice.explanation.probability)
    )
    release.set()
    wait_for_advice(window, qtbot)
    assert explained_probabilities == pytest.approx(
        [window.workspace.triage.estimate.probabilities["lvo"]], abs=1e-4
    )


def test_an_irregular_rhythm_is_confirmed_as_af_only_by_the_physician(window):
    time = [to_wall_clock(get_current_time()) - np.timedelta64(20, "s")]
    readings = {"heart_rate": TimeSeries.from_unsorted(time, [110])}
    window.workspace.add_event(
        RecordingAttached.from_recording(
            Recording(readings=readings, rhythm=TimeSeries.from_unsorted(time, [0.9]))
        )
    )
    assert "Is it atrial fibrillation?" in collect_text(window)
    assert "atrial_fibrillation" not in window.workspace.observation.form
    tap_buttons(window.assessment.result_panel, "Yes")
    assert window.workspace.state.form["atrial_fibrillation"] is True
    assert "Is it atrial fibrillation?" not in collect_text(window)


def test_an_input_beyond_the_fitted_range_shows_a_warning(window, show_demo):
    show_demo(window)
    window.workspace.add_event(Answered({"age": 6}))
    assert "outside what the model was fitted on" in collect_text(window)
    assert "Uncertain" in collect_text(window)


def test_drive_times_enable_the_route_comparison(window, show_demo):
    show_demo(window)
    tap_buttons(window, "Routes")
    tab = window.assessment.form.current_tab
    buttons = tab.findChild(DriveTimeForm).buttons.values()
    for button, minutes in zip(buttons, ("20", "20", "60"), strict=True):
        assert "Enter all three" in collect_text(tab)
        button.click()
        tap_buttons(window, *minutes, "OK")
    assert "Direct transport is better" in collect_text(tab)
    assert "Direct transport is better" in collect_text(window.assessment.result_panel)


def test_the_physician_can_override_with_a_reason_and_clear_the_decision(window, show_demo):
    show_demo(window)
    tap_buttons(window, "Decide", "Add a reason (optional)", *"fog", "OK", "Nearest stroke unit")
    decision = window.workspace.state.decision
    assert (decision.kind, decision.reason) == ("stroke_unit", "fog")
    assert "The protocol advises: Thrombectomy centre" in collect_text(window)
    assert find_button(window, "Handover").isChecked()
    tap_buttons(window, "Decide", "Take the decision back")
    assert window.workspace.state.decision is None


def test_a_reason_stays_with_the_destination_that_it_was_given_for(window, show_demo):
    show_demo(window)
    tap_buttons(window, "Decide", "Add a reason (optional)", *"fog", "OK", "Nearest stroke unit")
    tap_buttons(window, "Decide", "Nearest stroke unit")
    assert window.workspace.state.decision.reason == "fog"
    tap_buttons(window, "Decide", "Thrombectomy centre")
    assert window.workspace.state.decision.reason == ""
    tap_buttons(window, "Decide", "Add a reason (optional)", *"ice", "OK", "Nearest hospital")
    assert window.workspace.state.decision.reason == "ice"


def test_a_services_scale_hospital_and_phone_reach_the_screen(window, show_demo, tmp_path):
    protocol = tmp_path / "ours.toml"
    protocol.write_text(
        'format_version = 1\nname = "Ours"\n[scale]\nname = "lams"\n'
        '[[hospitals]]\nname = "A & <i>B</i>"\nkind = "thrombectomy_centre"\nphone = "555 0100"\n',
        encoding="utf-8",
    )
    show_demo(window)
    model_registry.install_file(protocol)
    window.workspace.reload_model_and_protocol()
    assert "Still open: Grip" in collect_text(window)
    tap_buttons(window, "No grip")
    assert "A & <i>B</i>\n555\N{NO-BREAK SPACE}0100" in collect_text(
        window.assessment.result_panel.destination_card
    )
    tap_buttons(window, "Decide")
    next(b for b in get_topmost_widget(window).findChildren(Button) if "555" in b.text()).click()
    assert window.workspace.state.decision.hospital == "A & <i>B</i>"
    assert "555\N{NO-BREAK SPACE}0100" in collect_text(
        window.assessment.result_panel.destination_card
    )


def test_a_long_list_of_hospitals_opens_at_the_recommended_destination(window, tmp_path):
    protocol = tmp_path / "ours.toml"
    hospitals = (f'[[hospitals]]\nname = "H{n}"\nkind = "stroke_unit"\n' for n in range(20))
    header = 'format_version = 1\nname = "Ours"\n[scale]\nname = "race"\n'
    protocol.write_text(header + "".join(hospitals), encoding="utf-8")
    model_registry.install_file(protocol)
    window.workspace.reload_model_and_protocol()
    tap_buttons(window, "Unstable", "Decide")
    assert not find_button(window, "Nearest hospital").visibleRegion().isEmpty()


def test_an_absent_or_normal_finding_is_named_as_such(window, show_demo, qtbot):
    show_demo(window)
    window.workspace.add_event(Answered({"atrial_fibrillation": False, "gaze": 0}))
    wait_for_advice(window, qtbot)
    tap_buttons(window, "Why?")
    lines = collect_text(get_topmost_widget(window)).splitlines()
    assert {"No atrial fibrillation", "Gaze (normal)", "Arm"} <= {*lines}


@pytest.mark.parametrize(
    ("findings", "cause"),
    [
        ({"headache": True, "vomiting": True}, "subarachnoid hemorrhage"),
        ({"consciousness": 2, "ataxia": 2}, "posterior-circulation stroke"),
        ({"glucose_mg_dl": 40}, "hypoglycemia"),
    ],
)
def test_an_unusual_presentation_is_uncertain_or_withheld(window, show_demo, findings, cause):
    show_demo(window, "minor")
    window.workspace.add_event(Answered(findings))
    is_withheld = cause == "hypoglycemia"
    assert ("No probabilities" if is_withheld else "Uncertain") in collect_text(window)
    assert not window.assessment.result_panel.critical_alerts.visibleRegion().isEmpty()
    panel_text = collect_text(window.assessment.result_panel)
    assert ("\N{NO-BREAK SPACE}%" in panel_text) != is_withheld
    tap_buttons(window, "Why?")
    assert f"This may be {cause}" in collect_text(get_topmost_widget(window))


def test_a_disputed_madrid_direct_verdict_is_in_view(window, show_demo):
    show_demo(window, "minor")
    window.workspace.add_event(Answered({"arm_right": 4, "leg_right": 4}))
    tap_buttons(window, "Systolic", *"180", "OK")
    assert "Versions of Madrid-DIRECT disagree" in collect_text(
        window.assessment.result_panel.warnings
    )
    assert not window.assessment.result_panel.warnings.visibleRegion().isEmpty()


def test_a_diastolic_above_the_systolic_is_called_out_until_corrected(window):
    tap_buttons(window, "Vitals", "Systolic", *"120", "OK", "Diastolic", *"180", "OK", "Handover")
    assert "Check the pressure, 120/180" in collect_text(window.assessment.result_panel)
    assert "120/180 (impossible: check it)" in collect_text(window.assessment.form)
    tap_buttons(window, "Vitals", "Diastolic", *"80", "OK", "Handover")
    assert "Check the pressure" not in collect_text(window)
    assert "120/80" in collect_text(window.assessment.form)


def test_a_damaged_protocol_is_announced_and_the_shipped_one_followed(launch, show_demo):
    model_registry.install_file(BUNDLED_PROTOCOL_DIRECTORY / "race.toml").current_path.write_text(
        "[scale", encoding="utf-8"
    )
    window = launch()
    show_demo(window)
    assert "protocol cannot be read" in collect_text(window.banners)
    assert "Madrid-DIRECT 4, positive" in collect_text(window.assessment.result_panel.scale_card)


def test_a_damaged_bundle_leaves_the_scales_and_the_destination(launch, show_demo):
    installed_path = model_registry.install_file(
        model_registry.get_triage_slot().shipped_path
    ).current_path
    installed_path.write_bytes(installed_path.read_bytes()[:2000])
    window = launch()
    show_demo(window)
    assert "The model cannot be used" in collect_text(window)
    assert "Thrombectomy centre" in collect_text(window)
    assert "%" not in collect_text(window.assessment)


def test_a_model_that_fails_mid_case_leaves_no_stale_probability(window, show_demo, monkeypatch):
    show_demo(window)
    monkeypatch.setattr(window.workspace.bundle, "predict_raw", lambda *_: 1 / 0)
    tap_buttons(window, "Partial palsy")
    assert "The model cannot be used" in collect_text(window)
    assert "%" not in collect_text(window.assessment)
