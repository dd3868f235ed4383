"""Examinations as the window builds them: empty when started, and answered one tap at a time."""

from datetime import timedelta

import pytest
from msgspec import structs

from ingest.episode import Episode, ExaminationRecord, select_examination_answers
from ingest.features import observe
from models.bundle import load_bundle
from models.triage.examinations import ModelCallError
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage
from tests.models.example_forms import LEFT_MCA, NORMAL
from tests.models.triage.test_result import NOW


def run_examinations(*forms, rule="worst", bundle=None, history=None):
    records = tuple(
        ExaminationRecord(n, NOW - timedelta(minutes=30 - n), select_examination_answers(form))
        for n, form in enumerate(forms, 1)
    )
    form = {"assessed_at": NOW, "age": 70, "sbp": 150, **(history or {}), **records[-1].answers}
    protocol = load_protocol()
    protocol = structs.replace(protocol, scale=structs.replace(protocol.scale, examination=rule))
    return compute_triage(observe(form, episode=Episode(records)), bundle, protocol)


@pytest.mark.parametrize(
    ("first", "second", "rule", "number", "kind"),
    [
        (NORMAL, {}, "worst", 1, "stroke_unit"),
        (LEFT_MCA, {}, "latest", 1, "thrombectomy_centre"),
        (LEFT_MCA, {"arm_right": 4}, "latest", 1, "thrombectomy_centre"),
        (LEFT_MCA, {"arm_right": 0}, "latest", 2, "undecided"),
        (LEFT_MCA, {"arm_right": 0}, "worst", 1, "thrombectomy_centre"),
        (NORMAL, {"gaze": 2}, "worst", 2, "undecided"),
        (NORMAL, {"gaze": 2, "arm_left": 4}, "worst", 2, "thrombectomy_centre"),
        ({"madrid_direct": 0}, {"gaze": 2}, "worst", 2, "undecided"),
        (NORMAL, {"race": 8}, "worst", 2, "undecided"),
        (NORMAL, {"race": 1}, "worst", 1, "stroke_unit"),
        (NORMAL, {"nihss": 20}, "latest", 2, "undecided"),
        (NORMAL, {"nihss": 3}, "worst", 1, "stroke_unit"),
        (NORMAL, {"hemiparesis": True}, "worst", 2, "undecided"),
        (NORMAL, {"aphasia": True}, "worst", 2, "undecided"),
        (NORMAL, {"hemiparesis": False}, "worst", 1, "stroke_unit"),
        (NORMAL | {"arm_left": 1}, {"hemiparesis": True}, "worst", 1, "stroke_unit"),
        (LEFT_MCA, {"race": 0}, "latest", 2, "undecided"),
        (LEFT_MCA, {"hemiparesis": False}, "latest", 2, "undecided"),
        (LEFT_MCA, {"race": 0}, "worst", 1, "thrombectomy_centre"),
        ({"madrid_direct": 3, "race": 8}, {"face": 2}, "latest", 1, "thrombectomy_centre"),
    ],
)
def test_an_unfinished_examination_routes_only_once_it_could_reverse_the_verdict(
    first, second, rule, number, kind
):
    result = run_examinations(first, second, rule=rule)
    assert (result.routing_examination.number, result.destination.kind) == (number, kind)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"consciousness": 2, "gcs": 7}, {"consciousness": 2}, "GCS 7: airway at risk."),
        ({"consciousness": 3}, {"gcs_eye": 1}, "Coma: airway at risk."),
        (
            {"gcs_eye": 1, "gcs_verbal": 2, "gcs_motor": 4},
            {"gcs_motor": 3},
            "GCS 6: airway at risk.",
        ),
        ({"gcs_eye": 1, "gcs_verbal": 2, "gcs_motor": 4}, {"gcs": 8}, "GCS 8: airway at risk."),
        ({"consciousness": 3}, {"consciousness": 2}, None),
        ({"consciousness": 3}, {"gcs_eye": 4}, None),
        ({"consciousness": 3}, {"gcs": 9}, None),
        ({"gcs": 7}, {"consciousness": 1}, None),
    ],
)
def test_the_airway_alert_holds_until_an_examination_shows_a_recovery(first, second, expected):
    alert = run_examinations(first, second).find_alert("airway")
    assert (alert and alert.text) == expected


