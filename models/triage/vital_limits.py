"""The limits beyond which a vital sign is displayed as abnormal."""

import math
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

from models.triage.vital_alerts import LOW_SBP, LOW_SPO2, SEVERE_DBP, SEVERE_SBP


class VitalLimits(NamedTuple):
    """A value is abnormal under `low`, or at `high` or more. Both are in the signal's unit."""

    low: float = -math.inf
    high: float = math.inf

    def is_abnormal(self, value: Any) -> Any:
        """Return whether `value` is abnormal; for an array, a mask."""
        return (value < self.low) | (value >= self.high)


VITAL_LIMITS: Final[Mapping[str, VitalLimits]] = {
    "sbp": VitalLimits(LOW_SBP, SEVERE_SBP),
    "dbp": VitalLimits(high=SEVERE_DBP),
    "spo2": VitalLimits(LOW_SPO2),
    # These two are assumptions. They affect only the display, and raise no alert.
    "heart_rate": VitalLimits(50, 120),
    "resp_rate": VitalLimits(10, 30),
}
