"""Simplifies an extract's lines and cuts them into the base map's tiles."""

from typing import Final

import numpy as np
import shapely
from numpy.typing import NDArray

from models.region.base_map import DETAIL_LEVELS, MAX_OVERHANG, LineClass, MapLayer
from models.region.polylines import Polylines
from training.region.geometry import Geometries, simplify_lines, split_lines, to_polylines

_TOLERANCES_METRES: Final = (1, 4, 12, 40, 150)
"""By level: about a pixel at the level's finest scale."""
_MIN_LENGTH_IN_TOLERANCES: Final = {LineClass.WATER: 40, LineClass.MINOR: 4}


def build_map_layers(lines: Geometries, line_classes: NDArray[np.int_]) -> list[MapLayer]:
    """Return a layer for each of `DETAIL_LEVELS` from `lines` and their `LineClass` values."""
    merged = {
        line_class: shapely.get_parts(shapely.line_merge(shapely.multilinestrings(selected)))
        for line_class in LineClass
        if len(selected := lines[line_classes == line_class])
    }
    layers = []
    for level, tolerance in zip(DETAIL_LEVELS, _TOLERANCES_METRES, strict=True):
        selected_lines, classes = [np.empty(0, dtype=object)], [np.empty(0, dtype=int)]
        for line_class, class_lines in merged.items():
            if line_class >= level.min_road_class or line_class < LineClass.SERVICE:
                min_length = tolerance * _MIN_LENGTH_IN_TOLERANCES.get(line_class, 0)
                selected_lines.append(class_lines[shapely.length(class_lines) > min_length])
                classes.append(np.full(len(selected_lines[-1]), line_class))
        # A piece belongs to the tile of its midpoint, so it overhangs by half its length at most.
        max_piece_length = 2 * MAX_OVERHANG * level.tile_metres - 2
        divided = simplify_lines(np.concatenate(selected_lines), tolerance, max_piece_length)
        layers.append(_cut_tiles(to_polylines(divided), np.concatenate(classes), level.tile_metres))
    return layers


def _cut_tiles(lines: Polylines, line_classes: NDArray[np.int_], tile_metres: int) -> MapLayer:
    """Split `lines` into runs of pieces that share a tile, and sort the runs by tile and class."""
    starts = lines.list_piece_starts()
    tiles = np.floor((lines.points[starts] + lines.points[starts + 1]) / (2 * tile_metres))
    piece_classes = np.repeat(line_classes, np.diff(lines.offsets) - 1)
    keys = np.column_stack([tiles, piece_classes]).astype(np.int32)
    parts, first_pieces = split_lines(lines, keys)
    # Whole metres compress better, and are finer than the simplification.
    return MapLayer(Polylines(np.rint(parts.points), parts.offsets), keys[first_pieces])
