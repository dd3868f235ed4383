"""A loaded region, and the lookup of drive times in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from models.region.base_map import BaseMap, MapLayer
from models.region.manifest import RegionManifest
from models.region.places import Place, PlaceIndex
from models.region.projection import Projection
from models.region.road_index import RoadIndex
from models.region.road_network import UNREACHABLE, RoadNetwork


@dataclass(frozen=True)
class DriveTimes:
    """The drives from one position.

    Attributes:
        minutes: The engine's uncalibrated minutes by hospital name, without unreachable hospitals.
        road_distance_metres: The distance to the road at which the drives start. It adds no time.
    """

    minutes: dict[str, float]
    road_distance_metres: float


class Region:
    """A region file in memory. `sha256` is the file's digest; empty if it was not read from one."""

    def __init__(
        self,
        manifest: RegionManifest,
        network: RoadNetwork,
        layers: Sequence[MapLayer] = (),
        places: Sequence[Place] = (),
        sha256: str = "",
    ) -> None:
        self.manifest = manifest
        self.sha256 = sha256
        self._network = network
        self._projection = projection = Projection(*manifest.origin)
        self._index = RoadIndex(network.segments)
        self._is_drivable = network.seconds.min(axis=2) != UNREACHABLE
        self._places = PlaceIndex(places, projection)
        bounds = manifest.bounds
        extent = (
            *projection.project(bounds.north, bounds.west),
            *projection.project(bounds.south, bounds.east),
        )
        self.base_map = BaseMap(projection, extent, layers, self._places)

    def look_up(
        self, latitude: float, longitude: float, heading_degrees: float | None = None
    ) -> DriveTimes | None:
        """Return the drives from the road nearest to a position, or None if it is off the map.

        A position is off the map if it is invalid, if no road is within 1 km, or if its road leads
        to no hospital. `heading_degrees`, clockwise from north, is the course of a moving vehicle:
        it selects the carriageway, and the road on a bridge rather than the one below.
        """
        if not (-90 <= latitude <= 90 and -180 <= longitude <= 180):
            return None
        position = complex(*self._projection.project(latitude, longitude))
        point = None
        if heading_degrees is not None and math.isfinite(heading_degrees):
            point = self._index.find_along_heading(position, heading_degrees, self._is_drivable)
        point = point or self._index.find_nearest(position)
        if point is None:
            return None
        all_seconds = self._network.interpolate_seconds(point)
        minutes = {
            hospital.name: seconds / 60
            for hospital, seconds in zip(self.manifest.hospitals, all_seconds, strict=True)
            if seconds is not None
        }
        return DriveTimes(minutes, point.distance_metres) if minutes else None

    def get_transfer_minutes(self, from_name: str, to_name: str) -> float | None:
        """Return the engine's minutes between two hospitals; None if unknown or unreachable."""
        for hospital in self.manifest.hospitals:
            if hospital.name == from_name:
                return hospital.transfer_minutes.get(to_name)
        return None

    def search_places(self, query: str, near: tuple[float, float] | None = None) -> list[Place]:
        """Return the places that match `query`, as `PlaceIndex.search` describes."""
        return self._places.search(query, near=near)

    def describe_position(self, latitude: float, longitude: float) -> str | None:
        """Return the name of a place near a position, which is not its address; or None."""
        return self._places.describe_position(latitude, longitude)
