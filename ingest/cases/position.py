"""A patient's position and the drive times from it. Both are patient data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

type PositionSource = Literal["gps", "map", "search"]
type MinutesByHospital = dict[str, Annotated[float, Meta(ge=0, le=10_000)]]
type TransferMinutes = dict[str, MinutesByHospital]
"""The engine's minutes by the name of the origin, then of the destination."""
type Metres = Annotated[float, Meta(ge=0, le=100_000)]


class Position(Struct, frozen=True, omit_defaults=True):
    """A position in WGS 84 degrees, as a case stores it.

    `hospital_minutes` holds the routing engine's uncalibrated minutes, so that a replay needs no
    region file; it is None off the map. `is_demo` marks a position in the invented demo town.
    """

    latitude: Annotated[float, Meta(ge=-90, le=90)]
    longitude: Annotated[float, Meta(ge=-180, le=180)]
    source: PositionSource
    hospital_minutes: MinutesByHospital | None = None
    label: Annotated[str, Meta(max_length=300)] = ""
    accuracy_metres: Metres | None = None
    road_distance_metres: Metres = 0
    is_demo: bool = False


@dataclass(frozen=True)
class CasePosition:
    """The latest position of a case, with what routing needs from its earlier ones."""

    point: Position
    located_at: datetime
    transfer_minutes: TransferMinutes = field(default_factory=dict)
    minutes_at_decision: Mapping[str, float] | None = None
    """The `hospital_minutes` when the destination was confirmed, if there were any."""
