"""Finds probable mistakes in a valid protocol."""

import datetime as dt

from ingest.core.message import Message
from models.region.hospital_check import describe_distant_location
from models.triage.protocol import TriageProtocol
from models.triage.rota_coverage import describe_uncovered_days, describe_uncovered_hours


def list_protocol_warnings(protocol: TriageProtocol, today: dt.date) -> list[Message]:
    """Return the gaps in the cover of `protocol` from `today` on, and its implausible locations."""
    location_warnings = (
        describe_distant_location(each.name, (each.latitude, each.longitude), protocol.hospitals)
        for each in protocol.hospitals
        if each.latitude is not None and each.longitude is not None
    )
    return [
        *describe_uncovered_days(protocol.rota, today),
        *describe_uncovered_hours(protocol, today),
        *filter(None, location_warnings),
    ]
