"""The alert type: a finding that the physician should act on or hand over."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from ingest.core.message import Message

Severity = Literal["critical", "warning", "info"]
AlertCode = Literal[
    "airway",
    "hypoglycemia",
    "hemorrhage_suspected",
    "subarachnoid_suspected",
    "basilar_suspected",
    "low_pressure",
    "severe_hypertension",
    "anticoagulant",
    "worsened",
    "window_closing",
    "low_spo2",
    "hyperglycemia",
    "seizure_at_onset",
    "posterior_check",
    "glucose_missing",
    "improved",
    "irregular_rhythm",
    "model_disagrees",
]
"""The alert codes, in the order of display within one severity."""


@dataclass(frozen=True)
class Alert:
    """An alert's stable code, its severity and its translatable text."""

    code: AlertCode
    severity: Severity
    text: Message
    field: str | None = None
    """The name of the flag field that the alert asks the physician to answer, if any."""


def join_labels(labels: Sequence[str]) -> str:
    """Return `labels` separated by commas, as one message in which each is still translatable."""
    return reduce(lambda a, b: Message("{first}, {second}", first=a, second=b), labels)
