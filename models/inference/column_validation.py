"""Validation of the columns that a caller of the Python API passes to a bundle."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from ingest.core.errors import InputError
from ingest.schema.catalogue import FIELDS, MG_DL_PER_MMOL_L
from ingest.schema.columns import Column, Columns, get_untestable_column_name
from ingest.schema.table_fields import TABLE_FIELDS
from models.manifest import Manifest, ModelInput


@dataclass(frozen=True)
class _Domain:
    """The values that a column may hold, besides NaN."""

    low: float = -math.inf
    high: float = math.inf
    is_integer: bool = False

    def __str__(self) -> str:
        kind = "a whole number" if self.is_integer else "a finite number"
        return kind if math.isinf(self.low) else f"{kind} from {self.low:g} to {self.high:g}"


_FLAG: Final = _Domain(0, 1, is_integer=True)
_ANY_NUMBER: Final = _Domain()
_TOLERANCE: Final = 1e-6  # The mean of readings at a limit can exceed it by rounding.


def _build_catalogue_domains() -> dict[str, _Domain]:
    domains = {
        name: _Domain(*field.bounds, is_integer=field.is_integer or field.kind != "number")
        for name, field in TABLE_FIELDS.items()
        if field.kind not in ("text", "time")
    }
    domains |= {get_untestable_column_name(name): _FLAG for name in FIELDS}
    # Each glucose column also holds values converted from the other unit.
    mg_dl, mmol_l = FIELDS["glucose_mg_dl"].bounds, FIELDS["glucose_mmol_l"].bounds
    low = min(mg_dl[0], mmol_l[0] * MG_DL_PER_MMOL_L)
    high = max(mg_dl[1], mmol_l[1] * MG_DL_PER_MMOL_L)
    domains["glucose_mg_dl"] = _Domain(low, high)
    domains["glucose_mmol_l"] = _Domain(low / MG_DL_PER_MMOL_L, high / MG_DL_PER_MMOL_L)
    return domains


_CATALOGUE_DOMAINS: Final = _build_catalogue_domains()


def validate_columns(manifest: Manifest, columns: Mapping[str, ArrayLike]) -> Columns:
    """Return `columns` as float arrays of equal length.

    Raises `InputError` for a key that is neither a column of the model nor a field, signal or
    feature, and for a value that its column cannot hold. NaN and None are missing.
    """
    inputs = {item.name: item for item in manifest.inputs}
    domains = _CATALOGUE_DOMAINS | {item.name: _ANY_NUMBER for item in manifest.derived}
    validated = {}
    for name, values in columns.items():
        domain = _get_input_domain(inputs[name]) if name in inputs else domains.get(name)
        if domain is None:
            matches = difflib.get_close_matches(str(name).lower(), [*domains | inputs], n=1)
            hint = f"; did you mean '{matches[0]}'?" if matches else ""
            cause = f"is not an input of the model or a numeric field{hint}"
            raise InputError(cause, location=f"column {name!r}")
        validated[name] = _validate_column(name, values, domain)
    lengths = sorted({len(values) for values in validated.values()})
    if len(lengths) > 1:
        raise InputError(f"columns must have the same length, but have the lengths {lengths}")
    return validated


def _get_input_domain(item: ModelInput) -> _Domain:
    if item.kind in ("category", "text"):
        return _Domain(0, len(item.levels) - 1 + item.other_level, is_integer=True)
    domain = _CATALOGUE_DOMAINS.get(item.name, _FLAG if item.kind == "flag" else _ANY_NUMBER)
    # A hand-written model may give a field's name to a quantity with another range.
    low = domain.low if item.low is None else min(domain.low, item.low)
    high = domain.high if item.high is None else max(domain.high, item.high)
    return _Domain(low, high, domain.is_integer)


def _validate_column(name: str, values: ArrayLike, domain: _Domain) -> Column:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("must hold numbers", location=f"column {name!r}") from error
    if array.ndim != 1:
        cause = f"must have one value for each patient, but has the shape {array.shape}"
        raise InputError(cause, location=f"column {name!r}")
    if len(array) == 1 and math.isnan(array[0]):  # Most columns of one patient are missing.
        return array
    invalid = np.isinf(array) | (array < domain.low - _TOLERANCE)
    invalid |= array > domain.high + _TOLERANCE
    if domain.is_integer:
        invalid |= np.floor(array) < array
    if invalid.any():
        index = int(invalid.argmax())
        raise InputError(f"{array[index]:g} is not {domain}", location=f"column {name!r}[{index}]")
    return array
