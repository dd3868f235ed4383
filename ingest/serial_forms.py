"""Combines one patient's serial forms into an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import Final, NamedTuple

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.core.times import compute_minutes_between, to_utc
from ingest.episode import (
    Episode,
    ExaminationRecord,
    GlucoseReading,
    Treatment,
    VitalReading,
    find_pressure_maxima,
    merge_ecg_features,
    select_examination_answers,
    select_history_answers,
)
from ingest.features import Observation, observe
from ingest.parsing.patient_ids import normalize_patient_id
from ingest.recording import Recording
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS, TREATMENT_FIELDS
from ingest.schema.consistency import find_form_conflicts
from ingest.schema.field import FieldValue, Form
from ingest.schema.signals import SIGNALS

MAX_EPISODE_HOURS: Final = 24
"""Forms further apart are not one stroke code. It is an assumption."""

_IDENTITY_FIELDS: Final = ("id", "sex", "age")
_CUMULATIVE_FLAGS: Final = frozenset(
    {"vomiting", "seizure", "atrial_fibrillation", "hypoxia", "hypotension"}
)
"""Flags that mean "at any time so far": one yes holds for the episode."""
_CHANGEABLE_FIELDS: Final = frozenset(
    {"unstable", "temperature_c", "posterior_check_skipped", "pupils_reactive"}
)
"""Fields outside the examination that describe the present: the latest answer holds."""


class _TimedForm(NamedTuple):
    assessed_at: datetime
    name: str
    form: Form
    provided_features: Mapping[str, float]


def observe_serial(
    forms: Sequence[Form],
    recording: Recording | None = None,
    provided_features: Sequence[Mapping[str, float]] | None = None,
    *,
    names: Sequence[str] | None = None,
) -> Observation:
    """Return the `Observation` of one patient's `forms`, at the time of the last one.

    The forms may be in any order, and are sorted by `assessed_at`. History carries forward, a form
    with any examination item is a new examination, and vitals and glucose are readings at their
    form's time. `provided_features` and `names` have one entry for each form; `names` are used in
    error messages. `recording` is that of `observe`.

    Raises `InputError` for forms of different patients, missing or ambiguous times, and
    contradictory history.
    """
    features = provided_features or [{} for _ in forms]
    if len(forms) == 1:
        return observe(forms[0], recording, features[0])
    form, episode, last_features = merge_serial_forms(forms, features, names)
    observation = observe(form, recording, last_features, episode=episode)
    if observation.form.get("seizure"):
        first = _sort_by_time(forms, features, [""] * len(forms))[0]
        if not observe(first.form).form.get("seizure"):  # `observe` also reads the notes.
            return replace(observation, has_late_seizure=True)
    return observation


def merge_serial_forms(
    forms: Sequence[Form],
    provided_features: Sequence[Mapping[str, float]],
    names: Sequence[str] | None = None,
) -> tuple[Form, Episode, Mapping[str, float]]:
    """Return the form, episode and provided features that `observe_serial` gives `observe`."""
    if not forms:
        raise ValueError("forms must hold at least one form")
    names = names or [Message("form {number}", number=n) for n in range(1, len(forms) + 1)]
    timed_forms = _sort_by_time(forms, provided_features, names)
    history, repeated_treatments = _merge_history(timed_forms)
    last = timed_forms[-1]
    examined = [
        (item.assessed_at, answers)
        for item in timed_forms
        if (answers := select_examination_answers(item.form))
    ] or [(last.assessed_at, {})]
    episode = Episode(
        tuple(ExaminationRecord(number, *item) for number, item in enumerate(examined, 1)),
        tuple(
            reading
            for item in timed_forms
            if (reading := GlucoseReading.from_form(item.form, item.assessed_at))
        ),
        repeated_treatments,
        tuple(
            VitalReading(item.assessed_at, signal, value)
            for item in timed_forms[:-1]
            for signal, value in {**item.form, **item.provided_features}.items()
            if signal in SIGNALS and isinstance(value, int | float)
        ),
        find_pressure_maxima(provided_features),
        merge_ecg_features(item.provided_features for item in timed_forms[:-1]),
    )
    form = history | examined[-1][1] | {"assessed_at": last.assessed_at}
    form |= {reading.field_name: reading.value for reading in episode.glucose_readings[-1:]}
    form |= {name: value for name, value in last.form.items() if name in SIGNALS}
    for conflict in find_form_conflicts(form):
        if not conflict.is_convention:
            raise InputError(
                Message("the forms contradict each other: {cause}", cause=conflict.cause)
            )
    return form, episode, last.provided_features


def _sort_by_time(
    forms: Sequence[Form], provided_features: Sequence[Mapping[str, float]], names: Sequence[str]
) -> list[_TimedForm]:
    timed_forms = []
    for form, features, name in zip(forms, provided_features, names, strict=True):
        if not isinstance(assessed_at := form.get("assessed_at"), datetime):
            raise InputError(Message("each of several forms needs assessed_at"), name)
        timed_forms.append(_TimedForm(assessed_at, name, form, features))
    timed_forms.sort(key=lambda item: to_utc(item.assessed_at))
    _check_same_patient(timed_forms)
    for earlier, later in pairwise(timed_forms):
        if not compute_minutes_between(earlier.assessed_at, later.assessed_at):
            cause = Message(
                "assessed_at is the same as in {other}, so their order is unknown",
                other=earlier.name,
            )
            raise InputError(cause, later.name)
        if _is_in_repeated_hour(earlier.assessed_at) and _is_in_repeated_hour(later.assessed_at):
            cause = Message(
                "assessed_at here and in {other} is in the hour that the clock change repeats, so "
                "their order is unknown: add the UTC offset, as in 02:10+01:00",
                other=earlier.name,
            )
            raise InputError(cause, later.name)
    first, last = timed_forms[0], timed_forms[-1]
    if compute_minutes_between(first.assessed_at, last.assessed_at) > MAX_EPISODE_HOURS * 60:
        cause = Message(
            "assessed_at is over {hours} hours after that in {other}: they are not one stroke code",
            hours=MAX_EPISODE_HOURS,
            other=first.name,
        )
        raise InputError(cause, last.name)
    return timed_forms


def _is_in_repeated_hour(time: datetime) -> bool:
    """Return whether `time` is naive and occurs twice in the local zone."""
    return time.tzinfo is None and to_utc(time.replace(fold=0)) < to_utc(time.replace(fold=1))


def _check_same_patient(timed_forms: Sequence[_TimedForm]) -> None:
    for name in _IDENTITY_FIELDS:
        values = [
            (item.name, value)
            for item in timed_forms
            if (value := _get_identity_value(item.form, name)) is not None
        ]
        for (earlier_name, earlier), (later_name, later) in pairwise(values):
            if earlier != later:
                cause = Message(
                    "{field} is not the same as in {other}: these may be different patients",
                    field=name,
                    other=earlier_name,
                )
                raise InputError(cause, later_name)


def _get_identity_value(form: Form, name: str) -> FieldValue | None:
    return normalize_patient_id(str(form.get(name, ""))) or None if name == "id" else form.get(name)


def _merge_history(
    timed_forms: Sequence[_TimedForm],
) -> tuple[dict[str, FieldValue], tuple[Treatment, ...]]:
    """Return the combined history, and the doses after each treatment's first."""
    history: dict[str, FieldValue] = {}
    sources: dict[str, _TimedForm] = {}
    repeated_treatments = []
    for item in timed_forms:
        for name, value in select_history_answers(item.form).items():
            if name == "assessed_at" or name in SIGNALS or name in GLUCOSE_FIELDS:
                continue
            source = sources.get(name)
            if source is None or name in _CHANGEABLE_FIELDS:
                history[name] = value
            elif name == "id" or _is_same_value(source.form[name], value):
                pass
            elif name in _CUMULATIVE_FLAGS:
                history[name] = True
            elif FIELDS[name].kind == "text":
                history[name] = f"{history[name]}\n{value}"
            elif dose := _parse_repeated_dose(name, value, source):
                repeated_treatments.append(dose)
            else:
                raise InputError(_describe_contradiction(name, value, source), item.name)
            sources[name] = item
    return history, tuple(repeated_treatments)


def _is_same_value(first: FieldValue, second: FieldValue) -> bool:
    if isinstance(first, datetime) and isinstance(second, datetime):
        return abs(compute_minutes_between(first, second)) < 1
    return first == second


def _parse_repeated_dose(name: str, value: FieldValue, source: _TimedForm) -> Treatment | None:
    """Return `value` as another dose if it is after both `source` and the dose that it gave."""
    previous = source.form[name]
    if name in TREATMENT_FIELDS and isinstance(value, datetime) and isinstance(previous, datetime):
        is_later = to_utc(value) > max(to_utc(previous), to_utc(source.assessed_at))
        return Treatment(value, name) if is_later else None
    return None


def _describe_contradiction(name: str, value: FieldValue, source: _TimedForm) -> Message:
    return Message(
        "{field} is {value} here but {other_value} in {other}: correct one of them",
        field=name,
        value=_format_value(value),
        other_value=_format_value(source.form[name]),
        other=source.name,
    )


def _format_value(value: FieldValue) -> str:
    return str(value).lower() if isinstance(value, bool) else truncate_for_message(value)
