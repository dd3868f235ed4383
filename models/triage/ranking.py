"""Ranks a protocol's hospitals by drive time, and finds which are on call at the arrival."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Final, Literal

from ingest.cases.position import CasePosition, TransferMinutes
from ingest.core.times import add_minutes, compute_minutes_between, to_naive_local_time
from ingest.features import Observation
from models.triage.protocol import Hospital, TriageProtocol

DestinationKind = Literal["thrombectomy_centre", "stroke_unit", "nearest_hospital", "undecided"]

TYPED_DRIVE_KEYS: Final[Mapping[DestinationKind, str]] = {
    "thrombectomy_centre": "scene_to_centre",
    "stroke_unit": "scene_to_local",
}
_KIND_BY_HOSPITAL_KIND: Final[Mapping[str, DestinationKind]] = {
    "thrombectomy_centre": "thrombectomy_centre",
    "stroke_unit": "stroke_unit",
    "general": "nearest_hospital",
}


@dataclass(frozen=True)
class HospitalOption:
    """One hospital as a destination.

    Attributes:
        kinds: The destination kinds that it serves at `arrival`, or now if that is unknown.
        minutes: The typed drive, or the calibrated drive from the position; None if unknown.
        minutes_range: The calibrated range around `minutes`; None for a typed time.
    """

    hospital: Hospital
    kinds: tuple[DestinationKind, ...]
    minutes: float | None = None
    minutes_range: tuple[float, float] | None = None
    arrival: datetime | None = None

    @property
    def is_typed(self) -> bool:
        """Whether the crew typed `minutes`."""
        return self.minutes is not None and self.minutes_range is None

    @property
    def is_on_call(self) -> bool:
        """Whether the hospital serves its own kind at the arrival."""
        return _KIND_BY_HOSPITAL_KIND[self.hospital.kind] in self.kinds

    def select_kind(self, advised_kind: DestinationKind) -> DestinationKind:
        """Return the kind to record when a user chooses this hospital."""
        if advised_kind in self.kinds:
            return advised_kind
        return next(iter(self.kinds), "nearest_hospital")


@dataclass(frozen=True)
class HospitalRanking:
    """The hospitals of `protocol` for one patient at the time `now`.

    Attributes:
        typed_minutes: The crew's drive times, under the keys of `DRIVE_LABELS`.
        region_options: Each hospital with the region's time, quickest first, unknown times last.
    """

    protocol: TriageProtocol
    now: datetime
    departed_at: datetime | None
    typed_minutes: Mapping[str, float]
    transfer_minutes: TransferMinutes
    region_options: tuple[HospitalOption, ...] = ()

    @property
    def options(self) -> tuple[HospitalOption, ...]:
        """Every hospital, quickest first. A typed time replaces that of its kind's headline."""
        typed = (self.select(kind) for kind in reversed([*TYPED_DRIVE_KEYS]))
        by_name = {option.hospital.name: option for option in typed if option and option.is_typed}
        options = (by_name.get(item.hospital.name, item) for item in self.region_options)
        return tuple(sorted(options, key=_get_sort_minutes))

    @cached_property
    def _fixed_transfer_minutes(self) -> dict[tuple[str, str], float]:
        transfers = self.protocol.transfers
        return {(item.from_hospital, item.to_hospital): item.minutes for item in transfers}

    def find(self, name: str | None) -> HospitalOption | None:
        """Return the hospital called `name` with the region's time, or None if it is not listed."""
        return next((item for item in self.region_options if item.hospital.name == name), None)

    def list_eligible(self, kind: DestinationKind) -> tuple[HospitalOption, ...]:
        """Return the hospitals that serve `kind` at their arrival time, quickest first."""
        return tuple(
            option
            for option in self.region_options
            if kind in self.apply_typed_time(option, kind).kinds
        )

    def select(self, kind: DestinationKind) -> HospitalOption | None:
        """Return the quickest eligible hospital of `kind`; without times, the only eligible one."""
        eligible = self.list_eligible(kind)
        if eligible and eligible[0].minutes is not None:
            return self.apply_typed_time(eligible[0], kind)
        return self.select_only(kind)

    def select_only(self, kind: DestinationKind) -> HospitalOption | None:
        """Return the only eligible hospital of `kind`, or None. The nearest may be unlisted."""
        eligible = self.list_eligible(kind)
        if len(eligible) != 1 or kind == "nearest_hospital":
            return None
        return self.apply_typed_time(eligible[0], kind)

    def get_typed_minutes(self, kind: DestinationKind) -> float | None:
        """Return the typed drive from the scene to the destination of `kind`, or None."""
        return self.typed_minutes.get(TYPED_DRIVE_KEYS.get(kind, ""))

    def get_minutes(self, kind: DestinationKind) -> float | None:
        """Return the typed drive for `kind`, else that to its quickest hospital, else None."""
        option = self.select(kind)
        return option.minutes if option else self.get_typed_minutes(kind)

    def apply_typed_time(self, option: HospitalOption, kind: DestinationKind) -> HospitalOption:
        """Return `option` with the typed drive for `kind`, or unchanged if none is typed."""
        if (minutes := self.get_typed_minutes(kind)) is None:
            return option
        arrival = self.compute_arrival(minutes)
        kinds = list_served_kinds(option.hospital, self.protocol, arrival)
        return HospitalOption(option.hospital, kinds, minutes, None, arrival)

    def compute_arrival(self, minutes: float, located_at: datetime | None = None) -> datetime:
        """Return the end of a drive of `minutes`, never before `now`.

        Before the departure it starts now; afterwards at the departure, or at a later `located_at`.
        """
        driven_minutes = 0.0
        if self.departed_at:
            starts = filter(None, (self.departed_at, located_at))
            driven_minutes = min(compute_minutes_between(start, self.now) for start in starts)
        return add_minutes(self.now, max(minutes - driven_minutes, 0))

    def get_transfer_minutes(self, origin: Hospital, centre: Hospital) -> float | None:
        """Return the protocol's fixed transfer time, else the region's calibrated one, or None."""
        if (pair := (origin.name, centre.name)) in self._fixed_transfer_minutes:
            return self._fixed_transfer_minutes[pair]
        minutes = self.transfer_minutes.get(origin.name, {}).get(centre.name)
        return None if minutes is None else minutes * self.protocol.calibration.factor

    def find_transfer(
        self, origin: Hospital, arrival: datetime | None
    ) -> tuple[Hospital, float] | None:
        """Return the centre that is quickest from `origin` and on call when the transfer ends.

        `arrival` is at `origin` (default: now). The second value is the drive in minutes.
        """
        stay_minutes = origin.door_in_door_out
        if stay_minutes is None:
            stay_minutes = self.protocol.door_times.local_door_in_door_out
        candidates = [
            (centre, minutes)
            for centre in self.protocol.list_hospitals("thrombectomy_centre")
            if (minutes := self.get_transfer_minutes(origin, centre)) is not None
        ]
        for centre, minutes in sorted(candidates, key=lambda candidate: candidate[1]):
            end = add_minutes(arrival or self.now, stay_minutes + minutes)
            if "thrombectomy_centre" in list_served_kinds(centre, self.protocol, end):
                return centre, minutes
        return None


