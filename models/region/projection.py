"""The conversion between degrees and a region's map coordinates."""

import math
from dataclasses import dataclass
from typing import Any, Final

from numpy.typing import NDArray

METRES_PER_DEGREE: Final = 111_195  # On a sphere of the Earth's mean radius.


@dataclass(frozen=True)
class Projection:
    """An equirectangular projection to metres from an origin: x east, y south, as on a screen."""

    origin_latitude: float
    origin_longitude: float

    @property
    def _metres_per_degree_east(self) -> float:
        return METRES_PER_DEGREE * math.cos(math.radians(self.origin_latitude))

    def project[T: (float, NDArray[Any])](self, latitude: T, longitude: T) -> tuple[T, T]:
        """Return x and y in metres for `latitude` and `longitude` in degrees."""
        degrees_east = (longitude - self.origin_longitude + 180) % 360 - 180
        degrees_south = self.origin_latitude - latitude
        return degrees_east * self._metres_per_degree_east, degrees_south * METRES_PER_DEGREE

    def unproject[T: (float, NDArray[Any])](self, x: T, y: T) -> tuple[T, T]:
        """Return latitude and longitude in degrees for `x` and `y` in metres."""
        longitude = (self.origin_longitude + x / self._metres_per_degree_east + 180) % 360 - 180
        return self.origin_latitude - y / METRES_PER_DEGREE, longitude


def measure_distance_metres(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Return the distance between two nearby (latitude, longitude) pairs."""
    return math.hypot(*Projection(*first).project(*second))
