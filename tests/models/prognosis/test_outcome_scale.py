import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.prognosis.outcome_scale import infer_outcome_scale

GOSE = tuple("1345678")
MRS = tuple("0123456")


def test_independence_given_survival_is_a_ratio_of_probabilities():
    scale = infer_outcome_scale("gose_6m", GOSE)
    exceedance = scale.compute_exceedance(
        [0.3, 0.2, 0.1, 0.15, 0.1, 0.1, 0.05], given_level=scale.survival_level
    )
    assert exceedance[scale.independence_level] == pytest.approx(0.4 / 0.7)
    assert scale.names[1] == "GOSE 2-3: Vegetative or lower severe disability"
    assert scale.good_outcome == ("Independence", (3, 4, 5, 6))


@pytest.mark.parametrize("label", ["mrs", "mRS_90d", "discharge_mrs", "Rankin at 3 months"])
def test_a_lower_rankin_score_is_a_better_outcome(label):
    scale = infer_outcome_scale(label, MRS)
    exceedance = scale.compute_exceedance([0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.4])
    assert scale.names[0] == "mRS 6: Dead"
    assert exceedance[[scale.survival_level, scale.independence_level]] == pytest.approx([0.6, 0.3])


def test_a_scale_without_death_has_no_survival_level():
    scale = infer_outcome_scale("mrs", MRS[:-1])
    assert scale.survival_level is None
    assert scale.good_outcome == ("Independence", (2, 1, 0))


@pytest.mark.parametrize(
    ("label", "classes"),
    [("mrs_change", MRS), ("gose_peds", GOSE), ("gose", "123"), ("gos", "01234"), ("pain", MRS)],
)
def test_an_ambiguous_scale_keeps_its_class_names(label, classes):
    scale = infer_outcome_scale(label, tuple(classes))
    assert (scale.is_recognized, scale.survival_level, scale.independence_level) == (
        False,
        None,
        None,
    )
    assert scale.names == tuple(classes)


def test_named_classes_are_recognised_in_either_order():
    scale = infer_outcome_scale("outcome", ("recovered", "not_recovered", "dependent", "dead"))
    assert scale.class_indices == (3, 2, 1, 0)


def test_an_improbable_condition_gives_nan():
    assert np.isnan(
        infer_outcome_scale("gos", tuple("12345")).compute_exceedance([0.999, 0, 0, 0, 0.001], 1)
    ).all()


@given(st.lists(st.floats(1e-9, 1), min_size=7, max_size=7))
def test_exceedance_probabilities_are_non_increasing(weights):
    exceedance = infer_outcome_scale("gose", GOSE).compute_exceedance(
        np.divide(weights, sum(weights))
    )
    assert (np.diff(exceedance) <= 0).all()
    assert 0 <= exceedance[-1] <= exceedance[0] <= 1
