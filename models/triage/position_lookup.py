"""Looks up a position's drive times in a region, for the hospitals that match a protocol."""

from functools import cached_property
from typing import TYPE_CHECKING

from ingest.cases.position import Position, PositionSource, TransferMinutes
from models.region.hospital_check import check_hospitals
from models.triage.protocol import TriageProtocol

if TYPE_CHECKING:
    from models.region.region import Region


class PositionLookup:
    """Pairs `region` with `protocol`. `problems` describes the hospitals that differ."""

    def __init__(self, region: Region, protocol: TriageProtocol) -> None:
        self.region, self.protocol = region, protocol
        check = check_hospitals(region.manifest, protocol.hospitals)
        self.problems = check.problems
        self._matching_names = check.matching_names

    @cached_property
    def transfer_minutes(self) -> TransferMinutes:
        """The engine's minutes from each matching hospital to each other matching centre."""
        centres = self.protocol.list_hospitals("thrombectomy_centre")
        centre_names = sorted(self._matching_names.intersection(item.name for item in centres))
        return {
            origin: {
                name: round(minutes, 2)
                for name in centre_names
                if name != origin
                and (minutes := self.region.get_transfer_minutes(origin, name)) is not None
            }
            for origin in sorted(self._matching_names)
        }

    def build_position(
        self,
        latitude: float,
        longitude: float,
        source: PositionSource,
        *,
        label: str = "",
        accuracy_metres: float | None = None,
        heading_degrees: float | None = None,
    ) -> Position:
        """Return the position with its drive times. Pass `heading_degrees` only while moving."""
        times = self.region.look_up(latitude, longitude, heading_degrees)
        hospital_minutes = (
            None
            if times is None
            else {
                name: round(minutes, 2)
                for name, minutes in times.minutes.items()
                if name in self._matching_names
            }
        )
        return Position(
            round(float(latitude), 6),
            round(float(longitude), 6),
            source,
            hospital_minutes,
            label[:300],
            accuracy_metres,
            round(times.road_distance_metres) if times else 0,
            self.region.manifest.is_demo,
        )
