"""Grades a finished scenario against its answer key and the protocol."""

from dataclasses import dataclass
from typing import Final

from app.pages.teaching.answer_key import (
    list_accepted_destinations,
    list_expected_treatments,
    play_answer_key,
)
from app.pages.teaching.checks import CHECK_BY_FIELD, CHECKS, EXAMINATION_CHECKS
from app.pages.teaching.finding_grades import GradedFinding, grade_findings
from app.pages.teaching.pre_alert import Omission, list_omissions
from app.pages.teaching.scenario_run import ScenarioRun
from ingest.core.message import Message
from ingest.schema.catalogue import NIHSS_ITEMS, POSTERIOR_SIGNS
from models.bundle import Bundle
from models.triage.destination import DESTINATION_LABELS, DestinationKind
from models.triage.protocol import TriageProtocol
from models.triage.result import TriageResult

DESTINATION_CHOICES: Final[dict[DestinationKind, Message]] = {
    **DESTINATION_LABELS,
    "undecided": Message("Treat first, examine again"),
}
_POSTERIOR_CHECK_ITEMS = ("consciousness", "language", "dysarthria", *POSTERIOR_SIGNS)


@dataclass(frozen=True)
class GradedScenario:
    """The trainee's `run` beside the answer key's, with the triage of each one's record."""

    run: ScenarioRun
    key_run: ScenarioRun
    trainee_triage: TriageResult
    key_triage: TriageResult
    findings: tuple[GradedFinding, ...]
    omissions: tuple[Omission, ...]

    @property
    def chosen_destination(self) -> DestinationKind:
        """The trainee's final destination."""
        return self.run.destination or "undecided"

    @property
    def accepted_destinations(self) -> tuple[DestinationKind, ...]:
        """The final destinations that count as correct."""
        return list_accepted_destinations(self.run.lesson, self.key_triage)

    @property
    def is_destination_correct(self) -> bool:
        """Whether the chosen destination is an accepted one."""
        return self.chosen_destination in self.accepted_destinations

    @property
    def is_verdict_correct(self) -> bool:
        """Whether the protocol's scale has the key's verdict, where the key decides it."""
        return self.key_triage.score.positive in (None, self.trainee_triage.score.positive)

    @property
    def correct_finding_count(self) -> int:
        """The count of graded findings that match the answer key."""
        return sum(finding.is_correct for finding in self.findings)

    @property
    def skipped_checks(self) -> list[str]:
        """The names of the required checks that were not made, or not repeated after a change."""
        lesson = self.run.lesson
        if not lesson.hides_findings:
            return []
        skipped = {CHECK_BY_FIELD[item.name] for item in self.findings if not item.was_examined}
        required = {CHECK_BY_FIELD.get(name, "") for name in lesson.compute_values()}
        performed = {action.subject for action in self.run.list_actions("check")}
        skipped |= required - performed - EXAMINATION_CHECKS.keys()
        if self._has_unmeasured_glucose():
            skipped.add("glucose")
        return [name for name in CHECKS if name in skipped]

    @property
    def missed_treatments(self) -> list[str]:
        """The fields of the key's treatments that the trainee did not record."""
        given = {action.subject for action in self.run.list_actions("treatment")}
        return [name for name in list_expected_treatments(self.run.lesson) if name not in given]

    @property
    def is_passed(self) -> bool:
        """Whether destination and verdict are correct, with no check or treatment missed."""
        is_complete = not self.skipped_checks and not self.missed_treatments
        return is_complete and self.is_destination_correct and self.is_verdict_correct

    def _has_unmeasured_glucose(self) -> bool:
        """Return whether the glucose changed after it was last measured."""
        run = self.run
        times = [item.seconds for item in run.list_actions("check") if item.subject == "glucose"]
        measured = run.compute_true_values(max(times, default=0))
        final = run.compute_true_values(run.seconds)
        return any(measured.get(name) != final.get(name) for name in CHECKS["glucose"].fields)


def grade_scenario(
    run: ScenarioRun, bundle: Bundle | None, protocol: TriageProtocol
) -> GradedScenario:
    """Grade the finished `run` against the answer key under `protocol` and the model `bundle`."""
    key_run = play_answer_key(run.lesson, bundle, protocol)
    trainee_triage = run.compute_triage(None, protocol)
    key_triage = key_run.compute_triage(bundle, protocol)
    return GradedScenario(
        run=run,
        key_run=key_run,
        trainee_triage=trainee_triage,
        key_triage=key_triage,
        findings=tuple(grade_findings(run, _list_required_items(key_triage))),
        omissions=tuple(list_omissions(trainee_triage, key_triage)),
    )


def _list_required_items(key: TriageResult) -> set[str]:
    """Return the scales' items and, if the scale is negative, the signs that it cannot detect."""
    scales = key.protocol.scales
    names = {*scales["race"].items, *scales[key.protocol.scale.name].items}
    if key.score.positive is False:
        names.update(_POSTERIOR_CHECK_ITEMS)
        names.update(name for name in NIHSS_ITEMS if key.routing_examination.answers.get(name))
    if any(examination.answers.get("consciousness") for examination in key.examinations):
        names.add("consciousness")
    return names
