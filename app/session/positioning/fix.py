"""A receiver's fix, and the rules that decide whether it may be used. No Qt."""

from dataclasses import dataclass
from typing import Final, Literal

from ingest.core.message import Message

type ReceiverState = Literal[
    "off", "unavailable", "waiting", "void", "old", "imprecise", "off_map", "good"
]

MAX_FIX_AGE_SECONDS: Final = 15
MAX_ACCURACY_METRES: Final = 100
_MIN_MOVING_METRES_PER_SECOND: Final = 4  # Below it, the course is noise.


@dataclass(frozen=True)
class Fix:
    """One measured position, in WGS 84 degrees.

    Attributes:
        measured_at: The `get_uptime` seconds at its reception. A receiver's date is never used.
        accuracy_metres: The horizontal error; None if the receiver reports none.
    """

    latitude: float
    longitude: float
    measured_at: float
    accuracy_metres: float | None = None
    metres_per_second: float | None = None
    course_degrees: float | None = None

    @property
    def is_moving(self) -> bool:
        """Whether the speed is that of a vehicle."""
        return (self.metres_per_second or 0) >= _MIN_MOVING_METRES_PER_SECOND


@dataclass(frozen=True)
class ReceiverStatus:
    """Whether the receiver's position is usable, and a sentence that says so."""

    state: ReceiverState
    text: Message


OFF: Final = ReceiverStatus("off", Message("GPS is off."))
UNAVAILABLE: Final = ReceiverStatus("unavailable", Message("The GPS receiver is not available."))
WAITING: Final = ReceiverStatus("waiting", Message("Waiting for GPS data."))
VOID: Final = ReceiverStatus("void", Message("The GPS receiver has no fix."))
OFF_MAP: Final = ReceiverStatus("off_map", Message("The GPS position is off the map."))
_OLD: Final = ReceiverStatus("old", Message("The last GPS fix is too old to use."))
_IMPRECISE: Final = ReceiverStatus("imprecise", Message("The GPS fix is too imprecise to use."))
_GOOD: Final = ReceiverStatus("good", Message("The GPS fix is good."))


def classify_fix(fix: Fix, uptime: float) -> ReceiverStatus:
    """Return whether `fix` is old, imprecise or good at `uptime` seconds."""
    if uptime - fix.measured_at > MAX_FIX_AGE_SECONDS:
        return _OLD
    return _IMPRECISE if (fix.accuracy_metres or 0) > MAX_ACCURACY_METRES else _GOOD
