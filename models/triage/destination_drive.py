"""The drive to the confirmed destination, or else to the advised one."""

from dataclasses import dataclass
from datetime import datetime

from ingest.cases.events import DestinationDecided
from models.triage.destination import DESTINATION_LABELS
from models.triage.ranking import DestinationKind, HospitalOption, HospitalRanking


@dataclass(frozen=True)
class Transport:
    """Where the patient is going. Times are in minutes, and None if unknown.

    Attributes:
        option: The hospital; None if no single one is confirmed or advised.
        transfer_minutes: The onward drive to a thrombectomy centre.
    """

    kind: DestinationKind
    option: HospitalOption | None
    minutes: float | None
    arrival: datetime | None
    transfer_minutes: float | None


def plan_transport(
    ranking: HospitalRanking, advised_kind: DestinationKind, decision: DestinationDecided | None
) -> Transport:
    """Return the transport for `decision`, or for `advised_kind` if there is none.

    The position never selects the hospital of a decision, because it would change on the way.
    """
    kind = next((name for name in DESTINATION_LABELS if decision and name == decision.kind), None)
    if decision is None or kind is None:
        kind, option = advised_kind, ranking.select(advised_kind)
    elif decision.hospital:
        option = ranking.find(decision.hospital)
        option = option and ranking.apply_typed_time(option, kind)
    else:
        option = ranking.select_only(kind)
    transfer_minutes = ranking.typed_minutes.get("local_to_centre")
    if option is None:
        minutes = ranking.get_typed_minutes(kind)
        arrival = None if minutes is None else ranking.compute_arrival(minutes)
        return Transport(kind, None, minutes, arrival, transfer_minutes)
    if transfer_minutes is None and (
        transfer := ranking.find_transfer(option.hospital, option.arrival)
    ):
        transfer_minutes = transfer[1]
    return Transport(kind, option, option.minutes, option.arrival, transfer_minutes)
