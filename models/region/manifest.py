"""The description of a region file: its origin, extent and hospitals."""

import datetime as dt
from typing import Annotated, Final

from msgspec import Meta, Struct

FORMAT_VERSION: Final = 1
MAX_HOSPITALS: Final = 200
DEMO_ATTRIBUTION: Final = "Ictus demo"  # An invented map has no OpenStreetMap data.
ATTRIBUTION: Final = "© OpenStreetMap contributors"
LICENCE: Final = "Open Database License 1.0, https://www.openstreetmap.org/copyright"

type Latitude = Annotated[float, Meta(ge=-90, le=90)]
type Longitude = Annotated[float, Meta(ge=-180, le=180)]
type NonNegative = Annotated[float, Meta(ge=0)]


class RegionBounds(Struct, frozen=True):
    """The bounding box of the roads from which a hospital can be reached, in degrees."""

    south: Latitude
    west: Longitude
    north: Latitude
    east: Longitude


class RegionHospital(Struct, frozen=True):
    """A hospital as it was when the region was built.

    Attributes:
        road_distance_metres: The distance from its coordinates to the road at which drives end.
        transfer_minutes: The engine's minutes from it to each hospital that it can reach, by name.
    """

    name: str
    latitude: Latitude
    longitude: Longitude
    road_distance_metres: NonNegative = 0
    transfer_minutes: dict[str, NonNegative] = {}


class RegionManifest(Struct, frozen=True, kw_only=True):
    """The contents of `manifest.json`.

    Attributes:
        origin: The latitude and longitude at which map coordinates are zero.
        source_name: The file name of the OpenStreetMap extract.
        source_date: The date of the extract's data, if it records one.
        is_demo: Whether the roads are invented, and so must not be used for a real patient.
    """

    format_version: int = FORMAT_VERSION
    name: str
    built_on: dt.date
    engine: str
    attribution: str = ATTRIBUTION
    licence: str = LICENCE
    source_name: str
    source_date: dt.date | None = None
    is_demo: bool = False
    origin: tuple[Latitude, Longitude]
    bounds: RegionBounds
    hospitals: Annotated[tuple[RegionHospital, ...], Meta(min_length=1, max_length=MAX_HOSPITALS)]
