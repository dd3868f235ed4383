"""The numeric column encoding that scales and models read, with one row for each patient.

A missing value is NaN or an absent column. A flag is 0 or 1, a level is its number, and a category
is its index in the field's levels. An untestable item is NaN, with 1 in `<name>_untestable`. A
glucose beyond the meter's range is that range's limit. Text and time fields have no column.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ingest.schema.catalogue import ANTICOAGULANT_DETAILS, FIELDS, MG_DL_PER_MMOL_L
from ingest.schema.field import UNTESTABLE, Field, FieldValue, Form
from ingest.schema.glucose import get_censoring_limit

type Column = NDArray[np.float64]
type Columns = dict[str, Column]


def get_untestable_column_name(name: str) -> str:
    """Return the name of the indicator column that marks field `name` as untestable."""
    return f"{name}_{UNTESTABLE}"


def encode_value(field: Field, value: FieldValue) -> float:
    """Return the numeric encoding of `value` for `field`, or NaN if it has none."""
    if field.kind == "category":
        return float([str(level) for level in field.levels].index(str(value)))
    if isinstance(value, str) and field.name.startswith("glucose"):
        return get_censoring_limit(value, field.unit)
    return float(value) if isinstance(value, int | float) else np.nan


def encode_form(form: Form) -> Columns:
    """Return the answers in `form` as columns of length one."""
    return with_both_glucose_units(make_single_row_columns(_encode_answers(form)))


def encode_forms(forms: Sequence[Form]) -> Columns:
    """Return the answers in `forms` as columns, with one row for each form."""
    columns: Columns = {}
    for name in sorted(set[str]().union(*forms)):
        answers = [form.get(name) for form in forms]
        codes_by_answer = {answer: code for code, answer in enumerate(set(answers))}
        codes = np.fromiter(map(codes_by_answer.__getitem__, answers), np.intp)
        encodings = [
            {} if answer is None else _encode_answers({name: answer}) for answer in codes_by_answer
        ]
        for key in sorted(set[str]().union(*encodings)):
            columns[key] = np.array([numbers.get(key) for numbers in encodings], np.float64)[codes]
    return with_both_glucose_units(columns)


def _encode_answers(form: Form) -> dict[str, float]:
    numbers = {}
    for name, value in form.items():
        field = FIELDS[name]
        if field.kind not in ("text", "time"):
            numbers[name] = encode_value(field, value)
            if value == UNTESTABLE:
                numbers[get_untestable_column_name(name)] = 1
    return numbers


def make_single_row_columns(numbers: Mapping[str, float | None]) -> Columns:
    """Return `numbers` as columns of length one, with NaN for None."""
    return dict(zip(numbers, np.array([*numbers.values()], np.float64)[:, None], strict=True))


def with_both_glucose_units(columns: Columns) -> Columns:
    """Return `columns` with glucose in both mg/dL and mmol/L, if it is given in either."""
    if "glucose_mg_dl" not in columns and "glucose_mmol_l" not in columns:
        return columns
    mg_dl, mmol_l = get_column(columns, "glucose_mg_dl"), get_column(columns, "glucose_mmol_l")
    return columns | {
        "glucose_mg_dl": np.where(np.isnan(mg_dl), mmol_l * MG_DL_PER_MMOL_L, mg_dl),
        "glucose_mmol_l": np.where(np.isnan(mmol_l), mg_dl / MG_DL_PER_MMOL_L, mmol_l),
    }


def with_implied_anticoagulant(columns: Columns) -> Columns:
    """Return `columns` with `anticoagulant` set where it is missing and a drug or dose is not."""
    details = [columns[name] for name in ANTICOAGULANT_DETAILS if name in columns]
    if not details:
        return columns
    flags = get_column(columns, "anticoagulant")
    is_implied = np.isnan(flags) & ~np.isnan(np.stack(details)).all(axis=0)
    return columns | {"anticoagulant": np.where(is_implied, 1.0, flags)}


def count_rows(columns: Mapping[str, Column]) -> int:
    """Return the row count. Empty `columns` count as one patient with every value missing."""
    return len(next(iter(columns.values()))) if columns else 1


def get_column(columns: Mapping[str, Column], name: str) -> Column:
    """Return column `name`, or an all-NaN column if `columns` lacks it."""
    return columns[name] if name in columns else np.full(count_rows(columns), np.nan)


def take_rows(columns: Mapping[str, Column], rows: NDArray[np.intp] | slice) -> Columns:
    """Return `columns` restricted to `rows`, which are indices or a slice."""
    return {name: values[rows] for name, values in columns.items()}
