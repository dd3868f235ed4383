"""Infers each column's input kind, from the field catalogue or else from its cells."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

import numpy as np
import pandas as pd

from ingest.core.errors import InputError
from ingest.parsing.scalars import is_number, parse_flag, parse_number
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.table import Table
from models.inference.probability import Float64Array
from models.manifest import InputKind, ModelInput
from training.arrays import IndexArray, LabelArray
from training.data.field_name_conflicts import find_field_name_conflicts
from training.export.describe import describe_input
from training.export.prototypes import MIN_PROTOTYPE_SIZE

MAX_CATEGORIES: Final = 40
_MAX_LEVELS: Final = 7
_MIN_SCORE_VALUES: Final = 5
# Up to this many values, a mix such as TICI's 0, 1, 2a, 2b and 3 is categorical, not mistyped.
_MAX_MIXED_CATEGORIES: Final = 12
_MIN_NUMERIC_FRACTION: Final = 0.8


def infer_inputs(table: Table, names: Sequence[str], patients: IndexArray) -> list[ModelInput]:
    """Return an input for each column in `names`. A level needs five distinct `patients`.

    A column with a field's name but not its meaning is named in brackets, as `[grip]`. A table
    still finds it by that name, and it is never validated as the field.
    """
    conflicts = find_field_name_conflicts(table, names)

    def infer_input(name: str) -> ModelInput:
        if name in conflicts:
            return _infer_from_cells(table, ModelInput(f"[{name}]", table.headers[name]), patients)
        if name not in TABLE_FIELDS:
            return _infer_from_cells(table, ModelInput(name, name), patients)
        if TABLE_FIELDS[name].kind != "text":
            return describe_input(name)
        levels, _ = _find_common_values(table, name, patients)
        return ModelInput(name, name, "text", levels=levels, other_level=True)

    return list(map(infer_input, names))


def unify_case(texts: LabelArray) -> LabelArray:
    """Return `texts`, with values that differ only in case in their most frequent spelling."""
    most_frequent: dict[str, str] = {}
    counts = Counter(texts.tolist())
    for text, _ in counts.most_common():
        most_frequent.setdefault(text.casefold(), text)
    spellings = {text: most_frequent[text.casefold()] for text in counts}
    return np.array([spellings[text] for text in texts.tolist()], dtype=object)


def normalize_label(label: str) -> float | str:
    """Return a key that all spellings of `label` share: 1.0 for `yes`, `Y` and `1`."""
    if is_flag(label):
        return float(parse_flag(label))
    return parse_number(label) if is_number(label) else label.strip().casefold()


def is_flag(text: str) -> bool:
    """Return whether `text` is a spelling of yes or no."""
    try:
        parse_flag(text)
    except InputError:
        return False
    return True


def _infer_from_cells(table: Table, item: ModelInput, patients: IndexArray) -> ModelInput:
    if table.is_numeric(item.name):
        kind = _infer_numeric_kind(table.parse_numbers(item.name))
        return ModelInput(item.name, item.label, kind)
    texts = table.get_texts(item.name)
    counts = Counter(texts[texts != ""].tolist())
    if all(map(is_flag, counts)):
        return ModelInput(item.name, item.label, "flag")
    if _is_numeric_with_typos(counts):
        return item  # Encoding it as a number will report the invalid cell.
    levels, distinct_count = _find_common_values(table, item.name, patients)
    if distinct_count > MAX_CATEGORIES:
        return ModelInput(item.name, item.label, "text", levels=levels, other_level=True)
    return ModelInput(item.name, item.label, "category", levels=levels)


def _is_numeric_with_typos(counts: Counter[str]) -> bool:
    """A score with a stray word is numeric; a grade with the levels 2a and 2b is categorical."""
    numeric_count = sum(count for text, count in counts.items() if is_number(text))
    words = [text for text in counts if not is_number(text)]
    is_score = len(counts) - len(words) >= _MIN_SCORE_VALUES and not any(
        character.isdigit() for word in words for character in word
    )
    is_mostly_numeric = numeric_count > _MIN_NUMERIC_FRACTION * counts.total()
    return (is_score or len(counts) > _MAX_MIXED_CATEGORIES) and is_mostly_numeric


def _find_common_values(
    table: Table, name: str, patients: IndexArray
) -> tuple[tuple[str, ...], int]:
    """Return the values in column `name` that enough patients share, and the distinct count."""
    texts = unify_case(table.get_texts(name))
    counts = pd.Series(patients).groupby(texts).nunique().drop("", errors="ignore")
    return tuple(map(str, counts.index[counts >= MIN_PROTOTYPE_SIZE])), len(counts)


def _infer_numeric_kind(values: Float64Array) -> InputKind:
    distinct = np.unique(values[~np.isnan(values)])
    if np.isin(distinct, (0, 1)).all():
        return "flag"
    is_ordinal = (distinct == np.round(distinct)).all() and np.ptp(distinct) < _MAX_LEVELS
    return "level" if is_ordinal else "number"
