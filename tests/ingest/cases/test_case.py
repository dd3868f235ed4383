from dataclasses import replace
from datetime import datetime, timedelta, timezone

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    CaseEvent,
    DestinationDecided,
    OutcomeRecorded,
    ReadingExcluded,
    ReadingsTyped,
    RecordingAttached,
    RecordingDetached,
    RecordingExtended,
    ResultShown,
    Undone,
    get_recording_key,
)
from ingest.cases.stored_text import decode_json_value, encode_json_value
from ingest.core.message import Message
from ingest.core.times import to_wall_clock
from tests.ingest.cases.builders import (
    START,
    get_time_at_minute,
    make_recording,
    make_result,
    make_twelve_lead,
)


def make_extension(recording, at, **options):
    return RecordingExtended(get_recording_key(recording), recording.to_bytes(), at=at, **options)


def list_pressures(state):
    return state.recording.readings["sbp"].values.tolist()


def test_a_past_state_excludes_later_answers_readings_or_undos():
    case = Case(
        [
            Answered({"gaze": 1}, at=get_time_at_minute(0)),
            RecordingAttached.from_recording(
                make_recording(sbp={0: 150, 5: 190}), at=get_time_at_minute(1)
            ),
            Answered({"gaze": 2, "age": 70}, at=get_time_at_minute(6)),
            Undone(at=get_time_at_minute(8)),
        ]
    )
    assert case.get_state(get_time_at_minute(-1)).form == {}
    assert case.get_state(get_time_at_minute(0.5)).attachment is None
    assert list_pressures(case.get_state(get_time_at_minute(4))) == [150]
    assert list_pressures(case.get_state(get_time_at_minute(5))) == [150, 190]
    assert case.get_state(get_time_at_minute(7)).form == {"gaze": 2, "age": 70}
    assert case.get_state(get_time_at_minute(8)).form == case.get_state().form == {"gaze": 1}


@given(st.lists(st.tuples(st.sampled_from([None, 0, 1, 2, "undo"]), st.integers(-90, 90))))
def test_event_order_overrides_the_clock_and_undo_pops_the_last_entry(actions):
    case, stack, expected = Case(), [], []
    for value, minutes in actions:
        if value == "undo":
            case.add_event(Undone(at=get_time_at_minute(minutes)))
            stack = stack[:-1]
        else:
            case.add_event(Answered({"gaze": value}, at=get_time_at_minute(minutes)))
            stack = [*stack, value]
        expected.append(stack[-1] if stack else None)
    assert case.can_undo == bool(stack)
    times = [case.get_event_time(index) for index in range(len(actions))]
    assert times == sorted(times)
    for time, gaze in dict(zip(times, expected, strict=True)).items():
        assert case.get_state(time).form.get("gaze") == gaze


@pytest.mark.parametrize(
    "later",
    [get_time_at_minute(-55), get_time_at_minute(5).astimezone(timezone(timedelta(hours=1)))],
    ids=["hand", "dst"],
)
def test_the_newer_reading_wins_after_the_clock_goes_back(later):
    case = Case([ReadingsTyped({"sbp": 150}, at=get_time_at_minute(0))])
    assert case.get_state().observe(later).latest["sbp"][1] == 150
    case.add_event(ReadingsTyped({"sbp": 200}, at=later))
    for wait in (0, 120):
        assert case.get_state().observe(later + timedelta(minutes=wait)).latest["sbp"][1] == 200


def test_undo_skips_results_and_extensions_and_removes_the_recording():
    case = Case(
        [
            RecordingAttached.from_recording(
                make_recording(sbp={0: 150}), at=get_time_at_minute(0)
            ),
            Answered({"gaze": 2}, at=get_time_at_minute(1)),
            make_extension(make_recording(sbp={0: 150, 2: 160}), get_time_at_minute(2)),
            ResultShown(make_result(), at=get_time_at_minute(2)),
        ]
    )
    case.add_event(Undone(at=get_time_at_minute(3)))
    assert (case.get_state().form, list_pressures(case.get_state())) == ({}, [150, 160])
    case.add_event(Undone(at=get_time_at_minute(3)))
    assert not case.get_state().recording.readings


def test_an_excluded_pressure_stays_excluded_after_extension_and_clock_correction():
    first = make_recording(sbp={0: 150, 2: 260}, dbp={0: 80, 2: 200}, heart_rate={2: 70})
    case = Case(
        [
            RecordingAttached.from_recording(first, shift=-60, at=get_time_at_minute(2)),
            ReadingExcluded(
                "sbp", get_time_at_minute(1).replace(tzinfo=None), at=get_time_at_minute(3)
            ),
            make_extension(
                first.with_reading("sbp", get_time_at_minute(7), 155),
                get_time_at_minute(4),
                shift=-180,
            ),
        ]
    )
    readings = case.get_state().recording.readings
    assert {name: series.values.tolist() for name, series in readings.items()} == {
        "sbp": [150, 155], "dbp": [80], "heart_rate": [70]
    }  # fmt: skip
    assert readings["sbp"].times[-1] == np.datetime64("2026-03-14T10:04")