def rank_hospitals(
    observation: Observation,
    protocol: TriageProtocol,
    typed_minutes: Mapping[str, float],
    position: CasePosition | None,
) -> HospitalRanking:
    """Return the ranking of `protocol`'s hospitals from `position`, which may be unknown."""
    departed_at = observation.form.get("departed_at")
    ranking = HospitalRanking(
        protocol,
        observation.assessed_at,
        departed_at if isinstance(departed_at, datetime) else None,
        typed_minutes,
        position.transfer_minutes if position else {},
    )
    options = sorted(_iter_region_options(ranking, position), key=_get_sort_minutes)
    return replace(ranking, region_options=tuple(options))


def list_served_kinds(
    hospital: Hospital, protocol: TriageProtocol, time: datetime
) -> tuple[DestinationKind, ...]:
    """Return the destination kinds that `hospital` serves at `time`, the most capable first."""
    local_time = to_naive_local_time(time)
    if hospital.kind == "thrombectomy_centre":
        if protocol.is_centre_on_call(hospital, local_time):
            return "thrombectomy_centre", "stroke_unit", "nearest_hospital"
        return "stroke_unit", "nearest_hospital"
    is_on_duty = hospital.is_on_duty(local_time)
    if hospital.kind == "stroke_unit":
        return ("stroke_unit", "nearest_hospital") if is_on_duty else ("nearest_hospital",)
    return ("nearest_hospital",) if is_on_duty else ()


def _iter_region_options(
    ranking: HospitalRanking, position: CasePosition | None
) -> Iterator[HospitalOption]:
    protocol, calibration = ranking.protocol, ranking.protocol.calibration
    engine_minutes = (position.point.hospital_minutes if position else None) or {}
    for hospital in protocol.hospitals:
        if position is None or hospital.name not in engine_minutes:
            yield HospitalOption(hospital, list_served_kinds(hospital, protocol, ranking.now))
            continue
        minutes = engine_minutes[hospital.name] * calibration.factor
        arrival = ranking.compute_arrival(minutes, position.located_at)
        yield HospitalOption(
            hospital,
            list_served_kinds(hospital, protocol, arrival),
            minutes,
            (minutes * calibration.low_ratio, minutes * calibration.high_ratio),
            arrival,
        )


def _get_sort_minutes(option: HospitalOption) -> float:
    return math.inf if option.minutes is None else option.minutes
