"""Determine the order of a label's levels: by value if numeric, or as the user lists them."""

import logging
from collections.abc import Sequence

import numpy as np

from ingest.core.errors import InputError
from ingest.core.text import truncate_for_message
from ingest.tables.table import Table
from training.data.public import ist
from training.data.screening import split_names
from training.data.type_inference import unify_case

logger = logging.getLogger(__name__)

MAX_LEVELS = 15
_UNKNOWN_CODES = (9, 88, 98, 99, 888, 999, 9999, -9, -88, -99, -999)
_MAX_LISTED_VALUES = 8


def resolve_levels(table: Table, label: str, requested: Sequence[str]) -> tuple[str, ...]:
    """Return the levels of the column `label` in order, as `table` spells them.

    `requested` is the value of `--levels`, and may be empty. The column is recoded in place: any
    other value becomes blank.
    """
    label = table.resolve_column(label)
    cells = unify_case(table.get_texts(label))
    values = sorted(set(cells.tolist()) - {""})
    if not requested and label.upper() == "OCCODE" and ist.find_post_baseline_columns(table.names):
        requested = [str(code) for code in ist.OUTCOMES]  # In IST, 0 and 9 mean unknown.
    try:
        levels = _match_levels(values, requested) if requested else _sort_levels(table, label)
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise InputError(f"an ordered label needs 2 to {MAX_LEVELS} levels, not {len(levels)}")
    except InputError as error:
        location = f"column {truncate_for_message(table.headers[label])}"
        raise error.with_location(table.source, location) from None
    if others := [value for value in values if value not in levels]:
        row_count, listing = np.isin(cells, others).sum(), _format_values(others)
        logger.warning("Left out, as %s is %s: %s rows", label, listing, f"{row_count:,}")
    spellings = {level.casefold(): level for level in levels}
    table.recode(label, lambda text: spellings.get(text.casefold(), ""))
    return levels


def _match_levels(values: Sequence[str], requested: Sequence[str]) -> tuple[str, ...]:
    spellings = {value.casefold(): value for value in values}
    names = split_names(requested, {name for name in requested if name.casefold() in spellings})
    if absent := [name for name in names if name.casefold() not in spellings]:
        raise InputError(
            f"--levels names {_format_values(absent)}, but the values are {_format_values(values)}"
        )
    levels = tuple(spellings[name.casefold()] for name in names)
    if len(set(levels)) < len(levels):
        raise InputError("--levels names a level twice")
    return levels


def _sort_levels(table: Table, label: str) -> tuple[str, ...]:
    """Order a numeric column's levels, and recode equal numbers (3 and 3.0) to one spelling."""
    texts = table.get_texts(label)
    if not table.is_numeric(label):
        listing = _format_values(sorted(set(unify_case(texts).tolist()) - {""}))
        raise InputError(f"is not all numbers ({listing}): list the levels in order with --levels")
    numbers = table.parse_numbers(label)
    is_present = ~np.isnan(numbers)
    texts, numbers = texts[is_present], numbers[is_present]
    values, first_rows = np.unique(numbers, return_index=True)
    levels = tuple(map(str, texts[first_rows]))
    _reject_unknown_code(values.tolist())
    level_by_number = dict(zip(values, levels, strict=True))
    spellings = {text: level_by_number[number] for text, number in zip(texts, numbers, strict=True)}
    table.recode(label, lambda text: spellings.get(text, text))
    return levels


def _reject_unknown_code(values: Sequence[float]) -> None:
    """Reject an outlying code such as 99, which would be learnt as the best or worst outcome."""
    if len(values) < 3:
        return
    for extreme, second, third in (values[:3], values[:-4:-1]):
        if extreme in _UNKNOWN_CODES and abs(extreme - second) > abs(second - third):
            raise InputError(
                f'{extreme:g} looks like a code for "not known": list the true levels with --levels'
            )


def _format_values(values: Sequence[str]) -> str:
    listing = ", ".join(map(truncate_for_message, values[:_MAX_LISTED_VALUES]))
    return f"{listing}, ..." if len(values) > _MAX_LISTED_VALUES else listing
