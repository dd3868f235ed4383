"""Converts rectangular delimited text to factorized columns, using every core."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.tables.sheet import FactorizedColumn

_MEASUREMENT = re.compile(r"-?\d+\.\d{4,}(?:e-?\d+)?")
_DECIMAL = re.compile(r"(?:-?\d+(?:\.\d+)?(?:e-?\d+)?)?")
_SAMPLE_SIZE = 200
_SHORT_DTYPE, _TEXT_DTYPE, _FLOAT_DTYPE = np.dtype("S8"), np.dtype(object), np.dtype(np.float64)

type _DtypesByIndex = Mapping[int, np.dtype[Any]]
type _BlockColumn = tuple[NDArray[Any], NDArray[np.integer[Any]] | None]
"""Distinct values and each row's index into them, or each row's value and None."""


def read_columns(
    blocks: Sequence[bytes], separator: str, width: int, sample: list[list[str]]
) -> list[FactorizedColumn]:
    """Return the `width` columns of `blocks`, each of which holds whole rows of `width` cells.

    `sample` holds the cells of the first rows. Raises `InputError` for an unclosed quote.
    """
    if not blocks:
        return [FactorizedColumn.from_texts([]) for _ in range(width)]
    dtypes_by_index = {
        index: _choose_dtype({row[index] for row in sample if index < len(row)})
        for index in range(width)
    }
    try:
        columns = _parse_columns(blocks, separator, width, dtypes_by_index)
    except ValueError:  # Text in a float column: read it as text, to be validated later.
        dtypes_by_index = {
            index: _TEXT_DTYPE if dtype == _FLOAT_DTYPE else dtype
            for index, dtype in dtypes_by_index.items()
        }
        columns = _parse_columns(blocks, separator, width, dtypes_by_index)
    if truncated_dtypes := {
        index: _TEXT_DTYPE for index in dtypes_by_index if index not in columns
    }:
        columns |= _parse_columns(blocks, separator, width, truncated_dtypes)
    return [columns[index] for index in range(width)]


def _choose_dtype(sample: set[str]) -> np.dtype[Any]:
    """Return the fastest dtype for a column with cells `sample`. All give the same values."""
    if any(map(_MEASUREMENT.fullmatch, sample)) and all(map(_DECIMAL.fullmatch, sample)):
        return _FLOAT_DTYPE
    return _SHORT_DTYPE if all(len(cell.encode()) < 8 for cell in sample) else _TEXT_DTYPE


def _parse_columns(
    blocks: Sequence[bytes], separator: str, width: int, dtypes_by_index: _DtypesByIndex
) -> dict[int, FactorizedColumn]:
    """Parse the columns in `dtypes_by_index`, omitting any that its dtype would truncate."""
    parse = partial(_parse_block, separator=separator, width=width, dtypes_by_index=dtypes_by_index)
    # pandas releases the GIL while it parses, but uses threads of its own only for a file's path.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parsed_blocks = list(pool.map(parse, blocks))
    columns = {
        index: _join_block_columns([block.pop(index) for block in parsed_blocks], dtype)
        for index, dtype in dtypes_by_index.items()
    }
    return {index: cells for index, cells in columns.items() if cells is not None}


def _parse_block(
    block: bytes, separator: str, width: int, dtypes_by_index: _DtypesByIndex
) -> dict[int, _BlockColumn]:
    dtypes: Any = dtypes_by_index
    missing: Any = {
        index: [""] for index, dtype in dtypes_by_index.items() if dtype == _FLOAT_DTYPE
    }
    try:
        frame = pd.read_csv(
            io.BytesIO(block),
            sep=separator,
            header=None,
            names=range(width),
            usecols=list(dtypes_by_index) if width > 1 else None,  # A list fails on empty lines.
            index_col=False,
            dtype=dtypes,
            keep_default_na=False,
            na_values=missing,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError:
        raise InputError(describe_unclosed_quote()) from None
    columns: dict[int, _BlockColumn] = {}
    for index, dtype in dtypes_by_index.items():
        values = frame[index].to_numpy()
        if dtype == _SHORT_DTYPE:
            # Factorize eight bytes as one integer, which avoids creating a string for each row.
            codes, packed = pd.factorize(np.ascontiguousarray(values, dtype).view(np.uint64))
            columns[index] = packed, codes.astype(np.min_scalar_type(len(packed)))
        else:
            columns[index] = values, None
    return columns


def _join_block_columns(
    parts: Sequence[_BlockColumn], dtype: np.dtype[Any]
) -> FactorizedColumn | None:
    """Return the concatenation of `parts`, or None if `dtype` may have truncated a cell."""
    values = np.concatenate([part_values for part_values, _ in parts])
    if dtype == _FLOAT_DTYPE:
        return FactorizedColumn(np.arange(len(values), dtype=np.int32), values)
    if dtype == _TEXT_DTYPE:
        sample = values[:_SAMPLE_SIZE].tolist()
        if len(set(sample)) == _SAMPLE_SIZE and all(":" in text for text in sample):
            # Timestamps that do not repeat gain nothing from being hashed.
            return FactorizedColumn.from_codes(np.arange(len(values)), values.tolist())
        return FactorizedColumn.from_texts(values)
    new_codes, packed = pd.factorize(values)
    if np.strings.str_len(packed.view(dtype)).max() == dtype.itemsize:
        return None
    new_codes = new_codes.astype(np.min_scalar_type(len(packed)))
    offsets = np.cumsum([0] + [len(part_values) for part_values, _ in parts[:-1]])
    codes = [new_codes[offset:][part[1]] for offset, part in zip(offsets, parts, strict=True)]
    texts = list(map(bytes.decode, packed.view(dtype).tolist()))
    return FactorizedColumn.from_codes(np.concatenate(codes), texts)


def describe_unclosed_quote() -> Message:
    """Return the error message for a quoted cell that does not end."""
    return Message("a quotation mark is not closed, or a cell is far too long")
