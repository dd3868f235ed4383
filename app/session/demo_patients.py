"""Fictional patients with synthetic monitor trends, each demonstrating one feature."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Final

import msgspec
import numpy as np

from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    AnswerEvent,
    ExaminationStarted,
    GlucoseMeasured,
    RecordingAttached,
    TreatmentGiven,
)
from ingest.core.message import Message
from ingest.core.times import to_utc, to_wall_clock
from ingest.recording import Recording, TimeSeries
from ingest.schema.field import FieldValue

_TREND_MINUTES = 15
_CUFF_INTERVAL_MINUTES = 3
_NORMAL_FINDINGS = dict.fromkeys(
    ("arm_left", "arm_right", "leg_left", "leg_right", "face", "gaze", "commands"), 0
)
_RECOVERED_FINDINGS: Final = _NORMAL_FINDINGS | {
    "consciousness": 0, "language": 0, "dysarthria": 0,
    "unaware_of_weakness": False, "unaware_of_arm": False,
}  # fmt: skip
_RIGHT_HEMIPLEGIA: Final = _NORMAL_FINDINGS | {
    "consciousness": 0, "arm_right": 4, "leg_right": 4, "face": 2, "gaze": 2, "commands": 2,
    "language": 2,
}  # fmt: skip


@dataclass(frozen=True)
class DemoPatient:
    """The definition of a fictional case.

    Attributes:
        title: The text in the demo menu.
        form: The answers, other than times.
        minutes_ago: The value of each time field, in minutes before now.
        vitals: The first and the last reading of each signal.
        later_events: The entries after the first examination, by minutes before now, oldest first.
            With any, the first examination is at the start of the trend.
        scene_name: The patient's position in the demo town, a key of `DEMO_POSITIONS`.
    """

    title: Message
    form: Mapping[str, FieldValue]
    minutes_ago: Mapping[str, int]
    vitals: Mapping[str, tuple[int, int]]
    later_events: tuple[tuple[int, AnswerEvent], ...] = ()
    scene_name: str = "valley_village"

    def build_case(self, now: datetime) -> Case:
        """Return the patient as a fictional case whose last reading is at `now`."""
        times = {name: _subtract_minutes(now, ago) for name, ago in self.minutes_ago.items()}
        start = _subtract_minutes(now, _TREND_MINUTES) if self.later_events else now
        events = (
            RecordingAttached.from_recording(self._build_recording(now), at=start),
            Answered({"id": "DEMO", **self.form, **times}, at=start),
            *(
                msgspec.structs.replace(event, at=_subtract_minutes(now, minutes_ago))
                for minutes_ago, event in self.later_events
            ),
        )
        return Case(events, fictional=True)

    def _build_recording(self, now: datetime) -> Recording:
        minutes = np.arange(-_TREND_MINUTES, 1)
        times = to_wall_clock(now) + minutes.astype("timedelta64[m]")
        readings = {}
        for signal, (first, last) in self.vitals.items():
            noise = 0 if signal == "spo2" else np.sin(1.7 * minutes) * last / 60
            values = np.round(np.linspace(first, last, len(minutes)) + noise)
            step = _CUFF_INTERVAL_MINUTES if signal in ("sbp", "dbp") else 1
            readings[signal] = TimeSeries.from_unsorted(times[::step], values[::step])
        return Recording(device="Demo", started_at=times[0], readings=readings)


def _subtract_minutes(time: datetime, minutes: int) -> datetime:
    """Return `minutes` before `time`, in the UTC offset of `time`."""
    return (to_utc(time) - timedelta(minutes=minutes)).astimezone(time.tzinfo)


# fmt: off
DEMO_PATIENTS: Final[Mapping[str, DemoPatient]] = {
    "occlusion": DemoPatient(
        title=Message("Woman, 74: right-sided weakness, forced gaze, atrial fibrillation"),
        form={
            **_NORMAL_FINDINGS, "age": 74, "sex": "female", "prior_mrs": 0, "arm_right": 4,
            "leg_right": 3, "face": 2, "gaze": 2, "commands": 1, "language": 2,
            "atrial_fibrillation": True, "glucose_mg_dl": 118,
        },
        minutes_ago={"last_known_well": 102, "found_at": 35},
        vitals={"sbp": (158, 152), "dbp": (88, 84), "heart_rate": (104, 98), "spo2": (95, 97)},
    ),
    "hemorrhage": DemoPatient(
        title=Message("Man, 66: headache, vomiting, left-sided weakness, very high pressure"),
        form={
            **_NORMAL_FINDINGS, "age": 66, "sex": "male", "arm_left": 3, "leg_left": 3, "face": 2,
            "unaware_of_weakness": False, "unaware_of_arm": False, "headache": True,
            "vomiting": True, "atrial_fibrillation": False, "glucose_mg_dl": 141,
        },
        minutes_ago={"last_known_well": 50, "found_at": 50},
        vitals={"sbp": (198, 214), "dbp": (108, 118), "heart_rate": (72, 62), "spo2": (96, 95)},
    ),
    "minor": DemoPatient(
        title=Message("Man, 58: slurred speech and a drifting arm"),
        form={
            **_NORMAL_FINDINGS, "age": 58, "sex": "male", "arm_right": 1, "face": 1,
            "dysarthria": 1, "unaware_of_weakness": False, "unaware_of_arm": False,
            "headache": False, "glucose_mg_dl": 104,
        },
        minutes_ago={"last_known_well": 75, "found_at": 75},
        vitals={"sbp": (168, 162), "dbp": (94, 91), "heart_rate": (78, 74), "spo2": (97, 98)},
    ),
    "waking": DemoPatient(
        scene_name="far_village",
        title=Message(
            "Woman, 81: found on waking, anticoagulated; finish the examination yourself"
        ),
        form={
            "age": 81, "sex": "female", "on_waking": True, "arm_right": 0, "leg_right": 0,
            "arm_left": 3, "anticoagulant": True,
        },
        minutes_ago={"last_known_well": 540, "found_at": 25},
        vitals={"sbp": (171, 166), "dbp": (86, 83), "heart_rate": (88, 92), "spo2": (94, 95)},
    ),
    "mimic": DemoPatient(
        scene_name="old_town",
        title=Message("Man, 69: diabetic, confused and weak, low glucose"),
        form={
            **_NORMAL_FINDINGS, "age": 69, "sex": "male", "arm_right": 2, "commands": 1,
            "questions": 2, "diabetes": True, "glucose_mg_dl": 38,
        },
        minutes_ago={"last_known_well": 130, "found_at": 20},
        vitals={"sbp": (142, 138), "dbp": (80, 78), "heart_rate": (102, 108), "spo2": (98, 98)},
    ),
    "improving": DemoPatient(
        title=Message("Woman, 72: right hemiplegia and aphasia that improve on scene"),
        form={
            **_RIGHT_HEMIPLEGIA, "age": 72, "sex": "female", "prior_mrs": 0,
            "atrial_fibrillation": True, "anticoagulant": False, "glucose_mg_dl": 112,
        },
        minutes_ago={"last_known_well": 65, "found_at": 55, "on_scene_at": 17},
        vitals={"sbp": (156, 148), "dbp": (86, 82), "heart_rate": (96, 90), "spo2": (96, 97)},
        later_events=((0, ExaminationStarted({**_RECOVERED_FINDINGS, "face": 1})),),
    ),
    "corrected_glucose": DemoPatient(
        title=Message("Man, 77: hemiplegia with low glucose, now corrected; examine him again"),
        form={**_RIGHT_HEMIPLEGIA, "age": 77, "sex": "male", "diabetes": True, "glucose_mg_dl": 42},
        minutes_ago={"last_known_well": 80, "found_at": 35, "on_scene_at": 17},
        vitals={"sbp": (146, 140), "dbp": (82, 78), "heart_rate": (106, 88), "spo2": (97, 98)},
        later_events=(
            (12, TreatmentGiven("glucose_given_at")), (0, GlucoseMeasured({"glucose_mg_dl": 130})),
        ),
    ),
    "treated_hemorrhage": DemoPatient(
        title=Message("Woman, 79: drowsy, hemiplegic and anticoagulated; pressure treated"),
        form={
            **_RIGHT_HEMIPLEGIA, "age": 79, "sex": "female", "consciousness": 1, "headache": True,
            "vomiting": True, "anticoagulant": True, "anticoagulant_drug": "acenocoumarol",
            "hypertension": True, "glucose_mg_dl": 152,
        },
        minutes_ago={
            "last_known_well": 55, "found_at": 55, "on_scene_at": 17,
            "anticoagulant_last_dose": 600,
        },
        vitals={"sbp": (230, 165), "dbp": (136, 94), "heart_rate": (64, 60), "spo2": (95, 96)},
        later_events=((13, TreatmentGiven("antihypertensive_at")),),
    ),
    "basilar": DemoPatient(
        scene_name="old_town",
        title=Message("Man, 63: vertigo and double vision, then drowsy and weak on both sides"),
        form={
            **_RECOVERED_FINDINGS, "age": 63, "sex": "male", "dysarthria": 1, "vertigo": True,
            "diplopia": True, "dysphagia": False, "gait_ataxia": True, "headache": False,
            "glucose_mg_dl": 121,
        },
        minutes_ago={"last_known_well": 70, "found_at": 70, "on_scene_at": 17},
        vitals={"sbp": (164, 172), "dbp": (90, 94), "heart_rate": (80, 72), "spo2": (96, 95)},
        later_events=(
            (0, ExaminationStarted({
                **_RECOVERED_FINDINGS, "consciousness": 1, "arm_left": 1, "arm_right": 1,
                "dysarthria": 2, "vertigo": True, "diplopia": True, "dysphagia": True,
                "gait_ataxia": True,
            })),
        ),
    ),
}
# fmt: on
