"""A recording that was removed from a case is in no export, nor is anything derived from it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.file import read_case_file, write_case_file
from ingest.cases.redaction import redact_removed_recordings
from ingest.recording import Recording
from tests.ingest.cases.builders import get_time_at_minute, make_recording, make_result

OWN_RECORDING = make_recording(sbp={0: 141, 1: 142})
# It has the same key as OWN_RECORDING, as two vitals tables with the same first time do.
OTHER_RECORDING = replace(make_recording(sbp={0: 231, 1: 232}), patient_id="Other patient")


def attach(recording, minutes):
    return events.RecordingAttached.from_recording(recording, at=get_time_at_minute(minutes))


def list_stored_pressures(case):
    recordings = [Recording.from_bytes(e.data) for e in case.events if hasattr(e, "data")]
    return {value for recording in recordings for value in recording.readings["sbp"].values}


@pytest.mark.parametrize("passphrase", [None, "several long words"])
@pytest.mark.parametrize(
    ("removal", "expected_pressures"),
    [
        ([events.RecordingDetached(at=get_time_at_minute(6))], set()),
        ([events.Undone(at=get_time_at_minute(6))] * 3, set()),
        ([attach(OWN_RECORDING, 6)], {141, 142}),
    ],
    ids=["detached", "undone", "replaced"],
)
def test_export_omits_removed_recording(tmp_path, passphrase, removal, expected_pressures):
    extended_data = OTHER_RECORDING.with_reading("sbp", get_time_at_minute(3), 233).to_bytes()
    case = Case(
        [
            events.Answered({"age": 70}, at=get_time_at_minute(0)),
            attach(OTHER_RECORDING, 2),
            events.RecordingExtended(
                events.get_recording_key(OTHER_RECORDING), extended_data, at=get_time_at_minute(3)
            ),
            events.ReadingExcluded(
                "sbp", get_time_at_minute(1).replace(tzinfo=None), at=get_time_at_minute(4)
            ),
            events.ResultShown(
                make_result("stroke_unit", probabilities={"lvo": 0.1}), at=get_time_at_minute(4)
            ),
            events.DestinationDecided("stroke_unit", at=get_time_at_minute(5)),
            *removal,
            events.ResultShown(make_result("thrombectomy_centre"), at=get_time_at_minute(6)),
        ]
    )
    write_case_file(path := tmp_path / "export.ictuscase", [case], passphrase)
    [copy] = read_case_file(path, passphrase)
    assert list_stored_pressures(copy) == expected_pressures
    assert not any(isinstance(event, events.ReadingExcluded) for event in copy.events)
    results = [event.result for event in copy.events if isinstance(event, events.ResultShown)]
    assert results == [make_result("thrombectomy_centre")]
    assert copy.get_state().observe().features == case.get_state().observe().features
    assert list_stored_pressures(case) >= {231, 232, 233}


@pytest.mark.parametrize(
    "restoration", [events.Undone(at=get_time_at_minute(4)), attach(OWN_RECORDING, 4)]
)
def test_recording_removed_by_mistake_and_restored_is_kept(restoration):
    case = Case(
        [attach(OWN_RECORDING, 2), events.RecordingDetached(at=get_time_at_minute(3)), restoration]
    )
    assert redact_removed_recordings(case).events == case.events


EVENT_FACTORIES = (
    lambda minutes: attach(OWN_RECORDING, minutes),
    lambda minutes: attach(OTHER_RECORDING, minutes),
    lambda minutes: events.RecordingDetached(at=get_time_at_minute(minutes)),
    lambda minutes: events.Undone(at=get_time_at_minute(minutes)),
    lambda minutes: events.ReadingsTyped({"sbp": 100 + minutes}, at=get_time_at_minute(minutes)),
    lambda minutes: events.ReadingExcluded(
        "sbp", get_time_at_minute(1), at=get_time_at_minute(minutes)
    ),
    lambda minutes: events.ReadingExcluded(
        "sbp", get_time_at_minute(minutes - 1), at=get_time_at_minute(minutes)
    ),
)


@given(st.lists(st.sampled_from(EVENT_FACTORIES), min_size=1, max_size=12))
def test_redaction_keeps_the_final_state_and_no_other_recording(factories):
    case = Case(create_event(minutes) for minutes, create_event in enumerate(factories, 2))
    redacted, attachment = redact_removed_recordings(case), case.get_state().attachment
    assert redacted.get_state().recording == case.get_state().recording
    expected = set(attachment.original.readings["sbp"].values) if attachment else set()
    assert list_stored_pressures(redacted) == expected
