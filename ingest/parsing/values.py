"""Parses and validates one field's value. Forms and tables both use it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import normalize_key, strip_invisible_characters, truncate_for_message
from ingest.parsing.dates import DateOrder, parse_datetime
from ingest.parsing.field_names import SIDE_SPELLINGS
from ingest.parsing.glucose import parse_censored_glucose
from ingest.parsing.scalars import (
    describe_invalid_number,
    is_missing,
    is_missing_marker,
    normalize_answer,
    parse_flag,
    parse_unit,
    reject_spreadsheet_error,
    split_quantity,
    split_value_label,
)
from ingest.schema.field import UNTESTABLE, Field, FieldValue
from ingest.schema.glucose import METER_RANGES

_UNTESTABLE_WORDS = frozenset({UNTESTABLE, "un", "nt", "not_testable", "no_valorable", "nv"})
_SEX_OF_M = dict.fromkeys(("f", "female", "femenino"), "male")
_SEX_OF_M |= dict.fromkeys(("h", "v", "hombre", "varon"), "female")
# Valid answers that are neither level of `sex`, and are parsed as missing.
_OTHER_SEX_WORDS = frozenset(
    {"other", "others", "o", "x", "u", "i", "non_binary", "nonbinary", "intersex", "diverse"}
    | {"indeterminate", "undetermined", "undifferentiated", "unspecified", "not_specified"}
    | {"ambiguous", "undisclosed", "not_disclosed", "prefer_not_to_say", "prefer_not_to_answer"}
    | {"transgender", "trans", "otro", "otra", "otros", "no_binario", "no_binaria", "intersexual"}
    | {"indeterminado", "indeterminada", "no_especificado", "prefiero_no_decirlo"}
)
_SIDE_WORDS = frozenset(word for words in SIDE_SPELLINGS.values() for word in words)
_NO_DRUG_WORDS = frozenset({"no", "none", "ninguno", "ninguna", "no_toma"})
_DOSE_OR_TRADEMARK = re.compile(r"\d.*|[®™]")
_PLAIN_DECIMAL = re.compile(r"(?:-?[0-9]{1,20}(?:[.,][0-9]{1,30})?(?:e-[0-9]{1,3})?)?")
_METER_LOW_MG_DL = METER_RANGES["mg/dL"][0]
_METER_HIGH_MMOL_L = METER_RANGES["mmol/L"][1]


@dataclass(frozen=True)
class ParsingConventions:
    """File-level conventions that disambiguate a cell: the date order and the meaning of `M`."""

    date_order: DateOrder | None = None
    sex_of_m: str | None = None


def parse_value(
    field: Field, raw: object, conventions: ParsingConventions | None = None
) -> FieldValue | None:
    """Return `raw` as a value of `field`, or None if it means "not assessed".

    Raises `InputError` if `raw` is invalid, or is ambiguous under `conventions`.
    """
    if isinstance(raw, list | dict):
        raise InputError(Message("needs a single value, not a list or a group"))
    if isinstance(raw, datetime) and field.kind == "time":
        return raw
    text = "" if raw is None else strip_invisible_characters(str(raw))
    if is_missing(text) or is_missing_marker(text, contextual=field.kind != "text"):
        return None
    if field.kind != "text":
        reject_spreadsheet_error(text)
    match field.kind:
        case "text":
            return text
        case "time":
            return parse_datetime(text, conventions.date_order if conventions else None)
        case _ if text[0].isalpha() and normalize_key(text) in _UNTESTABLE_WORDS:
            return UNTESTABLE if field.may_be_untestable else None
        case "flag" if field.name == "hemiparesis" and normalize_key(text) in _SIDE_WORDS:
            return True
        case "flag":
            return parse_flag(text)
        case "number" if field.unit in METER_RANGES:
            return parse_censored_glucose(text, field.unit) or _parse_field_number(field, text)
        case "number":
            return _parse_field_number(field, text)
        case _ if field.name == "sex" and normalize_key(text) == "m":
            return _resolve_sex_of_m(conventions)
        case _ if (
            field.name == "sex" and normalize_key(split_value_label(text)[1]) in _OTHER_SEX_WORDS
        ):
            return None
        case _ if field.name == "anticoagulant_drug":
            return _parse_drug(field, text)
        case _:
            return _parse_level(field, text)


def are_valid_without_parsing(field: Field, numbers: NDArray[np.float64]) -> bool:
    """Return whether `parse_value` would accept all `numbers` unchanged. NaN is missing."""
    low, high = field.bounds
    if field.kind != "number" or field.is_integer or field.name.startswith("glucose"):
        return False
    return not ((numbers < low) | (numbers > high) | np.isinf(numbers)).any()


def parse_plain_decimals(texts: list[str]) -> NDArray[np.float64] | None:
    """Return `texts` as numbers, with NaN for "", or None unless all are like `-1.5` or `1,5`."""
    if not all(map(_PLAIN_DECIMAL.fullmatch, texts)):
        return None
    # Adding 0 turns -0 into 0, as `parse_value` does.
    return np.array([float(text.replace(",", ".") or "nan") for text in texts]) + 0


def infer_sex_of_m(texts: Iterable[str]) -> str | None:
    """Return what `M` means in `texts`: male with `F`, female (mujer) with `H` or `V`, or None."""
    meanings = {_SEX_OF_M[key] for text in texts if (key := normalize_key(text)) in _SEX_OF_M}
    return meanings.pop() if len(meanings) == 1 else None


def is_likely_other_glucose_unit(unit: str, number: float) -> bool:
    """Return whether the glucose `number` is more plausible in the other unit than in `unit`."""
    if unit == "mg/dL":
        has_tenths = number != round(number) and number == round(number, 1)
        return 0 < number < _METER_LOW_MG_DL or (0 < number <= _METER_HIGH_MMOL_L and has_tenths)
    return unit == "mmol/L" and number > _METER_HIGH_MMOL_L and number == round(number)


def _resolve_sex_of_m(conventions: ParsingConventions | None) -> str:
    if conventions is None or conventions.sex_of_m is None:
        raise InputError(Message("'M' may be male or mujer; write male or female"))
    return conventions.sex_of_m


def _parse_drug(field: Field, text: str) -> int | str | None:
    """Return the drug in `Eliquis 5 mg` or `Sintrom (acenocumarol)`, or None for `none`."""
    if normalize_key(text) in _NO_DRUG_WORDS:
        return None
    levels_by_spelling = _get_levels_by_spelling(field)
    words = normalize_key(_DOSE_OR_TRADEMARK.sub(" ", text)).split("_")
    levels = {levels_by_spelling.get(word) for word in words}
    return levels.pop() if len(levels) == 1 and None not in levels else _parse_level(field, text)


def _parse_level(field: Field, text: str) -> int | str:
    # On a spinal cord worksheet, `*` marks a non-spinal cause and does not change the grade.
    quantity = split_quantity(text.rstrip("*") if field.group == "cord" else text)
    code, label = split_value_label(text)
    if code is not None:
        # A level's code must agree with its label: the export may number the levels differently.
        level = _get_levels_by_spelling(field).get(normalize_answer(label))
        if level is not None and (field.kind == "category" or level == code):
            return level
    elif quantity is not None:
        if field.kind == "level" and not quantity[1] and quantity[0] in field.levels:
            return int(quantity[0])
    elif (level := _get_levels_by_spelling(field).get(normalize_answer(text))) is not None:
        return level
    levels = ", ".join(map(str, field.levels))
    cause = Message(
        "'{value}' is not one of the levels {levels}",
        value=truncate_for_message(text),
        levels=levels,
    )
    raise InputError(cause)


def _get_levels_by_spelling(field: Field) -> dict[str, int | str]:
    words: dict[str, int | str] = {
        normalize_key(label): level for level, label in field.levels.items()
    }
    return words | {str(level): level for level in field.levels} | dict(field.level_aliases)


def _parse_field_number(field: Field, text: str) -> float:
    quantity = split_quantity(text)
    # Only age is top-coded: an SpO2 of >90 must not be parsed as 91.
    is_bound = text.startswith((">", "≥")) or text.endswith("+")
    if quantity is None or (is_bound and field.name != "age"):
        raise InputError(describe_invalid_number(text))
    number, unit = quantity
    if unit and parse_unit(unit) != field.unit:
        raise InputError(_describe_wrong_unit(field, text, unit))
    if not unit and is_likely_other_glucose_unit(field.unit, number):
        raise InputError(_describe_ambiguous_glucose(field, text))
    low, high = field.bounds
    if not low <= number <= high:
        raise InputError(describe_out_of_range(text, low, high))
    if field.is_integer and number != round(number):
        raise InputError(
            Message("'{value}' is not a whole number", value=truncate_for_message(text))
        )
    return round(number) if number == round(number) else number


def describe_out_of_range(value: object, low: float, high: float) -> Message:
    """Return the error message for a `value` outside `low` to `high`."""
    return Message(
        "{value} is outside the plausible range, {low} to {high}",
        value=truncate_for_message(value),
        low=f"{low:g}",
        high=f"{high:g}",
    )


def _describe_wrong_unit(field: Field, text: str, unit: str) -> Message:
    if field.unit and parse_unit(unit):
        return Message("'{value}' is not in this field's unit", value=truncate_for_message(text))
    return describe_invalid_number(text)


def _describe_ambiguous_glucose(field: Field, text: str) -> Message:
    is_mg_dl = field.unit == "mg/dL"
    return Message(
        "a glucose of {value} looks like {other}: give it as {other_field}, "
        "or write '{value} {unit}' if it is right",
        value=truncate_for_message(text),
        unit=field.unit,
        other="mmol/L" if is_mg_dl else "mg/dL",
        other_field="glucose_mmol_l" if is_mg_dl else "glucose_mg_dl",
    )
