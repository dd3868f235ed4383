"""A cohort row is the examination that routed at the decision, as the tablet's model read it."""

from datetime import datetime, timedelta

import pytest

from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.file import write_case_file
from ingest.cases.result import ShownExamination
from tests.ingest.cases.builders import get_time_at_minute, make_result
from training.data.cohort.builder import CohortInputs, build_cohort
from training.data.cohort.mapping import ColumnMapping
from training.data.cohort.privacy import Pseudonymizer

NORMAL = dict.fromkeys(("arm_left", "leg_left", "arm_right", "leg_right", "gaze", "commands"), 0)
NORMAL |= {"unaware_of_weakness": False, "unaware_of_arm": False}
SEVERE = NORMAL | {"arm_right": 4, "leg_right": 4, "gaze": 2}
MILD = NORMAL | {"arm_right": 1}


def build_row(tmp_path, **inputs):
    frame, _ = build_cohort(
        CohortInputs(**inputs), ColumnMapping(), Pseudonymizer(tmp_path / "cohort.key")
    )
    [row] = frame.to_dict("records")
    return row


@pytest.mark.parametrize(("shown_number", "expected_arm"), [(None, 4), (2, 1)])
def test_case_gives_the_routing_examination_at_the_decision(tmp_path, shown_number, expected_arm):
    time = get_time_at_minute
    history = {"age": 70, "witness_phone": "600123456", "posterior_check_skipped": True}
    shown = make_result(
        examinations=(ShownExamination(1), ShownExamination(2)), routing_examination=2
    )
    case = Case(
        [
            events.Answered(SEVERE | history, at=time(0)),
            events.ReadingsTyped({"sbp": 178}, at=time(1)),
            events.TreatmentGiven("antihypertensive_at", at=time(2)),
            events.ReadingsTyped({"sbp": 140}, at=time(8)),
            events.ExaminationStarted(MILD, at=time(9)),
            *([events.ResultShown(shown, at=time(9))] if shown_number else []),
            events.DestinationDecided("thrombectomy_centre", at=time(10)),
            events.ExaminationStarted(SEVERE | {"commands": 2}, at=time(20)),
            events.OutcomeRecorded("lvo", at=time(600)),
        ]
    )
    write_case_file(path := tmp_path / "one.ictuscase", [case])
    row = build_row(tmp_path, cases=[path])
    assert (row["arm_right"], row["commands"], row["nihss_change"]) == (expected_arm, 0, -9)
    assert row["sbp"] == row["sbp_mean"] == 178
    assert not row.keys() & {"witness_phone", "posterior_check_skipped", "antihypertensive_at"}


@pytest.mark.parametrize(
    ("interval_minutes", "departed_at", "expected"),
    [
        (8, "", (4, 160, 9)),
        (8, "2026-03-14 10:05", (1, 170, None)),
        (2, "", (4, 170, None)),
    ],
    ids=["serial", "re-examined after the departure", "duplicates"],
)
def test_serial_forms_are_told_from_duplicates(tmp_path, interval_minutes, departed_at, expected):
    lines = [",".join(("id,assessed_at,departed_at,witness_phone,diagnosis,age,sbp", *NORMAL))]
    for index, (findings, sbp) in enumerate(((MILD, 170), (SEVERE, 160))):
        time = datetime(2026, 3, 14, 10) + timedelta(minutes=index * interval_minutes)
        cells = ("A1", time, departed_at, 600123456, "lvo", 70, sbp, *findings.values())
        lines.append(",".join(map(str, cells)))
    (path := tmp_path / "forms.csv").write_text("\n".join(lines))
    row = build_row(tmp_path, forms=[path])
    assert (row["arm_right"], row["sbp"], row.get("nihss_change")) == expected
    assert not row.keys() & {"witness_phone", "departed_at"}
