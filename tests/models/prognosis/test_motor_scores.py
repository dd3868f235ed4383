import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ingest.forms import parse_form
from ingest.schema.catalogue import KEY_MUSCLES, LOWER_MYOTOMES, UPPER_MYOTOMES
from ingest.schema.field import UNTESTABLE
from models.prognosis.motor_scores import (
    LOWER_MUSCLES,
    UPPER_MUSCLES,
    MotorScore,
    compute_expected_score,
    compute_motor_score,
    list_muscles,
)

TOTALS = {
    "upperMotorTotal": UPPER_MUSCLES,
    "lowerMotorTotal": LOWER_MUSCLES,
    "rightUpperMotorTotal": list_muscles(UPPER_MYOTOMES, ["right"]),
    "leftUpperMotorTotal": list_muscles(UPPER_MYOTOMES, ["left"]),
    "rightLowerMotorTotal": list_muscles(LOWER_MYOTOMES, ["right"]),
    "leftLowerMotorTotal": list_muscles(LOWER_MYOTOMES, ["left"]),
}


def extract_muscle_grades(examination):
    keys = {muscle: muscle[:2] + muscle[3:].title() + "Motor" for muscle in KEY_MUSCLES}
    return {muscle: examination[key] for muscle, key in keys.items()}


def test_totals_match_the_praxis_examinations(real_data):
    examinations = json.loads((real_data / "isncsci" / "2019.json").read_text(encoding="utf-8"))
    expected, actual = {}, {}
    for index, examination in enumerate(examinations):
        form = parse_form(extract_muscle_grades(examination))
        for name, muscles in TOTALS.items():
            total = compute_motor_score(form, muscles).total
            actual[index, name] = "ND" if total is None else str(total)
            expected[index, name] = str(examination["totals"][name])
    assert len(examinations) == 128
    assert "ND" in expected.values()
    assert actual == expected


def test_an_untestable_or_ungraded_muscle_makes_a_range():
    form = dict.fromkeys(UPPER_MUSCLES[:8], 4) | {UPPER_MUSCLES[8]: UNTESTABLE}
    score = compute_motor_score(form, UPPER_MUSCLES)
    assert score == MotorScore(32, 42)
    assert score.total is None


@given(
    st.lists(st.integers(0, 5), min_size=10, max_size=10), st.sets(st.sampled_from(UPPER_MUSCLES))
)
def test_the_range_contains_the_true_total(grades, untestable):
    form = dict(zip(UPPER_MUSCLES, grades, strict=True)) | dict.fromkeys(untestable, UNTESTABLE)
    score = compute_motor_score(form, UPPER_MUSCLES)
    assert 0 <= score.low <= sum(grades) <= score.high <= 50


def test_expected_score_adds_the_mean_grades():
    probabilities = np.r_[np.tile([0, 0, 0, 0, 0.5, 0.5], 10), np.tile([0.8, 0, 0, 0, 0, 0.2], 10)]
    assert compute_expected_score(probabilities, UPPER_MUSCLES) == 45
    assert compute_expected_score(probabilities, LOWER_MUSCLES) == 10
