"""Describes a finding as the examiner would see it, so that the trainee has to score it."""

from collections.abc import Iterable
from datetime import datetime

from app.formatting import format_answer
from app.i18n import localise, tr
from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import FieldValue, Form

_ARM_LEVELS = (
    Message("stays up for 10 seconds."),
    Message("sinks, but touches nothing in 10 seconds."),
    Message("lifts, then drops to the stretcher within 10 seconds."),
    Message("slides on the stretcher, but cannot leave it."),
    Message("does not move at all."),
)
_LEG_LEVELS = (
    Message("stays up for 5 seconds."),
    Message("sinks, but touches nothing in 5 seconds."),
    Message("lifts, then drops to the stretcher within 5 seconds."),
    *_ARM_LEVELS[3:],
)
_LIMB_DESCRIPTIONS = {
    "arm_left": _ARM_LEVELS,
    "arm_right": _ARM_LEVELS,
    "leg_left": _LEG_LEVELS,
    "leg_right": _LEG_LEVELS,
}
# Indexed by level; a flag's are No and Yes.
_DESCRIPTIONS = {
    "consciousness": (
        Message("Awake, and responds at once."),
        Message("Dozes, but wakes to your voice."),
        Message("Responds only to repeated or painful stimuli."),
        Message("Only reflex responses, or none, even to pain."),
    ),
    "face": (
        Message("The smile is symmetrical."),
        Message("One corner of the mouth is slightly flat."),
        Message("One side of the mouth does not move; the forehead does."),
        Message("Neither the mouth nor the forehead moves on one side."),
    ),
    "gaze": (
        Message("The eyes follow your finger fully to both sides."),
        Message("The eyes cross the midline, but do not go fully to one side."),
        Message("The eyes stay turned to one side, even when you turn the head."),
    ),
    "commands": (
        Message("Closes the eyes and makes a fist when asked."),
        Message("Closes the eyes when asked, but makes no fist."),
        Message("Neither closes the eyes nor makes a fist when asked."),
    ),
    "unaware_of_weakness": (
        Message("Judges correctly whether clapping is possible."),
        Message("Insists that nothing is weak, and that clapping would be easy."),
    ),
    "unaware_of_arm": (
        Message("Shown the arm, knows whose it is."),
        Message("Shown the weak arm, says that it is yours."),
    ),
    "language": (
        Message("Names objects and finds every word."),
        Message("Searches for words, but you can follow the meaning."),
        Message("Only fragments of words, from which you can guess little."),
        Message("Produces no words and understands none."),
    ),
    "dysarthria": (
        Message("Articulates clearly."),
        Message("Slurs, but can be understood."),
        Message("Slurs too much to be understood."),
    ),
    "ataxia": (
        Message("No clumsiness beyond any weakness."),
        Message("One hand misses the nose by more than weakness explains."),
        Message("Both hands miss the nose by more than weakness explains."),
    ),
    "vertigo": (Message("No spinning sensation."), Message("The room is spinning.")),
    "diplopia": (Message("The eyes are aligned."), Message("Sees two of your finger.")),
    "dysphagia": (Message("Swallows saliva normally."), Message("Drools and chokes on saliva.")),
    "gait_ataxia": (Message("Sits without swaying."), Message("Sways and cannot sit unsupported.")),
    "unstable": (
        Message("Airway, breathing and circulation are stable."),
        Message("You cannot keep the airway, breathing or circulation stable."),
    ),
}


def describe_findings(names: Iterable[str], values: Form, now: datetime) -> str:
    """Return a translated line for each of the fields `names` in `values`, at the time `now`."""
    return "\n".join(_describe_finding(name, values[name], now) for name in names if name in values)


def _describe_finding(name: str, value: FieldValue, now: datetime) -> str:
    field = FIELDS[name]
    if isinstance(value, int) and name in _DESCRIPTIONS:
        return localise(_DESCRIPTIONS[name][value])
    if isinstance(value, int) and name in _LIMB_DESCRIPTIONS:
        return f"{localise(field.label)}: {localise(_LIMB_DESCRIPTIONS[name][value])}"
    label = tr("Glucose") if name.startswith("glucose") else localise(field.label)
    return f"{label}: {format_answer(field, value, now)}"
