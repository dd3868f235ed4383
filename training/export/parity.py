"""The parity check between an ONNX graph and the model that it was converted from.

Converters can produce a wrong graph without an error, typically for missing values and ties.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray

from ingest.core.errors import InputError
from models.inference.onnx_session import OnnxSession

TOLERANCE = 1e-4
_PROBES_PER_KIND = 250


class ExportError(InputError):
    """A fitted model cannot be exported to a bundle."""


def make_probe_rows(rows: ArrayLike, with_missing: bool = True) -> NDArray[np.float32]:
    """Return test inputs: sampled `rows`, column-wise permutations, and midpoints (ties).

    If `with_missing`, copies with random NaNs and one row of only NaN are appended.
    """
    rng = np.random.default_rng(0)
    matrix = np.asarray(rows, dtype=np.float32)
    first, second = matrix[rng.integers(len(matrix), size=(2, _PROBES_PER_KIND))]
    probes = np.vstack([first, rng.permuted(first, axis=0), np.round((first + second) / 2)])
    if not with_missing:
        return probes
    is_missing = rng.random(probes.shape) < rng.random((len(probes), 1))
    all_missing = np.full_like(probes[:1], np.nan)
    return np.vstack([probes, np.where(is_missing, np.float32("nan"), probes), all_missing])


def check_parity(
    model: onnx.ModelProto,
    predict: Callable[[NDArray[np.float32]], Any],
    rows: ArrayLike,
    output: str = "probabilities",
    with_missing: bool = True,
) -> float:
    """Return the largest absolute difference between `output` of `model` and `predict`.

    Both run on probes made from `rows`. Raises `ExportError` if the difference exceeds `TOLERANCE`.
    """
    probes = make_probe_rows(rows, with_missing)
    actual = OnnxSession(model.SerializeToString()).run(probes)[output]
    expected = np.asarray(predict(probes), dtype=np.float64)
    difference = float(np.max(np.abs(actual.reshape(expected.shape) - expected)))
    if not difference <= TOLERANCE:  # NaN fails too.
        raise ExportError(
            f"the model was not exported: its ONNX graph differs from it by {difference:.2g}"
            f" on rows with gaps and ties (the limit is {TOLERANCE:g})"
        )
    return difference
