"""Many polylines in two flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Polylines:
    """Lines in map coordinates: line `i` is `points[offsets[i]:offsets[i + 1]]`.

    Attributes:
        points: x and y in metres, of shape (point count, 2).
        offsets: Ascending from 0 to the point count. Every line has at least two points.
    """

    points: NDArray[np.float32]
    offsets: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[NDArray[np.float32]]:
        return (self.points[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def slice_lines(self, start: int, stop: int) -> Polylines:
        """Return lines `start` up to `stop`, without copying their points."""
        offsets = self.offsets[start : stop + 1]
        return Polylines(self.points[offsets[0] : offsets[-1]], offsets - offsets[0])

    def list_piece_starts(self) -> NDArray[np.int64]:
        """Return the index of the first point of each straight piece of each line."""
        is_start = np.ones(len(self.points), dtype=bool)
        is_start[self.offsets[1:] - 1] = False
        return np.flatnonzero(is_start)
