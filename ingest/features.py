"""Feature computation, shared by the tablet, replay, batch scoring and training."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import cached_property
from typing import Final

import numpy as np

from ingest.core.message import Message
from ingest.core.times import (
    compute_minutes_between,
    from_wall_clock,
    get_current_time,
    to_utc,
    to_wall_clock,
)
from ingest.ecg.rhythm import compute_median, compute_rhythm_score
from ingest.episode import (
    Episode,
    ExaminationRecord,
    GlucoseReading,
    Treatment,
    VitalReading,
    apply_glucose_rule,
    compute_nihss_change,
    find_pressure_maxima,
    merge_ecg_features,
    select_history_answers,
)
from ingest.recording import Recording, TimeSeries
from ingest.schema.catalogue import ANTICOAGULANT_DETAILS, GLUCOSE_FIELDS
from ingest.schema.columns import (
    Columns,
    count_rows,
    encode_form,
    get_column,
    make_single_row_columns,
    with_implied_anticoagulant,
)
from ingest.schema.field import Form
from ingest.schema.signals import ECG_MEASUREMENTS, PRESSURE_SIGNALS, SIGNALS, STATISTICS, VITALS

WINDOW_MINUTES: Final = 10
_FEATURE_NAMES_BY_SIGNAL: Final = {
    signal: tuple(f"{signal}_{name}" for name in STATISTICS) for signal in SIGNALS
}
FEATURE_NAMES: Final = (
    *(name for names in _FEATURE_NAMES_BY_SIGNAL.values() for name in names),
    "irregular_rhythm",
    *ECG_MEASUREMENTS,
    "nihss_change",
)
_FEATURE_NAME_SET: Final = frozenset(FEATURE_NAMES)
_EMPTY_RECORDING: Final = Recording()
_EMPTY_SERIES: Final = TimeSeries()
_MINUTE: Final = np.timedelta64(60_000, "ms")
_WINDOW: Final = WINDOW_MINUTES * _MINUTE


@dataclass(frozen=True, eq=False)
class Observation:
    """One patient's data at `assessed_at`.

    `form` holds the history, the latest examination and the latest glucose. It includes answers
    extracted from the notes, which `fields_from_notes` lists. `readings` includes typed vitals and
    nothing after `assessed_at`. `latest` maps each signal to its last time and value. Reading times
    are wall-clock times.

    After an antihypertensive, `untreated_pressures` holds the pressure readings from before it,
    and `features` and `columns` use those. Otherwise it is empty. `pressure_maxima` is as in
    `Episode`, and so is `earlier_vitals`. `has_late_seizure` is True if `seizure` was first
    recorded after the first assessment, so that it cannot be attributed to the onset.
    """

    form: Form
    assessed_at: datetime
    readings: Mapping[str, TimeSeries]
    latest: Mapping[str, tuple[datetime, float]]
    features: dict[str, float | None]
    warnings: tuple[str, ...]
    fields_from_notes: tuple[str, ...] = ()
    examinations: tuple[ExaminationRecord, ...] = ()
    glucose_readings: tuple[GlucoseReading, ...] = ()
    treatments: tuple[Treatment, ...] = ()
    untreated_pressures: Mapping[str, TimeSeries] = field(default_factory=dict)
    pressure_maxima: Mapping[str, float] = field(default_factory=dict)
    earlier_vitals: tuple[VitalReading, ...] = ()
    has_late_seizure: bool = False

    @cached_property
    def columns(self) -> Columns:
        """The form, each signal's latest reading and the features, as columns of length one."""
        latest = {**self.latest, **_get_latest_readings(self.untreated_pressures)}
        numbers = {signal: value for signal, (_, value) in latest.items()} | self.features
        return encode_form(self.form) | make_single_row_columns(numbers)

    def for_examination(self, number: int) -> Observation:
        """Return the observation that scales and models read for examination `number` (from 1).

        Its form has the history, that examination's answers and the glucose that applies to it.
        Its pressures are `untreated_pressures` if there are any. All else is as of `assessed_at`.
        """
        if not 1 <= number <= len(self.examinations):
            raise IndexError(f"number must be 1 to {len(self.examinations)}, got {number}")
        examination = self.examinations[number - 1]
        form = select_history_answers(self.form) | dict(examination.answers)
        if (glucose := examination.glucose) and glucose is not self.glucose_readings[-1]:
            form = {name: value for name, value in form.items() if name not in GLUCOSE_FIELDS}
            form[glucose.field_name] = glucose.value
        untreated = _get_latest_readings(self.untreated_pressures)
        form |= {signal: value for signal, (_, value) in untreated.items() if signal in form}
        if form == self.form and not untreated:
            return self  # Shares the cached columns.
        return replace(
            self,
            form=form,
            readings={**self.readings, **self.untreated_pressures},
            latest={**self.latest, **untreated},
        )

    def resolve_reading_time(self, time: datetime) -> datetime:
        """Return the instant of the reading at `time`, which is on the wall clock of `assessed_at`.

        A reading from an earlier form gets that form's time, whose UTC offset may differ.
        """
        for reading in self.earlier_vitals:
            if _to_reading_time(reading.time, self.assessed_at) == to_wall_clock(time):
                return reading.time
        offset = self.assessed_at.utcoffset()
        return time.replace(tzinfo=timezone(offset)) if offset else time

    def get_reading_age_minutes(self, signal: str) -> float:
        """Return the minutes from the latest reading of `signal` to `assessed_at`."""
        return float((to_wall_clock(self.assessed_at) - self.readings[signal].times[-1]) / _MINUTE)


