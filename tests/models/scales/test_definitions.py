"""Expected totals are worked by hand from the scales' published item tables."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.schema.catalogue import FIELDS, GCS_PARTS, NIHSS_ITEMS
from ingest.schema.columns import encode_form
from ingest.schema.field import UNTESTABLE
from models.scales.definitions import SCALES, score_scales
from models.scales.examination import BoundedExamination
from models.scales.score import ScaleScore
from tests.models.example_forms import LEFT_MCA, NORMAL, remove_fields

WORST = {name: max(FIELDS[name].levels) for name in (*NIHSS_ITEMS, "grip")} | {
    "unaware_of_weakness": True, "unaware_of_arm": True, "age": 70, "sbp": 150,
}  # fmt: skip
CHOICES = {name: list(FIELDS[name].levels) or [False, True] for name in NORMAL} | {
    "age": [0, 85, 86, 120],
    "sbp": [30, 180, 195, 320],
}
examinations = st.fixed_dictionaries({name: st.sampled_from(c) for name, c in CHOICES.items()})


def score_form(name, form):
    result = ScaleScore.from_examination(SCALES[name], BoundedExamination(encode_form(form)))
    return result.min, result.max, result.positive


def compute_total(name, **findings):
    low, high, _ = score_form(name, NORMAL | findings)
    assert low == high
    return low


@pytest.mark.parametrize(
    ("name", "normal", "left_mca", "positive"),
    [
        ("madrid_direct", 0, 4, True),
        ("madrid_direct_modified", 0, 4, True),
        ("race", 0, 8, True),
        ("lams", 0, 5, True),
        ("c_stat", 0, 4, True),
        ("fast_ed", 0, 7, True),
        ("g_fast", 0, 4, True),
        ("pass", 0, 3, True),
        ("van", 0, 1, True),
        ("cpss", 0, 3, True),
        ("nihss", 0, 20, None),
        ("gcs", 15, 12, None),
    ],
)
def test_complete_examinations(name, normal, left_mca, positive):
    assert compute_total(name) == normal
    assert score_form(name, LEFT_MCA) == (left_mca, left_mca, positive)


@pytest.mark.parametrize(
    ("sbp", "deducted"),
    [(179, 0), (179.9, 0), (180, 1), (189, 1), (189.5, 1), (190, 2), (200, 3), (210, 4), (260, 4)],
)
def test_pressure_bands_leave_no_gap(sbp, deducted):
    assert compute_total("madrid_direct", sbp=sbp) == -deducted
    assert compute_total("madrid_direct_modified", sbp=sbp) == -deducted


@pytest.mark.parametrize(("age", "deducted"), [(85, 0), (85.9, 0), (86, 1), (90, 5)])
def test_age_deducts_a_point_for_each_year_over_85(age, deducted):
    assert compute_total("madrid_direct", age=age) == -deducted
    assert compute_total("madrid_direct_modified", age=age) == 0


def test_a_negative_madrid_direct_total_is_a_negative_verdict():
    assert score_form("madrid_direct", NORMAL | {"age": 95, "sbp": 215}) == (-14, -14, False)


def test_madrid_direct_cannot_be_positive_without_age_and_pressure():
    assert score_form("madrid_direct", remove_fields(LEFT_MCA, "sbp")) == (0, 4, None)
    assert score_form("madrid_direct", remove_fields(LEFT_MCA, "age"))[2] is None
    assert score_form("madrid_direct", remove_fields(NORMAL, "age", "sbp"))[2] is False


def test_race_scores_gaze_once_and_one_cortical_item():
    assert compute_total("race", gaze=2) == 1
    assert score_form("race", WORST) == (9, 9, True)


@pytest.mark.parametrize(
    ("weakness", "cortical"),
    [({"arm_left": 1}, 1), ({"leg_right": 1}, 2), ({}, 2), ({"arm_left": 1, "arm_right": 1}, 2)],
)
def test_race_side_rule(weakness, cortical):
    assert compute_total("race", commands=2, unaware_of_weakness=True, **weakness) == cortical


def test_race_aphasia_is_the_commands_item():
    assert compute_total("race", language=3) == 0


def test_c_stat_needs_a_question_and_a_command_for_its_one_point():
    assert compute_total("c_stat", questions=2) == compute_total("c_stat", commands=2) == 0
    assert compute_total("c_stat", questions=2, commands=2) == 1
    assert score_form("c_stat", WORST) == (4, 4, True)


def test_cpss_is_not_c_stat():
    assert compute_total("cpss", gaze=2, questions=2, commands=2) == 0
    assert score_form("cpss", NORMAL | {"dysarthria": 1}) == (1, 1, True)


def test_fast_ed_is_positive_at_exactly_four():
    assert score_form("fast_ed", NORMAL | {"gaze": 2, "arm_left": 3}) == (4, 4, True)
    assert score_form("fast_ed", NORMAL | {"gaze": 2, "arm_left": 2, "face": 1}) == (3, 3, False)


def test_van_needs_arm_weakness_and_ignores_slurring():
    assert compute_total("van", language=3, neglect=2, visual=2) == 0
    assert compute_total("van", arm_left=4, dysarthria=2) == 0
    assert compute_total("van", arm_left=1, visual=1) == 1


def test_g_fast_is_not_gaze_plus_any_one_sign():
    assert score_form("g_fast", NORMAL | {"gaze": 2, "face": 2}) == (2, 2, False)
    assert score_form("g_fast", NORMAL | {"face": 1, "arm_left": 1, "language": 1}) == (3, 3, True)


def test_nothing_assessed_is_the_whole_range():
    ranges = {name: score_form(name, {}) for name in SCALES}
    assert ranges["nihss"] == (0, 42, None)
    assert ranges["gcs"] == (3, 15, None)
    assert ranges["race"] == (0, 9, None)
    assert {positive for _, _, positive in ranges.values()} == {None}


def test_an_untestable_limb_adds_nothing_but_an_untestable_gcs_part_leaves_no_total():
    assert compute_total("nihss", arm_left=UNTESTABLE, face=1) == 1
    assert score_form("gcs", NORMAL | {"gcs_verbal": UNTESTABLE}) == (11, 15, None)


def test_a_recorded_total_counts_unless_its_items_contradict_it():
    assert score_form("nihss", {"nihss": 17, "gaze": 1}) == (17, 17, None)
    assert score_form("gcs", {"gcs": 9}) == (9, 9, None)
    assert score_form("nihss", LEFT_MCA | {"nihss": 3}) == (20, 20, None)


def test_neglect_replaces_only_unanswered_recognition_questions():
    right_mca = NORMAL | {"arm_left": 1, "neglect": 2}
    assert score_form("race", right_mca)[:2] == (0, 0)
    assert score_form("race", remove_fields(right_mca, "unaware_of_arm"))[:2] == (1, 1)
    assert score_form("race", remove_fields(right_mca, "unaware_of_arm", "unaware_of_weakness"))[
        :2
    ] == (
        2,
        2,
    )


# With neglect given, an unanswered recognition question takes its answer from it: tested above.
@given(examinations, st.sets(st.sampled_from(sorted(CHOICES)), min_size=1, max_size=4))
def test_a_range_runs_from_the_least_to_the_greatest_completion(form, unanswered):
    if unanswered & {"unaware_of_arm", "unaware_of_weakness"}:
        unanswered = unanswered | {"neglect"}
    names = sorted(unanswered)
    is_coma = "consciousness" not in names and form["consciousness"] == 3
    choices = CHOICES | {"sensory": [2], "language": [3]} if is_coma else CHOICES
    answers = np.array([*itertools.product(*(choices[name] for name in names))], dtype=float)
    completions = {name: np.full(len(answers), float(value)) for name, value in form.items()}
    completions |= dict(zip(names, answers.T, strict=True))
    for name, completed in score_scales(completions).items():
        assert (completed.low == completed.high).all()
        assert score_form(name, remove_fields(form, *names))[:2] == (
            completed.low.min(),
            completed.low.max(),
        )


@pytest.mark.parametrize(("commands", "unaware"), [(2, False), (0, True), (1, True), (2, True)])
def test_the_race_range_is_exact_for_any_unanswered_limbs(commands, unaware):
    limbs = ("arm_left", "leg_left", "arm_right", "leg_right")
    other_findings = remove_fields(NORMAL, *limbs)
    other_findings |= {
        "commands": commands,
        "unaware_of_arm": unaware,
        "unaware_of_weakness": unaware,
    }

    def score_race(choices):
        rows = np.array([*itertools.product(choices, repeat=4)], dtype=float)
        columns = {name: np.full(len(rows), float(value)) for name, value in other_findings.items()}
        return rows, score_scales(columns | dict(zip(limbs, rows.T, strict=True)))["race"]

    (complete, totals), (partial, ranges) = score_race(range(5)), score_race([*range(5), np.nan])
    is_completion = ((partial[:, None] == complete) | np.isnan(partial[:, None])).all(axis=2)
    assert ranges.low.tolist() == [totals.low[mask].min() for mask in is_completion]
    assert ranges.high.tolist() == [totals.low[mask].max() for mask in is_completion]


@given(examinations)
def test_only_race_depends_on_the_side(form):
    mirrored = form | {
        f"{limb}_{side}": form[f"{limb}_{other}"]
        for limb in ("arm", "leg")
        for side, other in (("left", "right"), ("right", "left"))
    }
    for name in SCALES.keys() - {"race"}:
        assert score_form(name, form) == score_form(name, mirrored)
    assert score_form("gcs", form)[0] == sum(form[part] for part in GCS_PARTS)
