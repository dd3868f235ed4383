"""The timed history of one stroke code: its examinations, glucose readings and treatments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import product
from typing import Final, NamedTuple, Self

from ingest.core.times import compute_minutes_between, to_utc
from ingest.schema.catalogue import (
    EXAMINATION_FIELDS,
    FIELDS,
    GLUCOSE_FIELDS,
    MG_DL_PER_MMOL_L,
    NIHSS_ITEMS,
    TREATMENT_FIELDS,
)
from ingest.schema.columns import encode_value
from ingest.schema.field import FieldValue, Form
from ingest.schema.glucose import LOW_GLUCOSE_MG_DL, LOW_GLUCOSE_MMOL_L
from ingest.schema.signals import ECG_MEASUREMENTS

GLUCOSE_CONFIRMATION_MINUTES: Final = 5
"""How long after a post-treatment examination a normal glucose may be measured and still apply to
it. It is an assumption."""
LOW_GLUCOSE_LOOKBACK_MINUTES: Final = 10
"""A low reading applies to an examination made this long before it, despite an earlier normal
reading: that one was probably wrong, or the glucose was falling. It is an assumption."""


class GlucoseReading(NamedTuple):
    """One glucose measurement. `value` is as entered in `field_name`: a number, `LO` or `>600`."""

    time: datetime
    field_name: str
    value: FieldValue

    @classmethod
    def from_form(cls, form: Mapping[str, FieldValue | None], time: datetime) -> Self | None:
        """Return the glucose in `form` as a reading at `time`, or None if `form` has none."""
        for name in GLUCOSE_FIELDS:
            if (value := form.get(name)) is not None:
                return cls(time, name, value)
        return None

    @property
    def mg_dl(self) -> float:
        """The value in mg/dL. For a censored reading, it is the limit that was exceeded."""
        number = encode_value(FIELDS[self.field_name], self.value)
        return number if self.field_name == "glucose_mg_dl" else number * MG_DL_PER_MMOL_L

    @property
    def is_low(self) -> bool:
        """Whether the value is under the hypoglycemia threshold in both units."""
        mg_dl = self.mg_dl
        # Rounding keeps exactly 3.3 mmol/L at the threshold after the conversion there and back.
        return mg_dl < LOW_GLUCOSE_MG_DL and round(mg_dl / MG_DL_PER_MMOL_L, 9) < LOW_GLUCOSE_MMOL_L


class Treatment(NamedTuple):
    """One dose. `name` is one of `TREATMENT_FIELDS`."""

    time: datetime
    name: str


class VitalReading(NamedTuple):
    """A value of `signal` from a form at `time`."""

    time: datetime
    signal: str
    value: float


@dataclass(frozen=True)
class ExaminationRecord:
    """One examination. `number` starts at 1, and `answers` holds only `EXAMINATION_FIELDS`.

    `answered_at` maps an answer to the time of its entry, where that is known. In an
    `Observation`, `glucose` is the reading that applies to this examination, and `is_valid` is
    False if it was made before a low glucose was corrected.
    """

    number: int
    assessed_at: datetime
    answers: Form
    answered_at: Mapping[str, datetime] = field(default_factory=dict)
    glucose: GlucoseReading | None = None
    is_valid: bool = True


@dataclass(frozen=True)
class Episode:
    """The history that a single form cannot hold. Each tuple is in time order.

    `repeated_treatments` are the doses after the first, which is in the form. `earlier_vitals`
    are those of earlier serial forms. `pressure_maxima` maps `sbp` and `dbp` to the highest
    statistic, such as `sbp_max`, that any serial form gives without its readings.
    `earlier_ecg_features` holds the earlier forms' highest `irregular_rhythm` and latest 12-lead
    measurements.
    """

    examinations: tuple[ExaminationRecord, ...] = ()
    glucose_readings: tuple[GlucoseReading, ...] = ()
    repeated_treatments: tuple[Treatment, ...] = ()
    earlier_vitals: tuple[VitalReading, ...] = ()
    pressure_maxima: Mapping[str, float] = field(default_factory=dict)
    earlier_ecg_features: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_form(cls, form: Form, assessed_at: datetime) -> Self:
        """Return the episode of a single `form`: one examination and at most one glucose."""
        glucose = GlucoseReading.from_form(form, assessed_at)
        examination = ExaminationRecord(1, assessed_at, select_examination_answers(form))
        return cls((examination,), (glucose,) if glucose else ())

    def map_times(self, convert: Callable[[datetime], datetime]) -> Episode:
        """Return a copy with `convert` applied to every time."""
        return Episode(
            tuple(
                replace(
                    examination,
                    assessed_at=convert(examination.assessed_at),
                    answered_at={n: convert(time) for n, time in examination.answered_at.items()},
                )
                for examination in self.examinations
            ),
            tuple(item._replace(time=convert(item.time)) for item in self.glucose_readings),
            tuple(item._replace(time=convert(item.time)) for item in self.repeated_treatments),
            tuple(item._replace(time=convert(item.time)) for item in self.earlier_vitals),
            self.pressure_maxima,
            self.earlier_ecg_features,
        )

    def list_treatments(self, form: Form) -> tuple[Treatment, ...]:
        """Return the first doses in `form` and the repeated ones, in time order."""
        first_doses = (
            Treatment(time, name)
            for name in TREATMENT_FIELDS
            if isinstance(time := form.get(name), datetime)
        )
        doses = (*first_doses, *self.repeated_treatments)
        return tuple(sorted(doses, key=lambda dose: to_utc(dose.time)))


def find_pressure_maxima(feature_sets: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Return by signal the highest pressure (mmHg) that the statistics in `feature_sets` imply."""
    maxima: dict[str, float] = {}
    for features, signal in product(feature_sets, ("sbp", "dbp")):
        for statistic in ("max", "mean", "median", "min"):
            if value := features.get(f"{signal}_{statistic}"):
                maxima[signal] = max(value, maxima.get(signal, value))
    return maxima


