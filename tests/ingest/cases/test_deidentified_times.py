"""A de-identified copy does not reveal the minute or second at which its case started."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.deidentify import deidentify
from ingest.cases.result import ShownAlert
from ingest.cases.stored_text import restore_text, store_text
from ingest.core.message import Message
from tests.ingest.cases.builders import START, get_time_at_minute, make_recording, make_result

MICROSECONDS_PER_MINUTE = 60_000_000


def create_case_with_onset(started_at, onset):
    return Case(
        [
            events.Answered({"age": 70}, at=started_at),
            events.Answered({"last_known_well": onset}, at=started_at + timedelta(seconds=47.3)),
        ]
    )


@pytest.mark.parametrize("onset", [get_time_at_minute(-720), get_time_at_minute(-30), START])
@given(st.integers(1000, 15 * MICROSECONDS_PER_MINUTE))
def test_cases_in_one_quarter_hour_have_identical_copies(onset, microseconds):
    case = create_case_with_onset(START + timedelta(microseconds=microseconds), onset)
    assert (
        deidentify(case).events
        == deidentify(create_case_with_onset(get_time_at_minute(15), onset)).events
    )


@given(st.integers(0, 60 * MICROSECONDS_PER_MINUTE), st.integers(0, 1500))
def test_time_since_onset_is_overstated_by_under_15_minutes(microseconds, minutes_before):
    case = create_case_with_onset(
        START + timedelta(microseconds=microseconds), get_time_at_minute(-minutes_before)
    )
    original, copy = (
        state.at - state.form["last_known_well"]
        for state in (case.get_state(), deidentify(case).get_state())
    )
    assert timedelta(milliseconds=-1) < copy - original < timedelta(minutes=15)


def test_onset_given_as_minutes_ago_keeps_whole_minutes():
    entered_at = START + timedelta(seconds=37.654321)
    onset = (entered_at - timedelta(minutes=20)).replace(microsecond=0)
    state = deidentify(Case([events.Answered({"found_at": onset}, at=entered_at)])).get_state()
    assert state.at - state.form["found_at"] == timedelta(minutes=20)


def test_a_rounded_time_found_does_not_precede_an_onset_given_as_minutes_ago():
    entered_at = START + timedelta(minutes=20, seconds=7)
    answers = {"found_at": START, "last_known_well": entered_at - timedelta(minutes=30)}
    state = deidentify(Case([events.Answered(answers, at=entered_at)])).get_state()
    assert state.form["found_at"] == state.form["last_known_well"]
    assert state.at - state.form["found_at"] == timedelta(minutes=30)


def test_alerts_that_count_from_a_clock_time_do_not_reveal_the_minute():
    def make_result_event(hours, at, *other_alerts):
        text = Message(
            "Anticoagulated: {drug}, last dose {hours} h ago.",
            drug=Message("Apixaban"),
            hours=hours,
        )
        alerts = (ShownAlert("anticoagulant", store_text(text), "critical"), *other_alerts)
        return events.ResultShown(make_result(alerts=alerts), at=at)

    def create_case(start_minute):
        time = get_time_at_minute
        answers = {"anticoagulant_last_dose": time(-120), "last_known_well": time(-180)}
        closing = ShownAlert("window_closing", store_text(Message("The window closes.")))
        return Case(
            [
                events.Answered(answers, at=time(start_minute)),
                make_result_event(2, time(start_minute)),
                make_result_event(3, time(60)),
                make_result_event(3, time(70), closing),
            ]
        )

    first, second = deidentify(create_case(5)), deidentify(create_case(12))
    assert first.events == second.events
    (alert,) = first.get_state().result_event.result.alerts
    assert restore_text(alert.text) == "Anticoagulated: Apixaban."


def test_readings_timed_to_whole_minutes_do_not_reveal_the_second():
    def create_case(second):
        started_at = START + timedelta(seconds=second)
        typed_at = started_at + timedelta(seconds=5)
        return Case(
            [
                events.RecordingAttached.from_recording(
                    make_recording(sbp={-4: 150, -2: 260}), at=started_at
                ),
                events.ReadingsTyped({"sbp": 99}, at=typed_at),
                events.ReadingExcluded("sbp", get_time_at_minute(-2), at=typed_at),
                events.ReadingExcluded("sbp", typed_at, at=typed_at),
            ]
        )

    first, second = deidentify(create_case(7.25)), deidentify(create_case(12))
    assert first.events == second.events
    assert first.get_state().recording.readings["sbp"].values.tolist() == [150]


def test_exact_interval_in_a_version_1_copy_is_rounded_when_exported_again():
    answer = events.Answered({"found_at": get_time_at_minute(-727.4)}, at=START)
    state = deidentify(Case([answer], deidentified=True)).get_state()
    assert state.at - state.form["found_at"] == timedelta(minutes=735)
