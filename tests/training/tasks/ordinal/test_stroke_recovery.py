import numpy as np
import pandas as pd
import pytest

from ingest.schema.columns import encode_form
from ingest.tables import read_table
from models.bundle import load_bundle
from models.bundle_paths import BUNDLED_DIRECTORY
from models.estimate import estimate
from tests.training.metrics.reference_concordance import compute_reference_concordance
from training.data.public import ist


def estimate_form(bundle, form):
    return estimate(bundle, encode_form(form))


def test_stroke_recovery_keeps_its_concordance_on_the_trial_table(real_data, tmp_path):
    """A regression check on the training patients, not a validation."""
    patients = ist.read_ist(real_data / "ist").dropna(subset="outcome_6m")
    patients.to_csv(tmp_path / "ist.csv", index=False)
    bundle = load_bundle(BUNDLED_DIRECTORY / "stroke-recovery.ictus")
    assert bundle.manifest.classes == ("dead", "dependent", "not_recovered", "recovered")
    actual = bundle.predict(bundle.encode(read_table(tmp_path / "ist.csv"))).probabilities
    levels = pd.Categorical(patients["outcome_6m"], bundle.manifest.classes).codes
    assert compute_reference_concordance(levels, actual)[0] > 0.758
    assert actual.mean(axis=0) == pytest.approx(np.bincount(levels) / len(levels), abs=0.01)


def test_stroke_recovery_counts_a_deficit_on_either_side_at_any_level():
    bundle = load_bundle("stroke-recovery")
    normal = {"age": 75, "consciousness": 0, "arm_left": 0, "arm_right": 0}
    none, left, right = (
        estimate_form(bundle, normal | deficit).probabilities
        for deficit in ({}, {"arm_left": 1}, {"arm_right": 4})
    )
    assert left == right
    assert left["recovered"] < none["recovered"]
    assert estimate_form(bundle, {"age": 75}).probabilities is None
