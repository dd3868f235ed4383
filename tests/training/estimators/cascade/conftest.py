import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from ingest.schema.catalogue import FIELDS
from models.bundle import load_bundle
from models.inference.probability import logit
from training.data.public.ist import read_ist, select_before_ct
from training.data.simulation.patients import simulate_patients
from training.estimators.cascade.export import export_cascade
from training.export.writer import build_bundle


def export_to_bundle(cascade):
    return build_bundle(*export_cascade(cascade, name="test", version="1", evidence="simulated"))


def compute_calibration_slope(y_true, probability):
    return LogisticRegression(C=1e6).fit(logit(probability)[:, None], y_true).coef_.item()


@pytest.fixture(scope="session")
def triage_bundle():
    return load_bundle("triage")


@pytest.fixture(scope="session")
def unseen_patients():
    """Completely recorded patients that no model in these tests is fitted on."""
    return simulate_patients(20_000, seed=2024, with_missing=False)


@pytest.fixture(scope="session")
def ist_patients(real_data):
    """Columns and stroke types of the International Stroke Trial's patients seen before CT."""
    frame = select_before_ct(read_ist(real_data / "ist")).dropna(subset="stroke_type")
    frame = frame.assign(sex=frame["sex"] == "male")
    columns = {name: frame[name].astype(float).to_numpy() for name in frame if name in FIELDS}
    return columns, np.array(frame["stroke_type"], dtype=str)
