"""The trainee's pre-alert, and the facts of the answer key that it omits or misstates."""

from collections.abc import Iterator
from datetime import datetime
from typing import Final, NamedTuple

from app.formatting import format_destination_kind, format_glucose
from app.handover.text import Handover, build_handover_lines
from app.i18n import localise, tr
from app.pages.teaching.narration import describe_findings
from app.pages.teaching.scenario_run import ScenarioRun
from ingest.core.times import compute_minutes_between
from ingest.schema.catalogue import FIELDS, TREATMENT_FIELDS
from ingest.schema.field import FieldValue
from models.triage.result import TriageResult

TIME_TOLERANCE_MINUTES: Final = 15
"""The largest error in a recorded time that counts as correct. An assumption."""

_GLUCOSE_TOLERANCE_MG_DL = 2  # Allows for rounding when the other unit is used.
_REQUIRED_FIELDS = (
    "last_known_well",
    "anticoagulant",
    "anticoagulant_drug",
    "anticoagulant_last_dose",
    "prior_mrs",
)
_REQUIRED_IF_PRESENT = (
    "unstable", "on_waking", "headache", "vomiting", "seizure", "recent_surgery",
    "recent_bleeding", "recent_head_injury", "severe_dementia", "terminal_illness",
)  # fmt: skip
_REQUIRED_ALERTS = (
    "airway", "hemorrhage_suspected", "subarachnoid_suspected", "basilar_suspected",
    "improved", "worsened",
)  # fmt: skip


class Omission(NamedTuple):
    """A fact that the pre-alert lacks: a field name or alert code, and its translated text."""

    name: str
    text: str


def build_pre_alert_text(run: ScenarioRun, triage: TriageResult) -> str:
    """Return the radio text for `triage`, without the model's or the protocol's advice."""
    lines = build_handover_lines(Handover(triage, fictional=run.lesson.fictional))
    texts = [line.text for line in lines if line.topic not in ("model", "destination")]
    if run.destination != "undecided":
        texts.append(tr("Destination: {where}.", where=format_destination_kind(run.destination)))
    return "\n".join(texts)


def list_omissions(trainee: TriageResult, key: TriageResult) -> list[Omission]:
    """Return the facts in the `key` that are missing from or wrong in the `trainee`'s record."""
    return [*_iter_field_omissions(trainee, key), *_iter_result_omissions(trainee, key)]


def _iter_field_omissions(trainee: TriageResult, key: TriageResult) -> Iterator[Omission]:
    given, expected = trainee.observation.form, key.observation.form
    names = [name for name in _REQUIRED_FIELDS if name in expected]
    names += [name for name in _REQUIRED_IF_PRESENT if expected.get(name)]
    for name in names:
        if not _is_equivalent(given.get(name), expected[name]):
            yield Omission(name, describe_findings([name], expected, key.observation.assessed_at))
    for name in TREATMENT_FIELDS:
        if name in expected and name not in given:
            yield Omission(name, localise(FIELDS[name].label))
    recorded = [reading.mg_dl for reading in trainee.observation.glucose_readings]
    for reading in key.observation.glucose_readings:
        if all(abs(value - reading.mg_dl) > _GLUCOSE_TOLERANCE_MG_DL for value in recorded):
            yield Omission("glucose", f"{tr('Glucose')}: {format_glucose(reading)}")


def _iter_result_omissions(trainee: TriageResult, key: TriageResult) -> Iterator[Omission]:
    if not key.score.min <= trainee.score.min <= trainee.score.max <= key.score.max:
        yield Omission("scale", localise(key.score.summary))
    # A trainee who corrects the glucose before examining has no earlier examination to compare.
    is_change_optional = key.change is not None and not key.change.earlier.valid
    for alert in key.alerts:
        if is_change_optional and alert.code in ("improved", "worsened"):
            continue
        if alert.code in _REQUIRED_ALERTS and not trainee.find_alert(alert.code):
            yield Omission(alert.code, localise(alert.text))


def _is_equivalent(given: FieldValue | None, expected: FieldValue) -> bool:
    if isinstance(given, datetime) and isinstance(expected, datetime):
        return abs(compute_minutes_between(given, expected)) <= TIME_TOLERANCE_MINUTES
    return given == expected
