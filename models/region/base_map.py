"""A region's lines and labels for drawing, in tiles at several levels of detail."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.region.places import PlaceIndex, PlaceKind
from models.region.polylines import Polylines
from models.region.projection import Projection


class LineClass(IntEnum):
    """The kinds of line, in drawing order. The values are stored in region files."""

    WATER = 0
    RAILWAY = 1
    SERVICE = 2
    MINOR = 3
    SECONDARY = 4
    PRIMARY = 5
    MOTORWAY = 6


class DetailLevel(NamedTuple):
    """The coarsest scale at which a level is drawn, its tile size and its least road class."""

    max_metres_per_pixel: float
    tile_metres: int
    min_road_class: LineClass


DETAIL_LEVELS: Final = (
    DetailLevel(4, 1000, LineClass.SERVICE),
    DetailLevel(12, 3000, LineClass.MINOR),
    DetailLevel(30, 8000, LineClass.MINOR),
    DetailLevel(120, 30_000, LineClass.SECONDARY),
    DetailLevel(math.inf, 100_000, LineClass.PRIMARY),
)
MAX_OVERHANG: Final = 1 / 16
"""How far a line may extend beyond its tile, as a fraction of the tile's size."""
LABEL_MAX_METRES_PER_PIXEL: Final = (math.inf, 400, 100, 25, 12, 4, 2)
"""By `Place.rank`: city, town, village, suburb, hamlet, street, landmark."""


class TileKey(NamedTuple):
    """A tile, whose corner is at (`column`, `row`) times its level's `tile_metres`."""

    level: int
    column: int
    row: int


class MapLabel(NamedTuple):
    """A name at a position in map coordinates."""

    text: str
    x: float
    y: float
    kind: PlaceKind


@dataclass(frozen=True)
class MapLayer:
    """One level's lines, sorted by `line_keys`: each line's tile column, tile row and class."""

    lines: Polylines
    line_keys: NDArray[np.int32]


class BaseMap:
    """The map of a region. All coordinates are those of `projection`, in metres.

    Attributes:
        extent: The minimum x and y, then the maximum x and y, of the connected roads.
    """

    def __init__(
        self,
        projection: Projection,
        extent: tuple[float, float, float, float],
        layers: Sequence[MapLayer],
        places: PlaceIndex,
    ) -> None:
        self.projection = projection
        self.extent = extent
        self._places = places
        self._tiles: list[dict[TileKey, dict[LineClass, Polylines]]] = [
            _split_tiles(level, layer) for level, layer in enumerate(layers)
        ]

    def select_level(self, metres_per_pixel: float) -> int:
        """Return the index of the level to draw at `metres_per_pixel`; 0 is the most detailed."""
        return sum(metres_per_pixel > level.max_metres_per_pixel for level in DETAIL_LEVELS)

    def list_tiles(
        self, level: int, min_x: float, min_y: float, max_x: float, max_y: float
    ) -> list[TileKey]:
        """Return the non-empty tiles of `level` whose lines may enter the rectangle."""
        size, tiles = DETAIL_LEVELS[level].tile_metres, self._tiles[level]
        columns, rows = (
            range(math.floor(low / size - MAX_OVERHANG), math.floor(high / size + MAX_OVERHANG) + 1)
            for low, high in ((min_x, max_x), (min_y, max_y))
        )
        if len(columns) * len(rows) > len(tiles):
            return [key for key in tiles if key.column in columns and key.row in rows]
        keys = (TileKey(level, column, row) for column in columns for row in rows)
        return [key for key in keys if key in tiles]

    def get_tile(self, key: TileKey) -> dict[LineClass, Polylines]:
        """Return the lines of the tile `key` by class, in drawing order."""
        return self._tiles[key.level].get(key, {})

    def list_labels(
        self,
        metres_per_pixel: float,
        min_x: float,
        min_y: float,
        max_x: float,
        max_y: float,
        limit: int = 60,
    ) -> list[MapLabel]:
        """Return up to `limit` labels in the rectangle that suit the scale, in order of rank."""
        rank_count = sum(metres_per_pixel <= scale for scale in LABEL_MAX_METRES_PER_PIXEL)
        positions = self._places.positions[: self._places.ranks.searchsorted(rank_count)]
        x, y = positions.real, positions.imag
        indices = np.flatnonzero((x >= min_x) & (x <= max_x) & (y >= min_y) & (y <= max_y))
        places = self._places.places
        return [
            MapLabel(places[index].name, float(x[index]), float(y[index]), places[index].kind)
            for index in indices[:limit].tolist()
        ]


def _split_tiles(level: int, layer: MapLayer) -> dict[TileKey, dict[LineClass, Polylines]]:
    keys = layer.line_keys
    changes = np.flatnonzero((keys[1:] != keys[:-1]).any(axis=1)) + 1
    starts = [0, *changes.tolist()] if len(keys) else []
    tiles: dict[TileKey, dict[LineClass, Polylines]] = {}
    for start, stop in zip(starts, [*starts[1:], len(keys)], strict=False):
        column, row, line_class = keys[start].tolist()
        tile = tiles.setdefault(TileKey(level, column, row), {})
        tile[LineClass(line_class)] = layer.lines.slice_lines(start, stop)
    return tiles
