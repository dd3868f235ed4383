import warnings

import numpy as np
import pytest
from scipy.special import expit

from ingest.features import observe
from ingest.schema.catalogue import NIHSS_ITEMS
from ingest.schema.field import UNTESTABLE
from models.ask_next import ask_next
from models.bundle import load_bundle
from models.estimate import estimate
from models.explain import explain
from tests.models.bundle_builders import build_columns, write_two_variant_bundle

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # shap's own use of matplotlib
    import shap

RAPID = {
    "face": 2,
    "arm_right": 4,
    "arm_left": 0,
    "leg_right": 3,
    "leg_left": 0,
    "gaze": 2,
    "commands": 1,
    "sbp": 195,
    "atrial_fibrillation": True,
}
FULL = dict.fromkeys(NIHSS_ITEMS, 0) | RAPID | {"age": 80, "headache": True, "language": 2}
LOW_LVO_REGION = {"lvo": 0.076, "ischemic_no_lvo": 0.343, "hemorrhage": 0.074, "other": 0.507}


@pytest.fixture(scope="module")
def bundle():
    return load_bundle("triage")


def compute_reference_shap_values(bundle, columns, findings):
    """Return the shap package's exact values, with the empty coalition as background."""

    def predict_coalitions(coalitions):
        rows = {
            name: np.where(included == 1, columns[name][0], np.nan)
            for included, finding in zip(coalitions.T, findings, strict=True)
            for name in finding.inputs
        }
        return bundle.compute_raw_scores(rows, 0)[:, 0]

    count = len(findings)
    explainer = shap.KernelExplainer(predict_coalitions, np.zeros((1, count)))
    return explainer.shap_values(np.ones(count), nsamples=2**count, l1_reg=False, silent=True)


@pytest.mark.parametrize(("form", "findings", "tolerance"), [(RAPID, 7, 1e-9), (FULL, 15, 0.01)])
def test_values_equal_the_shap_packages(bundle, form, findings, tolerance):
    columns = observe(form).columns
    contributions = explain(bundle, columns).contributions
    assert len(contributions) == findings
    expected = compute_reference_shap_values(bundle, columns, contributions)
    np.testing.assert_allclose(
        [contribution.value for contribution in contributions], expected, atol=tolerance
    )


@pytest.mark.parametrize("form", [RAPID, FULL, {"nihss": 18}])
@pytest.mark.parametrize("case_mix", [None, LOW_LVO_REGION])
def test_values_add_up_to_the_probability_shown(bundle, form, case_mix):
    columns = observe(form).columns
    explanation = explain(bundle, columns, "lvo", case_mix)
    probability = estimate(bundle, columns, case_mix).probabilities["lvo"]
    total = explanation.baseline + sum(
        contribution.value for contribution in explanation.contributions
    )
    assert total == pytest.approx(probability) == explanation.probability
    assert explanation.baseline == pytest.approx((case_mix or {"lvo": 0.221})["lvo"], abs=0.04)


def test_findings_have_a_physicians_names_and_sensible_signs(bundle):
    explanation = explain(bundle, observe(RAPID | {"resp_rate": 28}).columns)
    assert {"Gaze", "Arm", "Atrial fibrillation"} <= {
        contribution.label for contribution in explanation.raising
    }
    assert explanation.lowering[0].label == "Blood pressure"
    assert "Breathing rate" not in [
        contribution.label for contribution in explanation.contributions
    ]


def test_two_findings_match_a_manual_calculation(tmp_path):
    toy_bundle = write_two_variant_bundle(tmp_path / "toy.ictus")
    explanation = explain(toy_bundle, build_columns(age=80, arm_left=3, ward=0), "dead")
    arm = (expit(-3) - expit(-4) + expit(1) - expit(0)) / 2
    values = {contribution.label: contribution.value for contribution in explanation.contributions}
    expected = {"Arm": arm, "Age": expit(1) - expit(-4) - arm, "ward": 0}
    assert values == pytest.approx(expected, abs=1e-6)


def test_no_explanation_without_a_prediction(bundle):
    assert explain(bundle, observe({"age": 70}).columns) is None


def list_ranked_fields(bundle, form):
    return [question.name for question in ask_next(bundle, observe(form).columns)]


def test_an_empty_form_starts_with_the_examination(bundle):
    assert list_ranked_fields(bundle, {})[0] in NIHSS_ITEMS


def test_only_unanswered_fields_with_an_effect_are_ranked(bundle):
    names = list_ranked_fields(bundle, RAPID | {"dysarthria": UNTESTABLE})
    assert {"headache", "vomiting"} <= set(names)
    assert not set(names) & {*RAPID, "dysarthria", "nihss", "sbp_mean", "resp_rate", "nihss_change"}


def test_a_severe_stroke_without_a_pressure_is_asked_for_it_early(bundle):
    assert (
        "sbp"
        in list_ranked_fields(bundle, {name: FULL[name] for name in FULL if name != "sbp"})[:2]
    )


@pytest.mark.parametrize(("weak", "other"), [("left", "right"), ("right", "left")])
def test_the_leg_of_the_weak_side_comes_first(bundle, weak, other):
    names = list_ranked_fields(bundle, {f"arm_{weak}": 3, f"arm_{other}": 0})
    assert names.index(f"leg_{weak}") < names.index(f"leg_{other}")