def test_an_abandoned_examination_that_may_have_been_positive_is_named():
    destination = run_examinations({"arm_left": 4}, NORMAL).destination
    assert destination.kind == "stroke_unit"
    assert destination.reasons[-1] == "Examination 1 is incomplete and may have been positive."


def test_an_examination_before_a_glucose_dose_gets_no_probability():
    history = {"glucose_given_at": NOW - timedelta(minutes=5)}
    result = run_examinations(LEFT_MCA, bundle=load_bundle("triage"), history=history)
    assert (result.destination.kind, result.estimate.withheld) == ("undecided", True)


def test_an_unchanged_examination_is_not_estimated_again():
    bundle = load_bundle("triage")
    # Both second examinations give the same `nihss_change`, which every estimate reads.
    before, after = (
        run_examinations(LEFT_MCA, NORMAL | {item: 2}, bundle=bundle) for item in ("face", "gaze")
    )
    assert after.estimate is before.estimate
    assert after.examinations[1].estimate != before.examinations[1].estimate


def test_a_failing_model_raises_from_compute_triage(monkeypatch):
    bundle = load_bundle("triage")
    monkeypatch.setattr(bundle, "predict_validated", lambda *_: 1 / 0)
    with pytest.raises(ModelCallError, match="ZeroDivisionError"):
        run_examinations(NORMAL | {"sensory": 1}, bundle=bundle)


def test_a_change_is_dated_by_the_examination_that_first_showed_it():
    assert run_examinations(LEFT_MCA, NORMAL, NORMAL, NORMAL).change.later.number == 2
    assert run_examinations(NORMAL, NORMAL, LEFT_MCA, LEFT_MCA).change.later.number == 3
    assert run_examinations(LEFT_MCA, NORMAL, LEFT_MCA, NORMAL).change.later.number == 4


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("consciousness", (0, 2), (2, "Alertness worse: Hard to rouse (was: Alert).")),
        ("consciousness", (1, 3, 3), (2, "Alertness worse: Coma (was: Drowsy).")),
        ("consciousness", (0, 2, 0), None),
        ("consciousness", (1, 1), None),
        ("gcs", (14, 9), (2, "Worse: GCS from 14 to 9.")),
        ("gcs", (15, 14, 13), (3, "Worse: GCS from 15 to 13.")),
        ("gcs", (15, 14), None),
    ],
)
def test_a_decline_in_consciousness_is_a_deterioration(name, values, expected):
    change = run_examinations(*({name: value} for value in values)).change
    assert (change and (change.later.number, str(change.text))) == expected


def test_a_decline_in_consciousness_outranks_a_simultaneous_improvement():
    result = run_examinations(LEFT_MCA | {"consciousness": 0}, NORMAL | {"consciousness": 1})
    assert result.find_alert("worsened") and not result.find_alert("improved")


@pytest.mark.parametrize("sign", [{"consciousness": 1}, {"dysphagia": True}])
def test_a_sign_suggests_the_basilar_artery_after_a_recovery_only_if_examined_again(sign):
    limbs = dict.fromkeys(("arm_left", "arm_right", "leg_left", "leg_right"), 0)
    assert not run_examinations(LEFT_MCA | sign, limbs).find_alert("basilar_suspected")
    assert run_examinations(LEFT_MCA | sign, limbs | sign).find_alert("basilar_suspected")


def test_a_partial_examination_neither_invents_nor_withdraws_a_subarachnoid_suspicion():
    history = {"headache": True, "anticoagulant": True}
    drowsy = NORMAL | {"consciousness": 1, "face": 1}
    result = run_examinations(drowsy, {"gaze": 0}, history=history)
    assert result.find_alert("subarachnoid_suspected")
    limbs = dict.fromkeys(("arm_left", "arm_right", "leg_left", "leg_right"), 0)
    result = run_examinations(LEFT_MCA | {"consciousness": 1}, limbs, history={"headache": True})
    assert not result.find_alert("subarachnoid_suspected")
