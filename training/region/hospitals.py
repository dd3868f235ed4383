"""Places a protocol's hospitals on the road network, and refuses those that are off it."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from msgspec import structs

from ingest.core.errors import InputError
from models.region.manifest import MAX_HOSPITALS, RegionHospital, RegionManifest
from models.region.projection import measure_distance_metres
from models.region.region import Region
from models.region.road_network import UNREACHABLE, RoadNetwork
from models.triage.protocol import TriageProtocol
from training.region.engine import RoutingEngine
from training.region.geometry import measure_lengths

MAX_HOSPITAL_ROAD_METRES: Final = 300
MIN_NETWORK_METRES: Final = 20_000
MIN_NETWORK_FRACTION: Final = 0.1


def list_located_hospitals(protocol: TriageProtocol) -> list[RegionHospital]:
    """Return the hospitals of `protocol`. Raises `InputError` unless all have coordinates."""
    if not 1 <= len(protocol.hospitals) <= MAX_HOSPITALS:
        cause = f"lists {len(protocol.hospitals)} hospitals; a region needs 1 to {MAX_HOSPITALS}"
        raise InputError(cause)
    hospitals, unlocated_names = [], []
    for hospital in protocol.hospitals:
        if hospital.latitude is None or hospital.longitude is None:
            unlocated_names.append(hospital.name)
        else:
            hospitals.append(RegionHospital(hospital.name, hospital.latitude, hospital.longitude))
    if unlocated_names:
        cause = f"latitude and longitude are missing for {', '.join(unlocated_names)}"
        raise InputError(cause, location="hospitals")
    return hospitals


def snap_hospitals(
    engine: RoutingEngine, hospitals: Sequence[RegionHospital]
) -> tuple[RegionHospital, ...]:
    """Return `hospitals` with their distances to the road network.

    Raises:
        InputError: Names every hospital further than `MAX_HOSPITAL_ROAD_METRES` from it.
    """
    snapped, problems = [], []
    for hospital in hospitals:
        position = hospital.latitude, hospital.longitude
        points = engine.find_road_points(position)
        # Nearer points may be on isolated roads; the furthest is on the connected network.
        metres = max((measure_distance_metres(position, point) for point in points), default=None)
        if metres is None:
            swapped = position[::-1]
            is_swapped = abs(swapped[0]) <= 90 and engine.find_road_points(swapped)
            hint = " (latitude and longitude seem to be swapped)" if is_swapped else ""
            problems.append(f"{hospital.name} is outside the extract{hint}")
        elif metres > MAX_HOSPITAL_ROAD_METRES:
            problems.append(
                f"{hospital.name} is {metres:,.0f} m from the nearest connected road "
                f"(the limit is {MAX_HOSPITAL_ROAD_METRES} m)"
            )
        else:
            snapped.append(structs.replace(hospital, road_distance_metres=round(metres)))
    _refuse_hospitals(problems)
    return tuple(snapped)


def check_connectivity(
    network: RoadNetwork, hospitals: Sequence[RegionHospital], public_road_metres: float
) -> None:
    """Raise `InputError` if only a fragment of `public_road_metres` reaches a hospital.

    A hospital on a larger separate network, such as an island's, is accepted.
    """
    lengths = measure_lengths(network.segments)
    min_metres = min(MIN_NETWORK_METRES, MIN_NETWORK_FRACTION * public_road_metres)
    is_reached = network.seconds.min(axis=1) != UNREACHABLE
    _refuse_hospitals(
        [
            f"{hospital.name} can be reached from only {metres / 1000:.1f} km of road"
            for index, hospital in enumerate(hospitals)
            if (metres := np.sum(lengths, where=is_reached[:, index])) < min_metres
        ]
    )


def add_transfer_minutes(manifest: RegionManifest, network: RoadNetwork) -> RegionManifest:
    """Return `manifest` with each hospital's minutes to the others, looked up in `network`."""
    region, hospitals = Region(manifest, network), []
    for hospital in manifest.hospitals:
        drives = region.look_up(hospital.latitude, hospital.longitude)
        minutes = {
            name: round(value, 2) for name, value in (drives.minutes if drives else {}).items()
        }
        hospitals.append(structs.replace(hospital, transfer_minutes=minutes | {hospital.name: 0.0}))
    return structs.replace(manifest, hospitals=tuple(hospitals))


def _refuse_hospitals(problems: Sequence[str]) -> None:
    if problems:
        raise InputError(
            f"off the road network: {'; '.join(problems)}. "
            "Give the coordinates of the ambulance entrance, or use an extract that covers it"
        )
