"""Properties that hold by construction, for the bundled model and for one from few patients."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.features import observe
from ingest.schema.catalogue import FIELDS, NIHSS_ITEMS
from tests.training.estimators.cascade.conftest import export_to_bundle
from training.data.simulation.patients import simulate_patients
from training.estimators.cascade.classifier import CascadeClassifier

TOLERANCE = 1e-6
LIMBS = ("arm_left", "arm_right", "leg_left", "leg_right")
FOCAL = (
    *("gaze", *LIMBS, "face", "grip", "language", "commands", "questions", "neglect", "visual"),
    *("unaware_of_weakness", "unaware_of_arm", "nihss"),
)
OTHERS = (
    *("age", "sbp", "gcs", "headache", "vomiting", "seizure", "atrial_fibrillation"),
    *("vertigo", "diplopia", "heart_rate"),
)


def make_value_strategy(name):
    low, high = map(int, FIELDS[name].bounds)
    return st.booleans() if FIELDS[name].kind == "flag" else st.integers(low, high)


EXAMINATION_STRATEGIES = {
    name: make_value_strategy(name) for name in (*NIHSS_ITEMS, *FOCAL) if name != "nihss"
}
OTHER_STRATEGIES = {name: make_value_strategy(name) for name in OTHERS}
OPTIONAL_STRATEGIES = EXAMINATION_STRATEGIES | OTHER_STRATEGIES
REQUIRED_STRATEGIES = {"dysarthria": OPTIONAL_STRATEGIES.pop("dysarthria")}
FORMS = st.one_of(
    st.fixed_dictionaries(REQUIRED_STRATEGIES, optional=OPTIONAL_STRATEGIES),
    st.fixed_dictionaries(EXAMINATION_STRATEGIES, optional=OTHER_STRATEGIES),
)
limit_examples = settings(max_examples=40)


@pytest.fixture(scope="module", params=["shipped", "small"])
def bundle(request, triage_bundle):
    if request.param == "shipped":
        return triage_bundle
    patients = simulate_patients(400, seed=5)
    return export_to_bundle(CascadeClassifier().fit(patients.columns, patients.diagnosis))


def predict_over_values(bundle, form, names, values):
    columns = {name: np.repeat(each, len(values)) for name, each in observe(form).columns.items()}
    return bundle.compute_raw_scores(columns | dict.fromkeys(names, values), variant_index=0)


@limit_examples
@given(FORMS)
def test_a_worse_finding_never_lowers_lvo(bundle, form):
    for name in FOCAL:
        lvo = predict_over_values(bundle, form, [name], np.arange(FIELDS[name].bounds[1] + 1))[:, 0]
        assert np.diff(lvo).min() > -TOLERANCE, name


@limit_examples
@given(FORMS)
def test_higher_pressure_never_lowers_hemorrhage(bundle, form):
    for names in (["sbp", "sbp_mean"], ["dbp", "dbp_mean"]):
        hemorrhage = predict_over_values(bundle, form, names, np.arange(40.0, 300))[:, 2]
        assert np.diff(hemorrhage).min() > -TOLERANCE


@limit_examples
@given(FORMS)
def test_left_and_right_are_treated_alike(bundle, form):
    mirror = dict(zip(LIMBS, ("arm_right", "arm_left", "leg_right", "leg_left"), strict=True))
    mirrored = {mirror.get(name, name): value for name, value in form.items()}
    first, second = (bundle.predict_raw(observe(each).columns) for each in (form, mirrored))
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    np.testing.assert_array_equal(first.low, second.low)


@limit_examples
@given(FORMS)
def test_signals_without_evidence_have_no_weight(bundle, form):
    baseline = observe(form | {"gaze": 1}).columns
    vitals = {"resp_rate": 30, "glucose_mg_dl": 300}
    noisy = observe(form | {"gaze": 1} | vitals).columns | {"sbp_slope": np.array([9.0])}
    first, second = bundle.predict_raw(baseline), bundle.predict_raw(noisy)
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    assert ((first.low <= first.probabilities) & (first.probabilities <= first.high)).all()
