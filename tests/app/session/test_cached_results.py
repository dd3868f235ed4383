"""The live case's result, which reuses checkpoints and caches, equals one computed without them."""

import random
from contextlib import closing
from datetime import timedelta

import pytest

from app.session.demo_patients import DEMO_PATIENTS
from app.session.workspace import Workspace
from ingest.cases import events, state
from ingest.cases.case import Case
from ingest.core.times import get_current_time
from ingest.schema.catalogue import FIELDS, NIHSS_ITEMS
from models.scales import cached_scores
from models.triage import examinations, findings
from models.triage.result import compute_triage

STEP_COUNT = 30


def create_random_event(generator, at):
    name = generator.choice(NIHSS_ITEMS)
    answer = events.Answered({name: generator.choice([*FIELDS[name].levels, None])}, at=at)
    other_events = (
        events.ExaminationStarted(at=at),
        events.ReadingsTyped({"sbp": generator.choice((140, 180, 190, 230))}, at=at),
        events.GlucoseMeasured({"glucose_mg_dl": generator.choice((45, 110, 140))}, at=at),
        events.TreatmentGiven("antihypertensive_at", at=at),
        events.DestinationDecided("stroke_unit", at=at),
        events.Undone(at=at),
    )
    return answer if generator.random() < 0.6 else generator.choice(other_events)


def clear_caches():
    for module in (state, cached_scores, examinations, findings):
        for function in vars(module).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()


@pytest.mark.parametrize("patient_name", ["occlusion", "basilar", "treated_hemorrhage"])
def test_each_result_equals_the_one_computed_from_the_first_event(qapp, tmp_path, patient_name):
    generator, now, results = random.Random(patient_name), get_current_time(), []
    with closing(Workspace(lambda: now, tmp_path)) as workspace:
        workspace.open_demo_patient(DEMO_PATIENTS[patient_name])
        for _ in range(STEP_COUNT):
            now += timedelta(seconds=generator.randrange(1, 40))
            workspace.add_event(create_random_event(generator, now))
            results.append(
                (list(workspace.case.events), workspace.triage, workspace.triage.to_json())
            )
        for case_events, triage, actual in results:
            clear_caches()
            fresh = Case(case_events).get_state()
            expected = compute_triage(
                fresh.observe(triage.observation.assessed_at),
                workspace.bundle,
                triage.protocol,
                decision=fresh.decision,
                position=fresh.position,
            )
            assert actual == expected.to_json()
