"""Words the pressures, glucose readings, other vital signs and treatments of an episode. No Qt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Final, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from app.formatting import format_duration, format_glucose, format_number, format_unit
from app.handover.phrasing import build_sentence, format_spoken_time, join_sentences, join_with_and
from app.i18n import localise, tr
from ingest.cases.pressure import (
    BloodPressure,
    align_diastolic_to_systolic,
    get_latest_pressure,
    get_values_at,
)
from ingest.core.message import Message
from ingest.core.times import to_naive_local_time
from ingest.episode import GlucoseReading, Treatment
from ingest.features import WINDOW_MINUTES, Observation
from ingest.recording import TimeArray, TimeSeries
from ingest.schema.catalogue import FIELDS
from models.triage.vital_alerts import HIGH_GLUCOSE_MG_DL, LOW_SBP, SEVERE_DBP, SEVERE_SBP

# When an earlier or secondary measurement is worth its words on the radio. All are assumptions.
HIGH_PRESSURE: Final = BloodPressure(185, 110)
_SEVERE_PRESSURE: Final = BloodPressure(SEVERE_SBP, SEVERE_DBP)
_MIN_SYSTOLIC_DIFFERENCE: Final = 20
_UNREMARKABLE_RANGES: Final = {"heart_rate": (50, 120), "spo2": (94, 100), "resp_rate": (10, 29)}
_UNREMARKABLE_TEMPERATURES_C: Final = (35.0, 37.9)
_MEASUREMENT_NAMES: Final = {
    "heart_rate": Message("heart rate"),
    "spo2": Message("SpO2"),
    "resp_rate": Message("breathing rate"),
    "temperature_c": Message("temperature"),
}
_TREATMENT_NAMES: Final = {
    "glucose_given_at": Message("glucose"),
    "antihypertensive_at": Message("antihypertensive"),
    "anticonvulsant_at": Message("anticonvulsant"),
}


class TimedPressure(NamedTuple):
    """A pressure and its wall-clock time."""

    time: datetime
    pressure: BloodPressure


@dataclass(frozen=True, eq=False)
class PressureSeries(Sequence[TimedPressure]):
    """Pressures in time order, as arrays: an arterial line gives thousands. NaN is missing."""

    times: TimeArray
    systolic: NDArray[np.float64]
    diastolic: NDArray[np.float64]

    @property
    def is_severe(self) -> NDArray[np.bool_]:
        """A mask of the pressures that reach either threshold of severe hypertension."""
        return (self.systolic >= SEVERE_SBP) | (self.diastolic >= SEVERE_DBP)

    def __len__(self) -> int:
        return len(self.times)

    @overload
    def __getitem__(self, index: int) -> TimedPressure: ...

    @overload
    def __getitem__(self, index: slice) -> PressureSeries: ...

    def __getitem__(self, index: int | slice) -> TimedPressure | PressureSeries:
        if isinstance(index, slice):
            return PressureSeries(self.times[index], self.systolic[index], self.diastolic[index])
        pressure = BloodPressure.from_numbers(self.systolic[index], self.diastolic[index])
        return TimedPressure(self.times[index].item(), pressure)

    def __contains__(self, item: object) -> bool:
        if not isinstance(item, TimedPressure):
            return False
        indices = np.flatnonzero(self.times == np.datetime64(item.time, "ms"))
        return any(self[index] == item for index in indices.tolist())


def list_pressures(observation: Observation) -> PressureSeries:
    """Return each systolic reading of `observation` with its paired diastolic, in time order."""
    systolic = observation.readings.get("sbp", TimeSeries())
    diastolic = align_diastolic_to_systolic(observation.readings)
    return PressureSeries(systolic.times, systolic.values, get_values_at(diastolic, systolic.times))


def reaches_pressure(pressure: BloodPressure, limit: BloodPressure) -> bool:
    """Return whether the systolic or the diastolic of `pressure` is at least that of `limit`."""
    return any(
        value and bound and value >= bound for value, bound in zip(pressure, limit, strict=True)
    )


def is_pressure_change_notable(earlier: BloodPressure, later: BloodPressure) -> bool:
    """Return whether the systolic has moved by 20 mmHg, or a pressure has crossed a threshold."""
    return (
        abs(later.systolic - earlier.systolic) >= _MIN_SYSTOLIC_DIFFERENCE
        or (earlier.systolic < LOW_SBP) != (later.systolic < LOW_SBP)
        or any(
            reaches_pressure(earlier, limit) != reaches_pressure(later, limit)
            for limit in (HIGH_PRESSURE, _SEVERE_PRESSURE)
        )
    )


def select_reported_pressures(pressures: PressureSeries) -> list[TimedPressure]:
    """Return in time order the latest of `pressures`, and the highest and lowest if they matter."""
    if not pressures:
        return []
    latest = pressures[-1].pressure
    is_severe = pressures.is_severe
    is_candidate = is_severe if is_severe.any() else True
    highest = pressures[int(np.where(is_candidate, pressures.systolic, -np.inf).argmax())]
    lowest = pressures[int(pressures.systolic.argmin())]
    extremes = []
    if highest.pressure.systolic - latest.systolic >= _MIN_SYSTOLIC_DIFFERENCE or reaches_pressure(
        highest.pressure, HIGH_PRESSURE
    ):
        extremes.append(highest)
    if lowest.pressure.systolic < LOW_SBP:
        extremes.append(lowest)
    earlier = {item for item in extremes if item.pressure != latest}
    return [*sorted(earlier, key=lambda item: item.time), pressures[-1]]


def describe_pressures(pressures: PressureSeries, observation: Observation) -> str:
    """Return a sentence with the latest of `pressures`, after the extremes that matter."""
    if not (reported := select_reported_pressures(pressures)):
        return build_sentence(tr("pressure not measured"))
    *extremes, latest = reported
    parts = [f"{_format_pressure(p)} {_format_reading_time(t, observation)}" for t, p in extremes]
    text = _format_pressure(latest.pressure)
    if _is_old(latest.time, observation.assessed_at):
        text = f"{text} {_format_reading_time(latest.time, observation)}"
    elif extremes:
        text = tr("now {value}", value=text)
    is_severe = any(reaches_pressure(item.pressure, _SEVERE_PRESSURE) for item in reported)
    hypotension = earlier_hypotension = ""
    for index, item in enumerate(extremes):
        if is_severe and item.pressure.systolic < LOW_SBP:  # At most one is low.
            earlier_hypotension = tr("Hypotension: {values}.", values=parts.pop(index))
    if latest.pressure.systolic < LOW_SBP:
        hypotension = tr("Hypotension: {values}.", values=text)
    else:
        parts.append(text)
    if not (values := ", ".join(parts)):
        return hypotension
    if is_severe:
        return join_sentences(
            earlier_hypotension, tr("Severe hypertension: {values}.", values=values), hypotension
        )
    return join_sentences(tr("Pressure {values}.", values=values), hypotension)


def _format_pressure(pressure: BloodPressure) -> str:
    if pressure.diastolic is None:
        return tr("{value} systolic", value=pressure.text)
    if pressure.is_impossible:
        return tr("{value} (impossible: check it)", value=pressure.text)
    return pressure.text


def _format_reading_time(time: datetime, observation: Observation) -> str:
    """Return the reading time `time` of `observation` as the clock showed it then."""
    return format_spoken_time(observation.resolve_reading_time(time), observation.assessed_at)


def _is_old(time: datetime, now: datetime) -> bool:
    """Return whether the wall-clock `time` is more than `WINDOW_MINUTES` before `now`."""
    return (to_naive_local_time(now) - time).total_seconds() > 60 * WINDOW_MINUTES


def describe_glucose(readings: Sequence[GlucoseReading], now: datetime) -> str:
    """Return a sentence with the latest of `readings`, after any abnormal extreme."""
    if not readings:
        return build_sentence(tr("glucose not measured"))
    lowest = min(readings, key=lambda item: item.mg_dl)
    highest = max(readings, key=lambda item: item.mg_dl)
    is_high = highest.mg_dl > HIGH_GLUCOSE_MG_DL
    reported = [
        item
        for item in readings
        if item is readings[-1] or (item is lowest and item.is_low) or (item is highest and is_high)
    ]
    values = format_glucose(reported[0])
    if len(reported) > 1:
        values = ", ".join(
            f"{format_glucose(item)} {format_spoken_time(item.time, now)}" for item in reported
        )
    if lowest.is_low:
        return tr("Hypoglycemia: {values}.", values=values)
    if is_high:
        return tr("Hyperglycemia: {values}.", values=values)
    return tr("Glucose {values}.", values=values)


def list_abnormal_vitals(observation: Observation) -> dict[str, str]:
    """Return by field name a phrase for each abnormal heart rate, SpO2, breathing rate or fever."""
    phrases = {}
    for name, (low, high) in _UNREMARKABLE_RANGES.items():
        if name in observation.latest and not low <= observation.latest[name][1] <= high:
            phrases[name] = describe_latest_reading(observation, name)
    temperature = observation.form.get("temperature_c")
    lowest, highest = _UNREMARKABLE_TEMPERATURES_C
    if isinstance(temperature, int | float) and not lowest <= temperature <= highest:
        phrases["temperature_c"] = format_measurement("temperature_c", temperature)
    return phrases


def describe_latest_reading(observation: Observation, name: str) -> str:
    """Return the latest reading of the signal `name`, with its time if it is old."""
    time, value = observation.latest[name]
    text = format_measurement(name, value)
    if _is_old(time, observation.assessed_at):
        return f"{text} {_format_reading_time(time, observation)}"
    return text


def format_measurement(name: str, value: float) -> str:
    """Return `value` of the field `name` with its label and unit, as in `heart rate 98/min`."""
    label = localise(_MEASUREMENT_NAMES[name])
    text = f"{label} {format_number(value)} {format_unit(FIELDS[name].unit)}"
    return text.replace(" /", "/").replace(" %", "%")


def describe_treatments(treatments: Sequence[Treatment], now: datetime) -> str:
    """Return a sentence with the time of each dose in `treatments`, or an empty string."""
    times: dict[str, list[str]] = {}
    for time, name in treatments:
        times.setdefault(name, []).append(format_spoken_time(time, now))
    doses = (f"{localise(_TREATMENT_NAMES[name])} {join_with_and(times[name])}" for name in times)
    return tr("Treatment given: {doses}.", doses=", ".join(doses)) if times else ""


def format_vitals(observation: Observation) -> str:
    """Return all the latest vital signs and the glucose of `observation`, with old ones' age."""
    return f"{'; '.join(_iter_vitals(observation))}."


def _iter_vitals(observation: Observation) -> Iterator[str]:
    if pressure := get_latest_pressure(observation.readings):
        if pressure.diastolic is None:
            text = tr("systolic pressure {value} mmHg", value=pressure.text)
        elif pressure.is_impossible:
            text = tr("pressure {value} mmHg, which cannot be: check it", value=pressure.text)
        else:
            text = tr("pressure {value} mmHg", value=pressure.text)
        yield _append_reading_age(observation, "sbp", text)
    else:
        yield tr("pressure not measured")
    for name in filter(observation.latest.__contains__, _UNREMARKABLE_RANGES):
        text = format_measurement(name, observation.latest[name][1])
        yield _append_reading_age(observation, name, text)
    if readings := observation.glucose_readings:
        yield tr("glucose {value}", value=format_glucose(readings[-1]))
    else:
        yield tr("glucose not measured")


def _append_reading_age(observation: Observation, signal: str, text: str) -> str:
    if (minutes := observation.get_reading_age_minutes(signal)) > WINDOW_MINUTES:
        return tr("{reading} ({age} ago)", reading=text, age=format_duration(minutes))
    return text
