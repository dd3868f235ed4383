"""Labels of protocol keys, for the pages that display or edit a protocol."""

from typing import Final

from ingest.core.message import Message

DOOR_TIME_LABELS: Final = {
    "local_door_to_needle": Message("Stroke unit: door to needle"),
    "local_door_in_door_out": Message("Stroke unit: door in to door out"),
    "centre_door_to_needle": Message("Centre: door to needle"),
    "centre_door_to_puncture": Message("Centre: door to puncture"),
    "centre_door_to_puncture_transferred": Message("Centre: door to puncture, after a transfer"),
}
HOSPITAL_DOOR_TIME_LABELS: Final = {
    "door_to_needle": Message("Door to needle"),
    "door_in_door_out": Message("Door in to door out"),
    "door_to_puncture": Message("Door to puncture"),
    "door_to_puncture_transferred": Message("Door to puncture, after a transfer"),
}
EXAMINATION_RULE_LABELS: Final = {
    "worst": Message("The worst valid one"),
    "latest": Message("The latest valid one"),
}
HOSPITAL_KIND_LABELS: Final = {
    "thrombectomy_centre": Message("Thrombectomy centre"),
    "stroke_unit": Message("Stroke unit"),
    "general": Message("General hospital"),
}


def format_hour(hour: float) -> str:
    """Return `hour`, a decimal hour of the day, as HH:MM."""
    return "{:02}:{:02}".format(*divmod(round(hour * 60), 60))
