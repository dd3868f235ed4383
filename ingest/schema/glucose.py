"""Glucose readings beyond a meter's range: `LO`, `HI`, `<20`, `>600`.

A form keeps such a reading as text, so that no number is shown as if it had been measured.
Numeric columns, which only rules and models read, hold the limit that the reading lies beyond.
"""

import math
from typing import Final

from ingest.core.message import Message

LOW: Final = "LO"
HIGH: Final = "HI"
LOW_GLUCOSE_MG_DL: Final = 60
LOW_GLUCOSE_MMOL_L: Final = 3.3
METER_RANGES: Final = {"mg/dL": (20.0, 600.0), "mmol/L": (1.1, 33.3)}
"""The usual range of a bedside meter, by unit. An assumption: meters differ."""


def is_below_range(reading: str) -> bool:
    """Return whether `reading`, a result of `parse_censored_glucose`, is a low one."""
    return reading == LOW or reading[0] in "<≤"


def get_censoring_limit(reading: str, unit: str) -> float:
    """Return the number, in `unit`, that stands for a censored `reading` in a numeric column."""
    if reading in (LOW, HIGH):
        low, high = METER_RANGES[unit]
        return low if reading == LOW else high
    if not reading.startswith(("<", ">", "≤", "≥")):
        return math.nan
    # A margin of 1% keeps <60 mg/dL under both 60 mg/dL and 3.3 mmol/L.
    return float(reading[1:]) * {"<": 0.99, ">": 1.01}.get(reading[0], 1)


def describe_censored_glucose(reading: str) -> Message:
    """Return the warning that states what a censored `reading` means."""
    if is_below_range(reading):
        return Message("Glucose {reading}: hypoglycemia, with no measured value.", reading=reading)
    return Message("Glucose {reading}: hyperglycemia, with no measured value.", reading=reading)
