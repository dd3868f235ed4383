"""Definitions of monitor signals and ECG measurements. Signals on the form reuse its fields."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Final, overload

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import Field

LEADS: Final = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
PRESSURE_SIGNALS: Final = ("sbp", "dbp", "map")
STATISTICS: Final = ("count", "mean", "median", "min", "max", "sd", "delta", "slope")
"""The statistics of each signal. A feature is named `<signal>_<statistic>`."""


def _make_measurement_field(
    name: str, label: str, unit: str, low: float, high: float, *aliases: str
) -> Field:
    return Field(name, "number", "vitals", label, unit=unit, low=low, high=high, aliases=aliases)


def _index_by_name(*fields: Field) -> Mapping[str, Field]:
    return {field.name: field for field in fields}


def get_st_signal_name(lead: str) -> str:
    """Return the name of the ST level signal of `lead`, such as `st_v2` for `V2`."""
    return f"st_{lead.lower()}"


VITALS: Final = _index_by_name(
    FIELDS["heart_rate"],
    # A typed 9 is a typo for 90, but an oximeter reports such values as valid in cardiac arrest.
    replace(FIELDS["spo2"], low=1),
    FIELDS["sbp"],
    FIELDS["dbp"],
    _make_measurement_field(
        "map", Message("Mean pressure"), "mm[Hg]", 15, 260, "mean_pressure", "pam", "tam"
    ),
    FIELDS["resp_rate"],
    # The minimum is 1, because a disconnected sampling line reads 0.
    _make_measurement_field("etco2", Message("End-tidal CO2"), "mm[Hg]", 1, 150, "co2", "et_co2"),
)
ST_LEVELS: Final = _index_by_name(
    *(
        _make_measurement_field(
            get_st_signal_name(lead), Message("ST {lead}", lead=lead), "mm", -25, 25
        )
        for lead in LEADS
    )
)
SIGNALS: Final[Mapping[str, Field]] = {**VITALS, **ST_LEVELS}

# A 12-lead's automatic measurements. Each is a feature under its own name.
ECG_MEASUREMENTS: Final = _index_by_name(
    _make_measurement_field("ecg_rate", Message("Rate"), "/min", 10, 350),
    _make_measurement_field("ecg_pr", Message("PR"), "ms", 40, 600),
    _make_measurement_field("ecg_qrs", Message("QRS"), "ms", 30, 350),
    _make_measurement_field("ecg_qt", Message("QT"), "ms", 150, 900),
    _make_measurement_field("ecg_qtc", Message("QTc"), "ms", 150, 900),
    _make_measurement_field("ecg_p_axis", Message("P axis"), "deg", -180, 360),
    _make_measurement_field("ecg_qrs_axis", Message("QRS axis"), "deg", -180, 360),
    _make_measurement_field("ecg_t_axis", Message("T axis"), "deg", -180, 360),
)


@overload
def is_plausible(field: Field, value: float) -> bool: ...
@overload
def is_plausible(field: Field, value: NDArray[np.float64]) -> NDArray[np.bool_]: ...
def is_plausible(field: Field, value: float | NDArray[np.float64]) -> bool | NDArray[np.bool_]:
    """Return whether `value` lies within the bounds of `field`. NaN does not."""
    low, high = field.bounds
    return (low <= value) & (value <= high)
