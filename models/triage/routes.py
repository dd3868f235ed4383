"""Applies the transport model to one patient and the protocol's hospitals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from ingest.core.times import compute_minutes_between
from models.estimate import Estimate
from models.scales.score import ScaleScore
from models.triage.destination import (
    Destination,
    list_exclusions,
)
from models.triage.examinations import (
    ExaminationResult,
)
from models.triage.onset import OnsetTiming
from models.triage.protocol import DoorTimes, Hospital, TriageProtocol
from models.triage.ranking import DestinationKind, HospitalOption, HospitalRanking
from models.triage.route_comparison import (
    DRIVE_LABELS,
    RACE_POSITIVE_CASE_MIX,
    RouteComparison,
    compare_routes,
    resolve_door_times,
)

type _Compare = Callable[[Mapping[str, float], DoorTimes], RouteComparison]


def list_routes(
    routing: ExaminationResult,
    destination: Destination,
    onset: OnsetTiming,
    ranking: HospitalRanking,
) -> tuple[RouteComparison, ...]:
    """Return the route comparisons; empty without a choice or without the drive times.

    With drive times to named hospitals, there is one comparison: the best route of each kind.
    """
    protocol = ranking.protocol
    case_mix = _select_route_case_mix(routing.estimate, routing.scales)
    if not (
        case_mix and routing.valid and _has_route_choice(routing, destination, onset, protocol)
    ):
        return ()
    can_thrombolyse = onset.minutes_since_well is not None and not routing.observation.form.get(
        "anticoagulant"
    )
    window_minutes = protocol.windows.thrombolysis_hours * 60 if can_thrombolyse else 0

    def compare(drive_minutes: Mapping[str, float], door_times: DoorTimes) -> RouteComparison:
        elapsed_minutes = onset.elapsed_minutes or 0
        return compare_routes(case_mix, elapsed_minutes, drive_minutes, door_times, window_minutes)

    if any(option.minutes is not None for option in ranking.region_options):
        return _compare_best_routes(ranking, compare)
    return _compare_typed_routes(ranking, compare)


def _select_route_case_mix(
    estimated: Estimate, scores: Mapping[str, ScaleScore]
) -> Mapping[str, float] | None:
    probabilities = estimated.probabilities or {}
    if probabilities.keys() == RACE_POSITIVE_CASE_MIX.keys():
        return probabilities
    return RACE_POSITIVE_CASE_MIX if scores["race"].positive else None


def _has_route_choice(
    routing: ExaminationResult,
    destination: Destination,
    onset: OnsetTiming,
    protocol: TriageProtocol,
) -> bool:
    """Return False for a patient who is unstable, has arrived or is excluded by `protocol`."""
    observation = routing.observation
    return not (
        destination.kind == "nearest_hospital"
        or "arrived_at" in observation.form
        or any(list_exclusions(observation, onset, protocol))
    )


def _compare_best_routes(
    ranking: HospitalRanking, compare: _Compare
) -> tuple[RouteComparison, ...]:
    """Compare the best direct route with the best route through a nearer stroke unit."""
    defaults, no_drives = ranking.protocol.door_times, dict.fromkeys(DRIVE_LABELS, 0.0)
    centres = _list_timed_options(ranking, "thrombectomy_centre")
    centre_minutes = min((minutes for _, minutes in centres), default=0)
    direct_outcomes = [
        compare(
            no_drives | {"scene_to_centre": minutes},
            resolve_door_times(defaults, None, option.hospital),
        ).direct
        for option, minutes in centres
    ]
    local_outcomes = []
    for option, minutes in _list_timed_options(ranking, "stroke_unit"):
        if "thrombectomy_centre" in option.kinds or minutes >= centre_minutes:
            continue
        centre, transfer_minutes = _find_transfer(ranking, option.hospital, option.arrival)
        if transfer_minutes is not None:
            drives = no_drives | {"scene_to_local": minutes, "local_to_centre": transfer_minutes}
            route = compare(drives, resolve_door_times(defaults, option.hospital, centre))
            local_outcomes.append((route.local_first, option.hospital.name))
    if not (direct_outcomes and local_outcomes):
        return ()
    local_first, name = max(local_outcomes, key=lambda outcome: outcome[0])
    return (RouteComparison(max(direct_outcomes), local_first, (name,)),)


def _list_timed_options(
    ranking: HospitalRanking, kind: DestinationKind
) -> list[tuple[HospitalOption, float]]:
    """Return the hospitals of `kind` with the minutes from now to the arrival.

    A typed time leaves only the headline, because it cannot be compared with the region's times.
    """
    options: Sequence[HospitalOption | None] = ranking.list_eligible(kind)
    if ranking.get_typed_minutes(kind) is not None:
        options = [ranking.select(kind)]
    return [
        (option, compute_minutes_between(ranking.now, option.arrival))
        for option in options
        if option and option.arrival
    ]


def _find_transfer(
    ranking: HospitalRanking, unit: Hospital | None, arrival: datetime | None
) -> tuple[Hospital | None, float | None]:
    """Return the onward centre from `unit`, and the typed or else the stored transfer minutes."""
    transfer = ranking.find_transfer(unit, arrival) if unit else None
    centre, minutes = transfer or (None, None)
    return centre, ranking.typed_minutes.get("local_to_centre", minutes)


def _compare_typed_routes(
    ranking: HospitalRanking, compare: _Compare
) -> tuple[RouteComparison, ...]:
    """Return one comparison for each distinct set of door and transfer times among the units."""
    protocol, typed = ranking.protocol, ranking.typed_minutes
    if not typed.keys() >= {"scene_to_local", "scene_to_centre"}:
        return ()
    option = ranking.select("thrombectomy_centre")
    centre = option.hospital if option else None
    arrival = ranking.compute_arrival(typed["scene_to_local"])
    remaining_minutes = {
        name: compute_minutes_between(ranking.now, ranking.compute_arrival(typed[name]))
        for name in ("scene_to_local", "scene_to_centre")
    }
    eligible = (item.hospital for item in ranking.list_eligible("stroke_unit"))
    units: Sequence[Hospital | None] = [item for item in eligible if item.kind == "stroke_unit"]
    unit_names: dict[tuple[DoorTimes, float | None], list[str]] = {}
    for unit in units or [None]:
        door_times = resolve_door_times(protocol.door_times, unit, centre)
        _, transfer_minutes = _find_transfer(ranking, unit, arrival)
        unit_names.setdefault((door_times, transfer_minutes), []).append(unit.name if unit else "")
    return tuple(
        replace(
            compare({**remaining_minutes, "local_to_centre": transfer_minutes}, door_times),
            local_hospitals=tuple(names) if len(unit_names) > 1 else (),
        )
        for (door_times, transfer_minutes), names in unit_names.items()
        if transfer_minutes is not None
    )
