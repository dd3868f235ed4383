"""Reduces a case's position events to the position in force."""

from datetime import datetime, timedelta

from ingest.cases.events import DestinationDecided, PositionEntered, PositionMeasured
from ingest.cases.position import CasePosition, Position, TransferMinutes

PositionHistoryEvent = PositionEntered | PositionMeasured | DestinationDecided


class PositionHistory:
    """Accumulates events in order. The latest position wins, whether entered or measured."""

    def __init__(self) -> None:
        self._point: Position | None = None
        self._point_elapsed_seconds = 0.0
        self._transfer_minutes: TransferMinutes = {}
        self._decision_point: Position | None = None
        self._decided_kind: str | None = None

    def apply_event(self, event: PositionHistoryEvent, elapsed_seconds: float) -> None:
        """Apply `event`, which is `elapsed_seconds` after the first event of its case."""
        if isinstance(event, DestinationDecided):
            if event.kind != self._decided_kind:
                self._decided_kind = event.kind
                self._decision_point = self._point if event.kind else None
            return
        self._point, self._point_elapsed_seconds = event.position, elapsed_seconds
        if event.transfer_minutes is not None:
            self._transfer_minutes = event.transfer_minutes
        if self._decided_kind and not (
            self._decision_point and self._decision_point.hospital_minutes
        ):
            self._decision_point = self._point

    def build_position(self, at: datetime, elapsed_seconds: float) -> CasePosition | None:
        """Return the position at `at`, which is `elapsed_seconds` into the case, or None."""
        if self._point is None:
            return None
        return CasePosition(
            self._point,
            at - timedelta(seconds=elapsed_seconds - self._point_elapsed_seconds),
            self._transfer_minutes,
            self._decision_point.hospital_minutes if self._decision_point else None,
        )
