"""Matches form keys and column headers to fields, and suggests corrections for typos."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import takewhile

from ingest.core.message import Message
from ingest.core.text import find_closest_match, normalize_key, truncate_for_message
from ingest.parsing.scalars import parse_unit
from ingest.schema.catalogue import FIELDS

SIMULATED_COLUMN = "simulated"
"""The column or key that marks a simulated patient."""

HEADER_WITH_UNIT = re.compile(r"(.*?) ?[(\[](.*)[)\]]")
"""A header that ends in its unit, in brackets."""
_GLUCOSE_WORDS = ("glucose", "glucosa", "glucemia", "glucemiacapilar", "bloodglucose")
_GLUCOSE_BY_UNIT = {"mg/dL": "glucose_mg_dl", "mmol/L": "glucose_mmol_l"}
SIDE_SPELLINGS = {
    "left": ("left", "izquierdo", "izquierda", "izdo", "izda", "izq", "izqdo", "izqda", "izd"),
    "right": ("right", "derecho", "derecha", "dcho", "dcha", "der", "dch", "drcho", "drcha"),
}
"""The words for each side, with their Spanish abbreviations."""
_LIMBS_BY_SPANISH_NAME = {"brazo": "arm", "pierna": "leg"}
_NAME_SUFFIXES_BY_UNIT = {"kg": "kg", "Cel": "c"}
_MAX_NAME_LENGTH = 200
# Column names in their own right that are one edit from a field's name.
_NON_TYPO_KEYS = frozenset(
    {"rate", "dysphasia", "aphasic", "temperature", "temperaturef", "weightg"}
)


def normalize_name(name: str) -> str:
    """Return the matching key of `name`, which ignores case, accents and separators."""
    return normalize_key(name).replace("_", "")


def find_field_name(header: str) -> str | None:
    """Return the field name for a `header` such as `Edad` or `SBP (mmHg)`, or None."""
    if len(header) > _MAX_NAME_LENGTH:
        return None
    if name := _get_field_names_by_key().get(normalize_name(header)):
        return name
    match = HEADER_WITH_UNIT.fullmatch(header.strip())
    if match is None or (unit := parse_unit(match[2])) is None:
        return None
    if normalize_name(match[1]) in _GLUCOSE_WORDS:
        return _GLUCOSE_BY_UNIT.get(unit)
    names_by_key, key = _get_field_names_by_key(), normalize_name(match[1])
    name = names_by_key.get(key) or names_by_key.get(key + _NAME_SUFFIXES_BY_UNIT.get(unit, ""))
    return name if name and FIELDS[name].unit == unit else None


def describe_unknown_field(name: str) -> Message:
    """Return the error message for the unknown form key `name`, suggesting the closest field."""
    if cause := describe_misspelling(name, {normalize_name(field): field for field in FIELDS}):
        return cause
    if suggestion := find_closest_match(name, FIELDS):
        return _describe_suggestion(name, suggestion)
    return Message("'{name}' is not a field", name=truncate_for_message(name))


def describe_missing_column(name: str, headers: Iterable[str]) -> Message:
    """Return the error message for the missing column `name`, suggesting one of `headers`."""
    by_key = {normalize_key(header): header for header in headers}
    if suggestion := find_closest_match(name, by_key, min_similarity=0.6):
        return Message(
            "there is no column '{name}'; did you mean '{suggestion}'?",
            name=truncate_for_message(name),
            suggestion=truncate_for_message(by_key[suggestion]),
        )
    return Message("there is no column '{name}'", name=truncate_for_message(name))


def describe_misspelling(header: str, candidates: Mapping[str, str]) -> Message | None:
    """Return an error message if `header` is a typo for one of `candidates`, else None.

    `candidates` maps each `normalize_name` key to its name.
    """
    key = normalize_name(header[:_MAX_NAME_LENGTH])
    if key in _GLUCOSE_WORDS and {*_GLUCOSE_BY_UNIT.values()} <= {*candidates.values()}:
        return Message(
            "'{name}' has no unit; name it glucose_mg_dl or glucose_mmol_l",
            name=truncate_for_message(header),
        )
    if key in _NON_TYPO_KEYS:
        return None
    matches = [name for other, name in candidates.items() if _is_single_edit_typo(key, other)]
    return _describe_suggestion(header, matches[0]) if matches else None


def _describe_suggestion(name: str, suggestion: str) -> Message:
    return Message(
        "'{name}' is not a field; did you mean '{suggestion}'?",
        name=truncate_for_message(name),
        suggestion=suggestion,
    )


def _is_single_edit_typo(typed: str, name: str) -> bool:
    """Return whether `typed` is one edit from `name`. `pace` and `sbp2` are not typos."""
    if typed[:1] != name[:1] or abs(len(typed) - len(name)) > 1:
        return False
    if len(typed) == len(name) and typed.replace("0", "o") == name:
        return True
    if re.findall(r"\d+", typed) != re.findall(r"\d+", name):
        return False
    start = _count_common_prefix(typed, name)
    end = _count_common_prefix(typed[start:][::-1], name[start:][::-1])
    typed_part, name_part = typed[start : len(typed) - end], name[start : len(name) - end]
    if len(typed_part) == 2 and typed_part == name_part[::-1]:
        return True
    return len(name) > 3 and max(len(typed_part), len(name_part)) <= 1


def _count_common_prefix(first: str, second: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, first, second, strict=False))))


@cache
def _get_field_names_by_key() -> dict[str, str]:
    limb_names = {
        spanish_name + word: f"{limb}_{side}"
        for spanish_name, limb in _LIMBS_BY_SPANISH_NAME.items()
        for side, words in SIDE_SPELLINGS.items()
        for word in words
    }
    return limb_names | {
        normalize_name(spelling): field.name
        for field in FIELDS.values()
        for spelling in (*field.aliases, field.name)
    }