def observe(
    form: Form,
    recording: Recording | None = None,
    provided_features: Mapping[str, float] | None = None,
    *,
    read_notes: bool = True,
    episode: Episode | None = None,
) -> Observation:
    """Combine `form` and `recording` into an `Observation`.

    The time is `form["assessed_at"]`, else that of the last reading, else the current time.
    `provided_features` holds signals and features supplied with the form; as in a table, they
    override computed features. With `read_notes=False`, as on the tablet, `form["notes"]` sets no
    flag. `episode` holds the examinations and glucose readings; by default `form` is the only one.
    """
    recording, provided_features = recording or _EMPTY_RECORDING, provided_features or {}
    form_time = form.get("assessed_at")
    assessed_at = form_time if isinstance(form_time, datetime) else _get_default_time(recording)
    end = to_wall_clock(assessed_at)
    episode = episode or Episode.from_form(form, assessed_at)
    row = {**form, **provided_features}
    readings = _collect_readings_until(row, recording, episode.earlier_vitals, assessed_at)
    # Without `assessed_at` there is no cut-off, so an ECG after the last reading is used.
    features = _compute_window_features(readings, end) | _compute_ecg_features(
        recording, end if form_time else None
    )
    treatments = episode.list_treatments(form)
    untreated_pressures, pressure_warnings = _select_untreated_pressures(
        readings, treatments, assessed_at
    )
    for signal, series in untreated_pressures.items():
        features |= _compute_signal_features(signal, series, series.times[-1] - _WINDOW)
    features |= _collect_provided_features(row, recording)
    if episode.earlier_ecg_features:
        features |= merge_ecg_features((episode.earlier_ecg_features, features))
    examinations = tuple(
        apply_glucose_rule(examination, episode.glucose_readings, treatments)
        for examination in episode.examinations
    )
    if (change := compute_nihss_change(examinations)) is not None:
        features["nihss_change"] = change
    if any(name in form for name in ANTICOAGULANT_DETAILS):
        form = {"anticoagulant": True, **form}
    note_values = _extract_unanswered_note_values(form) if read_notes else {}
    form = {**form, **note_values}
    warnings = (*recording.warnings, *_build_window_warnings(recording, end), *pressure_warnings)
    return Observation(
        form=form,
        assessed_at=assessed_at,
        readings=readings,
        latest=_get_latest_readings(readings),
        features=features,
        warnings=warnings,
        fields_from_notes=tuple(note_values),
        examinations=examinations,
        glucose_readings=episode.glucose_readings,
        treatments=treatments,
        untreated_pressures=untreated_pressures,
        pressure_maxima=episode.pressure_maxima or find_pressure_maxima([provided_features]),
        earlier_vitals=episode.earlier_vitals,
    )