def merge_ecg_features(feature_sets: Iterable[Mapping[str, float | None]]) -> dict[str, float]:
    """Return the highest `irregular_rhythm` and the last 12-lead measurements in `feature_sets`."""
    merged: dict[str, float] = {}
    for features, name in product(feature_sets, ("irregular_rhythm", *ECG_MEASUREMENTS)):
        if (value := features.get(name)) is not None:
            is_cumulative = name == "irregular_rhythm"
            merged[name] = max(value, merged.get(name, value)) if is_cumulative else value
    return merged


def select_examination_answers(form: Form) -> dict[str, FieldValue]:
    """Return the answers in `form` that belong to one examination."""
    return {name: value for name, value in form.items() if name in EXAMINATION_FIELDS}


def select_history_answers(form: Form) -> dict[str, FieldValue]:
    """Return the answers in `form` that carry forward from one examination to the next."""
    return {name: value for name, value in form.items() if name not in EXAMINATION_FIELDS}


def apply_glucose_rule(
    examination: ExaminationRecord,
    readings: Sequence[GlucoseReading],
    treatments: Sequence[Treatment],
) -> ExaminationRecord:
    """Return `examination` with `glucose` and `is_valid` set from `readings` and `treatments`.

    It is invalid if the reading that applies to it is low, or if glucose was given after it with
    no normal reading before that dose.
    """
    dose_times = [dose.time for dose in treatments if dose.name == "glucose_given_at"]
    glucose = _find_applicable_glucose(examination.assessed_at, readings, dose_times)
    is_valid = not (glucose and glucose.is_low)
    later_doses = (t for t in dose_times if compute_minutes_between(examination.assessed_at, t) > 0)
    if next_dose := next(later_doses, None):
        is_valid &= bool(glucose and compute_minutes_between(glucose.time, next_dose) >= 0)
    return replace(examination, glucose=glucose, is_valid=is_valid)


def _find_applicable_glucose(
    time: datetime, readings: Sequence[GlucoseReading], dose_times: Sequence[datetime]
) -> GlucoseReading | None:
    """Return the reading that best describes the patient's glucose at `time`."""
    earlier = [item for item in readings if compute_minutes_between(item.time, time) >= 0]
    following = readings[len(earlier)] if len(earlier) < len(readings) else None
    if not (earlier and earlier[-1].is_low):
        for item in readings[len(earlier) :]:
            minutes_until = compute_minutes_between(time, item.time)
            if item.is_low and minutes_until <= LOW_GLUCOSE_LOOKBACK_MINUTES:
                return item
    if not earlier or following is None:
        return earlier[-1] if earlier else following
    previous = earlier[-1]
    minutes_since = compute_minutes_between(previous.time, time)
    minutes_until = compute_minutes_between(time, following.time)
    if not previous.is_low:
        return following if following.is_low and minutes_until <= minutes_since else previous
    # The low value may have been entered a few minutes after the dose that it prompted.
    was_treated = any(
        0 < compute_minutes_between(dose_time, time) <= minutes_since + GLUCOSE_CONFIRMATION_MINUTES
        for dose_time in dose_times
    )
    return following if was_treated and minutes_until <= GLUCOSE_CONFIRMATION_MINUTES else previous


def compute_nihss_change(examinations: Sequence[ExaminationRecord]) -> float | None:
    """Return the NIHSS points gained since the first valid examination; negative is improvement.

    Each item that two valid examinations scored contributes its last score minus its first. With
    no such item, the recorded totals are compared. None means that nothing was scored twice.
    """
    valid_answers = [examination.answers for examination in examinations if examination.is_valid]
    if len(valid_answers) < 2:
        return None
    for names in (NIHSS_ITEMS, ("nihss",)):
        score_series = (
            [score for answers in valid_answers if isinstance(score := answers.get(name), int)]
            for name in names
        )
        if changes := [scores[-1] - scores[0] for scores in score_series if len(scores) > 1]:
            return float(sum(changes))
    return None
