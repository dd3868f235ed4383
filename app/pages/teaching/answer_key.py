"""The answer key: a faultless run of a lesson, through the same engine as the trainee's."""

from collections.abc import Iterable
from typing import Final

from app.pages.teaching.checks import CHECKS, EXAMINATION_CHECKS, QUESTION_CHECKS
from app.pages.teaching.lesson import Lesson
from app.pages.teaching.scenario_run import ScenarioRun
from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    ExaminationStarted,
    GlucoseMeasured,
    OutcomeRecorded,
    TreatmentGiven,
)
from ingest.episode import select_examination_answers, select_history_answers
from ingest.schema.catalogue import GLUCOSE_FIELDS, TREATMENT_FIELDS
from ingest.schema.field import FieldValue
from models.bundle import Bundle
from models.triage.destination import DestinationKind
from models.triage.protocol import TriageProtocol
from models.triage.result import TriageResult
from models.triage.vital_alerts import has_low_glucose

_RECORDING_SECONDS: Final = 10  # The time to record one check's findings. An assumption.
_GLUCOSE_TREATMENT: Final = "glucose_given_at"
_STROKE_DESTINATIONS: Final[tuple[DestinationKind, ...]] = ("thrombectomy_centre", "stroke_unit")


def list_expected_treatments(lesson: Lesson) -> list[str]:
    """Return the fields of the treatments that trigger a stage of `lesson`."""
    triggers = {stage.trigger for stage in lesson.stages}
    return [name for name in TREATMENT_FIELDS if name in triggers]


def list_accepted_destinations(lesson: Lesson, triage: TriageResult) -> tuple[DestinationKind, ...]:
    """Return the destinations of `lesson` or, if it lists none, that of the key's `triage`.

    If the key is too incomplete for the scale, both stroke destinations are accepted.
    """
    kind = triage.destination.kind
    is_incomplete = kind == "undecided" and not has_low_glucose(triage.observation)
    return lesson.destinations or (_STROKE_DESTINATIONS if is_incomplete else (kind,))


def play_answer_key(lesson: Lesson, bundle: Bundle | None, protocol: TriageProtocol) -> ScenarioRun:
    """Return a finished run of `lesson` that makes every check and follows `protocol`."""
    run, treatments = ScenarioRun(lesson), list_expected_treatments(lesson)
    for index in lesson.artefact_indices:
        run.toggle_reading(index)
    _record_checks(run, ["glucose"])
    if _GLUCOSE_TREATMENT in treatments and has_low_glucose(run.observe()):
        treatments.remove(_GLUCOSE_TREATMENT)
        run.add_entry(TreatmentGiven(_GLUCOSE_TREATMENT))
    _record_checks(run, [*EXAMINATION_CHECKS, *QUESTION_CHECKS])
    for dose in run.list_actions("treatment"):  # The destination depends on the glucose's effect.
        minutes = min(stage.minutes for stage in lesson.stages if stage.trigger == dose.subject)
        run.advance_clock(max(0, dose.seconds + 60 * minutes - run.seconds + 1))
    _record_changes(run)
    for name in treatments:
        run.add_entry(TreatmentGiven(name))
    while run.next_step != "update":
        if run.next_step == "drive":
            run.drive_on()
        _record_changes(run)
        triage = run.compute_triage(bundle, protocol)
        accepted, kind = list_accepted_destinations(lesson, triage), triage.destination.kind
        run.choose_destination(kind if kind in accepted else accepted[0])
        if run.next_step == "pre_alert":
            run.send_pre_alert()
            run.depart()
    run.send_update()
    return run


def build_replay_case(lesson: Lesson, protocol: TriageProtocol) -> Case:
    """Return the answer key's run of `lesson` under `protocol` as a case, with its diagnosis."""
    run = play_answer_key(lesson, None, protocol)
    case = run.build_case()
    case.add_event(OutcomeRecorded(lesson.diagnosis, at=run.now))
    return case


def _record_checks(run: ScenarioRun, names: Iterable[str]) -> None:
    """Make each check of `names` that reveals a value, and record the values."""
    for name in names:
        if _select_true_values(run, CHECKS[name].fields):
            run.perform_check(name)
            values = _select_true_values(run, CHECKS[name].fields)
            run.add_entry(GlucoseMeasured(values) if name == "glucose" else Answered(values))
            run.advance_clock(_RECORDING_SECONDS)


def _select_true_values(run: ScenarioRun, names: Iterable[str]) -> dict[str, FieldValue]:
    values = run.compute_true_values(run.seconds)
    return {name: values[name] for name in names if name in values}


def _record_changes(run: ScenarioRun) -> None:
    """Repeat the checks whose values have changed, until the record matches the patient."""
    for _ in range(len(run.lesson.stages) + 1):
        form, values = run.observe().form, run.compute_true_values(run.seconds)
        changes = {name: value for name, value in values.items() if form.get(name) != value}
        has_new_glucose = not changes.keys().isdisjoint(GLUCOSE_FIELDS)
        if has_new_glucose:
            _record_checks(run, ["glucose"])
        history = select_history_answers(changes)
        if history := {key: val for key, val in history.items() if key not in GLUCOSE_FIELDS}:
            run.add_entry(Answered(history))
        findings = select_examination_answers(changes)
        if findings.keys() & form.keys() or not run.observe().examinations[-1].is_valid:
            if not findings and not has_new_glucose:
                return
            for name, check in EXAMINATION_CHECKS.items():
                if has_new_glucose or not findings.keys().isdisjoint(check.fields):
                    run.perform_check(name)
            values = run.compute_true_values(run.seconds)
            run.add_entry(ExaminationStarted(select_examination_answers(values)))
        elif findings:
            for name, check in EXAMINATION_CHECKS.items():
                if not findings.keys().isdisjoint(check.fields):
                    run.perform_check(name)
            run.add_entry(Answered(findings))
