"""Formats and parses a latitude and longitude as people copy them from a map."""

import math
import re
from typing import Final

from ingest.core.errors import InputError
from ingest.core.message import Message

_NUMBER: Final = r"\d{1,3}(?:[.,]\d{1,20})?"
_ANGLE: Final = rf"([+-]?)({_NUMBER})\s*(?:[°º]\s*(?:({_NUMBER})['′]\s*(?:({_NUMBER})[\"″]\s*)?)?)?"
_PAIR: Final = re.compile(rf"{_ANGLE}([NS]?)(?:\s*[,;]\s*|\s+){_ANGLE}([EWO]?)", re.ASCII)
_MAX_TEXT_LENGTH: Final = 100


def format_coordinates(latitude: float, longitude: float) -> str:
    """Return both angles in decimal degrees, to about one metre."""
    return f"{latitude:.5f}, {longitude:.5f}"


def parse_coordinates(text: str) -> tuple[float, float]:
    """Return the latitude and longitude in `text`, in degrees.

    Accepts `40.4168, -3.7038`, decimal commas, and degrees, minutes and seconds with N, S, E and
    W (or the Spanish O). Raises `InputError` for other text, and for whole degrees, which locate
    no building and result from misreading one number such as `40,4168`.
    """
    match = len(text) <= _MAX_TEXT_LENGTH and _PAIR.fullmatch(
        text.replace("−", "-").upper().strip(" ()")
    )
    if match:
        latitude = _convert_angle(*match.groups()[:5])
        longitude = _convert_angle(*match.groups()[5:])
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    raise InputError(
        Message("Enter the latitude, then the longitude, with decimals: 40.4168, -3.7038")
    )


def _convert_angle(
    sign: str, degrees: str, minutes: str | None, seconds: str | None, hemisphere: str
) -> float:
    """Return the angle in degrees, or NaN if it is whole, contradictory or malformed."""
    parts = [float((part or "0").replace(",", ".")) for part in (degrees, minutes, seconds)]
    if (sign and hemisphere) or degrees.isdigit() == (minutes is None) or max(parts[1:]) >= 60:
        return math.nan
    angle = round(parts[0] + parts[1] / 60 + parts[2] / 3600, 7)
    return -angle if sign == "-" or hemisphere in ("S", "W", "O") else angle
