"""Builders of synthetic cases and recordings, for the case, monitor import and handover tests."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np

from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.position import Position
from ingest.cases.result import ShownAlert, ShownDestination, ShownHospital, ShownResult, ShownScale
from ingest.cases.stored_text import store_text
from ingest.core.message import Message
from ingest.core.times import to_wall_clock
from ingest.recording import Recording, TimeSeries, TwelveLeadEcg

START = datetime(2026, 3, 14, 10, 0, tzinfo=timezone(timedelta(hours=2)))
LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")


def get_time_at_minute(minutes):
    return START + timedelta(minutes=minutes)


def make_recording(**signals):
    """Return a recording from keyword arguments of the form `signal={minute: value}`."""
    readings = {
        signal: TimeSeries.from_unsorted(
            [to_wall_clock(get_time_at_minute(m)) for m in values], list(values.values())
        )
        for signal, values in signals.items()
    }
    return Recording("LIFEPAK 15", "SN48151623", "INC-90210", "", to_wall_clock(START), readings)


def make_twelve_lead(minutes, **fields):
    beat = np.exp(-(((np.arange(5000) % 400 - 200) / 8.0) ** 2)).astype(np.float32)
    return TwelveLeadEcg(
        to_wall_clock(get_time_at_minute(minutes)), 500.0, dict.fromkeys(LEADS, beat), **fields
    )


def make_result(kind="undecided", **fields):
    return ShownResult(destination=ShownDestination(kind), **fields)


def make_complete_case(age=74):
    """Return a case with every user-visible event type, and an identifier in every text field."""
    ecg = make_twelve_lead(
        1, measurements={"ecg_pr": 160.0}, statements=("Compared with Zacarias",)
    )
    first = replace(
        make_recording(sbp={0: 150, 2: 260}, dbp={0: 80, 2: 200}, heart_rate={0: 70, 2: 90}),
        patient_id="Zacarias", twelve_leads=(ecg,), warnings=("Zacarias.xml is odd",),
    )  # fmt: skip
    later = make_recording(sbp={6: 165})
    reasons = [
        Message("{scale} {points}, positive", scale="Madrid-DIRECT", points="2–3"),
        Message("Well at {time}", time="2026-03-14 08:30"),
        "Zacarias",
    ]
    result = ShownResult(
        probabilities={"lvo": 0.61234, "ischemic_no_lvo": 0.2, "hemorrhage": 0.1, "other": 0.08766},
        scales={"madrid_direct": ShownScale(3 - max(age - 85, 0)), "race": ShownScale(7)},
        destination=ShownDestination(
            "thrombectomy_centre", tuple(map(store_text, reasons)), (ShownHospital("Zacarias"),)
        ),
        alerts=(ShownAlert("custom", store_text(Message("Call {name}", name="Zacarias"))),),
        warnings=(store_text(Message("Age {value} is outside", value=str(age))), "on 2026-03-14"),
    )
    protocol = {"scale": {"name": "race"}, "hospitals": ["Zacarias"], "rota": ["2026-03-14"]}
    model = {"name": "triage", "version": "1", "evidence": "simulated"}
    key = events.get_recording_key(first)
    answers = {
        "age": age,
        "sex": "female",
        "gaze": 2,
        "arm_left": "untestable",
        "anticoagulant": True,
    }
    return Case(
        [
            events.Answered(
                {**answers, "last_known_well": get_time_at_minute(-90)}, at=get_time_at_minute(0)
            ),
            events.Answered(
                {"id": "Zacarias", "notes": "Zacarias takes Sintrom"}, at=get_time_at_minute(0.5)
            ),
            events.RecordingDetached(at=get_time_at_minute(1)),
            events.RecordingAttached.from_recording(first, -30, get_time_at_minute(2)),
            events.ReadingExcluded(
                "sbp", get_time_at_minute(1.5).replace(tzinfo=None), at=get_time_at_minute(3)
            ),
            events.ReadingsTyped({"spo2": 95}, at=get_time_at_minute(4.0001)),
            events.Answered({"face": 1}, at=get_time_at_minute(4.5)),
            events.Undone(at=get_time_at_minute(4.6)),
            events.RecordingExtended(key, later.to_bytes(), -60, True, at=get_time_at_minute(5)),
            events.DriveTimesSet({"scene_to_centre": 25}, at=get_time_at_minute(6)),
            events.SetupUsed(model, "RACE", protocol, at=get_time_at_minute(6)),
            events.ResultShown(result, at=get_time_at_minute(6)),
            events.DestinationDecided(
                "thrombectomy_centre", "Zacarias", "Zacarias asked", at=get_time_at_minute(7)
            ),
            events.OutcomeRecorded("lvo", at=get_time_at_minute(3000)),
        ]
    )


def make_located_case():
    """Return a case with an entered position, a decision, and a fix on the way."""
    time = get_time_at_minute
    scene = Position(40.1885, -20.3745, "search", {"Zacarias": 41.5}, "Calle Zacarias")
    on_the_way = Position(40.1072, -20.2105, "gps", {"Zacarias": 22.25}, accuracy_metres=6)
    return Case(
        [
            events.PositionEntered(scene, {"Unit": {"Zacarias": 30.5}}, at=time(1)),
            events.DestinationDecided("thrombectomy_centre", "Zacarias", at=time(2)),
            events.PositionMeasured(on_the_way, at=time(20)),
        ]
    )


def make_episode_case():
    """Return a case with two examinations, two glucose readings, treatments and identifiers."""
    time = get_time_at_minute
    history = {"age": 70, "witness_phone": "600 Zacarias", "allergies": "Zacarias's cat"}
    history |= {"anticoagulant_drug": "apixaban", "anticoagulant_last_dose": time(-120)}
    return Case(
        [
            events.Answered({"on_scene_at": time(0.2)}, at=time(0.2)),
            events.Answered(history, at=time(0.5)),
            events.Answered({"arm_right": 4, "leg_right": 4, "gaze": 2}, at=time(1)),
            events.ReadingsTyped({"sbp": 228, "dbp": 130}, at=time(2.1)),
            events.GlucoseMeasured({"glucose_mg_dl": 42}, at=time(3)),
            events.TreatmentGiven("glucose_given_at", at=time(4.1)),
            events.TreatmentGiven("glucose_given_at", at=time(8.1)),
            events.ReadingsTyped({"sbp": 165, "dbp": 95}, at=time(10.1)),
            events.Answered({"antihypertensive_at": time(5)}, at=time(10.5)),
            events.GlucoseMeasured({"glucose_mg_dl": 130}, at=time(11)),
            events.ExaminationStarted({"arm_right": 1}, at=time(12)),
            events.Answered({"gaze": 1}, examination_number=1, at=time(12.5)),
            events.Answered({"departed_at": time(13)}, at=time(14.4)),
            events.DoseCorrected("glucose_given_at", 2, -1, at=time(14.4)),
            events.UpdateGiven(at=time(14.4)),
        ]
    )
