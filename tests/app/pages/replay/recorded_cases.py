"""Builders of synthetic cases, with the events that the app would record."""

from datetime import datetime, timedelta

import numpy as np

from app.session.result_recorder import record_result
from ingest.cases import events
from ingest.cases.case import Case
from ingest.core.times import to_wall_clock
from ingest.recording import Recording, TimeSeries, TwelveLeadEcg
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage

START = datetime(2026, 3, 4, 9, 30).astimezone()
NORMAL_FINDINGS = {
    "arm_left": 0,
    "leg_left": 0,
    "unaware_of_weakness": False,
    "unaware_of_arm": False,
}


def get_time_at(seconds):
    return START + timedelta(seconds=seconds)


def make_recording(duration, interval=5):
    """Return `duration` seconds of readings, sampled every `interval` seconds.

    It has a false pressure of 230 at 600 s, an irregular rhythm from 700 s and an ECG at 800 s.
    """

    def make_series(step, compute_values):
        seconds = np.arange(0, duration + 1, step)
        return TimeSeries.from_unsorted(
            to_wall_clock(START) + seconds.astype("timedelta64[s]"), compute_values(seconds)
        )

    readings = {
        "sbp": make_series(300, lambda s: np.where(s == 600, 230, 150 + s % 7)),
        "dbp": make_series(300, lambda s: 85 + s % 7),
        "heart_rate": make_series(interval, lambda s: 85 + s % 11 + np.round(9 * np.sin(s / 200))),
        "spo2": make_series(interval, lambda s: 96 + s % 3),
        "resp_rate": make_series(interval, lambda s: 15 + s % 4),
    }
    ecgs = (TwelveLeadEcg(to_wall_clock(get_time_at(800)), rhythm=0.9),) if duration >= 800 else ()
    rhythm = make_series(30, lambda s: np.where(s >= 700, 0.95, 0.05))
    return Recording("LP15", "SN4471", "INC-9", readings=readings, rhythm=rhythm, twelve_leads=ecgs)


def make_events(duration):
    """Return a case's events. The first attaches all `duration` seconds of the recording."""
    demographics = {
        "id": "ZQX-771",
        "age": 74,
        "sex": "female",
        "last_known_well": get_time_at(-3000),
    }
    return [
        events.RecordingAttached.from_recording(make_recording(duration), at=START),
        events.Answered(
            {**demographics, "notes": "Calle Zurbano 5. Toma Sintrom."}, at=get_time_at(20)
        ),
        events.Answered(
            {**NORMAL_FINDINGS, "arm_right": 4, "leg_right": 1, "commands": 0}, at=get_time_at(100)
        ),
        events.Answered({"gaze": 0, "face": 2}, at=get_time_at(150)),
        events.Undone(at=get_time_at(200)),
        events.Answered({"gaze": 2, "face": 2}, at=get_time_at(250)),
        events.ReadingsTyped({"spo2": 91}, at=get_time_at(400)),
        events.ReadingExcluded("sbp", get_time_at(600).replace(tzinfo=None), at=get_time_at(720)),
        events.DestinationDecided(
            "thrombectomy_centre", "Hospital Zeta", "Dr Quiroga agrees", at=get_time_at(1000)
        ),
        events.OutcomeRecorded("lvo", at=get_time_at(3 * 86_400)),
    ]


def make_recorded_case(bundle=None):
    case, protocol = Case(), load_protocol()
    for event in make_events(1200):
        case.add_event(event)
        result = compute_triage(case.get_state().observe(event.at), bundle, protocol)
        record_result(case, result, bundle, protocol)
    return case


def make_two_hour_case(bundle, export_every=30):
    """Return a case with 1 Hz readings, extended every `export_every` seconds."""
    recording, protocol = make_recording(7200, interval=1), load_protocol()
    case = Case([events.RecordingAttached.from_recording(recording.slice_until(START), at=START)])
    entries = make_events(0)[1:-1]
    for second in range(export_every, 7201, export_every):
        while entries and entries[0].at <= get_time_at(second):
            case.add_event(entries.pop(0))
        case.add_event(
            case.get_state().attachment.make_extension_event(
                recording.slice_until(get_time_at(second)), 0, get_time_at(second)
            )
        )
        result = compute_triage(case.get_state().observe(get_time_at(second)), bundle, protocol)
        record_result(case, result, bundle, protocol)
    return case
