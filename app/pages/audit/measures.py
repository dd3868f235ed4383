"""The definition of every figure of the audit, as a function of one case's summary."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Final, NamedTuple

from app.pages.audit.confidence_intervals import AuditEstimate, estimate_median, estimate_proportion
from app.storage.case_summary import CaseSummary
from ingest.core.message import Message

SCENE_TARGET_MINUTES: Final = 15
DECISION_SOURCES: Final = {
    "protocol": Message("Protocol"),
    "model": Message("Model"),
    "physician": Message("Physician"),
}


@dataclass(frozen=True)
class Measure:
    """A proportion of cases or, if `is_duration`, a median in minutes.

    Attributes:
        read_value: Returns a case's flag or minutes, or None if the case does not count.
        source: The key in `DECISION_SOURCES` of the decision that is judged, if any.
        needs_decision: Whether only the cases that `source` decided count.
        is_higher_better: Whether the cases to review are those whose flag is False.
        target: The proportion that the chart marks.
        csv_name: The export's `measure`, if it is not `label`.
    """

    label: Message
    meaning: str
    read_value: Callable[[CaseSummary], float | None]
    source: str = ""
    needs_decision: bool = False
    is_duration: bool = False
    is_higher_better: bool = False
    target: float | None = None
    csv_name: str = ""

    def compute_estimate(self, cases: Iterable[CaseSummary]) -> AuditEstimate:
        """Return the measure over those of `cases` that count, with its 95 % interval."""
        values = [value for value in map(self.read_value, cases) if value is not None]
        if self.is_duration:
            return estimate_median(values)
        return estimate_proportion(values.count(True), len(values))

    def list_case_values(self, cases: Iterable[CaseSummary]) -> list[tuple[CaseSummary, float]]:
        """Return those of `cases` that count, with their values: worst first, then newest."""
        sign = 1 if self.is_higher_better else -1
        entries = [(case, value) for case in cases if (value := self.read_value(case)) is not None]
        return sorted(
            entries, key=lambda entry: (sign * entry[1], -entry[0].started_at.timestamp())
        )


class TriageMetric(NamedTuple):
    """The proportion `numerator_cell` / (`numerator_cell` + `complement_cell`).

    A cell of the confusion matrix is (has an LVO, was directed to the thrombectomy centre).
    """

    label: Message
    meaning: Message
    numerator_cell: tuple[bool, bool]
    complement_cell: tuple[bool, bool]

    def create_measure(self, source: str) -> Measure:
        """Return the metric for the decisions of `source`, a key of `DECISION_SOURCES`."""
        flags = {self.numerator_cell: True, self.complement_cell: False}
        get_decision = attrgetter(f"decisions.{source}")

        def read_flag(case: CaseSummary) -> bool | None:
            return (
                flags.get((case.diagnosis == "lvo", get_decision(case))) if case.diagnosis else None
            )

        has_lvo, was_sent_direct = self.numerator_cell
        return Measure(
            self.label,
            self.meaning,
            read_flag,
            source,
            needs_decision=True,
            is_higher_better=has_lvo == was_sent_direct,
        )


_TRUE_POSITIVE = (True, True)
_FALSE_NEGATIVE = (True, False)
_FALSE_POSITIVE = (False, True)
_TRUE_NEGATIVE = (False, False)
TRIAGE_METRICS: Final = (
    TriageMetric(
        Message("Under-triage"), Message("Of LVO, not sent direct"), _FALSE_NEGATIVE, _TRUE_POSITIVE
    ),
    TriageMetric(
        Message("Over-triage"),
        Message("Of those sent direct, no LVO"),
        _FALSE_POSITIVE,
        _TRUE_POSITIVE,
    ),
    TriageMetric(
        Message("Sensitivity"), Message("Of LVO, sent direct"), _TRUE_POSITIVE, _FALSE_NEGATIVE
    ),
    TriageMetric(
        Message("Specificity"),
        Message("Of no LVO, not sent direct"),
        _TRUE_NEGATIVE,
        _FALSE_POSITIVE,
    ),
    TriageMetric(
        Message("Negative predictive value"),
        Message("Of those not sent, no LVO"),
        _TRUE_NEGATIVE,
        _FALSE_NEGATIVE,
    ),
)


def create_unanswered_measure(source: str) -> Measure:
    """Return the proportion of diagnosed cases in which `source` gave no decision."""
    return Measure(
        Message("No answer"),
        Message("Left out of the figures above"),
        lambda case: getattr(case.decisions, source) is None if case.diagnosis else None,
        source,
    )


def _create_process_reader(attribute: str) -> Callable[[CaseSummary], float | None]:
    get_value = attrgetter(attribute)
    return lambda case: None if case.process is None else get_value(case.process)


def _is_scene_time_on_target(case: CaseSummary) -> bool | None:
    minutes = case.process.scene_minutes if case.process else None
    return None if minutes is None else minutes < SCENE_TARGET_MINUTES


def _has_departed_from_protocol(case: CaseSummary) -> bool | None:
    protocol, physician = case.decisions.protocol, case.decisions.physician
    return None if protocol is None or physician is None else protocol != physician


def _has_lvo(case: CaseSummary) -> bool | None:
    return case.diagnosis == "lvo" if case.diagnosis else None


def _create_record_measure(label: Message, attribute: str) -> Measure:
    return Measure(
        label, Message("Of all cases"), _create_process_reader(attribute), is_higher_better=True
    )


PROCESS_MEASURES: Final = (
    Measure(
        Message("Time on scene"),
        Message("Median, on scene to departure"),
        _create_process_reader("scene_minutes"),
        is_duration=True,
    ),
    Measure(
        Message("On scene under 15 min"),
        Message("Dashed line: the target, 90 %"),
        _is_scene_time_on_target,
        is_higher_better=True,
        target=0.9,
    ),
    Measure(
        Message("Onset to door"),
        Message("Median, from last known well"),
        _create_process_reader("onset_to_door_minutes"),
        is_duration=True,
    ),
    Measure(
        Message("Pre-alert given"),
        Message("Of those transported"),
        _create_process_reader("has_pre_alert"),
        is_higher_better=True,
    ),
    _create_record_measure(Message("Last known well recorded"), "has_last_known_well"),
    _create_record_measure(Message("Glucose recorded"), "has_glucose"),
    _create_record_measure(Message("Scale recorded"), "has_scale"),
    _create_record_measure(Message("Anticoagulants recorded"), "has_anticoagulant_answer"),
)
OVERALL_MEASURES: Final = (
    Measure(
        Message("First entry to decision, median"),
        "",
        lambda case: case.decisions.minutes_to_decision,
        is_duration=True,
        csv_name="Time on scene: first entry to decision, median",
    ),
    Measure(
        Message("Cases with a diagnosis"),
        "",
        lambda case: bool(case.diagnosis),
        is_higher_better=True,
    ),
    Measure(Message("LVO among them"), "", _has_lvo),
    Measure(Message("The physician departed from the protocol"), "", _has_departed_from_protocol),
    Measure(
        Message("The model said it was uncertain"),
        "",
        lambda case: None if case.decisions.model is None else case.decisions.model_was_uncertain,
    ),
)
CALIBRATION_MEASURE: Final = Measure(
    Message("Calibration of the model"),
    Message("LVO observed, by the model's probability (%). Dashed line: expected."),
    lambda case: None if case.decisions.lvo_probability is None else _has_lvo(case),
)
MEASURES_BY_SOURCE: Final = (
    *([metric.create_measure(source) for source in DECISION_SOURCES] for metric in TRIAGE_METRICS),
    [create_unanswered_measure(source) for source in DECISION_SOURCES],
)
"""One row per metric, with one measure for each of `DECISION_SOURCES`."""
MONTHLY_TRIAGE_MEASURES: Final = tuple(
    metric.create_measure("physician") for metric in TRIAGE_METRICS[:2]
)
"""Under- and over-triage of the confirmed destinations."""
