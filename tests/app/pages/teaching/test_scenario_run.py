"""The scenario engine, grading and drills, below the window."""

from random import Random

import pytest
from msgspec.structs import replace

from app.pages.teaching.answer_key import play_answer_key
from app.pages.teaching.attempt_log import build_attempt
from app.pages.teaching.checks import CHECKS
from app.pages.teaching.drill import DRILL_KINDS, compute_kind_weights, draw_drill, generate_drill
from app.pages.teaching.grading import grade_scenario
from app.pages.teaching.library import load_bundled_lessons, read_lessons, write_lessons
from app.pages.teaching.scenario_run import ScenarioRun
from ingest.cases.events import Answered, ExaminationStarted, GlucoseMeasured, TreatmentGiven
from ingest.schema.consistency import find_form_conflicts
from models.triage.protocol import load_protocol

PROTOCOL = load_protocol()
CENTRE, UNIT = "thrombectomy_centre", "stroke_unit"
HYPOGLYCEMIA, BASILAR, ANTICOAGULATED, WORSENING = (
    load_bundled_lessons()[index] for index in (4, 6, 8, 12)
)


def record_checks(run, *, skipped=(), is_guessing=False):
    """Record the true values of every check, without making those in `skipped`."""
    for name, check in CHECKS.items():
        if name not in skipped:
            run.perform_check(name)
        values = run.compute_true_values(run.seconds)
        values = {field: values[field] for field in check.fields if field in values}
        if values and (is_guessing or name not in skipped):
            run.add_entry(GlucoseMeasured(values) if name == "glucose" else Answered(values))


def finish_run(run, destination):
    run.choose_destination(destination)
    if run.next_step == "pre_alert":
        run.send_pre_alert()
        run.depart()
    while run.next_step == "drive":
        run.drive_on()
    run.send_update()
    return grade_scenario(run, None, PROTOCOL)


def test_only_age_sex_and_the_monitor_are_known_at_the_start():
    observation = ScenarioRun(BASILAR).observe()
    assert observation.form.keys() == {"age", "sex", "on_scene_at", "assessed_at"}
    assert observation.latest["sbp"][1] == 170


def test_the_monitor_measures_every_three_minutes():
    run = ScenarioRun(BASILAR)
    assert [run.advance_clock(seconds) for seconds in (179, 1, 179, 181)] == [
        False, True, False, True,
    ]  # fmt: skip
    assert len(run.observe().readings["sbp"].values) == 3 + 3


@pytest.mark.parametrize("is_guessing", [False, True])
def test_the_basilar_case_cannot_be_passed_without_the_posterior_checks(is_guessing):
    run, skipped = ScenarioRun(replace(BASILAR, stages=())), ["alertness", "speech", "brainstem"]
    record_checks(run, skipped=skipped, is_guessing=is_guessing)
    graded = finish_run(run, CENTRE)
    assert graded.is_destination_correct
    assert (graded.is_passed, graded.skipped_checks) == (False, skipped)
    assert {"consciousness", "dysarthria", "ataxia"} <= {
        finding.name for finding in graded.findings if not finding.is_correct
    }


def test_glucose_changes_the_patient_only_if_it_is_given():
    run = ScenarioRun(HYPOGLYCEMIA)
    run.add_entry(TreatmentGiven("glucose_given_at"))
    run.undo_entry()
    run.advance_clock(1200)
    assert run.compute_true_values(run.seconds)["glucose_mg_dl"] == 36
    record_checks(run)
    graded = finish_run(run, UNIT)
    assert (graded.is_passed, graded.missed_treatments) == (False, ["glucose_given_at"])


def test_treating_the_glucose_before_examining_passes():
    run = ScenarioRun(HYPOGLYCEMIA)
    run.perform_check("glucose")
    run.add_entry(GlucoseMeasured({"glucose_mg_dl": 36}))
    run.add_entry(TreatmentGiven("glucose_given_at"))
    run.advance_clock(8 * 60)
    record_checks(run)
    graded = finish_run(run, UNIT)
    assert graded.is_passed
    assert not graded.omissions
    assert graded.correct_finding_count == len(graded.findings) > 0


@pytest.mark.parametrize("reexamines", [False, True])
def test_a_change_in_transit_has_to_be_examined(reexamines):
    run = ScenarioRun(WORSENING)
    record_checks(run)
    run.choose_destination(UNIT)
    run.send_pre_alert()
    run.depart()
    run.drive_on()
    if reexamines:
        run.add_entry(ExaminationStarted())
        record_checks(run)
    graded = finish_run(run, CENTRE)
    assert graded.is_passed == reexamines
    assert [item.name for item in graded.omissions] == ([] if reexamines else ["scale", "worsened"])
    arm_grades = [item for item in graded.findings if item.name == "arm_right"]
    assert [(item.given, item.expected) for item in arm_grades] == [
        (1, 1), (4 if reexamines else None, 4),
    ]  # fmt: skip


def test_a_witness_cannot_be_outrun_and_the_unrecorded_drug_is_an_omission():
    run = ScenarioRun(ANTICOAGULATED)
    record_checks(run)  # 5 minutes; the medication list arrives after 6.
    graded = finish_run(run, CENTRE)
    assert [item.name for item in graded.omissions] == [
        "anticoagulant", "anticoagulant_drug", "anticoagulant_last_dose",
    ]  # fmt: skip


@pytest.mark.parametrize("kind", DRILL_KINDS)
def test_drill_patients_are_valid_distinct_and_routed_as_their_kind(kind, tmp_path):
    lessons = [generate_drill(kind, Random(seed)) for seed in range(3)]
    write_lessons(tmp_path / "drill.ictuslesson", lessons)
    assert read_lessons(tmp_path / "drill.ictuslesson") == lessons
    assert lessons[0].findings != lessons[1].findings != lessons[2].findings
    for lesson in lessons:
        run = play_answer_key(lesson, None, PROTOCOL)
        assert run.destination == (CENTRE if lesson.diagnosis == "lvo" else UNIT)
        assert not find_form_conflicts(run.observe().form)


def test_the_drill_favours_kinds_that_went_wrong_until_they_go_right():
    run = ScenarioRun(BASILAR)
    failed = build_attempt(finish_run(run, UNIT), "", "", run.now)
    passed = replace(failed, passed=True, destination_right=True, findings_wrong="")
    version_1 = replace(failed, kind="", passed=None)
    histories = [], [failed], [version_1], [failed, passed], [failed, *[passed] * 3]
    assert [compute_kind_weights(item)["basilar"] for item in histories] == [2, 8, 8, 4.5, 1]
    random = Random(0)
    basilar_count = sum(draw_drill([failed], random).kind == "basilar" for _ in range(300))
    assert 70 < basilar_count < 130  # Weight 8 of 24.


def test_the_key_sends_the_pre_alert_before_it_departs():
    for lesson in (WORSENING, HYPOGLYCEMIA):
        run = play_answer_key(lesson, None, PROTOCOL)
        steps = ("pre_alert", "departure", "update")
        assert tuple(action.kind for action in run.actions if action.kind in steps) == steps
        form = run.observe().form
        assert form["pre_alert_at"] <= form["departed_at"]
