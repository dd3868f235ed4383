"""The de-identified training table: its label columns, and the order of its rows and columns."""

from collections.abc import Sequence
from typing import Final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.outcomes import ISCHEMIC
from ingest.parsing.field_names import SIMULATED_COLUMN
from ingest.schema.table_fields import TABLE_FIELDS
from training.data.cohort.feature_rows import CohortRow

_DECIMALS: Final = 6
_LABEL_COLUMNS: Final = ("stroke_type", "diagnosis")


def build_label_columns(diagnosis: str) -> CohortRow:
    """Return `stroke_type` and, unless the LVO status is unknown, `diagnosis`."""
    if diagnosis == ISCHEMIC:
        return {"stroke_type": ISCHEMIC}
    is_ischemic = diagnosis in ("lvo", "ischemic_no_lvo")
    return {"stroke_type": ISCHEMIC if is_ischemic else diagnosis, "diagnosis": diagnosis}


def to_frame(rows: Sequence[CohortRow]) -> pd.DataFrame:
    """Return `rows` as a table sorted by pseudonym, since the input order could date them."""
    present = set[str]().union(*rows)
    known = [name for name in ("id", SIMULATED_COLUMN, *TABLE_FIELDS) if name not in _LABEL_COLUMNS]
    order = dict.fromkeys((*known, *sorted(present - {*_LABEL_COLUMNS}), *_LABEL_COLUMNS))
    names = [name for name in order if name in present or name in _LABEL_COLUMNS]
    ordered = sorted(rows, key=lambda row: str(row["id"]))
    cells = np.empty((len(rows), len(names)), dtype=object, order="F")
    for index, row in enumerate(ordered):
        cells[index] = list(map(row.get, names))
    columns = {name: _to_series(values) for name, values in zip(names, cells.T, strict=True)}
    return pd.DataFrame(columns, copy=False)


def _to_series(values: NDArray[np.object_]) -> pd.Series:
    types = set(map(type, values))
    if str not in types and bool not in types:
        return pd.Series(values.astype(float).round(_DECIMALS))
    texts = ["true" if value is True else "false" if value is False else value for value in values]
    return pd.Series(texts, dtype=object)
