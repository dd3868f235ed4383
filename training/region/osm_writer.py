"""Writes invented road networks as OpenStreetMap files, for the demo, tests and benchmarks."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import osmium
import osmium.io
from osmium.osm import mutable

from ingest.core.atomic_write import replace_atomically
from models.region.projection import Projection

type Point = tuple[float, float]
"""Metres east and south of the origin."""


class InventedMap:
    """Nodes and ways in map coordinates. Ways that pass through one point share its node."""

    def __init__(self, projection: Projection) -> None:
        self.projection = projection
        self._node_ids: dict[tuple[int, int], int] = {}
        self._node_tags: dict[int, Mapping[str, str]] = {}
        self._ways: list[tuple[list[int], Mapping[str, str]]] = []

    def add_way(self, points: Iterable[Point], **tags: str) -> None:
        """Add a way with `tags` through `points`, which are rounded to metres."""
        self._ways.append(([self._get_node_id(point) for point in points], tags))

    def add_node(self, point: Point, **tags: str) -> None:
        """Give `tags` to the node at `point`."""
        self._node_tags[self._get_node_id(point)] = tags

    def write(self, path: Path) -> None:
        """Write the map to `path`: as PBF if its suffix is `.pbf`, otherwise as XML."""
        file_format = "pbf" if path.suffix == ".pbf" else "osm"
        with replace_atomically(path) as temporary_path:
            file = osmium.io.File(str(temporary_path), file_format)
            with osmium.SimpleWriter(file, overwrite=True) as writer:
                for (x, y), node_id in self._node_ids.items():
                    location = self.projection.unproject(float(x), float(y))[::-1]
                    tags = self._node_tags.get(node_id, {})
                    writer.add_node(mutable.Node(id=node_id, location=location, tags=tags))
                for way_id, (node_ids, tags) in enumerate(self._ways, start=1):
                    writer.add_way(mutable.Way(id=way_id, nodes=node_ids, tags=tags))

    def _get_node_id(self, point: Point) -> int:
        key = round(point[0]), round(point[1])
        return self._node_ids.setdefault(key, len(self._node_ids) + 1)
