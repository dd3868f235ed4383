"""Each bundled lesson shows its learning point. Expected totals are calculated independently."""

import pytest
from msgspec.structs import replace

from app.pages.teaching.answer_key import (
    build_replay_case,
    list_accepted_destinations,
    play_answer_key,
)
from app.pages.teaching.editor import build_stage_observation
from app.pages.teaching.grading import grade_scenario
from app.pages.teaching.lesson_edits import apply_entry
from app.pages.teaching.library import load_bundled_lessons
from app.pages.teaching.scenario_run import ScenarioRun
from app.session.case_timeline import CaseTimeline
from ingest.cases.events import Answered, ReadingsTyped
from ingest.schema.consistency import find_form_conflicts
from models.bundle import load_bundle
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage

PROTOCOL = load_protocol()
CENTRE, UNIT = "thrombectomy_centre", "stroke_unit"
# On arrival: Madrid-DIRECT, RACE, the protocol's destination and the diagnosis.
EXPECTED = {
    "left": (4, 9, CENTRE, "lvo"),
    "right": (3, 8, CENTRE, "lvo"),
    "hemorrhage": (3 - 4, 7, UNIT, "hemorrhage"),
    "lacunar": (1, 5, UNIT, "ischemic_no_lvo"),
    "hypoglycaemia": (3, 6, "undecided", "other"),
    "seizure": (1, 3, UNIT, "other"),
    "basilar": (1, 2, UNIT, "lvo"),
    "waking": (4, 8, CENTRE, "lvo"),
    "anticoagulated": (3, 7, CENTRE, "lvo"),
    "age": (4 - 4, 9, UNIT, "lvo"),
    "borderline": (2 - 1, 6, UNIT, "lvo"),
    "cuff": (4, 8, CENTRE, "lvo"),
    "worsens": (0, 1, UNIT, "lvo"),
    "improves": (4, 8, CENTRE, "lvo"),
    "airway": (3, 7, CENTRE, "hemorrhage"),
    "distant": (4, 8, CENTRE, "lvo"),
    "dependency": (4, 9, CENTRE, "lvo"),
    "persistent": (3, 7, "undecided", "lvo"),
}
# The key's successive destinations, where they are not just the one on arrival.
DECISIONS = {
    "hypoglycaemia": [UNIT],
    "basilar": [CENTRE],
    "age": [CENTRE],
    "worsens": [UNIT, CENTRE],
    "airway": [CENTRE, "nearest_hospital"],
    "dependency": [CENTRE, UNIT],
    "persistent": [CENTRE],
}
LESSONS = dict(zip(EXPECTED, load_bundled_lessons(), strict=True))


def compute_lesson_triage(name, bundle=None, stage_number=0, sbp=None, **changes):
    lesson = apply_entry(LESSONS[name], Answered(changes), stage_number)
    if sbp:
        lesson = apply_entry(lesson, ReadingsTyped({"sbp": sbp}))
    return compute_triage(build_stage_observation(lesson, stage_number), bundle, PROTOCOL)


def list_alert_codes(result):
    return [alert.code for alert in result.alerts]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_key_gives_the_stated_scales_and_destination(name):
    madrid, race, destination, diagnosis = EXPECTED[name]
    result = compute_lesson_triage(name)
    assert (result.score.min, result.score.max) == (madrid, madrid)
    assert (result.scales["race"].min, result.scales["race"].max) == (race, race)
    assert (result.destination.kind, LESSONS[name].diagnosis) == (destination, diagnosis)
    assert not find_form_conflicts(result.observation.form)
    assert ("basilar_suspected" in list_alert_codes(result)) == (name == "basilar")


@pytest.mark.parametrize("lesson", load_bundled_lessons(), ids=EXPECTED)
def test_it_is_fictional_and_says_the_same_figures_in_both_languages(lesson):
    assert lesson.fictional
    assert lesson.is_ready
    assert lesson.hides_findings
    assert lesson.stages
    assert all(stage.texts["en"] != stage.texts["es"] for stage in lesson.stages)
    assert lesson.texts["en"].vignette != lesson.texts["es"].vignette
    for texts in (lesson.texts["en"], lesson.texts["es"]):
        assert str(lesson.findings["age"]) in texts.title
        assert "mg/dL" not in texts.vignette
        assert texts.outcome
        assert texts.learning_point


@pytest.mark.parametrize("name", EXPECTED)
def test_the_key_reaches_every_stage_and_passes(name):
    lesson = LESSONS[name]
    run = play_answer_key(lesson, None, PROTOCOL)
    decisions = [action.subject for action in run.list_actions("decision")]
    assert decisions == DECISIONS.get(name, [EXPECTED[name][2]])
    assert len(run.list_actions("stage")) == len(lesson.stages)
    graded = grade_scenario(run, None, PROTOCOL)
    assert graded.is_passed
    assert graded.correct_finding_count == len(graded.findings) >= 7
    assert not find_form_conflicts(graded.key_triage.observation.form)


