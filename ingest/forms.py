"""Reads one patient's form from a flat JSON object or a single-row table."""

import json
import re
from collections.abc import Mapping
from math import isnan
from pathlib import Path

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import MAX_TEXT_FILE_BYTES, read_text, truncate_for_message
from ingest.parsing.dates import infer_date_order
from ingest.parsing.field_names import (
    SIMULATED_COLUMN,
    describe_unknown_field,
    find_field_name,
    normalize_name,
)
from ingest.parsing.scalars import is_top_coded_age
from ingest.parsing.values import ParsingConventions, parse_value
from ingest.schema.catalogue import FIELDS
from ingest.schema.consistency import TIME_FIELDS, find_form_conflicts
from ingest.schema.field import FieldValue, Form, MinimumAge
from ingest.schema.glucose import METER_RANGES, describe_censored_glucose

_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".gz"})
# From this age the deduction is at least 4, so Madrid-DIRECT is negative whatever the exact age.
_MIN_DECISIVE_AGE = 89


def read_form(
    path: Path | str, warnings: list[str] | None = None, features: dict[str, float] | None = None
) -> Form:
    """Read and validate the form at `path`, or raise `InputError`.

    A table's unknown columns are reported in `warnings`, and monitor signals and features are added
    to `features`. If either argument is None, the corresponding input is an error.
    """
    form = _read_form_file(Path(path), warnings, features)
    if warnings is not None:
        warnings.extend(
            describe_censored_glucose(value)
            for name, value in form.items()
            if isinstance(value, str) and FIELDS[name].unit in METER_RANGES
        )
    return form


def _read_form_file(
    path: Path, warnings: list[str] | None, features: dict[str, float] | None
) -> Form:
    suffix = path.suffix.lower()
    if suffix in _TABLE_SUFFIXES:
        return _read_table_form(path, warnings, features)
    text = read_text(path)
    if suffix != ".json" and not text.lstrip().startswith(("{", "[")):
        return _read_table_form(path, warnings, features)
    try:
        answers = parse_json_answers(text)
        if features is not None:
            features |= _pop_features(answers)
        form = parse_form(answers)
        return _check_age_bound(form, str(_index_by_field_name(answers).get("age")), warnings)
    except InputError as error:
        raise error.with_location(path) from None


def parse_form(answers: Mapping[str, object]) -> Form:
    """Return `answers`, keyed by field name or alias, as a form, or raise `InputError`."""
    answers_by_field = _index_by_field_name(answers)
    conventions = ParsingConventions(
        infer_date_order(
            str(answers_by_field[name]) for name in TIME_FIELDS if name in answers_by_field
        )
    )
    form: dict[str, FieldValue] = {}
    for name, raw in answers_by_field.items():
        try:
            value = parse_value(FIELDS[name], raw, conventions)
        except InputError as error:
            raise error.with_location(location=name) from None
        if value is not None:
            form[name] = value
    if conflicts := find_form_conflicts(form):
        raise InputError(conflicts[0].cause)
    return form


def parse_json_answers(text: str) -> dict[str, object]:
    """Return the keys and values of the JSON form `text`, without validating them."""
    try:
        # Keep numbers as strings, so that an ID keeps all its digits.
        answers = json.loads(
            text, object_pairs_hook=_reject_duplicate_keys, parse_int=str, parse_float=str
        )
    except json.JSONDecodeError as error:
        location = Message("line {line}, column {column}", line=error.lineno, column=error.colno)
        raise InputError(_describe_json_error(error), location=location) from None
    except RecursionError:
        answers = None
    if isinstance(answers, list) and len(answers) == 1:
        answers = answers[0]
    if not isinstance(answers, dict):
        raise InputError(Message("a form is one flat JSON object of fields and values"))
    return answers


