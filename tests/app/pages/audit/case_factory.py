"""Builders of synthetic cases with known triage decisions."""

from datetime import timedelta

from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    DestinationDecided,
    OutcomeRecorded,
    ResultShown,
    SetupUsed,
)
from tests.ingest.cases.builders import START, make_result

CENTRE, UNIT = "thrombectomy_centre", "stroke_unit"


def make_result_event(destination_kind, lvo_probability, at):
    probabilities = {} if lvo_probability is None else {"lvo": lvo_probability}
    return ResultShown(
        make_result(destination_kind, probabilities=probabilities, lvo_threshold=0.35), at=at
    )


def make_finished_case(
    diagnosis="lvo",
    advised_kind=CENTRE,
    lvo=0.6,
    decided_kind=CENTRE,
    *,
    patient="P1",
    at=START,
    minutes=10,
    model="1",
    fictional=False,
    answers=None,
):
    """Return a case with the protocol's `advised_kind` and the crew's `decided_kind`.

    `lvo` is the model's probability. `decided_kind` and `diagnosis` are None if not recorded.
    `answers` are further form values.
    """
    events = [
        Answered({"id": patient, "age": 70, **(answers or {})}, at=at),
        SetupUsed({"name": "triage", "version": model, "evidence": "simulated"}, "RACE", {}, at=at),
        make_result_event(advised_kind, lvo, at),
    ]
    if decided_kind:
        events.append(DestinationDecided(decided_kind, at=at + timedelta(minutes=minutes)))
    if diagnosis:
        events.append(OutcomeRecorded(diagnosis, at=at + timedelta(days=2)))
    return Case(events, fictional=fictional)


def make_transported_case(at, scene_minutes, *, answers=None, **options):
    """Return a finished case that is on scene at `at` and departs after `scene_minutes`."""
    milestones = {"on_scene_at": at, "departed_at": at + timedelta(minutes=scene_minutes)}
    return make_finished_case(at=at, answers=milestones | (answers or {}), **options)
