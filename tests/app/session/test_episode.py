"""Demo patients who change, through the timeline and the stored result."""

import pytest

from app.pages.replay.timeline_markers import list_episode_markers
from app.session.case_timeline import CaseTimeline, WhatIfOverrides
from app.session.demo_patients import DEMO_PATIENTS
from app.session.result_recorder import record_result
from ingest.cases.events import Answered, GlucoseMeasured
from models.triage.protocol import load_protocol
from tests.ingest.cases.builders import START

PROTOCOL = load_protocol()


def make_timeline(name):
    return CaseTimeline(DEMO_PATIENTS[name].build_case(START))


def compute_final_triage(timeline, *override_events):
    what_if = WhatIfOverrides()
    for event in override_events:
        what_if = what_if.apply_event(event)
    return timeline.compute_frame(timeline.length, None, PROTOCOL, what_if).triage


@pytest.mark.parametrize(
    ("name", "alert_code"),
    [
        ("improving", "improved"),
        ("corrected_glucose", "hypoglycemia"),
        ("treated_hemorrhage", "hemorrhage_suspected"),
        ("basilar", "basilar_suspected"),
    ],
)
def test_demo_patient_raises_its_alert(name, alert_code):
    assert compute_final_triage(make_timeline(name)).find_alert(alert_code)


def test_timeline_knows_only_the_examinations_so_far():
    timeline = make_timeline("improving")
    markers = list_episode_markers(timeline)
    assert [marker.position for marker in markers if marker.kind == "examination"] == [0, 900]
    frames = [timeline.compute_frame(position, None, PROTOCOL) for position in (899, 900)]
    assert [len(frame.triage.examinations) for frame in frames] == [1, 2]


def test_what_if_item_applies_to_every_examination():
    triage = compute_final_triage(make_timeline("improving"), Answered({"gaze": 0}))
    assert [item.scales["race"].min for item in triage.examinations] == [8, 1]


def test_what_if_glucose_replaces_its_history():
    timeline = make_timeline("corrected_glucose")
    assert not compute_final_triage(timeline).routing_examination.valid
    triage = compute_final_triage(timeline, GlucoseMeasured({"glucose_mmol_l": 6}))
    assert triage.routing_examination.valid
    assert "glucose_mg_dl" not in triage.observation.form


def test_stored_result_has_examinations_alerts_and_the_sum():
    timeline = make_timeline("improving")
    triage = compute_final_triage(timeline)
    record_result(timeline.case, triage, None, PROTOCOL)
    result = timeline.case.get_state().result_event.result
    assert [item.scales["race"].min for item in result.examinations] == [9, 1]
    assert (result.routing_examination, result.scale_name) == (1, "madrid_direct")
    assert sum(item.min for item in result.scale_items) == 4
    expected_alerts = [(alert.code, alert.severity) for alert in triage.alerts]
    assert [(alert.code, alert.severity) for alert in result.alerts] == expected_alerts != []
