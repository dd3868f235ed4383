import shutil
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest

from app.pages.audit.confidence_intervals import estimate_proportion
from app.pages.audit.measures import PROCESS_MEASURES
from app.pages.audit.periods import Quarter, get_month_index
from app.pages.audit.report import describe_update_readiness, format_estimate_details
from app.storage.case_store import CaseStore
from app.storage.case_summary import CaseSummary, summarize_case
from app.storage.key_store import FileKeyStore
from ingest.cases.case import Case
from ingest.cases.deidentify import deidentify
from ingest.cases.events import Answered, ResultShown
from ingest.cases.result import ShownScale
from tests.app.pages.audit.case_factory import UNIT, make_finished_case, make_transported_case
from tests.app.pages.audit.test_metrics import compute_statistics
from tests.ingest.cases.builders import START, get_time_at_minute, make_result

STORE_SAMPLES = Path(__file__).parents[2] / "storage" / "samples"


def test_a_missing_milestone_is_missing_not_zero():
    journey = {
        "last_known_well": get_time_at_minute(-60),
        "pre_alert_at": get_time_at_minute(12),
        "arrived_at": get_time_at_minute(35),
    }
    statistics = compute_statistics([
        make_transported_case(START, 14, answers=journey),
        make_transported_case(START, 15, answers={"glucose_mmol_l": 6.0, "anticoagulant": False}),
        make_transported_case(START, -5),
        deidentify(make_transported_case(START, 40)),
        make_finished_case(answers={"on_scene_at": START}),
    ])  # fmt: skip
    estimates = {
        measure.label: statistics.compute_estimate(measure)[:3] for measure in PROCESS_MEASURES
    }
    assert estimates == {
        "Time on scene": (None, 2, 14.5),
        "On scene under 15 min": (1, 2, 0.5),
        "Onset to door": (None, 1, 95),
        "Pre-alert given": (1, 4, 0.25),
        "Last known well recorded": (1, 5, 0.2),
        "Glucose recorded": (1, 5, 0.2),
        "Scale recorded": (0, 5, 0),
        "Anticoagulants recorded": (1, 5, 0.2),
    }


@pytest.mark.parametrize(
    ("answers", "positive", "expected"),
    [({"gaze": 0}, False, True), ({"gaze": 0}, None, False), ({"age": 99}, False, False)],
)
def test_a_recorded_scale_needs_an_examination_and_a_verdict(answers, positive, expected):
    result = make_result(UNIT, scale_name="race", scales={"race": ShownScale(positive=positive)})
    case = Case([Answered(answers, at=START), ResultShown(result, at=START)])
    assert summarize_case(case, case.get_state()).process.has_scale is expected


def test_months_and_quarters_follow_the_calendar():
    new_year = START.replace(year=2026, month=1, day=1, hour=0, minute=5)
    cases = [make_transported_case(new_year - timedelta(minutes=10), 20)]
    cases += [make_transported_case(new_year, 10), deidentify(make_finished_case())]
    statistics = compute_statistics(cases)
    groups = statistics.compute_monthly_groups(PROCESS_MEASURES[0], get_month_index(new_year))
    assert [(group.name, group.estimate.value) for group in groups[-3:]] == [
        ("2025-11", None),
        ("2025-12", 20),
        ("2026-01", 10),
    ]
    assert statistics.list_quarters() == [Quarter(2026, 1), Quarter(2025, 4)]
    assert compute_statistics(cases, quarter=Quarter(2025, 4)).case_count == 1


def test_calibration_compares_the_shown_probability_with_the_diagnosis():
    outcomes = [("other", 0.0), ("lvo", 0.1), ("lvo", 1.0), (None, 0.9), ("lvo", None)]
    statistics = compute_statistics(
        [make_finished_case(diagnosis, lvo=probability) for diagnosis, probability in outcomes]
    )
    groups = statistics.compute_calibration_groups()
    assert [group.estimate[:2] for group in groups] == [(1, 2), (0, 0), (0, 0), (0, 0), (1, 1)]
    assert [group.reference for group in groups] == [0.05, None, None, None, 1.0]


@pytest.mark.parametrize(
    ("lvo_count", "other_count", "expected"),
    [(30, 120, True), (30, 119, False), (29, 300, False), (300, 29, False)],
)
def test_update_readiness_needs_both_classes(lvo_count, other_count, expected):
    diagnoses = ["lvo"] * lvo_count + ["other"] * other_count + [None] * 200
    cases = [CaseSummary("id", START, diagnosis=diagnosis) for diagnosis in diagnoses]
    assert describe_update_readiness(cases)[0] is expected


def test_a_version_1_summary_is_upgraded_once_and_has_no_milestones(tmp_path):
    shutil.copy(STORE_SAMPLES / "version-1.db", tmp_path / "cases.db")
    (tmp_path / "cases.key").write_text("1" * 64)
    with closing(CaseStore(tmp_path, FileKeyStore())) as store:
        original = store.list_summaries()[0]
        events = store.load_case(original.id).events
        upgraded = store.upgrade_summary(original.id)
    assert original.process is None
    assert (upgraded.process.scene_minutes, upgraded.process.has_pre_alert) == (None, None)
    assert upgraded.decisions.protocol == original.decisions.protocol
    with closing(CaseStore(tmp_path, FileKeyStore())) as store:
        assert store.list_summaries()[0] == upgraded
        assert store.load_case(original.id).events == events


def test_a_version_2_summary_keeps_its_stored_keys():
    stored = {
        "id": "A",
        "started_at": "2026-03-14T10:00:00Z",
        "calls": {"lvo_probability": 0.6},
        "process": {
            "scene_minutes": 14.0,
            "onset_to_door_minutes": 95.0,
            "has_pre_alert": False,
            "has_last_known_well": True,
            "has_glucose": True,
            "has_scale": True,
            "has_anticoagulant_answer": True,
        },
    }
    assert msgspec.to_builtins(msgspec.convert(stored, CaseSummary)) == stored


def test_interval_near_100_percent_has_plain_bounds():
    assert format_estimate_details(estimate_proportion(420, 421)) == "99–100 % · 420 of 421"
