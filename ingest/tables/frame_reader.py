"""Reads a pandas DataFrame as a table, so that it gets the same checks as a file."""

from collections.abc import Hashable
from pathlib import Path
from typing import Final

import numpy as np
import pandas as pd

from ingest.core.errors import InputError
from ingest.parsing.dates import DateOrder
from ingest.tables import build_table
from ingest.tables.sheet import FactorizedColumn, RawSheet
from ingest.tables.table import Table

FRAME_SOURCE: Final = Path("DataFrame")
"""The source that error messages name."""


def read_frame(frame: pd.DataFrame, *, date_order: DateOrder | None = None) -> Table:
    """Return a table with one row for each row of `frame`, even an empty one.

    NaN, None, NA and NaT are missing, and the index is ignored. Error messages number the rows
    from 1. `date_order` resolves ambiguous dates in text. Raises `InputError` unless `frame` is a
    DataFrame with a row and a named column.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a DataFrame with named columns, got {type(frame).__name__}")
    if frame.empty:
        raise InputError(f"needs a row and a column, but has the shape {frame.shape}", FRAME_SOURCE)
    if not any(isinstance(name, str) and name for name in frame.columns):
        raise InputError("its columns need names, such as age and gaze", FRAME_SOURCE)
    sheet = RawSheet(
        header=list(map(str, frame.columns)),
        columns=[_factorize_series(name, series) for name, series in frame.items()],
        header_row=0,
        warnings=[],
    )
    try:
        return build_table(sheet, FRAME_SOURCE, {}, date_order, None, keep_all_rows=True)
    except InputError as error:
        raise InputError(error.cause, FRAME_SOURCE) from None


def _factorize_series(name: Hashable, series: pd.Series) -> FactorizedColumn:
    try:
        codes, distinct = pd.factorize(series, use_na_sentinel=False)
    except TypeError:
        cause = "each cell needs a single value, not a list or a dictionary"
        raise InputError(cause, FRAME_SOURCE, f"column {name}") from None
    texts = [
        "" if is_missing else _format_cell(value)
        for value, is_missing in zip(distinct.tolist(), pd.isna(distinct), strict=True)
    ]
    return FactorizedColumn.from_codes(codes, texts)


def _format_cell(value: object) -> str:
    """Return `value` as a file would hold it. One NaN makes pandas store integers as floats."""
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    return str(value)
