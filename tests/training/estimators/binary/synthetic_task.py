"""A binary task on synthetic rows with a known logistic relationship."""

import numpy as np

from models.manifest import ModelInput
from training.data.dataset import Dataset
from training.tasks.binary.candidates import BUDGETS
from training.tasks.binary.task import BinaryTask


def make_task(row_count=300, seed=0):
    """The event depends on columns 0 (a number) and 2 (a level); columns 1 and 3 are noise."""
    rng = np.random.default_rng(seed)
    columns = [rng.normal(size=(row_count, 2)), rng.integers(3, size=(row_count, 2))]
    X = np.column_stack(columns).astype(np.float32)
    y = rng.random(row_count) < 1 / (1 + np.exp(1.5 - 1.5 * X[:, 0] - X[:, 2] / 2))
    kinds = ("number", "number", "level", "category")
    predictors = tuple(ModelInput(f"x{index}", kind=kind) for index, kind in enumerate(kinds))
    rows = np.arange(row_count)
    dataset = Dataset(X=X, y=y, patients=rows, groups=rows, predictors=predictors)
    return BinaryTask(dataset=dataset, budget=BUDGETS["quick"])
