import numpy as np
import pytest

from models.manifest import ModelInput
from training.data.dataset import Dataset

X = np.arange(8.0).reshape(4, 2)


@pytest.fixture
def dataset():
    return Dataset(
        X=X,
        X_augmented=X + 10,
        X_masked=X + 20,
        y=np.array(["lvo", "ischemic", "other", "lvo"]),
        patients=np.array([0, 1, 2, 0]),
        groups=np.array([5, 5, 6, 5]),
        columns={"age": X[:, 0] + 30},
        characteristics={"age": X[:, 0] + 40},
        predictors=(ModelInput("age"), ModelInput("sbp")),
    )


def test_take_keeps_every_array_aligned(dataset):
    subset = dataset.take(np.array([2, 0]))
    assert subset.y.tolist() == ["other", "lvo"]
    assert (subset.patients.tolist(), subset.groups.tolist()) == ([2, 0], [6, 5])
    first_columns = [matrix[:, 0] for matrix in (subset.X, subset.X_fit, subset.X_masked)]
    ages = [subset.columns["age"], subset.characteristics["age"]]
    assert np.array(first_columns + ages).tolist() == [
        [4, 0],
        [14, 10],
        [24, 20],
        [34, 30],
        [44, 40],
    ]


def test_select_predictors_applies_to_every_matrix(dataset):
    subset = dataset.select_predictors([1])
    assert (subset.find_predictor("sbp"), subset.find_predictor("age")) == (0, None)
    assert np.hstack([subset.X, subset.X_fit, subset.X_masked])[0].tolist() == [1, 11, 21]


def test_excluded_rows_are_counted_in_the_flow(dataset):
    subset = dataset.exclude_rows(dataset.y == "other", "a mimic")
    assert (len(subset), subset.patient_count) == (3, 2)
    assert subset.flow == (("Left out: a mimic", 1),)


def test_an_ischemic_label_matches_both_subtypes(dataset):
    matches = dataset.match_classes(["lvo", "ischemic_no_lvo", "other"])
    assert matches.astype(int).tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]]
