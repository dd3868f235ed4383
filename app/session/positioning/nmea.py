"""Converts a stream of NMEA 0183 sentences into fixes. No Qt."""

import math
from typing import Final

from pynmeagps import NMEAMessage, NMEAParseError, NMEAReader, NMEATypeError

from app.session.positioning.fix import VOID, WAITING, Fix, ReceiverStatus

_METRES_PER_HDOP: Final = 5  # An assumed range error of a consumer receiver.
_METRES_PER_SECOND_PER_KNOT: Final = 1852 / 3600
_MAX_SENTENCE_BYTES: Final = 256
_MAX_MERGE_SECONDS: Final = 5
_MEASURED_QUALITIES: Final = range(1, 6)  # GGA 6 to 8 are estimated, manual and simulated.
_UNMEASURED_MODES: Final = ("N", "E", "M", "S")  # RMC: void, estimated, manual, simulated.


class NmeaDecoder:
    """Holds the latest `reading` of a stream: a fix, or the status that explains its absence.

    GGA sentences give the accuracy, and RMC sentences the speed. Corrupt sentences are skipped.
    """

    def __init__(self) -> None:
        self.reading: Fix | ReceiverStatus = WAITING
        self._buffer = b""
        self._time_of_day: object = None
        self._measured_at = self._accuracy_at = self._motion_at = -math.inf
        self._accuracy_metres: float | None = None
        self._motion: tuple[float | None, float | None] = None, None

    def feed(self, data: bytes, uptime: float) -> None:
        """Decode `data`, received at `uptime` seconds. It may end within a sentence."""
        *lines, remainder = (self._buffer + data).replace(b"\r", b"\n").split(b"\n")
        self._buffer = remainder[-_MAX_SENTENCE_BYTES:]
        for line in lines:
            if message := _parse_sentence(line):
                self._apply_message(message, uptime)

    def _apply_message(self, message: NMEAMessage, uptime: float) -> None:
        if message.msgID == "GGA":
            is_valid = _get_number(message, "quality") in _MEASURED_QUALITIES
            hdop = _get_number(message, "HDOP")
            self._accuracy_metres = hdop * _METRES_PER_HDOP if hdop and hdop > 0 else None
            self._accuracy_at = uptime
        else:
            mode = getattr(message, "posMode", "")
            is_valid = getattr(message, "status", "") == "A" and mode not in _UNMEASURED_MODES
            knots = _get_number(message, "spd")
            self._motion = (
                knots and knots * _METRES_PER_SECOND_PER_KNOT,
                _get_number(message, "cog"),
            )
            self._motion_at = uptime
        latitude, longitude = _get_number(message, "lat"), _get_number(message, "lon")
        if not is_valid or latitude is None or longitude is None:
            self.reading = VOID
            return
        if abs(latitude) > 90 or abs(longitude) > 180:
            self.reading = VOID
            return
        # A receiver that has lost the satellites may repeat its last sentence.
        if (time_of_day := getattr(message, "time", None)) != self._time_of_day:
            self._time_of_day, self._measured_at = time_of_day, uptime
        has_accuracy = uptime - self._accuracy_at <= _MAX_MERGE_SECONDS
        has_motion = uptime - self._motion_at <= _MAX_MERGE_SECONDS
        speed, course = self._motion if has_motion else (None, None)
        self.reading = Fix(
            latitude,
            longitude,
            self._measured_at,
            accuracy_metres=self._accuracy_metres if has_accuracy else None,
            metres_per_second=speed,
            course_degrees=course,
        )


def _parse_sentence(line: bytes) -> NMEAMessage | None:
    """Return the GGA or RMC sentence that ends `line`, or None if there is no valid one."""
    sentence = b"$" + line.rpartition(b"$")[2].rstrip(b" \t\0")
    if sentence[3:7] not in (b"GGA,", b"RMC,") or sentence.startswith(b"$P"):
        return None
    try:
        return NMEAReader.parse(sentence + b"\r\n")
    except NMEAParseError, NMEATypeError, ValueError, OverflowError:
        return None


def _get_number(message: NMEAMessage, name: str) -> float | None:
    value = getattr(message, name, None)
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None
