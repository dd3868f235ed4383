"""Decoding of stored events of any format version into the current types.

Version 1 answers need no conversion: without `ExaminationStarted` they are one examination, and a
changed glucose is a correction of the only reading, so a case opens as release 0.1.0 showed it.
"""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from types import GenericAlias
from typing import Any, Final, get_args

import msgspec

from ingest.cases.events import CaseEvent, ResultShown, TimedEvent
from ingest.cases.result import RESULT_VERSION, ShownResult
from ingest.cases.stored_text import TEMPLATE_KEY
from ingest.core.message import Message

# Version 1 listed alerts among the warnings. These are all the templates that it could store.
# `Message` keeps them in the translation catalogue, so that stored alerts are still translated.
_VERSION_1_ALERT_CODES: Final[dict[str, str]] = {
    Message(
        "On an anticoagulant: tell the hospital which, and the last dose's time."
    ): "anticoagulant",
    Message(
        "Possible basilar occlusion, which the scales miss. Ask the neurologist."
    ): "basilar_suspected",
    Message("Possible subarachnoid hemorrhage, which the scales miss."): "subarachnoid_suspected",
    Message("Irregular rhythm on the monitor. Is it atrial fibrillation?"): "irregular_rhythm",
    Message("Low glucose can mimic a stroke. Correct it, then examine again."): "hypoglycemia",
    Message("Low SpO2 ({spo2:.0f} %). Check the airway, and consider another cause."): "low_spo2",
    Message("Low pressure ({sbp:.0f} mmHg). Is the patient unstable?"): "low_pressure",
}
_MODEL_FIGURE_KEYS: Final = ("probabilities", "intervals", "stages")


class _UntypedResultShown(TimedEvent, frozen=True, tag="result_shown"):
    result: dict[str, Any]


_STORED_EVENT_TYPES = [_UntypedResultShown if t is ResultShown else t for t in get_args(CaseEvent)]
_ANY_VERSION_DECODER: Final = msgspec.json.Decoder(
    GenericAlias(list, reduce(or_, _STORED_EVENT_TYPES))
)
_CURRENT_VERSION_DECODER: Final = msgspec.json.Decoder(list[CaseEvent])
_CURRENT_RESULT_PREFIX: Final = b'{"type":"result_shown","result":{"version":'


def decode_events(bodies: Iterable[bytes | msgspec.Raw]) -> list[CaseEvent]:
    """Return the event in each JSON of `bodies`. Raises `msgspec.DecodeError` if one is invalid."""
    array = b"[%b]" % b",".join(bodies)
    if array.count(b"result_shown") == array.count(_CURRENT_RESULT_PREFIX):
        return _CURRENT_VERSION_DECODER.decode(array)  # Twice as fast as converting dictionaries.
    return list(map(_migrate_event, _ANY_VERSION_DECODER.decode(array)))


def _migrate_event(event: CaseEvent | _UntypedResultShown) -> CaseEvent:
    if not isinstance(event, _UntypedResultShown):
        return event
    fields = event.result
    if "version" not in fields:
        try:
            fields = _migrate_version_1_result(fields)
        except (AttributeError, KeyError, TypeError) as error:
            raise msgspec.ValidationError("malformed version 1 result") from error
    return ResultShown(msgspec.convert(fields, ShownResult), at=event.at)


def _migrate_version_1_result(stored_fields: dict[str, Any]) -> dict[str, Any]:
    """Convert a version 1 result, which was an edited copy of `ictus triage --json`."""
    fields = {key: value for key, value in stored_fields.items() if value is not None}
    if fields.get("withheld"):  # Version 1 stored the figures that the screen withheld.
        fields = {key: value for key, value in fields.items() if key not in _MODEL_FIGURE_KEYS}
    alerts, warnings = [], []
    for text in fields.get("warnings", ()):
        template = text[TEMPLATE_KEY] if isinstance(text, dict) else text
        if code := _VERSION_1_ALERT_CODES.get(template):
            alerts.append({"name": code, "text": text})
        else:
            warnings.append(text)
    destination = fields["destination"]
    hospitals = [
        {"name": hospital} if isinstance(hospital, str) else hospital
        for hospital in destination.get("hospitals", ())
    ]
    return fields | {
        "version": RESULT_VERSION,
        "destination": destination | {"hospitals": hospitals},
        "alerts": alerts,
        "warnings": warnings,
    }