@pytest.mark.parametrize(
    ("name", "totals", "alert"),
    [
        ("hypoglycaemia", [3, 0], "hypoglycemia"),
        ("hemorrhage", [-1], "hemorrhage_suspected"),  # Treated to 176 mmHg, which must not count.
        ("worsens", [0, 4], "worsened"),
        ("improves", [4, 0], "improved"),
        ("airway", [3 - 2, 4 - 2], "airway"),
        ("persistent", [3, 3], "hypoglycemia"),
    ],
)
def test_the_replay_ends_with_the_stated_totals_and_alert(name, totals, alert):
    timeline = CaseTimeline(build_replay_case(LESSONS[name], PROTOCOL))
    result = timeline.compute_frame(timeline.length, None, PROTOCOL).triage
    assert [item.scales["madrid_direct"].min for item in result.examinations] == totals
    assert alert in list_alert_codes(result)
    assert timeline.case.fictional


def test_a_travel_limit_changes_the_answer_for_the_distant_centre():
    protocol = replace(PROTOCOL, travel=replace(PROTOCOL.travel, max_extra_minutes=30))
    assert play_answer_key(LESSONS["distant"], None, protocol).destination == UNIT


def test_the_right_occlusion_has_its_cortical_point_only_from_recognition():
    assert (
        compute_lesson_triage("right", unaware_of_weakness=False, unaware_of_arm=False).score.max
        == 2
    )


def test_pressure_alone_turns_the_hemorrhage_negative():
    assert compute_lesson_triage("hemorrhage", sbp=170).destination.kind == CENTRE
    assert compute_lesson_triage("hemorrhage").scales["race"].positive


def test_the_lacunar_stroke_is_a_false_positive_of_race():
    assert (
        compute_triage(
            build_stage_observation(LESSONS["lacunar"], 0), None, load_protocol("race")
        ).destination.kind
        == CENTRE
    )


def test_low_glucose_overrides_a_positive_scale():
    assert list_alert_codes(compute_lesson_triage("hypoglycaemia")) == ["hypoglycemia"]
    assert compute_lesson_triage("hypoglycaemia", glucose_mg_dl=100).destination.kind == CENTRE


def test_treating_first_is_right_for_low_glucose_and_not_for_an_unfinished_key():
    def get_accepted_destinations(lesson):
        triage = compute_triage(build_stage_observation(lesson, 0), None, PROTOCOL)
        return list_accepted_destinations(lesson, triage)

    untreatable = replace(LESSONS["hypoglycaemia"], stages=(), destinations=())
    assert get_accepted_destinations(untreatable) == ("undecided",)
    assert play_answer_key(untreatable, None, PROTOCOL).destination == "undecided"
    unfinished = replace(LESSONS["left"], findings={"gaze": 2})
    assert get_accepted_destinations(unfinished) == (CENTRE, UNIT)


def test_the_seizure_makes_a_mimic_likelier():
    bundle = load_bundle("triage")
    with_seizure, without_seizure = (
        compute_lesson_triage("seizure", bundle),
        compute_lesson_triage("seizure", bundle, seizure=False),
    )
    assert (
        with_seizure.estimate.probabilities["other"]
        > without_seizure.estimate.probabilities["other"]
    )


def test_the_basilar_occlusion_is_missed_by_both_scales():
    result = compute_lesson_triage("basilar")
    assert (result.score.positive, result.scales["race"].positive) == (False, False)
    assert LESSONS["basilar"].destinations == (CENTRE,)


def test_the_wake_up_stroke_counts_from_bedtime():
    result = compute_lesson_triage("waking")
    assert f"{result.observation.form['last_known_well']:%H:%M}" == "23:00"
    assert f"{result.observation.form['found_at']:%H:%M}" == "07:00"
    windows = PROTOCOL.windows
    assert (
        windows.thrombolysis_hours < result.onset.elapsed_minutes / 60 < windows.thrombectomy_hours
    )


def test_anticoagulant_raises_an_alert_and_keeps_the_destination():
    assert list_alert_codes(compute_lesson_triage("anticoagulated", stage_number=1)) == [
        "anticoagulant"
    ]
    assert compute_lesson_triage("anticoagulated", stage_number=1).destination.kind == CENTRE


def test_only_age_makes_the_oldest_negative():
    assert "Only age makes it negative" in compute_lesson_triage("age").destination.reasons[-1]
    assert compute_lesson_triage("age", age=85).score.min == 4


def test_one_mmhg_decides_the_borderline_case():
    assert compute_lesson_triage("borderline", sbp=179).destination.kind == CENTRE
    assert "Versions of Madrid-DIRECT disagree" in compute_lesson_triage("borderline").warnings[0]


def test_the_cuff_artefact_misleads_until_it_is_struck_out():
    run = ScenarioRun(LESSONS["cuff"])
    run.add_entry(Answered(run.compute_true_values(0)))
    assert run.compute_triage(None, PROTOCOL).score.max == 0
    run.toggle_reading(3)
    assert run.compute_triage(None, PROTOCOL).score.min == 4