def complete_columns(columns: Columns) -> Columns:
    """Return `columns` with the features that `observe` would compute for each row.

    A typed vital counts as one reading, and a drug or a last dose implies `anticoagulant`.
    Features already in `columns` are kept.
    """
    completed = with_implied_anticoagulant(dict(columns))
    zero_counts = np.zeros(count_rows(columns))
    for signal, names in _FEATURE_NAMES_BY_SIGNAL.items():
        if any(name in columns for name in (signal, *names)):
            completed |= _complete_signal(columns, signal)
        elif signal in VITALS:
            completed[f"{signal}_count"] = zero_counts
    return completed


def _complete_signal(columns: Columns, signal: str) -> Columns:
    signal_values = get_column(columns, signal)
    count_name, *statistic_names = _FEATURE_NAMES_BY_SIGNAL[signal]
    count = get_column(columns, count_name)
    has_statistics = np.zeros(len(signal_values), bool)
    for name in columns.keys() & statistic_names:
        has_statistics |= ~np.isnan(columns[name])
    # If a count is given, the signal's column is the latest reading, which may predate the window.
    reading = np.where(np.isnan(count), signal_values, np.nan)
    completed = {
        count_name: np.where(np.isnan(count) & ~has_statistics, ~np.isnan(signal_values), count)
    }
    for name in (f"{signal}_{statistic}" for statistic in ("mean", "median", "min", "max")):
        provided = columns.get(name)
        completed[name] = (
            reading if provided is None else np.where(np.isnan(provided), reading, provided)
        )
    return completed


def _collect_provided_features(row: Form, recording: Recording) -> dict[str, float | None]:
    """Return the features in `row`, completed as in a table for signals that `recording` lacks."""
    if _FEATURE_NAME_SET.isdisjoint(row):
        return {}
    numbers = {name: float(value) for name, value in row.items() if isinstance(value, int | float)}
    provided: dict[str, float | None] = {
        name: value for name, value in numbers.items() if name in _FEATURE_NAME_SET
    }
    for signal, names in _FEATURE_NAMES_BY_SIGNAL.items():
        if signal not in recording.readings and not provided.keys().isdisjoint(names):
            for name, (value,) in _complete_signal(
                make_single_row_columns(numbers), signal
            ).items():
                provided[name] = None if math.isnan(value) else float(value)
    return provided


def _get_default_time(recording: Recording) -> datetime:
    last_time = recording.last_reading_time
    return get_current_time() if last_time is None else from_wall_clock(last_time)


def _collect_readings_until(
    form: Form, recording: Recording, earlier_vitals: Sequence[VitalReading], assessed_at: datetime
) -> dict[str, TimeSeries]:
    end = to_wall_clock(assessed_at)
    readings = {signal: series.slice_until(end) for signal, series in recording.readings.items()}
    for time, signal, value in earlier_vitals:
        series = readings.get(signal, _EMPTY_SERIES)
        readings[signal] = series.with_value(_to_reading_time(time, assessed_at), value)
    for signal in SIGNALS:
        if signal in form and isinstance(typed_value := form[signal], int | float):
            readings[signal] = readings.get(signal, _EMPTY_SERIES).with_value(end, typed_value)
    return {signal: series for signal, series in readings.items() if len(series)}


def _to_reading_time(time: datetime, assessed_at: datetime) -> np.datetime64:
    """Return `time` on the wall clock of `assessed_at`, whose UTC offset may differ."""
    return to_wall_clock(assessed_at + (to_utc(time) - to_utc(assessed_at)))


def _compute_window_features(
    readings: Mapping[str, TimeSeries], end: np.datetime64
) -> dict[str, float | None]:
    features: dict[str, float | None] = {}
    start = end - _WINDOW
    for signal in SIGNALS:
        if signal in VITALS or signal in readings:
            features |= _compute_signal_features(signal, readings.get(signal), start)
    return features


def _compute_signal_features(
    signal: str, series: TimeSeries | None, start: np.datetime64
) -> dict[str, float | None]:
    """Return the statistics of `series` from `start` on."""
    names = _FEATURE_NAMES_BY_SIGNAL[signal]
    statistics = _compute_statistics(series.slice_since(start)) if series else (0,)
    return dict(zip(names, statistics + (None,) * (len(names) - len(statistics)), strict=True))


