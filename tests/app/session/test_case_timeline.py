from dataclasses import replace

import numpy as np
import pytest

from app.pages.replay.probability_curve import ProbabilityCurve, build_recorded_curve, sample_curve
from app.pages.replay.recorded_result import format_result_difference
from app.session.case_timeline import CaseTimeline, WhatIfOverrides
from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.deidentify import deidentify
from ingest.core.errors import InputError
from ingest.monitors import read_export
from ingest.recording import Recording
from models.bundle import load_bundle
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage
from tests.app.pages.replay.recorded_cases import (
    get_time_at,
    make_events,
    make_recorded_case,
    make_recording,
)

PROTOCOL = load_protocol()


@pytest.fixture(scope="module")
def bundle():
    return load_bundle("triage")


@pytest.fixture(scope="module")
def timeline(bundle):
    return CaseTimeline(make_recorded_case(bundle))


@pytest.mark.parametrize("second", [0, 19, 20, 160, 200, 399, 599, 600, 699, 719, 720, 799, 1000])
def test_frame_equals_the_case_truncated_at_its_position(timeline, bundle, second):
    truncated_state = Case(
        event for event in make_events(second) if event.at <= get_time_at(second)
    ).get_state()
    expected = compute_triage(truncated_state.observe(get_time_at(second)), bundle, PROTOCOL)
    frame = timeline.compute_frame(second, bundle, PROTOCOL)
    assert frame.triage.to_json() == expected.to_json()
    assert frame.triage.observation.readings == expected.observation.readings
    assert (frame.state.decision, frame.state.diagnosis) == (truncated_state.decision, None)
    assert frame.state.result_event is None or frame.state.result_event.at <= get_time_at(second)


def test_an_artefact_counts_until_it_was_struck_out(timeline):
    pressures = [
        timeline.compute_state(second).observe().latest["sbp"][1] for second in (599, 719, 720)
    ]
    assert pressures == [156, 230, 156]


def test_rhythm_score_uses_only_earlier_samples(timeline):
    scores = [
        timeline.compute_state(second).observe().features["irregular_rhythm"]
        for second in (690, 1200)
    ]
    assert scores[0] == 0.05
    assert scores[1] > 0.5


def test_late_diagnosis_does_not_extend_the_timeline(timeline):
    assert 1000 < timeline.length < 1010


def test_curve_locates_each_destination_change(timeline, bundle):
    curve = ProbabilityCurve(
        tuple(
            sample_curve(
                timeline, lambda second: timeline.compute_frame(second, bundle, PROTOCOL).triage
            )
        )
    )
    centre, unit = "thrombectomy_centre", "stroke_unit"
    assert [(point.position, point.destination_kind) for point in curve.destination_changes] == [
        (150, unit), (200, "undecided"), (250, centre), (600, unit), (720, centre),
    ]  # fmt: skip
    assert curve.points[0].lvo_probability is None
    lvo = {point.position: point.lvo_probability for point in curve.points}
    assert lvo[250] > lvo[150]


def test_a_window_that_closes_between_entries_is_marked_to_the_second():
    exam = {
        **make_events(0)[2].values,
        "gaze": 2,
        "age": 70,
        "last_known_well": get_time_at(1234 - 86_400),
    }
    entries = [
        events.Answered(exam, at=get_time_at(0)),
        events.ReadingsTyped({"sbp": 150}, at=get_time_at(0)),
    ]
    timeline = CaseTimeline(
        Case([*entries, events.DestinationDecided("stroke_unit", at=get_time_at(7000))])
    )
    [change] = ProbabilityCurve(
        tuple(
            sample_curve(
                timeline, lambda second: timeline.compute_frame(second, None, PROTOCOL).triage
            )
        )
    ).destination_changes
    assert change.destination_kind == "stroke_unit"
    assert 1234 < change.position <= 1235


def test_what_if_replaces_findings_and_whole_signals(timeline):
    what_if = WhatIfOverrides({"sbp": 205}).apply_event(events.Answered({"face": None}))
    result = timeline.compute_frame(300, None, PROTOCOL, what_if).triage
    assert result.score.max == 2 - 3
    assert result.observation.features["sbp_mean"] == 205
    assert "face" not in result.observation.form
    assert timeline.compute_frame(300, None, PROTOCOL).triage.score.max == 2


def test_recorded_result_is_reported_when_the_recomputed_one_differs(timeline, bundle):
    assert format_result_difference(timeline.compute_frame(250, bundle, PROTOCOL)) == ""
    under_another_protocol = timeline.compute_frame(150, bundle, load_protocol("race"))
    text = format_result_difference(
        replace(under_another_protocol, state=timeline.compute_state(250))
    )
    assert text.startswith("Shown then: Thrombectomy centre, LVO ")
    assert "simulated patients" in text
    assert [point.position for point in build_recorded_curve(timeline).destination_changes] == [
        150,
        200,
        250,
    ]


def test_deidentified_copy_gives_the_same_estimates(timeline, bundle):
    copy = CaseTimeline(deidentify(timeline.case))
    for second in (100, 650, 720):
        original, copied = (
            source.compute_frame(second, bundle, PROTOCOL).triage for source in (timeline, copy)
        )
        assert copied.estimate == original.estimate


@pytest.mark.parametrize("days_back", [0, 20_516])
def test_a_bare_export_plays_from_its_first_reading_to_its_last(days_back):
    timeline = CaseTimeline.from_recording(
        make_recording(1200).shift_times(np.timedelta64(-days_back, "D"))
    )
    counts = [
        len(timeline.compute_state(second).observe().readings["sbp"]) for second in (0, 599, 1200)
    ]
    assert (timeline.length, counts) == (1200, [1, 2, 5])


def test_an_export_without_readings_is_refused():
    with pytest.raises(InputError, match="no readings"):
        CaseTimeline.from_recording(Recording())


def test_a_real_export_ends_with_all_its_readings(lifepak_export):
    recording = read_export(lifepak_export)
    timeline = CaseTimeline.from_recording(recording)
    assert timeline.compute_state(timeline.length).recording.readings == recording.readings
    halfway = timeline.compute_state(timeline.length / 2).recording.readings["heart_rate"]
    assert 0 < len(halfway) < len(recording.readings["heart_rate"])
