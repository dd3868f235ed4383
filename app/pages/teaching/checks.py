"""The checks that a trainee can make on a scenario's patient, and the fields that each reveals."""

from typing import Final, NamedTuple

from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS, GCS_PARTS, GLUCOSE_FIELDS, POSTERIOR_SIGNS

CHECK_SECONDS: Final = 20
"""The scenario time that one check takes. An assumption."""


class Check(NamedTuple):
    """An examination step, measurement or question that reveals the values of `fields`."""

    label: Message
    fields: tuple[str, ...]


EXAMINATION_CHECKS: Final = {
    "alertness": Check(
        Message("Alertness"), ("consciousness", "questions", *GCS_PARTS, "gcs", "unstable")
    ),
    "arms": Check(Message("Arms"), ("arm_left", "arm_right", "grip", "hemiparesis")),
    "legs": Check(Message("Legs"), ("leg_left", "leg_right")),
    "face": Check(Message("Face"), ("face",)),
    "gaze": Check(Message("Gaze"), ("gaze",)),
    "commands": Check(Message("Commands"), ("commands",)),
    "recognition": Check(Message("Deficit awareness"), ("unaware_of_weakness", "unaware_of_arm")),
    "speech": Check(Message("Speech"), ("language", "dysarthria", "aphasia")),
    "brainstem": Check(Message("Brainstem, ataxia"), (*POSTERIOR_SIGNS, "ataxia")),
    "senses": Check(Message("Sight, touch"), ("visual", "sensory", "neglect")),
}
_ONSET = ("last_known_well", "found_at", "on_waking")
_SYMPTOMS = ("headache", "vomiting", "seizure")
_MEDICATION = ("anticoagulant", "anticoagulant_drug", "anticoagulant_last_dose", "antiplatelet")
_BACKGROUND = tuple(
    name
    for name, field in FIELDS.items()
    if field.group in ("story", "neurologist") and name not in (*_SYMPTOMS, *_MEDICATION)
)
QUESTION_CHECKS: Final = {
    "onset": Check(Message("Onset"), _ONSET),
    "symptoms": Check(Message("Symptoms at onset"), _SYMPTOMS),
    "medication": Check(Message("Medication"), _MEDICATION),
    "background": Check(Message("Medical history"), ("prior_mrs", *_BACKGROUND)),
}
CHECKS: Final = {
    "glucose": Check(Message("Measure glucose"), GLUCOSE_FIELDS),
    **EXAMINATION_CHECKS,
    **QUESTION_CHECKS,
}
CHECK_BY_FIELD: Final = {field: name for name, check in CHECKS.items() for field in check.fields}
