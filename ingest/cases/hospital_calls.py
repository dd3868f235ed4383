"""The pre-alert and its updates, each with the destination to which it was given."""

from datetime import datetime
from typing import NamedTuple

from ingest.cases import events


class HospitalCall(NamedTuple):
    """A pre-alert or an update, recorded at `at` while `decision` was the confirmed destination."""

    at: datetime
    decision: events.DestinationDecided | None

    def is_other_destination(self, decision: events.DestinationDecided | None) -> bool:
        """Return whether `decision` leads to a hospital that did not receive this call."""
        called = self.decision
        if called is None or decision is None:
            return False
        if called.hospital and decision.hospital:
            return called.hospital != decision.hospital
        return called.kind != decision.kind


def apply_call_event(
    calls: tuple[HospitalCall, ...],
    event: events.Answered | events.DestinationDecided | events.UpdateGiven,
    decision: events.DestinationDecided | None,
) -> tuple[HospitalCall, ...]:
    """Return `calls` after `event`. The first call is the pre-alert; clearing it removes them all.

    `decision` is the destination in force after `event`.
    """
    match event:
        case events.Answered() if "pre_alert_at" in event.values:
            if event.values["pre_alert_at"] is None:
                return ()
            return calls or (HospitalCall(event.at, decision),)
        case events.UpdateGiven() if calls:
            return (*calls, HospitalCall(event.at, decision))
        case events.DestinationDecided() if calls and decision:
            # The destination, or its hospital's name, may be entered only after the call.
            last = calls[-1]
            if not last.is_other_destination(decision) and not (
                last.decision and last.decision.hospital
            ):
                return (*calls[:-1], last._replace(decision=decision))
    return calls
