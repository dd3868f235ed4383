"""Selects the audited cases and computes their figures: overall, by month and by probability."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean
from typing import Final, NamedTuple

from app.pages.audit.confidence_intervals import AuditEstimate
from app.pages.audit.measures import CALIBRATION_MEASURE, Measure
from app.pages.audit.periods import Quarter, abbreviate_month, format_month, get_month_index
from app.storage.case_summary import CaseSummary
from ingest.cases.deidentify import make_pseudonym

MIN_DECIDED_FRACTION: Final = 0.8  # An assumption.
CHART_MONTH_COUNT: Final = 12
_CALIBRATION_BIN_COUNT: Final = 5


class CaseGroup(NamedTuple):
    """One point of a chart: a month or a range of probability. `reference` is a proportion."""

    name: str
    axis_label: str
    cases: Sequence[CaseSummary]
    estimate: AuditEstimate
    reference: float | None = None


@dataclass(frozen=True)
class AuditFilter:
    """Selects the audited cases.

    `since` and `quarter` also exclude de-identified cases, which have no date. `setup` names one
    protocol and model. `all_answered` requires a decision from all three sources.
    """

    since: datetime | None = None
    setup: str | None = None
    all_answered: bool = False
    quarter: Quarter | None = None

    def matches(self, case: CaseSummary) -> bool:
        """Return whether `case` passes the filter."""
        decisions = case.decisions
        if self.since and (
            case.deidentified or case.started_at.timestamp() < self.since.timestamp()
        ):
            return False
        if self.quarter and (
            case.deidentified or get_month_index(case.started_at) not in self.quarter.months
        ):
            return False
        if self.all_answered and None in (decisions.protocol, decisions.model, decisions.physician):
            return False
        return self.setup in (None, decisions.setup)


@dataclass
class AuditStatistics:
    """The `cases` that match a filter, and the figures computed from them.

    `real_cases` and `setup_counts` cover every non-fictional case, whatever the filter.
    """

    cases: list[CaseSummary] = field(default_factory=list)
    real_cases: list[CaseSummary] = field(default_factory=list)
    cases_by_month: dict[int, list[CaseSummary]] = field(default_factory=lambda: defaultdict(list))
    diagnosed_count: int = 0
    lvo_count: int = 0
    fictional_count: int = 0
    setup_counts: Counter[str] = field(default_factory=Counter)
    included_setup_counts: Counter[str] = field(default_factory=Counter)
    _protocol_answer_counts: Counter[bool] = field(default_factory=Counter)

    @property
    def case_count(self) -> int:
        """The number of cases that match the filter."""
        return len(self.cases)

    def add_cases(self, cases: Iterable[CaseSummary], audit_filter: AuditFilter) -> Generator[int]:
        """Add the non-fictional `cases` that match `audit_filter`.

        Yields after each case, so that the caller can return to the event loop.
        """
        unique_cases = yield from _deduplicate_cases(cases)
        for case in unique_cases:
            if case.fictional:
                self.fictional_count += 1
            else:
                self.real_cases.append(case)
                self.setup_counts[case.decisions.setup] += 1
                if audit_filter.matches(case):
                    self._add_case(case)
            yield len(unique_cases)

    def _add_case(self, case: CaseSummary) -> None:
        self.cases.append(case)
        self.included_setup_counts[case.decisions.setup] += 1
        if not case.deidentified:
            self.cases_by_month[get_month_index(case.started_at)].append(case)
        if case.diagnosis:
            has_lvo = case.diagnosis == "lvo"
            self.diagnosed_count += 1
            self.lvo_count += has_lvo
            self._protocol_answer_counts[has_lvo] += case.decisions.protocol is not None

    def compute_estimate(
        self, measure: Measure, cases: Sequence[CaseSummary] | None = None
    ) -> AuditEstimate:
        """Return `measure` over `cases`, by default all that match the filter.

        The protocol's accuracy has only counts if it was undecided too often.
        """
        estimate = measure.compute_estimate(self.cases if cases is None else cases)
        if (
            measure.source == "protocol"
            and measure.needs_decision
            and self.has_too_few_protocol_answers()
        ):
            return AuditEstimate(estimate.event_count, estimate.total)
        return estimate

    def has_too_few_protocol_answers(self) -> bool:
        """Return whether the protocol was decided too rarely, with or without LVO, to be measured.

        If crews skip an item of the scale, the cases that it still decides are mostly negative.
        """
        totals = {True: self.lvo_count, False: self.diagnosed_count - self.lvo_count}
        return any(
            self._protocol_answer_counts[has_lvo] < MIN_DECIDED_FRACTION * total
            for has_lvo, total in totals.items()
        )

    def compute_monthly_groups(self, measure: Measure, last_month: int) -> list[CaseGroup]:
        """Return `measure` for each of `CHART_MONTH_COUNT` months, up to the index `last_month`."""
        groups = []
        for month in range(last_month - CHART_MONTH_COUNT + 1, last_month + 1):
            name, cases = format_month(month), self.cases_by_month.get(month, [])
            estimate = self.compute_estimate(measure, cases)
            groups.append(CaseGroup(name, abbreviate_month(month), cases, estimate, measure.target))
        return groups

    def compute_calibration_groups(self) -> list[CaseGroup]:
        """Return the observed proportion of LVO in equal ranges of the model's probability.

        Each group's `reference` is its mean probability.
        """
        bins: list[list[CaseSummary]] = [[] for _ in range(_CALIBRATION_BIN_COUNT)]
        for case in self.cases:
            if case.diagnosis and (probability := case.decisions.lvo_probability) is not None:
                bins[min(int(probability * len(bins)), len(bins) - 1)].append(case)
        groups = []
        for index, cases in enumerate(bins):
            label = f"{100 * index // len(bins)}–{100 * (index + 1) // len(bins)}"
            estimate = CALIBRATION_MEASURE.compute_estimate(cases)
            groups.append(
                CaseGroup(
                    f"{label} %", label, cases, estimate, compute_expected_lvo_fraction(cases)
                )
            )
        return groups

    def list_quarters(self) -> list[Quarter]:
        """Return the quarters that have a real case, newest first."""
        months = {
            get_month_index(case.started_at) for case in self.real_cases if not case.deidentified
        }
        return sorted(set(map(Quarter.from_month, months)), reverse=True)


def compute_statistics(cases: Iterable[CaseSummary], audit_filter: AuditFilter) -> AuditStatistics:
    """Return the statistics of the `cases` that match `audit_filter`, in one step."""
    statistics = AuditStatistics()
    for _ in statistics.add_cases(cases, audit_filter):
        pass
    return statistics


def compute_expected_lvo_fraction(cases: Iterable[CaseSummary]) -> float | None:
    """Return the model's mean probability of LVO over the diagnosed `cases`, or None."""
    probabilities = [
        probability
        for case in cases
        if case.diagnosis and (probability := case.decisions.lvo_probability) is not None
    ]
    return fmean(probabilities) if probabilities else None


def _deduplicate_cases(cases: Iterable[CaseSummary]) -> Generator[int, None, list[CaseSummary]]:
    """Return one copy of each case, yielding after each input case.

    A case can be stored both complete and de-identified. A copy with a diagnosis is preferred, then
    the complete one.
    """
    all_cases = list(cases)
    if not any(case.deidentified for case in all_cases):  # Hashing every ID is slow.
        return all_cases
    cases_by_pseudonym: dict[str, CaseSummary] = {}
    for case in all_cases:
        key = case.id if case.deidentified else make_pseudonym(case.id)
        copies = (case, cases_by_pseudonym.get(key, case))
        cases_by_pseudonym[key] = max(
            copies, key=lambda copy: (bool(copy.diagnosis), not copy.deidentified)
        )
        yield len(cases_by_pseudonym)
    return list(cases_by_pseudonym.values())
