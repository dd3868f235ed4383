"""Resolves the `--region` and `--position` options of `ictus triage`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from app.storage.model_registry import load_active_region
from ingest.cases.position import CasePosition
from ingest.core.errors import InputError
from ingest.core.message import Message
from models.triage.protocol import TriageProtocol


class PatientLocation(NamedTuple):
    """The result of a lookup.

    Attributes:
        position: The position, with the times to the hospitals that match the protocol.
        engine_minutes: The uncalibrated minutes to every hospital of the region; None off the map.
        problems: How the region's hospitals differ from the protocol's.
    """

    position: CasePosition
    engine_minutes: dict[str, float] | None
    problems: tuple[Message, ...]


def locate_patient(
    region_path: Path | None, degrees: Sequence[str] | None, protocol: TriageProtocol, now: datetime
) -> PatientLocation:
    """Look up the patient's position at `now`, for the hospitals of `protocol`.

    `degrees` is the latitude and longitude as typed. `region_path` defaults to the installed
    region. Raises `InputError` if either is missing or invalid.
    """
    from models.region.reader import load_region  # Not needed without a position.
    from models.triage.position_lookup import PositionLookup

    if degrees is None:
        raise InputError("give --position LAT LON too", location="--region")
    latitude = _parse_degrees(degrees[0], "latitude", 90)
    longitude = _parse_degrees(degrees[1], "longitude", 180)
    region = load_region(region_path) if region_path else load_active_region()
    if region is None:
        raise InputError("no region is installed: give --region FILE", location="--position")
    lookup = PositionLookup(region, protocol)
    point = lookup.build_position(latitude, longitude, "map")
    times = region.look_up(latitude, longitude)
    return PatientLocation(
        CasePosition(point, now, lookup.transfer_minutes),
        times.minutes if times else None,
        lookup.problems,
    )


def _parse_degrees(text: str, name: str, limit: int) -> float:
    """Parse `text`, which may have a decimal comma, or the separator of a pasted pair."""
    cause = f"the {name} must be decimal degrees from -{limit} to {limit}"
    try:
        degrees = float(text.strip().rstrip(",;").replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise InputError(cause, location="--position") from None
    if not -limit <= degrees <= limit:
        raise InputError(cause, location="--position")
    return degrees