def _get_latest_readings(readings: Mapping[str, TimeSeries]) -> dict[str, tuple[datetime, float]]:
    return {
        signal: (from_wall_clock(series.times[-1]), float(series.values[-1]))
        for signal, series in readings.items()
    }


def _select_untreated_pressures(
    readings: Mapping[str, TimeSeries], treatments: Sequence[Treatment], assessed_at: datetime
) -> tuple[dict[str, TimeSeries], list[Message]]:
    """Return the pressure readings up to the first antihypertensive, and any warning.

    A signal with no earlier reading keeps its first one, which the treatment has affected least.
    """
    dose = next((dose for dose in treatments if dose.name == "antihypertensive_at"), None)
    if dose is None or compute_minutes_between(dose.time, assessed_at) < 0:
        return {}, []
    dose_time = _to_reading_time(dose.time, assessed_at)
    pressures = {
        signal: series.slice_until(max(dose_time, series.times[0]))
        for signal in PRESSURE_SIGNALS
        if (series := readings.get(signal))
    }
    if "sbp" not in pressures or pressures["sbp"].times[0] <= dose_time:
        return pressures, []
    warning = Message(
        "No pressure was recorded before the antihypertensive. The first one after it is used."
    )
    return pressures, [warning]


def _compute_statistics(series: TimeSeries) -> tuple[float, ...]:
    """Return the leading `STATISTICS` that `series` defines. One reading defines the first five."""
    times, values, count = series.times, series.values, len(series.values)
    if not count:
        return (0,)
    if count == 1:
        value = float(values[0])
        return count, value, value, value, value
    # On a short series, `min`, `max`, `sum` and `@` cost several times these equivalents.
    mean = float(np.add.reduce(values)) / count
    deviations = values - mean
    statistics = (
        count,
        mean,
        compute_median(values),
        float(values[values.argmin()]),
        float(values[values.argmax()]),
        math.sqrt(deviations.dot(deviations) / (count - 1)),
        float(values[-1] - values[0]),
    )
    minutes = (times - times[:1]) / _MINUTE
    if not minutes[-1]:
        return statistics
    minutes -= np.add.reduce(minutes) / count
    return *statistics, float(minutes.dot(deviations) / minutes.dot(minutes))


def _compute_ecg_features(
    recording: Recording, end: np.datetime64 | None
) -> dict[str, float | None]:
    features = {"irregular_rhythm": compute_rhythm_score(recording, end)}
    for ecg in reversed(recording.twelve_leads):
        if ecg.measurements and (end is None or ecg.taken_at <= end):
            return {**features, **ecg.measurements}
    return features


def _extract_unanswered_note_values(form: Form) -> dict[str, bool | str]:
    notes = form.get("notes")
    if not isinstance(notes, str):
        return {}
    # Lazy import: compiling its patterns would slow start-up.
    from ingest.parsing.notes.flags import extract_anticoagulant_drug, extract_note_flags

    values: dict[str, bool | str] = {**extract_note_flags(notes)}
    if form.get("anticoagulant") is not False and (drug := extract_anticoagulant_drug(notes)):
        values["anticoagulant_drug"] = drug
    return {name: value for name, value in values.items() if name not in form}


def _build_window_warnings(recording: Recording, end: np.datetime64) -> list[Message]:
    if not recording.device and recording.started_at is None:
        return []  # Only typed readings: there is no monitor clock to check.
    start = end - _WINDOW
    if any(series.slice_until(end).slice_since(start) for series in recording.readings.values()):
        return []
    if (last_time := recording.last_reading_time) is None:
        return []
    return [
        Message(
            "No reading in the ten minutes before {time}: they run from {first} to {last}. "
            "Check the patient and the monitor's clock.",
            time=_format_to_minute(end),
            first=_format_to_minute(min(series.times[0] for series in recording.readings.values())),
            last=_format_to_minute(last_time),
        )
    ]


def _format_to_minute(time: np.datetime64) -> str:
    return str(time.astype("datetime64[m]")).replace("T", " ")