def test_a_growing_export_round_trips_and_is_stored_as_deltas():
    rng = np.random.default_rng(0)
    full = replace(
        make_recording(sbp={m / 2: rng.integers(100, 200) for m in range(240)}),
        beats=to_wall_clock(START) + rng.integers(500, 1000, 9000).cumsum().astype("m8[ms]"),
        twelve_leads=(make_twelve_lead(10), make_twelve_lead(70)),
    )
    versions = [full.slice_until(get_time_at_minute(m / 2)) for m in range(240)]
    versions[100] = versions[100].drop_reading("sbp", get_time_at_minute(3))
    case = Case([RecordingAttached.from_recording(versions[0], at=get_time_at_minute(0))])
    for step, version in enumerate(versions[1:], 1):
        case.add_event(
            case.get_state().attachment.make_extension_event(
                version, 0, get_time_at_minute(step / 2)
            )
        )
    for step, version in enumerate(versions):
        assert case.get_state(get_time_at_minute(step / 2)).recording == version
    stored = sum(len(event.data) for event in case.events)
    assert stored < sum(len(version.to_bytes()) for version in versions) / 4


def test_the_state_at_the_decision_has_the_outcome_and_nothing_else_from_later():
    case = Case(
        [
            Answered({"gaze": 2}, at=get_time_at_minute(0)),
            DestinationDecided("stroke_unit", at=get_time_at_minute(1)),
            Answered({"gaze": 0}, at=get_time_at_minute(2)),
            DestinationDecided("nearest_hospital", at=get_time_at_minute(3)),
            Undone(at=get_time_at_minute(3)),
            OutcomeRecorded("lvo", at=get_time_at_minute(900)),
        ]
    )
    state = case.state_at_decision()
    assert (state.at, state.form, state.diagnosis) == (get_time_at_minute(1), {"gaze": 2}, "lvo")
    assert "diagnosis" not in case.get_state().observe().form


def test_time_fields_decode_as_datetimes_and_notes_as_text():
    event = Answered({"last_known_well": START, "notes": START.isoformat(), "on_waking": True})
    assert msgspec.json.decode(msgspec.json.encode(event), type=CaseEvent) == event
    assert isinstance(event.values["last_known_well"], datetime)


def test_stored_messages_keep_template_and_values():
    text = Message("{name} is {value:.1f}", name=Message("Gaze"), value=np.float64(1.25))
    [decoded] = decode_json_value(
        msgspec.json.decode(msgspec.json.encode(encode_json_value((text,))))
    )
    assert (decoded, decoded.template) == ("Gaze is 1.2", "{name} is {value:.1f}")
    assert decoded.values["name"].template == "Gaze"


@pytest.mark.parametrize("template", ["{x.__class__}", "{x:999999999}", "{x:{x}}", "{x[0]}"])
def test_a_stored_template_can_only_name_its_values(template):
    with pytest.raises(ValueError, match="placeholder"):
        decode_json_value({"$template": template, "$values": {"x": "1"}})


def test_findings_entered_after_the_diagnosis_are_excluded_from_the_decision_state():
    case = Case([Answered({"gaze": 0}), OutcomeRecorded("lvo"), Answered({"gaze": 2})])
    case.add_event(DestinationDecided("thrombectomy_centre"))
    state = case.state_at_decision()
    assert (state.form, state.decision, state.diagnosis) == ({"gaze": 0}, None, "lvo")


def test_undoing_an_attachment_also_undoes_its_extensions():
    """One monitor ran for two patients: only the second's part is attached, then all in error."""
    full_recording = make_recording(sbp={0: 220, 40: 150, 43: 155})
    key = get_recording_key(full_recording)
    second_patient = replace(
        full_recording,
        readings={
            "sbp": full_recording.readings["sbp"].slice_since(to_wall_clock(get_time_at_minute(40)))
        },
    )
    case = Case(
        [
            RecordingAttached(
                key,
                second_patient.slice_until(get_time_at_minute(40)).to_bytes(),
                at=get_time_at_minute(40),
            ),
            RecordingDetached(at=get_time_at_minute(41)),
            RecordingAttached(
                key,
                full_recording.slice_until(get_time_at_minute(42)).to_bytes(),
                at=get_time_at_minute(42),
            ),
            RecordingExtended(key, full_recording.to_bytes(), at=get_time_at_minute(43)),
            Undone(at=get_time_at_minute(44)),
            Undone(at=get_time_at_minute(44)),
        ]
    )
    assert case.get_state().recording.readings["sbp"].values.tolist() == [150]
    assert case.get_state(get_time_at_minute(43)).recording.readings["sbp"].values.tolist() == [
        220,
        150,
        155,
    ]
