"""Load a table with a two-class label, and split its predictors by time point."""

import logging
from collections import Counter

import numpy as np

from ingest.core.errors import InputError
from ingest.core.text import normalize_key, truncate_for_message
from ingest.parsing.scalars import parse_flag
from ingest.tables.table import Table
from training.arrays import LabelArray
from training.data.dataset import Dataset
from training.data.screening import ColumnSelection, load_dataset
from training.data.time_points import TimePoint, parse_time_point
from training.data.type_inference import is_flag, normalize_label
from training.estimators.binary.networks import EdgeOutcome

logger = logging.getLogger(__name__)

MIN_EVENT_COUNT = 20
MIN_GROUP_COUNT = 3
MAX_TIME_POINTS = 8
_MAX_LISTED_CLASSES = 6
_DEATH_WORDS = {"dead", "died", "death", "deceased", "muerto", "fallecido", "exitus"}
_POOR_WORDS = {"dead_or_dependent", "dependent", "poor", "bad", "unfavourable", "unfavorable"}
_EVENT_WORDS = _DEATH_WORDS | _POOR_WORDS | {"1", "true", "yes", "y", "si"}
_UNKNOWN_LABELS = {"u", "unk", "nk", "ns_nc", "9", "99", "999"}


def load_binary_dataset(
    table: Table, selection: ColumnSelection, event: str | None
) -> tuple[Dataset, tuple[str, str]]:
    """Return the labelled rows of `table`, and the classes as `resolve_classes` orders them.

    The label column of `table` is recoded in place. Raises `InputError` if there are too few
    events or groups for nested cross-validation.
    """
    _clear_unknown_labels(table, selection.label)
    _merge_label_spellings(table, selection.label)
    dataset = load_dataset(table, selection)
    classes = resolve_classes(dataset.y, dataset.label_column, event)
    dataset.require_sample_size(
        classes, MIN_EVENT_COUNT, MIN_GROUP_COUNT, purpose="nested cross-validation"
    )
    return dataset, classes


def _clear_unknown_labels(table: Table, label_column: str) -> None:
    """In a yes/no column, treat a value such as U or 9 as missing rather than as a third class."""
    cells = table.get_texts(label_column)
    values = {text for text in cells.tolist() if text}
    unknown = {text for text in values if normalize_key(text) in _UNKNOWN_LABELS}
    known = values - unknown
    if unknown and all(map(is_flag, known)) and len(set(map(parse_flag, known))) == 2:
        row_count, listing = np.isin(cells, list(unknown)).sum(), ", ".join(sorted(unknown))
        logger.warning("Left out, as %s is %s: %s rows", label_column, listing, f"{row_count:,}")
        table.recode(label_column, lambda text: "" if text in unknown else text)


def _merge_label_spellings(table: Table, label_column: str) -> None:
    """Recode equivalent values (Yes, Y and 1; 2 and 2.0) to their most frequent spelling."""
    spellings: dict[object, str] = {}
    for text, _ in Counter(table.get_texts(label_column).tolist()).most_common():
        spellings.setdefault(normalize_label(text), text)
    table.recode(label_column, lambda text: spellings[normalize_label(text)])


def resolve_classes(labels: LabelArray, label_column: str, event: str | None) -> tuple[str, str]:
    """Return the two classes in `labels`, the event last.

    If `event` is None, the event is the class that names a poor outcome, or else the rarer one.
    """
    names, counts = np.unique(labels, return_counts=True)
    classes = [str(name) for name in names[np.argsort(counts, kind="stable")]]
    listing = ", ".join(map(truncate_for_message, classes[::-1][:_MAX_LISTED_CLASSES]))
    if len(classes) > _MAX_LISTED_CLASSES:
        listing += ", ..."
    location = f"column {label_column}"
    if len(classes) != 2:
        hint = "; for an ordered outcome use `ictus-train ordinal`" if len(classes) > 2 else ""
        cause = f"the label must have two classes, and has {len(classes)} ({listing}){hint}"
        raise InputError(cause, location=location)
    if event is None:
        event = next((name for name in classes if normalize_key(name) in _EVENT_WORDS), classes[0])
    is_event = [name.casefold() == event.casefold() for name in classes]
    if not any(is_event):
        raise InputError(f"--event {event} is not one of {listing}", location=location)
    return classes[is_event.index(False)], classes[is_event.index(True)]


def resolve_edge_outcome(
    dataset: Dataset, event: str, requested: EdgeOutcome | None
) -> EdgeOutcome:
    """Return `requested`, or else the graph network's edge criteria that suit `event`."""
    has_prior_mrs = dataset.find_predictor("prior_mrs") is not None
    if requested == "function" and not has_prior_mrs:
        raise InputError("--edges function needs a prior_mrs column")
    words = {normalize_key(event), *normalize_key(dataset.label_column).split("_")}
    return requested or ("function" if has_prior_mrs and not words & _DEATH_WORDS else "mortality")


def split_by_time_point(dataset: Dataset) -> dict[TimePoint, Dataset]:
    """Return, for each time point in order, `dataset` with only the predictors known by then."""
    predictor_times = [parse_time_point(predictor.name) for predictor in dataset.predictors]
    time_points = sorted(set(predictor_times))
    if len(time_points) > MAX_TIME_POINTS:
        names = ", ".join(time_point.name for time_point in time_points)
        raise InputError(f"the columns' endings give over {MAX_TIME_POINTS} time points: {names}")
    return {
        time_point: dataset.select_predictors(
            [index for index, time in enumerate(predictor_times) if time <= time_point]
        )
        for time_point in time_points
    }
