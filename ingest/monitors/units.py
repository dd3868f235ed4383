"""Converts a monitor's values to each signal's own unit."""

import re
from functools import lru_cache
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.schema.signals import SIGNALS

MMHG_PER_KPA: Final = 7.50062
# By the signal's unit, the factor for each other spelling. An ECG is drawn at 10 mm/mV.
# CO2 in per cent is absent, as its factor depends on the barometric pressure.
_FACTORS: Final[dict[str, dict[str, float]]] = {
    "mm[Hg]": {
        "mmhg": 1,
        "torr": 1,
        "kpa": MMHG_PER_KPA,
        "hpa": MMHG_PER_KPA / 10,
        "mbar": MMHG_PER_KPA / 10,
    },
    "/min": dict.fromkeys(
        ("min-1", "b/min", "br/min", "brpm", "lat/min", "resp/min", "permin", "perminute"), 1
    )
    | {"beatsperminute": 1, "breathsperminute": 1, "hz": 60},
    "%": {
        "percent": 1,
        "percent%": 1,
        "pct": 1,
        "fraction": 100,
        "fraccion": 100,
        "fracción": 100,
        "0-1": 100,
    },
    "mm": {"mm": 1, "mv": 10, "uv": 0.01, "μv": 0.01, "v": 10_000},
}
# Assumed: a series whose median is under this many mmHg, and which never doubles it, is in kPa.
_KPA_MEDIAN_LIMITS: Final = {"etco2": 10, "sbp": 35}


@lru_cache(maxsize=256)
def get_unit_factor(signal: str, unit: str) -> float | None:
    """Return the factor from `unit` to the unit of `signal`: 1 if empty, None if there is none."""
    own_unit = SIGNALS[signal].unit
    key = re.sub(r"[\s()\[\].^]", "", unit.casefold()).replace("−", "-")
    if not key or key in _FACTORS[own_unit]:
        return _FACTORS[own_unit].get(key, 1)
    # Imported here: it loads the text decoder, which a LIFEPAK or ZOLL export does not need.
    from ingest.parsing.scalars import parse_unit

    return 1 if parse_unit(unit) == own_unit else None


def convert_value(signal: str, value: float, unit: str) -> float | None:
    """Return `value`, given in `unit`, in the unit of `signal`; None if it cannot be converted."""
    factor = get_unit_factor(signal, unit)
    return None if factor is None else value if factor == 1 else round(value * factor, 6)


def is_likely_kpa(signal: str, values: NDArray[np.float64]) -> bool:
    """Whether `values` of `signal`, which came with no unit, are more likely kPa than mmHg."""
    limit, positive = _KPA_MEDIAN_LIMITS.get(signal), values[values > 0]
    if limit is None or not len(positive):
        return False
    return bool(2 * (positive < limit).sum() > len(positive) and positive.max() < 2 * limit)


def build_kpa_warning(name: str) -> Message:
    """Return the warning for the column or value `name`, left out because of `is_likely_kpa`."""
    return Message(
        "{name} was left out: it has no unit and looks like kPa. State the unit, kPa or mmHg.",
        name=name,
    )
