"""Parser for glucose readings beyond a meter's range: `LO`, `HI`, `<20`, `>600`."""

import re
from typing import Final

from ingest.core.text import fold_case_and_accents, normalize_key
from ingest.parsing.scalars import parse_unit, split_quantity
from ingest.schema.glucose import HIGH, LOW, METER_RANGES

# Between these thresholds, a bound such as <100 establishes neither hypo- nor hyperglycemia.
_CLINICAL_THRESHOLDS: Final = {"mg/dL": (60.0, 400.0), "mmol/L": (3.3, 22.2)}
# On a seven-segment display, LO and HI look like L0 and H1.
_READINGS_BY_WORD: Final = dict.fromkeys(("lo", "l0", "low", "bajo", "baja"), LOW) | dict.fromkeys(
    ("hi", "h1", "high", "alto", "alta"), HIGH
)
_WORD: Final = re.compile(r"([a-z][a-z01]+)[.!]? ?(\(?m.*)?")
_BOUND: Final = re.compile(r"([<>≤≥])(=?) ?(.+)")


def parse_censored_glucose(text: str, unit: str) -> str | None:
    """Return `text` as `LO`, `HI`, `<N` or `>N` in `unit`, or None if it is no such reading."""
    if word := _WORD.fullmatch(fold_case_and_accents(text)):
        has_valid_unit = not word[2] or parse_unit(word[2]) in METER_RANGES
        return _READINGS_BY_WORD.get(normalize_key(word[1])) if has_valid_unit else None
    bound = _BOUND.fullmatch(fold_case_and_accents(text))
    quantity = split_quantity(bound[3]) if bound else None
    if not bound or not quantity or (quantity[1] and parse_unit(quantity[1]) != unit):
        return None
    limit = quantity[0]
    low, high = _CLINICAL_THRESHOLDS[unit]
    is_inclusive = bool(bound[2]) or bound[1] in "≤≥"
    if bound[1] in "<≤":
        # The outer limits reject a bound that was written in the other unit.
        is_low = low / 10 <= limit < low or (limit == low and not is_inclusive)
        return f"{'≤' if is_inclusive else '<'}{limit:g}" if is_low else None
    return f"{'≥' if is_inclusive else '>'}{limit:g}" if high <= limit <= high * 4 else None
