"""The alerts that come from glucose, pressure, oxygen saturation and rhythm."""

import math
from collections.abc import Iterator, Mapping
from typing import Final

from ingest.cases.pressure import (
    BloodPressure,
    align_diastolic_to_systolic,
    get_pressure_at,
    get_values_at,
)
from ingest.core.message import Message
from ingest.ecg.rhythm import IRREGULAR_THRESHOLD
from ingest.episode import GlucoseReading
from ingest.features import Observation
from ingest.recording import TimeSeries
from ingest.schema.catalogue import FIELDS
from models.triage.alert import Alert, Severity

HIGH_GLUCOSE_MG_DL: Final = 400
SEVERE_SBP: Final = 220
SEVERE_DBP: Final = 120
LOW_SBP: Final = 90
LOW_SPO2: Final = 94


def has_low_glucose(observation: Observation) -> bool:
    """Return whether `observation`'s latest glucose is under the hypoglycemia threshold."""
    return bool(observation.glucose_readings) and observation.glucose_readings[-1].is_low


def find_severe_pressure(observation: Observation) -> Message | None:
    """Return the highest pressure of the episode that is severe, as `228/136 mmHg`, or None.

    A diastolic that is not below its systolic is an entry error, and is ignored.
    """
    readings = observation.readings
    systolic = readings.get("sbp", TimeSeries())
    if (systolic.values >= SEVERE_SBP).any():
        pressure = get_pressure_at(readings, int(systolic.values.argmax()))
        if pressure.is_impossible:
            pressure = pressure._replace(diastolic=None)
        return Message("{pressure} mmHg", pressure=pressure.text)
    if not (readings.get("dbp", TimeSeries()).values >= SEVERE_DBP).any():
        return _find_severe_maximum(observation.pressure_maxima)
    diastolic = align_diastolic_to_systolic(readings)
    # Of two diastolics that are paired with one systolic, the later one corrects the earlier.
    diastolic_values = get_values_at(diastolic, diastolic.times)
    systolic_values = get_values_at(systolic, diastolic.times)
    diastolic_values[diastolic_values >= systolic_values] = 0
    index = diastolic_values.argmax()
    peak, paired_systolic = float(diastolic_values[index]), float(systolic_values[index])
    if peak < SEVERE_DBP:
        return _find_severe_maximum(observation.pressure_maxima)
    if math.isnan(paired_systolic):
        return Message("diastolic {value:.0f} mmHg", value=peak)
    return Message("{pressure} mmHg", pressure=BloodPressure(paired_systolic, peak).text)


def _find_severe_maximum(maxima: Mapping[str, float]) -> Message | None:
    """Return a severe pressure among `maxima`, which a form gives without readings, or None."""
    if (systolic := maxima.get("sbp", 0)) >= SEVERE_SBP:
        return Message("{pressure} mmHg", pressure=BloodPressure(systolic, None).text)
    if (diastolic := maxima.get("dbp", 0)) >= SEVERE_DBP:
        return Message("diastolic {value:.0f} mmHg", value=diastolic)
    return None


def iter_glucose_alerts(observation: Observation, has_valid_examination: bool) -> Iterator[Alert]:
    """Yield the alerts for the episode's extreme glucose readings. A corrected one is kept."""
    readings = observation.glucose_readings
    if not readings:
        return
    latest = _format_glucose(readings[-1])
    lowest, *_, highest = sorted((*readings, readings[-1]), key=lambda reading: reading.mg_dl)
    if readings[-1].is_low:
        text = Message("Hypoglycemia, {value}: correct it, then re-examine.", value=latest)
        yield Alert("hypoglycemia", "critical", text)
    elif lowest.is_low:
        severity: Severity = "info" if has_valid_examination else "warning"
        text = Message(
            "Hypoglycemia corrected: {lowest}, now {latest}.",
            lowest=_format_glucose(lowest),
            latest=latest,
        )
        yield Alert("hypoglycemia", severity, text)
    if highest.mg_dl > HIGH_GLUCOSE_MG_DL:
        text = Message("Hyperglycemia: {value}.", value=_format_glucose(highest))
        if highest.mg_dl != readings[-1].mg_dl:
            text = Message(
                "Hyperglycemia: {highest}, now {latest}.",
                highest=_format_glucose(highest),
                latest=latest,
            )
        yield Alert("hyperglycemia", "warning", text)


def _format_glucose(reading: GlucoseReading) -> str:
    unit = FIELDS[reading.field_name].unit
    if not isinstance(reading.value, int | float):
        text = str(reading.value)
        return text if text.isalpha() else f"{text} {unit}"
    return Message("{value:g} {unit}", value=float(reading.value), unit=unit)


def iter_monitor_alerts(observation: Observation) -> Iterator[Alert]:
    """Yield the alerts for the latest saturation and pressure, and for the rhythm."""
    form = observation.form
    latest = {signal: value for signal, (_, value) in observation.latest.items()}
    if (spo2 := latest.get("spo2", LOW_SPO2)) < LOW_SPO2:
        yield Alert("low_spo2", "warning", Message("Low SpO2: {spo2:.0f} %.", spo2=spo2))
    if (sbp := latest.get("sbp", LOW_SBP)) < LOW_SBP:
        if "unstable" in form:
            text = Message("Low pressure: systolic {sbp:.0f} mmHg.", sbp=sbp)
            yield Alert("low_pressure", "critical" if form["unstable"] else "warning", text)
        else:
            text = Message("Low pressure: systolic {sbp:.0f} mmHg. Unstable?", sbp=sbp)
            yield Alert("low_pressure", "critical", text, "unstable")
    rhythm_score = observation.features.get("irregular_rhythm") or 0
    if rhythm_score >= IRREGULAR_THRESHOLD and "atrial_fibrillation" not in form:
        text = Message("Irregular rhythm on the monitor. Is it atrial fibrillation?")
        yield Alert("irregular_rhythm", "info", text, "atrial_fibrillation")
