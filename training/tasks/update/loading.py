"""Selects the rows of a table on which a triage bundle can be updated, or says why it cannot."""

from typing import Final

import numpy as np

from ingest.core.errors import InputError
from ingest.tables.table import Table
from models.bundle import Bundle
from training.arrays import MIN_CELL_COUNT, IndexArray
from training.data.dataset import Dataset, require_events
from training.data.diagnoses import ANY_ISCHEMIC, ISCHEMIC
from training.data.labels import read_triage_labels, select_labelled_rows
from training.estimators.cascade.targets import MIN_EVENTS

_MIN_USABLE_FRACTION: Final = 0.5


def read_labelled_rows(bundle: Bundle, table: Table) -> tuple[Dataset, IndexArray]:
    """Return the labelled rows of `table` as `bundle` reads them, and their indices in `table`."""
    labels = read_triage_labels(table)
    columns = {name: values for name, values in bundle.encode(table).items() if name != "diagnosis"}
    return select_labelled_rows(table, columns, labels), np.flatnonzero(labels != "")


def select_updatable_rows(
    bundle: Bundle, table: Table, dataset: Dataset, indices: IndexArray
) -> tuple[Dataset, IndexArray]:
    """Return the rows of `dataset` that `bundle` can score, and their entries of `indices`.

    Raises `InputError` if the bundle cannot score most rows of `table`, or events are too few.
    """
    classes = bundle.manifest.classes
    has_known_class = dataset.match_classes(classes).any(axis=1)
    _require_classes(dataset, classes, table)
    is_scored = ~np.isnan(bundle.predict_raw(dataset.columns).probabilities[:, 0])
    if is_scored.mean() < _MIN_USABLE_FRACTION:
        cause = f"the model has enough inputs for only {is_scored.mean():.0%} of the labelled rows"
        advice = "check the column names, or fit a new model with ictus-train triage"
        raise InputError(f"{cause}: {advice}", table.source)
    if not has_known_class.all():
        dataset = dataset.exclude_rows(~has_known_class, "a class the model lacks")
    if not is_scored[has_known_class].all():
        dataset = dataset.exclude_rows(~is_scored[has_known_class], "too few of the model's inputs")
    dataset.log_excluded_rows(table)
    _require_classes(dataset, classes, table)
    return dataset, indices[has_known_class & is_scored]


def _require_classes(dataset: Dataset, classes: tuple[str, ...], table: Table) -> None:
    """Only mimics may be absent. Holding any other class fixed would break monotonicity."""
    source, purpose = str(table.source), "updating"
    ischemic_count = dataset.count_patients(np.isin(dataset.y, ANY_ISCHEMIC))
    require_events({ISCHEMIC: ischemic_count}, 2 * MIN_EVENTS, source, purpose)
    required = ["hemorrhage"] if "hemorrhage" in classes else []
    if "lvo" in classes and ISCHEMIC not in dataset.y:
        required += ["lvo", "ischemic_no_lvo"]
    counts = {name: dataset.count_patients(dataset.y == name) for name in required}
    require_events(counts, MIN_CELL_COUNT, source, purpose)
