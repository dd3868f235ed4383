from datetime import timedelta

import pytest
from scipy import stats

from app.pages.audit import metrics
from app.pages.audit.confidence_intervals import estimate_median, estimate_proportion
from app.pages.audit.measures import OVERALL_MEASURES, TRIAGE_METRICS, create_unanswered_measure
from app.pages.audit.report import format_estimate
from app.storage.case_summary import summarize_case
from ingest.cases.deidentify import deidentify
from ingest.cases.events import Answered, DestinationDecided, OutcomeRecorded, ResultShown, Undone
from tests.app.pages.audit.case_factory import CENTRE, UNIT, make_finished_case, make_result_event
from tests.ingest.cases.builders import START, get_time_at_minute, make_result


def compute_statistics(cases, **filter_options):
    summaries = [summarize_case(case, case.get_state()) for case in cases]
    return metrics.compute_statistics(summaries, metrics.AuditFilter(**filter_options))


def get_metric_counts(statistics, source):
    return {
        metric.label: statistics.compute_estimate(metric.create_measure(source))[:2]
        for metric in TRIAGE_METRICS
    }


def get_decisions(case):
    return summarize_case(case, case.get_state()).decisions


@pytest.mark.parametrize(("count", "total"), [(0, 1), (0, 20), (1, 29), (81, 263), (7, 7)])
def test_proportion_interval_matches_scipy_wilson(count, total):
    expected = stats.binomtest(count, total).proportion_ci(method="wilson")
    assert estimate_proportion(count, total)[3:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("total", [6, 9, 20, 101, 10_000])
def test_median_interval_matches_scipy(total):
    values = [float(number**2) for number in range(total)]
    expected = stats.quantile_test(values, q=1).confidence_interval()
    assert estimate_median(values[::-1])[3:] == tuple(expected)


def test_small_samples_give_no_estimate_and_rounding_avoids_0_and_100():
    assert estimate_median([1, 2, 3, 4, 9])[2:] == (3, None, None)
    estimates = (
        estimate_proportion(0, 0),
        estimate_median([]),
        estimate_proportion(999, 1000),
        estimate_proportion(1, 1000),
        estimate_proportion(4, 4),
    )
    assert [*map(format_estimate, estimates)] == ["—", "—", ">99 %", "<1 %", "100 %"]


def test_each_source_is_counted_against_the_diagnosis():
    statistics = compute_statistics([
        make_finished_case("lvo", CENTRE, 0.9, CENTRE),
        make_finished_case("lvo", UNIT, 0.35, CENTRE),
        make_finished_case("lvo", "undecided", None, "nearest_hospital"),
        make_finished_case("hemorrhage", CENTRE, 0.5, CENTRE),
        make_finished_case("other", CENTRE, 0.34, UNIT),
        make_finished_case("ischemic_no_lvo", UNIT, 0.1, None),
        make_finished_case(None),
        make_finished_case("lvo", UNIT, 0.1, UNIT, fictional=True),
    ])  # fmt: skip
    assert (statistics.case_count, statistics.diagnosed_count) == (7, 6)
    assert (statistics.lvo_count, statistics.fictional_count) == (3, 1)
    assert [*get_metric_counts(statistics, "protocol").values()] == [
        (1, 2),
        (2, 3),
        (1, 2),
        (1, 3),
        (1, 2),
    ]
    assert [*get_metric_counts(statistics, "model").values()] == [
        (0, 2),
        (1, 3),
        (2, 2),
        (2, 3),
        (2, 2),
    ]
    assert [*get_metric_counts(statistics, "physician").values()] == [
        (1, 3),
        (1, 3),
        (2, 3),
        (1, 2),
        (1, 2),
    ]
    assert statistics.compute_estimate(create_unanswered_measure("protocol"))[:2] == (1, 6)
    assert statistics.compute_estimate(OVERALL_MEASURES[3])[:2] == (
        2,
        5,
    )


def test_withheld_probability_is_not_a_model_decision():
    case = make_finished_case(None, UNIT, 0.1, None)
    case.add_event(Answered({"headache": True}, at=get_time_at_minute(1)))
    case.add_event(
        ResultShown(make_result(UNIT, withheld=True, lvo_threshold=0.35), at=get_time_at_minute(1))
    )
    assert (get_decisions(case).protocol, get_decisions(case).model) == (False, None)
    assert get_decisions(deidentify(case)).model is None


def test_result_after_the_decision_is_ignored():
    case = make_finished_case(None, UNIT, 0.1, UNIT)
    case.add_event(Answered({"gaze": 2}, at=get_time_at_minute(20)))
    case.add_event(make_result_event(CENTRE, 0.9, get_time_at_minute(20)))
    assert (get_decisions(case).protocol, get_decisions(case).model) == (False, False)


def test_decision_changed_after_the_diagnosis_is_ignored():
    case, later = make_finished_case("lvo", UNIT, 0.1, UNIT), START + timedelta(days=3)
    for event in (Answered({"gaze": 2}, at=later), make_result_event(CENTRE, 0.9, later)):
        case.add_event(event)
    case.add_event(DestinationDecided(CENTRE, at=later))
    assert get_decisions(case) == get_decisions(make_finished_case("lvo", UNIT, 0.1, UNIT))


def test_cleared_diagnosis_does_not_exclude_later_decisions():
    case = make_finished_case(None, decided_kind=None)
    for event in (
        OutcomeRecorded("other", at=get_time_at_minute(1)),
        OutcomeRecorded(None, at=get_time_at_minute(1)),
    ):
        case.add_event(event)
    case.add_event(DestinationDecided(CENTRE, at=get_time_at_minute(8)))
    case.add_event(
        DestinationDecided(CENTRE, reason="added on the road", at=get_time_at_minute(30))
    )
    case.add_event(OutcomeRecorded("lvo", at=get_time_at_minute(900)))
    assert (get_decisions(case).physician, get_decisions(case).minutes_to_decision) == (True, 8)


def test_deidentified_copy_has_the_same_decisions_and_counts_once():
    case = make_finished_case()
    assert get_decisions(deidentify(case)) == get_decisions(case)
    assert compute_statistics([deidentify(case), case]).case_count == 1


def test_filter_selects_by_date_setup_and_answers():
    cases = [
        make_finished_case(at=get_time_at_minute(-9000)),
        make_finished_case(model="2"),
        make_finished_case(decided_kind=None),
        make_finished_case(),
    ]
    assert compute_statistics(cases, since=get_time_at_minute(-1)).case_count == 3
    assert compute_statistics(cases, setup="RACE + triage 2").case_count == 1
    assert compute_statistics(cases, all_answered=True).case_count == 3


def test_reason_added_later_does_not_change_the_decision_time():
    case = make_finished_case(None, CENTRE, 0.9, CENTRE)
    case.add_event(Answered({"arm_right": 0}, at=get_time_at_minute(25)))
    case.add_event(make_result_event(UNIT, 0.1, get_time_at_minute(25)))
    case.add_event(DestinationDecided(CENTRE, "Zeta", "improving", at=get_time_at_minute(30)))
    assert get_decisions(case) == get_decisions(make_finished_case(None, CENTRE, 0.9, CENTRE))
    state = case.state_at_decision()
    assert ("arm_right" in state.form, state.decision.reason) == (False, "improving")


@pytest.mark.parametrize(
    "retraction",
    [Undone(at=get_time_at_minute(1)), DestinationDecided(None, at=get_time_at_minute(1))],
)
def test_retracted_decision_does_not_end_the_time_on_scene(retraction):
    case = make_finished_case(None, minutes=1)
    case.add_event(retraction)
    case.add_event(DestinationDecided(CENTRE, at=get_time_at_minute(14)))
    assert get_decisions(case).minutes_to_decision == 14


@pytest.mark.parametrize(("undecided_count", "expected"), [(1, 0.75), (2, None)])
def test_protocol_sensitivity_needs_80_percent_of_cases_decided(undecided_count, expected):
    advised_kinds = [CENTRE, CENTRE, CENTRE, UNIT, *["undecided"] * undecided_count]
    statistics = compute_statistics([make_finished_case("lvo", kind) for kind in advised_kinds])
    [sensitivity] = (metric for metric in TRIAGE_METRICS if metric.label == "Sensitivity")
    assert statistics.compute_estimate(sensitivity.create_measure("protocol")).value == expected
    assert statistics.compute_estimate(sensitivity.create_measure("physician")).value == 1
