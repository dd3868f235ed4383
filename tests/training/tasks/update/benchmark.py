"""Measures `update` on fresh patients, beside the bundled model and scikit-learn's ridge.

python -m tests.training.tasks.update.benchmark [IST_DIRECTORY]
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ingest.features import complete_columns
from models.bundle import load_bundle
from tests.training.tasks.update.generators import CLASSES, GENERATORS
from training.data.dataset import Dataset
from training.data.public.ist import read_ist_before_ct
from training.estimators.revision.export import build_layer_matrix
from training.jobs import JobRunner
from training.tasks.update.selection import select_strategy
from training.tasks.update.strategies import UpdateProblem, fit_method

SAMPLE_COUNTS = {150: 8, 400: 5, 2000: 2}
TEST_SEED, TEST_COUNT = 999, 10_000


def build_problem(bundle, frame):
    """Return the `UpdateProblem` of the rows of `frame` that `bundle` can score."""
    findings = frame.drop(columns="diagnosis").astype(float)
    columns = complete_columns({name: findings[name].to_numpy() for name in findings})
    rows = np.arange(len(frame))
    y = frame["diagnosis"].to_numpy(str)
    dataset = Dataset(X=np.empty((len(y), 0)), y=y, patients=rows, groups=rows, columns=columns)
    is_scored = ~np.isnan(bundle.predict_raw(columns).probabilities[:, 0])
    return UpdateProblem.from_bundle(bundle, dataset.take(rows[is_scored]), seed=0)


def predict_ridge(train, X_test):
    """Return scikit-learn's probabilities, with the penalty tuned by cross-validation."""
    regression = LogisticRegressionCV(
        Cs=np.logspace(-2.5, 0, 6),
        l1_ratios=(0,),
        cv=3,
        scoring="neg_log_loss",
        use_legacy_attributes=False,
    )
    model = make_pipeline(SimpleImputer(), StandardScaler(), regression)
    probabilities = model.fit(train.X, train.dataset.y).predict_proba(X_test)
    by_name = dict(zip(model.classes_, probabilities.T, strict=True))
    half = by_name.get("ischemic", np.zeros(len(X_test))) / 2
    return np.column_stack([by_name.get(name, half) for name in CLASSES])


def score_probabilities(test, probabilities, target):
    compatible, index = test.dataset.match_classes(CLASSES), list(CLASSES).index(target)
    loss = -np.log((probabilities * compatible).sum(axis=1)).mean()
    return roc_auc_score(compatible[:, index], probabilities[:, index]), loss


def align_inputs(bundle, train, test):
    """Return `test` with the inputs that `train` has."""
    X = build_layer_matrix(bundle.manifest, test.dataset.columns, train.feature_names)
    return UpdateProblem(**vars(test) | {"X": X, "feature_names": train.feature_names})


def measure_sample(bundle, generate, patient_count, seed, test, target):
    """Return the scores of the bundled model, ridge, the update, and the update of a half."""
    train = build_problem(bundle, generate(patient_count, seed))
    test = align_inputs(bundle, train, test)
    # The refit would take most of the time, so it is not among the candidates.
    with patch.object(UpdateProblem, "covers_every_class", False):
        strategy = select_strategy(train, "quick", JobRunner()).strategy
    half = train.take(np.arange(len(train.dataset) // 2))
    predictions = (
        test.probabilities,
        predict_ridge(train, test.X),
        fit_method(train, strategy).predict_proba(test),
        fit_method(half, "revise").predict_proba(test),
    )
    return strategy, [score_probabilities(test, each, target) for each in predictions]


def make_ist_generator(directory):
    """Hospitals whose number is divisible by 3 are the test; the others supply the samples."""
    trial = read_ist_before_ct(directory).dropna(subset="stroke_type")
    is_test = trial["hospital"] % 3 == 0
    frame = trial.drop(columns=["hospital", "ct_done", "death_14d", "outcome_6m"])
    frame = frame.assign(sex=frame["sex"] == "male").rename(columns={"stroke_type": "diagnosis"})
    return lambda count, seed: (
        frame[is_test] if seed == TEST_SEED else frame[~is_test].sample(count, random_state=seed)
    )


def main(arguments):
    bundle, generators = load_bundle("triage"), dict(GENERATORS)
    if arguments:
        generators["IST"] = make_ist_generator(Path(arguments[0]))
    print("| Source | Patients | Bundled | Ridge | `update` | Revised on half | Strategies |")
    for name, generate in generators.items():
        test = build_problem(bundle, generate(TEST_COUNT, TEST_SEED))
        target = "hemorrhage" if name == "IST" else "lvo"
        for count, sample_count in SAMPLE_COUNTS.items():
            samples = [
                measure_sample(bundle, generate, count, seed, test, target)
                for seed in range(sample_count)
            ]
            strategies, scores = zip(*samples, strict=True)
            cells = [f"{auc:.3f}, {loss:.3f}" for auc, loss in np.mean(scores, axis=0)]
            chosen = ", ".join(f"{s} {strategies.count(s)}" for s in sorted(set(strategies)))
            print(f"| {name} | {count:,} | {' | '.join(cells)} | {chosen} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
