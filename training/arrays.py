"""Array type aliases, the minimum reportable group size, and division that yields NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.inference.probability import Float64Array

type BoolArray = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]
type LabelArray = NDArray[Any]

# A statistic of fewer patients than this could identify one of them.
MIN_CELL_COUNT = 5


def divide_or_nan(numerator: Float64Array, denominator: Float64Array) -> Float64Array:
    """Return `numerator / denominator`, with NaN where `denominator` is not positive."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
