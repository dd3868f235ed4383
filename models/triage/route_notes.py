"""Caveats about the position and the named hospital, to be shown beside the destination."""

from collections.abc import Iterator
from typing import Final

from ingest.cases.position import CasePosition
from ingest.core.message import Message
from ingest.core.times import add_minutes, compute_minutes_between
from models.triage.destination_drive import Transport
from models.triage.ranking import HospitalOption, HospitalRanking, list_served_kinds

MAX_POSITION_AGE_MINUTES: Final = 3
_MAX_ROAD_DISTANCE_METRES: Final = 200
_MAX_NAMED_HOSPITALS: Final = 3


def iter_position_notes(ranking: HospitalRanking, position: CasePosition) -> Iterator[Message]:
    """Yield a note if `position` is off the map, out of date or far from a road."""
    point = position.point
    if point.hospital_minutes is None:
        yield Message("The position is off the map, so it gives no drive times.")
        return
    age_minutes = compute_minutes_between(position.located_at, ranking.now)
    # An entered position stays true until the ambulance leaves.
    if age_minutes > MAX_POSITION_AGE_MINUTES and (point.source == "gps" or ranking.departed_at):
        yield Message(
            "Drive times are from the position {minutes} min ago.", minutes=int(age_minutes)
        )
    if point.road_distance_metres > _MAX_ROAD_DISTANCE_METRES:
        yield Message(
            "Drive times start at a road {metres} m away.",
            metres=int(round(point.road_distance_metres, -1)),
        )


def iter_hospital_notes(
    ranking: HospitalRanking, transport: Transport, *, is_confirmed: bool, needs_neurosurgery: bool
) -> Iterator[Message]:
    """Yield each reason to check the hospital of `transport`.

    `is_confirmed` is whether the physician chose it, and `needs_neurosurgery` whether a hemorrhage
    is suspected. No note changes the destination.
    """
    option, eligible = transport.option, ranking.list_eligible(transport.kind)
    has_times = any(item.minutes is not None for item in ranking.region_options)
    if option is None:
        if is_confirmed and has_times and transport.minutes is None:
            yield Message("Choose the hospital to get an arrival time.")
        return
    yield from _iter_duty_notes(ranking, transport, option)
    untimed_names = [item.hospital.name for item in eligible if item.minutes is None]
    if has_times and untimed_names and not is_confirmed:
        names = ", ".join(untimed_names[:_MAX_NAMED_HOSPITALS])
        if len(untimed_names) > _MAX_NAMED_HOSPITALS:
            names += "…"
        yield Message("No drive time, and may be nearer: {names}.", names=names)
    if transport.kind == "nearest_hospital" and not is_confirmed:
        yield Message("Only the protocol's hospitals are compared.")
    if needs_neurosurgery and not option.hospital.neurosurgery:
        capable = (item for item in ranking.region_options if item.hospital.neurosurgery)
        if (quickest := next(capable, None)) and quickest.minutes is not None:
            yield Message("Quickest with neurosurgery: {name}.", name=quickest.hospital.name)


def _iter_duty_notes(
    ranking: HospitalRanking, transport: Transport, option: HospitalOption
) -> Iterator[Message]:
    if transport.kind not in option.kinds:
        yield Message("{name} is not on call at the arrival.", name=option.hospital.name)
    elif option.minutes_range and option.minutes and option.arrival:
        times = (add_minutes(option.arrival, end - option.minutes) for end in option.minutes_range)
        served = (list_served_kinds(option.hospital, ranking.protocol, time) for time in times)
        if not all(transport.kind in kinds for kinds in served):
            yield Message("Its duty changes around the arrival: phone first.")
