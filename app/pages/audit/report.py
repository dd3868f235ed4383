"""Formatting of audit statistics, as display text and as export rows."""

from collections.abc import Iterator, Sequence
from itertools import chain

from app.formatting import format_number, format_percent_value
from app.i18n import localise, tr
from app.pages.audit.confidence_intervals import AuditEstimate
from app.pages.audit.measures import (
    DECISION_SOURCES,
    MEASURES_BY_SOURCE,
    OVERALL_MEASURES,
    PROCESS_MEASURES,
    Measure,
)
from app.pages.audit.metrics import AuditFilter, AuditStatistics
from app.storage.case_summary import CaseSummary

# Assumptions. At 30 cases, an interval is still about ±15 percentage points.
_MIN_CLASS_SIZE = 30
_MIN_UPDATE_CASE_COUNT = 150


def format_measure_title(measure: Measure) -> str:
    """Return the translated label of `measure`, with the source whose decisions it judges."""
    parts = (measure.label, DECISION_SOURCES.get(measure.source, ""))
    return " · ".join(localise(part) for part in parts if part)


def describe_update_readiness(cases: Sequence[CaseSummary]) -> tuple[bool, str]:
    """Return whether `cases` have enough diagnoses for `ictus-train update`, and that as text."""
    diagnoses = [case.diagnosis for case in cases if case.diagnosis]
    count, lvo_count = len(diagnoses), diagnoses.count("lvo")
    is_ready = (
        count >= _MIN_UPDATE_CASE_COUNT and min(lvo_count, count - lvo_count) >= _MIN_CLASS_SIZE
    )
    verdict = (
        tr("There are enough diagnosed cases to run ictus-train update.")
        if is_ready
        else tr("Too few diagnosed cases to run ictus-train update.")
    )
    details = tr(
        "Diagnosed: {count}; with LVO: {lvo}. The assumed minimum is {minimum}, "
        "with {class_minimum} with LVO and {class_minimum} without.",
        count=count,
        lvo=lvo_count,
        minimum=_MIN_UPDATE_CASE_COUNT,
        class_minimum=_MIN_CLASS_SIZE,
    )
    return is_ready, f"{verdict} {details}"


def format_estimate(estimate: AuditEstimate) -> str:
    """Return the value of `estimate`: a percentage, a median in minutes, or a dash if None."""
    if estimate.value is None:
        return "—"
    if estimate.event_count is None:
        return f"{format_number(estimate.value, 1)} min"
    return f"{_format_percentage(estimate.value)} %"


def format_estimate_details(estimate: AuditEstimate) -> str:
    """Return the confidence interval of `estimate`, if it has one, and its sample size."""
    if estimate.event_count is None:
        sample_size = tr("cases: {count}", count=estimate.total)
    else:
        sample_size = tr("{count} of {total}", count=estimate.event_count, total=estimate.total)
    if estimate.low is None or estimate.high is None:
        return sample_size
    if estimate.event_count is None:
        low, high = format_number(estimate.low, 1), format_number(estimate.high, 1)
        return f"{low}–{high} min · {sample_size}"
    return f"{100 * estimate.low:.0f}–{100 * estimate.high:.0f} % · {sample_size}"


def iter_audit_warnings(statistics: AuditStatistics, *, with_counts: bool = True) -> Iterator[str]:
    """Yield a translated warning for each limitation of the data in `statistics`.

    `with_counts` of False leaves out the number of undiagnosed cases.
    """
    if not statistics.diagnosed_count:
        yield tr("No diagnoses yet. Add them from a table, or by hand under Cases.")
    else:
        if (
            min(statistics.lvo_count, statistics.diagnosed_count - statistics.lvo_count)
            < _MIN_CLASS_SIZE
        ):
            yield tr("Few cases: read the intervals, not the percentages.")
        if statistics.has_too_few_protocol_answers():
            yield tr("The protocol was undecided too often for its figures to be computed.")
        if undiagnosed_count := statistics.case_count - statistics.diagnosed_count:
            fact = (
                tr("Cases without a diagnosis: {count}.", count=undiagnosed_count)
                if with_counts
                else tr("Some cases have no diagnosis.")
            )
            yield tr(
                "{fact} If those not sent direct are followed up less often, under-triage looks "
                "too low.",
                fact=fact,
            )
        if len(statistics.included_setup_counts.keys() - {""}) > 1:
            yield tr("These cases span more than one protocol or model.")


def build_audit_rows(
    statistics: AuditStatistics, audit_filter: AuditFilter
) -> list[dict[str, object]]:
    """Return one row per estimate, always in English so that tablets' exports can be merged."""
    measures = (*OVERALL_MEASURES, *chain.from_iterable(MEASURES_BY_SOURCE), *PROCESS_MEASURES)
    filter_columns = {
        "since": f"{audit_filter.since:%Y-%m-%d}" if audit_filter.since else "",
        "protocol_and_model": " | ".join(sorted(filter(None, statistics.included_setup_counts))),
        "only_if_all_answered": int(audit_filter.all_answered),
        "quarter": "{}-Q{}".format(*audit_filter.quarter) if audit_filter.quarter else "",
    }
    return [
        {
            "measure": measure.csv_name or measure.label,
            "meaning": measure.meaning,
            "of": measure.source,
            **_build_estimate_columns(statistics.compute_estimate(measure)),
            **filter_columns,
        }
        for measure in measures
    ]


def _build_estimate_columns(estimate: AuditEstimate) -> dict[str, object]:
    numbers = {"value": estimate.value, "low_95": estimate.low, "high_95": estimate.high}
    return {
        "count": estimate.event_count,
        "total": estimate.total,
        **{name: None if value is None else round(value, 4) for name, value in numbers.items()},
        "unit": "min" if estimate.event_count is None else "share",
    }


def _format_percentage(proportion: float) -> str:
    """Round `proportion` to a whole percentage, giving 0 or 100 only if it is exactly 0 or 1."""
    return f"{100 * proportion:.0f}" if proportion in (0, 1) else format_percent_value(proportion)
