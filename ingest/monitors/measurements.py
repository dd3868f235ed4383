"""Maps vendors' names for 12-lead measurements, leads and ST levels to standard names."""

import re
from collections.abc import Mapping

from ingest.recording import SampleArray
from ingest.schema.signals import LEADS, get_st_signal_name

_MEASUREMENTS = {
    "ecg_rate": r"(?:ventricular|vent|heart)rate|hr",
    "ecg_pr": r"p[rq](?:int(?:erval)?|dur(?:ation)?)?",
    "ecg_qrs": r"qrs(?:int(?:erval)?|dur(?:ation)?|width)?",
    "ecg_qt": r"qt(?:int(?:erval)?|dur(?:ation)?)?",
    "ecg_qtc": r"(?:qtcb?|qtcorrected|corr(?:ected)?qt)(?:int(?:erval)?|dur(?:ation)?|bazett)?",
    "ecg_p_axis": r"p(?:wave|front(?:al)?)?axis",
    "ecg_qrs_axis": r"(?:qrs|r)(?:front(?:al)?)?axis",
    "ecg_t_axis": r"t(?:wave|front(?:al)?)?axis",
}
_MEASUREMENT = re.compile(
    "(?:12lead|twelvelead|ecg|global|measurements?)*(?:"
    + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _MEASUREMENTS.items())
    + ")(?:ms|bpm|deg)?"
)
_LEAD_NAMES = {lead.lower(): lead for lead in LEADS}
_LEAD = re.compile(rf"(?:12lead|lead|ecg)*({'|'.join(_LEAD_NAMES)})")
_ST_WORDS = "(?:segment|level|measurement|deviation|value|lead|j)*"
_ST = re.compile(rf"(?:vitals|trend)?st{_ST_WORDS}({'|'.join(_LEAD_NAMES)}){_ST_WORDS}")
_FROM_I_AND_II = {"III": (-1, 1), "aVR": (-0.5, -0.5), "aVL": (1, -0.5), "aVF": (-0.5, 1)}
_MILLIVOLTS = {"mv": 1.0, "uv": 1e-3, "µv": 1e-3, "μv": 1e-3, "v": 1e3}


def parse_measurement_name(name: str) -> str | None:
    """Return the key of `ECG_MEASUREMENTS` for the vendor's `name`, or None."""
    match = _MEASUREMENT.fullmatch(_normalize_vendor_name(name))
    return match.lastgroup if match else None


def parse_lead_name(name: str) -> str | None:
    """Return the member of `LEADS` for the vendor's `name`, or None."""
    match = _LEAD.fullmatch(_normalize_vendor_name(name))
    return _LEAD_NAMES[match[1]] if match else None


def parse_st_signal_name(name: str) -> str | None:
    """Return the ST level signal for the vendor's `name`, or None."""
    match = _ST.fullmatch(_normalize_vendor_name(name))
    return get_st_signal_name(match[1]) if match else None


def get_millivolts_per_unit(unit: str) -> float | None:
    """Return the size of the voltage `unit` in millivolts, or None if it is unknown."""
    return _MILLIVOLTS.get(unit.strip().lower())


def with_derived_leads(leads: Mapping[str, SampleArray]) -> dict[str, SampleArray]:
    """Return `leads` in standard order, with missing limb leads derived from I and II."""
    all_leads = dict(leads)
    if "I" in all_leads and "II" in all_leads and len(all_leads["I"]) == len(all_leads["II"]):
        lead_i, lead_ii = all_leads["I"], all_leads["II"]
        for lead, (weight_i, weight_ii) in _FROM_I_AND_II.items():
            all_leads.setdefault(
                lead, (weight_i * lead_i + weight_ii * lead_ii).astype(lead_i.dtype)
            )
    return {lead: all_leads[lead] for lead in LEADS if lead in all_leads}


def _normalize_vendor_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:80]).lower()
