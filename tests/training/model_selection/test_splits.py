import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.core.errors import InputError
from training.data.dataset import require_events
from training.model_selection.splits import make_folds, make_holdout_split

VISITS = st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc")), min_size=1, max_size=90)


@given(VISITS, st.integers(0, 99))
def test_one_patient_never_spans_folds(visits, seed):
    patients, labels = map(np.array, zip(*visits, strict=True))
    splits = make_folds(labels, patients, 3, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(visits)))
    for train, test in [*splits, make_holdout_split(labels, patients, 0.3, seed)]:
        assert not set(patients[train]) & set(patients[test])
        assert len(train) + len(test) == len(visits)


def test_the_holdout_keeps_the_class_mix():
    labels = np.repeat(["common", "rare"], [180, 20])
    _, test = make_holdout_split(labels, None, 0.3, seed=4)
    assert len(test) == 60 and (labels[test] == "rare").sum() == 6


def test_too_few_events_says_how_many_are_needed():
    with pytest.raises(InputError, match=r"at least 30 .* rare has 12 \(18 more needed\)"):
        require_events({"common": 99, "rare": 12}, 30, "table.csv", "training")
