import random
from itertools import count

import pytest

from app.pages.audit import measures
from app.pages.audit.metrics import AuditFilter, compute_statistics
from app.pages.audit.periods import Quarter
from app.pages.audit.quarterly_pdf import suppress_quarter
from app.storage.case_summary import CaseSummary
from app.storage.process_record import ProcessRecord
from app.storage.triage_decisions import TriageDecisions
from tests.ingest.cases.builders import START

QUARTER = Quarter(START.year, 1)
UNDER_TRIAGE, OVER_TRIAGE = (row[2] for row in measures.MEASURES_BY_SOURCE[:2])
GLUCOSE, SCALE = measures.PROCESS_MEASURES[5:7]
DIAGNOSED, LVO = measures.OVERALL_MEASURES[1:3]
CASE_IDS = map(str, count())


def make_cases(case_count, *, month=1, diagnosis=None, direct=None, **process):
    return [
        CaseSummary(
            next(CASE_IDS),
            START.replace(month=month),
            diagnosis=diagnosis,
            decisions=TriageDecisions(physician=direct),
            process=ProcessRecord(**process),
        )
        for _ in range(case_count)
    ]


def suppress_cases(cases):
    return suppress_quarter(compute_statistics(cases, AuditFilter(quarter=QUARTER)), QUARTER)


def list_monthly_values(figures, measure):
    return [group.estimate.value for group in figures.groups[measure]]


@pytest.mark.parametrize(
    ("event_count", "total", "expected"),
    [(2, 40, "Fewer than 5 of 40"), (39, 40, "More than 35 of 40"), (0, 4, "*"), (5, 9, "*")],
)
def test_small_count_is_a_bound_or_hidden(event_count, total, expected):
    cases = make_cases(event_count, has_glucose=True) + make_cases(total - event_count)
    assert suppress_cases(cases).texts[GLUCOSE] == expected


def test_month_cannot_be_subtracted_from_its_quarter():
    cases = [
        case
        for month, (events, others) in enumerate([(1, 19), (10, 30), (6, 6)], 1)
        for case in make_cases(events, month=month, has_glucose=True)
        + make_cases(others, month=month)
    ]
    figures = suppress_cases(cases)
    assert list_monthly_values(figures, GLUCOSE) == [None, 0.25, None]
    assert list_monthly_values(figures, SCALE) == [0, 0, 0]


@pytest.mark.parametrize(("missed_count", "expected"), [(2, "*"), (5, "24 %")])
def test_over_triage_does_not_reveal_the_missed_occlusions(missed_count, expected):
    figures = suppress_cases(
        make_cases(38, diagnosis="lvo", direct=True)
        + make_cases(missed_count, diagnosis="lvo", direct=False)
        + make_cases(12, diagnosis="other", direct=True)
    )
    assert f"of {38 + missed_count}" in figures.texts[UNDER_TRIAGE]
    assert figures.texts[OVER_TRIAGE].startswith(expected)  # 12 of 50 would give 38, and 40 - 38.
    assert (list_monthly_values(figures, measures.MONTHLY_TRIAGE_MEASURES[1])[0] is None) == (
        expected == "*"
    )


def test_denominator_does_not_reveal_the_undiagnosed_cases():
    figures = suppress_cases(
        make_cases(20, diagnosis="lvo") + make_cases(34, diagnosis="other") + make_cases(3)
    )
    assert (figures.texts[DIAGNOSED], figures.texts[LVO]) == ("More than 52 of 57", "*")


def test_sum_of_two_hidden_months_is_not_small():
    cases = make_cases(30) + make_cases(1, month=2) + make_cases(1, month=3)
    assert list_monthly_values(suppress_cases(cases), GLUCOSE) == [None, None, None]


@pytest.mark.parametrize("seed", range(10))
def test_no_single_month_with_a_small_count_is_hidden_alone(seed):
    generator = random.Random(seed)
    counts = [(generator.randint(1, 9), generator.randint(3, 12)) for _ in range(3)]
    figures = suppress_cases([
        case
        for month, (events, others) in enumerate(counts, 1)
        for case in make_cases(events, month=month, has_glucose=True)
        + make_cases(others, month=month)
    ])  # fmt: skip
    hidden = [value is None for value in list_monthly_values(figures, GLUCOSE)]
    assert all(is_hidden for is_hidden, pair in zip(hidden, counts, strict=True) if min(pair) < 5)
    assert sum(hidden) != 1