def _check_age_bound(form: Form, age_text: str, warnings: list[str] | None) -> Form:
    """Return `form`, without its age if `age_text` is a lower bound that leaves routing open.

    That is reported in `warnings`, or raises `InputError` if it is None. Any other lower bound
    becomes a `MinimumAge`.
    """
    age, age_text = form.get("age"), age_text.strip()
    if not (isinstance(age, int | float) and is_top_coded_age(age_text)):
        return form
    if age >= _MIN_DECISIVE_AGE:
        if warnings is not None:
            warnings.append(
                Message("The age {text} is taken as {age:g}.", text=age_text, age=float(age))
            )
        return {**form, "age": MinimumAge(age)}
    cause = Message(
        "The age {text} counts as unknown: Madrid-DIRECT deducts a point for each year over 85.",
        text=age_text,
    )
    if warnings is None:
        raise InputError(cause)
    warnings.append(cause)
    return {name: value for name, value in form.items() if name != "age"}


def _describe_json_error(error: json.JSONDecodeError) -> Message:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and after[:1].isdigit():
        return Message("JSON needs a decimal point, or quotes around a number like 5,5")
    if re.match(r",\s*}", after):
        return Message("JSON allows no comma after the last field")
    if after.startswith(("//", "/*", "#")):
        return Message("JSON allows no comments")
    if not after.strip():
        return Message("the file ends before the form does")
    return Message("this is not valid JSON: {reason}", reason=error.msg.removesuffix(" at"))


def _reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    answers: dict[str, object] = {}
    for key, value in pairs:
        if key in answers:
            raise InputError(Message("is given twice"), location=truncate_for_message(key))
        answers[key] = value
    return answers


def _index_by_field_name(answers: Mapping[str, object]) -> dict[str, object]:
    answers_by_field: dict[str, object] = {}
    for key, raw in answers.items():
        if normalize_name(key) == SIMULATED_COLUMN:
            continue
        name = find_field_name(key)
        if name is None:
            raise InputError(describe_unknown_field(key))
        if name in answers_by_field:
            raise InputError(Message("is given twice"), location=name)
        answers_by_field[name] = raw
    return answers_by_field


def _pop_features(answers: dict[str, object]) -> dict[str, float]:
    """Remove monitor signals and features from `answers`, and return them validated."""
    unknown_keys = [key for key in answers if find_field_name(key) is None]
    if not unknown_keys:
        return {}
    # Lazy import: few forms have features.
    from ingest.parsing.table_field_names import find_table_field_name
    from ingest.schema.table_fields import TABLE_FIELDS

    features = {}
    for key in unknown_keys:
        if name := find_table_field_name(key):
            try:
                value = parse_value(TABLE_FIELDS[name], answers.pop(key))
            except InputError as error:
                raise error.with_location(location=name) from None
            if isinstance(value, int | float):
                features[name] = float(value)
    return features


def _read_table_form(
    path: Path, warnings: list[str] | None, features: dict[str, float] | None
) -> Form:
    from ingest.tables import read_table  # Lazy import: pandas is slow to import.

    table = read_table(path, max_bytes=MAX_TEXT_FILE_BYTES)
    if len(table) != 1:
        cause = Message("a form is one patient, but this table has {rows} rows", rows=len(table))
        raise InputError(cause, path)
    unused = table.report_unused()
    if warnings is not None:
        warnings.extend(table.warnings)
    elif unused:
        raise InputError(describe_unknown_field(unused[0]), path)
    columns = table.to_columns()
    provided = {name: columns[name][0] for name in table.names if name in columns.keys() - FIELDS}
    if features is not None:
        features |= {name: float(value) for name, value in provided.items() if not isnan(value)}
    elif provided:
        raise InputError(describe_unknown_field(next(iter(provided))), path)
    form = table.to_forms()[0]
    if "age" not in form:
        return form
    try:
        return _check_age_bound(form, str(table.parse_column("age", str)[0]), warnings)
    except InputError as error:
        raise error.with_location(path) from None
