"""Examinations, glucose readings and treatments in a case and in its de-identified copy."""

from datetime import timedelta, timezone

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.deidentify import deidentify
from ingest.cases.result import ShownExamination, ShownScale, ShownScaleItem
from ingest.cases.stored_text import store_text
from ingest.cases.validation import validate_event
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.schema.catalogue import EPISODE_TIME_FIELDS
from ingest.schema.consistency import find_form_conflicts
from tests.ingest.cases.builders import get_time_at_minute, make_episode_case, make_result


def make_case(*entries):
    """Return a case of `entries`, one a minute."""
    return Case(
        msgspec.structs.replace(entry, at=get_time_at_minute(minute))
        for minute, entry in enumerate(entries)
    )


def list_answers(case):
    return [item.answers for item in case.get_state().observe().examinations]


def list_glucose(case):
    return [item.value for item in case.get_state().observe().glucose_readings]


def test_new_examination_is_empty_and_history_carries_forward():
    case = make_case(events.Answered({"age": 70, "gaze": 2}), events.ExaminationStarted())
    assert list_answers(case) == [{"gaze": 2}, {}]
    assert case.get_state().form == {"age": 70}
    assert case.get_state().observe().for_examination(1).form["gaze"] == 2
    case.add_event(events.Undone(at=get_time_at_minute(2)))
    assert list_answers(case) == [{"gaze": 2}]


def test_empty_examination_is_reused_and_timed_by_its_first_answer():
    case = make_case(
        events.Answered({"gaze": 2}),
        events.ExaminationStarted(),
        events.ExaminationStarted(),
        events.Answered({"face": 1}),
        events.Answered({"gaze": 0}),
    )
    _, second = case.get_state().observe().examinations
    assert second.assessed_at == get_time_at_minute(3)
    assert second.answered_at == {"face": get_time_at_minute(3), "gaze": get_time_at_minute(4)}


def test_correction_changes_only_its_examination():
    assert list_answers(make_episode_case()) == [
        {"arm_right": 4, "leg_right": 4, "gaze": 1},
        {"arm_right": 1},
    ]


def test_glucose_is_measured_corrected_deleted_and_undone():
    entries = (
        events.GlucoseMeasured({"glucose_mg_dl": 42}),
        events.GlucoseMeasured({"glucose_mg_dl": 13}),
        events.Answered({"glucose_mg_dl": 130, "glucose_mmol_l": None}),
        events.Answered({"glucose_mmol_l": 2.4}, glucose_number=1),
        events.Answered({"glucose_mg_dl": None, "glucose_mmol_l": None}),
        events.Undone(),
    )
    histories = [list_glucose(make_case(*entries[:count])) for count in range(2, 7)]
    assert histories == [[42, 13], [42, 130], [2.4, 130], [2.4], [2.4, 130]]
    assert make_case(*entries[:5]).get_state().form == {"glucose_mmol_l": 2.4}


def test_repeated_dose_keeps_the_first_time_and_clearing_removes_both():
    dose = events.TreatmentGiven("anticonvulsant_at")
    state = make_case(dose, dose).get_state()
    assert state.form == {"anticonvulsant_at": get_time_at_minute(0)}
    assert [item.time for item in state.observe().treatments] == [*map(get_time_at_minute, (0, 1))]
    cleared = make_case(dose, dose, events.Answered({"anticonvulsant_at": None}))
    assert cleared.get_state().observe().treatments == ()


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize(
    "now",
    [
        get_time_at_minute(-45),
        get_time_at_minute(15).astimezone(timezone(timedelta(hours=1))),
        get_time_at_minute(15).astimezone(timezone(timedelta(hours=3))),
    ],
    ids=["clock set back", "daylight saving ends", "daylight saving starts"],
)
def test_clock_change_keeps_the_untreated_pressure_and_validity(now, is_recorded):
    case = make_episode_case()
    if is_recorded:
        case.add_event(events.Answered({"sex": "male"}, at=now))
    observation = case.get_state().observe(now)
    assert (observation.columns["sbp"], observation.latest["sbp"][1]) == (228, 165)
    assert observation.warnings == ()
    assert [item.is_valid for item in observation.examinations] == [False, True]
    assert find_form_conflicts(observation.form) == []


@pytest.mark.parametrize(
    "event",
    [
        events.ExaminationStarted({"id": "Zacarias"}),
        events.ExaminationStarted({"gaze": 7}),
        events.GlucoseMeasured({"notes": "Zacarias"}),
        events.TreatmentGiven("notes"),
        events.Answered({"gaze": 1}, examination_number=0),
        events.Answered({"glucose_mg_dl": 90}, glucose_number=-1),
    ],
)
def test_invalid_episode_event_is_rejected(event):
    with pytest.raises(InputError):
        validate_event(event)


def test_deidentified_episode_has_no_identifier():
    text = msgspec.json.encode(deidentify(make_episode_case()).events).decode()
    assert not [secret for secret in ("Zacarias", "2026", "witness", "allergies") if secret in text]


@settings(max_examples=25, derandomize=True)
@given(st.integers(-3, 14), st.integers(-3, 14), st.integers(1, 13), st.integers(0, 59))
def test_deidentified_clock_times_are_rounded_without_changing_results(
    pressure_minute, glucose_minute, departure_minute, second
):
    delay = timedelta(seconds=second, milliseconds=250)
    case = Case(
        msgspec.structs.replace(event, at=event.at + delay) for event in make_episode_case().events
    )
    times = {
        "antihypertensive_at": get_time_at_minute(pressure_minute),
        "glucose_given_at": get_time_at_minute(glucose_minute),
        "departed_at": get_time_at_minute(departure_minute),
        "arrived_at": get_time_at_minute(14),
    }
    case.add_event(events.Answered(times, at=get_time_at_minute(16) + delay))
    original, copy = case.get_state().observe(), deidentify(case).get_state().observe()
    assert copy.features == original.features
    assert [e.is_valid for e in copy.examinations] == [e.is_valid for e in original.examinations]
    assert find_form_conflicts(copy.form) == []
    for name in EPISODE_TIME_FIELDS.intersection(times):
        error = (copy.assessed_at - copy.form[name]) - (original.assessed_at - times[name])
        assert timedelta() < error < timedelta(minutes=15)


def test_deidentified_result_does_not_reveal_an_age_over_89():
    scales = {"madrid_direct": ShownScale(-7, -7, False), "race": ShownScale(9, 9, True)}
    result = make_result(
        scale_name="madrid_direct",
        scale_items=(ShownScaleItem(store_text(Message("Age")), -11, -11),),
        examinations=(ShownExamination(1, scales), ShownExamination(2, scales)),
    )
    case = make_case(
        events.Answered({"age": 96, "madrid_direct": -7}),
        events.ExaminationStarted({"madrid_direct": -7}),
        events.ResultShown(result),
    )
    text = msgspec.json.encode(deidentify(case).events).decode()
    assert '"race"' in text and ":-7" not in text and ":-11" not in text
