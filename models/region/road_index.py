"""A grid index that finds the road segments nearest to a point."""

import cmath
import math
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from models.region.polylines import Polylines

MAX_PIECE_METRES: Final = 100
"""The longest straight piece of an indexed line. Pieces are indexed by their midpoints."""
MAX_ROAD_DISTANCE_METRES: Final = 1000
"""A position further than this from every road is off the map."""
HEADING_RADIUS_METRES: Final = 30
"""How far from a fix a road may be chosen for its direction. An assumption about GPS error."""
_MIN_HEADING_COSINE: Final = math.cos(math.radians(45))
_SEARCH_RADII_METRES: Final = (60, 300, MAX_ROAD_DISTANCE_METRES)
_CELL_METRES: Final = 128
_ROW_STRIDE: Final = 1 << 24


@dataclass(frozen=True)
class RoadPoint:
    """A point on a road segment.

    Attributes:
        fraction: The distance along the segment, from 0 at its first point to 1 at its last.
        distance_metres: The distance from the position that was looked up.
        direction: 0 if the heading runs along the segment, 1 if against it, None if not known.
    """

    segment: int
    fraction: float
    distance_metres: float
    direction: int | None = None


class RoadIndex:
    """The straight pieces of road segments, sorted by grid cell. Points are complex numbers."""

    def __init__(self, segments: Polylines) -> None:
        self._offsets = segments.offsets
        self._points = np.ascontiguousarray(segments.points).view(np.complex64).ravel()
        starts = segments.list_piece_starts()
        midpoints = (self._points[starts] + self._points[starts + 1]) / (2 * _CELL_METRES)
        cells = np.floor(midpoints.imag).astype(np.int64) * _ROW_STRIDE
        cells += np.floor(midpoints.real).astype(np.int64)
        order = np.argsort(cells, kind="stable")
        self._cells, self._starts = cells[order], starts[order]

    def find_nearest(self, position: complex) -> RoadPoint | None:
        """Return the road point nearest to `position`, or None if it is off the map."""
        for radius in _SEARCH_RADII_METRES:
            starts = self._list_pieces(position, radius)
            if not len(starts):
                continue
            fractions, distances = self._measure_pieces(position, starts)
            best = distances.argmin()
            if distances[best] <= radius:
                return self._create_road_point(position, int(starts[best]), float(fractions[best]))
        return None

    def find_along_heading(
        self, position: complex, heading_degrees: float, is_drivable: NDArray[np.bool_]
    ) -> RoadPoint | None:
        """Return the nearest road point that a vehicle on `heading_degrees` can be driving on.

        `is_drivable` has shape (segment count, 2), by direction. Returns None if no such road is
        within `HEADING_RADIUS_METRES`.
        """
        starts = self._list_pieces(position, HEADING_RADIUS_METRES)
        fractions, distances = self._measure_pieces(position, starts)
        heading = cmath.rect(1, math.radians(heading_degrees - 90))
        cosines = np.cos(np.angle((self._points[starts + 1] - self._points[starts]) / heading))
        directions = (cosines < 0).astype(np.intp)
        segments = self._offsets.searchsorted(starts, "right") - 1
        candidates = np.flatnonzero(
            (distances <= HEADING_RADIUS_METRES)
            & (np.abs(cosines) >= _MIN_HEADING_COSINE)
            & is_drivable[segments, directions]
        )
        if not len(candidates):
            return None
        best = candidates[distances[candidates].argmin()]
        return self._create_road_point(
            position, int(starts[best]), float(fractions[best]), int(directions[best])
        )

    def _list_pieces(self, position: complex, radius: float) -> NDArray[np.int64]:
        """Return the starts of the pieces within `radius` metres of `position`, and some more."""
        reach = radius + MAX_PIECE_METRES / 2 + 1
        left, right, top, bottom = (
            math.floor((coordinate + offset) / _CELL_METRES)
            for coordinate in (position.real, position.imag)
            for offset in (-reach, reach)
        )
        rows = range(top * _ROW_STRIDE, (bottom + 1) * _ROW_STRIDE, _ROW_STRIDE)
        limits = self._cells.searchsorted([(row + left, row + right + 1) for row in rows])
        return np.concatenate([self._starts[start:stop] for start, stop in limits.tolist()])

    def _measure_pieces(
        self, position: complex, starts: NDArray[np.int64]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the fraction along each piece that is nearest to `position`, and its distance."""
        first_points = self._points[starts]
        vectors, offsets = self._points[starts + 1] - first_points, position - first_points
        conjugates = vectors.conj()
        fractions = (offsets * conjugates).real / ((vectors * conjugates).real + 1e-6)
        fractions = np.minimum(np.maximum(fractions, 0), 1)
        return fractions, np.abs(offsets - fractions * vectors)

    def _create_road_point(
        self, position: complex, start: int, piece_fraction: float, direction: int | None = None
    ) -> RoadPoint:
        segment = int(self._offsets.searchsorted(start, "right")) - 1
        first, stop = self._offsets[segment : segment + 2].tolist()
        points, piece = self._points[first:stop], start - first
        lengths = np.abs(points[1:] - points[:-1]).tolist()
        metres_along = sum(lengths[:piece]) + piece_fraction * lengths[piece]
        piece_start, piece_end = points[piece : piece + 2].tolist()
        point = piece_start + piece_fraction * (piece_end - piece_start)
        fraction = min(metres_along / (sum(lengths) or 1), 1)
        return RoadPoint(segment, fraction, abs(position - point), direction)
