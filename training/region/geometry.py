"""Conversions between Shapely lines and a region's `Polylines`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from models.region.polylines import Polylines
from models.region.projection import Projection

type Geometries = NDArray[Any]
"""A one-dimensional array of Shapely geometries, in map coordinates."""


def project_lines(
    projection: Projection, coordinates: Sequence[float], point_counts: Sequence[int]
) -> Geometries:
    """Return lines of `point_counts` points from `coordinates`: longitude, latitude, and so on."""
    longitudes, latitudes = np.asarray(coordinates, dtype=float).reshape(-1, 2).T
    points = np.column_stack(projection.project(latitudes, longitudes))
    indices = np.repeat(np.arange(len(point_counts)), point_counts)
    return np.asarray(shapely.linestrings(points, indices=indices))


def to_polylines(lines: Geometries) -> Polylines:
    """Return the Shapely `lines` in flat arrays."""
    offsets = np.concatenate([[0], np.cumsum(shapely.get_num_coordinates(lines))])
    return Polylines(shapely.get_coordinates(lines).astype(np.float32), offsets.astype(np.int64))


def to_shapely_lines(lines: Polylines) -> Geometries:
    """Return `lines` as Shapely lines."""
    indices = np.repeat(np.arange(len(lines)), np.diff(lines.offsets))
    return np.asarray(shapely.linestrings(lines.points, indices=indices))


def split_lines(lines: Polylines, piece_keys: NDArray[Any]) -> tuple[Polylines, NDArray[np.int64]]:
    """Split `lines` wherever the row of `piece_keys` changes, and sort the parts by that row.

    Returns the parts, and the index of each part's first straight piece.
    """
    starts = lines.list_piece_starts()
    is_first = np.ones(len(starts), dtype=bool)
    is_first[1:] = (np.diff(starts) > 1) | np.diff(piece_keys, axis=0).any(axis=1)
    first_pieces = np.flatnonzero(is_first)
    point_counts = np.diff(first_pieces, append=len(starts)) + 1
    order = np.lexsort(piece_keys[first_pieces].T[::-1])
    first_pieces, point_counts = first_pieces[order], point_counts[order]
    offsets = np.concatenate([[0], np.cumsum(point_counts)])
    indices = np.arange(offsets[-1]) + np.repeat(starts[first_pieces] - offsets[:-1], point_counts)
    return Polylines(lines.points[indices], offsets), first_pieces


def measure_lengths(lines: Polylines) -> NDArray[np.float64]:
    """Return the length of each of `lines`, in metres."""
    return np.asarray(shapely.length(to_shapely_lines(lines)))


def simplify_lines(lines: Geometries, tolerance: float, max_piece_length: float) -> Geometries:
    """Return `lines` within `tolerance`, with no straight piece over `max_piece_length`."""
    simplified = np.asarray(shapely.simplify(lines, tolerance))
    is_long = shapely.length(simplified) > max_piece_length  # GEOS cannot divide a zero length.
    simplified[is_long] = shapely.segmentize(simplified[is_long], max_piece_length)
    return simplified
