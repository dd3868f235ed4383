"""Grades each recorded finding against the patient's state when it was examined."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

from app.pages.teaching.checks import CHECK_BY_FIELD
from app.pages.teaching.scenario_run import ScenarioRun
from ingest.core.times import compute_minutes_between
from ingest.episode import ExaminationRecord
from ingest.schema.catalogue import EXAMINATION_FIELDS, FIELDS, POSTERIOR_SIGNS
from ingest.schema.field import FieldValue

# The rapid examination records one of these rows by tapping only its abnormal signs.
_MULTI_SELECT_ROWS = (POSTERIOR_SIGNS, ("language", "dysarthria"))


class GradedFinding(NamedTuple):
    """The trainee's value for the field `name`, or None if unanswered, and the expected value.

    `since_seconds` is when the patient began to have `expected`.
    """

    name: str
    given: FieldValue | None
    expected: FieldValue
    since_seconds: float
    was_examined: bool

    @property
    def is_correct(self) -> bool:
        """Whether `given` equals `expected`. A guess is never correct."""
        return self.was_examined and self.given == self.expected


def grade_findings(run: ScenarioRun, required_names: Collection[str]) -> list[GradedFinding]:
    """Return a grade for each value that an examination item had during `run`.

    A value is graded if the trainee answered it, or if its item is in `required_names` and the
    patient had it at or after departure. So treating before examining is not penalized.
    """
    examinations = run.observe().examinations
    departure = next((action.seconds for action in run.list_actions("departure")), run.seconds)
    findings = []
    for name in (name for name in FIELDS if name in EXAMINATION_FIELDS):
        check = CHECK_BY_FIELD.get(name)
        check_times = [item.seconds for item in run.list_actions("check") if item.subject == check]
        # An answer describes the patient at the latest check since the item's previous answer.
        answers, previous_seconds = [], -1.0
        for seconds, value in _iter_answers(run, examinations, name):
            times = (time for time in check_times if previous_seconds < time <= seconds)
            answers.append((max(times, default=seconds), value))
            previous_seconds = seconds
        needs_check = run.lesson.hides_findings and check is not None
        for start, end, expected in _iter_true_intervals(run, name):
            given = next((value for time, value in reversed(answers) if start <= time < end), None)
            if given is not None or (name in required_names and end > departure):
                was_examined = not needs_check or any(start <= time < end for time in check_times)
                findings.append(GradedFinding(name, given, expected, start, was_examined))
    return sorted(findings, key=lambda finding: finding.since_seconds)


def _iter_answers(
    run: ScenarioRun, examinations: Collection[ExaminationRecord], name: str
) -> Iterator[tuple[float, FieldValue]]:
    """Yield the time in seconds and the value of each examination's answer to `name`."""
    row = next((row for row in _MULTI_SELECT_ROWS if name in row), ())
    for record in examinations:
        if source := next((key for key in (name, *row) if key in record.answers), None):
            time = record.answered_at.get(source, record.assessed_at)
            normal_value = False if FIELDS[name].kind == "flag" else 0
            seconds = 60 * compute_minutes_between(run.lesson.assessed_at, time)
            yield seconds, record.answers.get(name, normal_value)


def _iter_true_intervals(run: ScenarioRun, name: str) -> Iterator[tuple[float, float, FieldValue]]:
    """Yield the start and end in seconds, and the value, of each period of constant `name`."""
    start, value = 0.0, run.compute_true_values(0).get(name)
    for action in run.list_actions("stage"):
        if (new_value := run.compute_true_values(action.seconds).get(name)) != value:
            if value is not None:
                yield start, action.seconds, value
            start, value = action.seconds, new_value
    if value is not None:
        yield start, math.inf, value
