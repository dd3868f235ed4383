"""Compares a protocol's hospitals with a region's, and with each other."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final, Protocol

from ingest.core.message import Message
from models.region.manifest import RegionManifest
from models.region.projection import measure_distance_metres

MAX_DISPLACEMENT_METRES: Final = 50
MAX_NEIGHBOUR_METRES: Final = 200_000  # An assumption.


class LocatedHospital(Protocol):
    """A hospital of a protocol, whose coordinates are in degrees."""

    @property
    def name(self) -> str: ...
    @property
    def latitude(self) -> float | None: ...
    @property
    def longitude(self) -> float | None: ...


@dataclass(frozen=True)
class HospitalCheck:
    """The hospitals whose drive times may be used, and a sentence about each of the others."""

    matching_names: frozenset[str]
    problems: tuple[Message, ...]


def check_hospitals(
    manifest: RegionManifest, hospitals: Iterable[LocatedHospital]
) -> HospitalCheck:
    """Match a protocol's `hospitals` with those of `manifest`, by name and by position."""
    unmatched = {hospital.name: hospital for hospital in manifest.hospitals}
    matching_names, problems = set(), []
    for hospital in hospitals:
        name, latitude, longitude = hospital.name, hospital.latitude, hospital.longitude
        built = unmatched.pop(name, None)
        if built is None:
            problems.append(Message("The region has no drive times to {name}.", name=name))
        elif latitude is None or longitude is None:
            problems.append(Message("The protocol has no coordinates for {name}.", name=name))
        elif (
            metres := measure_distance_metres(
                (built.latitude, built.longitude), (latitude, longitude)
            )
        ) > MAX_DISPLACEMENT_METRES:
            problems.append(
                Message(
                    "The protocol puts {name} {distance} from where the region has it.",
                    name=name,
                    distance=_format_distance(metres),
                )
            )
        else:
            matching_names.add(name)
    problems += [
        Message("The region has {name}, which the protocol does not list.", name=name)
        for name in unmatched
    ]
    return HospitalCheck(frozenset(matching_names), tuple(problems))


def describe_distant_location(
    name: str, location: tuple[float, float], hospitals: Iterable[LocatedHospital]
) -> Message | None:
    """Return a warning if the hospital `name` is implausibly far from all other `hospitals`.

    `location` is its latitude and longitude in degrees. None means that it is plausible, or that no
    other hospital has coordinates.
    """
    others = [
        (other.latitude, other.longitude)
        for other in hospitals
        if other.name != name and other.latitude is not None and other.longitude is not None
    ]

    def is_near_another(point: tuple[float, float]) -> bool:
        return any(
            measure_distance_metres(other, point) <= MAX_NEIGHBOUR_METRES for other in others
        )

    if not others or is_near_another(location):
        return None
    if is_near_another((location[1], location[0])):
        return Message("The latitude and longitude of {name} seem to be swapped.", name=name)
    return Message(
        "{name} is over {distance} from every other hospital. Check its coordinates: "
        "south and west are negative.",
        name=name,
        distance=_format_distance(MAX_NEIGHBOUR_METRES),
    )


def _format_distance(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 10_000 else f"{metres / 1000:.0f} km"
