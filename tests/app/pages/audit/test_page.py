import csv
from datetime import datetime

import pytest
from msgspec import structs

from app.i18n import tr
from app.pages.audit import outcome_matching
from app.session.demo_patients import DEMO_PATIENTS
from app.storage.case_summary import summarize_case
from tests.app.handover.readers import extract_pdf_text
from tests.app.pages.audit.case_factory import (
    CENTRE,
    UNIT,
    make_finished_case,
    make_transported_case,
)
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors


def make_time(day, hour=10):
    return datetime(2026, 3, day, hour).astimezone()


def open_audit(window, qtbot):
    window.show_page("audit")
    qtbot.waitUntil(lambda: not window.pages["audit"].is_counting)
    return collect_text(window.pages["audit"])


def wait_for_text(window, qtbot, text):
    qtbot.waitUntil(lambda: text in collect_text(get_topmost_widget(window)), timeout=30_000)


def get_match_statuses(tmp_path, table, cases):
    (path := tmp_path / "outcomes.csv").write_text(table, "utf-8")
    summaries = [summarize_case(case, case.get_state()) for case in cases]
    rows = outcome_matching.read_outcome_rows(path)
    return [match.status for match in outcome_matching.match_rows_to_cases(rows, summaries)]


def test_each_row_gets_the_expected_match_status(tmp_path):
    rows = {
        "0042,2026-03-14 11:00,lvo": outcome_matching.NEW,
        "known,2026-03-14,lvo": outcome_matching.ALREADY_RECORDED,
        "differs,2026-03-14,other": outcome_matching.DIAGNOSIS_CONFLICT,
        "nobody,2026-03-14,lvo": outcome_matching.NO_CASE,
        "fiction,2026-03-14,lvo": outcome_matching.NO_CASE,
        "42,2026-03-20,lvo": outcome_matching.OTHER_DATE,
        ",2026-03-14,lvo": outcome_matching.NO_ID,
        "torn,2026-03-14,lvo": outcome_matching.ROWS_DISAGREE,
        "torn,2026-03-14,other": outcome_matching.ROWS_DISAGREE,
        "blank,2026-03-14,": outcome_matching.NO_DIAGNOSIS,
    }
    cases = [
        make_finished_case(None, patient=name, at=make_time(14))
        for name in ("42", "torn", "blank", "000")
    ]
    cases += [
        make_finished_case("lvo", patient=name, at=make_time(14)) for name in ("known", "differs")
    ]
    cases += [make_finished_case(None, patient="fiction", at=make_time(14), fictional=True)]
    assert get_match_statuses(tmp_path, "\n".join(["id,date,diagnosis", *rows]), cases) == [
        *rows.values()
    ]


@pytest.mark.parametrize(
    ("when", "status"),
    [
        # Nearer to one case, but within the tolerance of both.
        ("2026-03-14 13:00", outcome_matching.SEVERAL_CASES),
        ("2026-03-14", outcome_matching.SEVERAL_CASES),
        ("", outcome_matching.SEVERAL_CASES),
        ("2026-03-20", outcome_matching.NEW),
    ],
)
def test_it_never_guesses_between_two_cases(tmp_path, when, status):
    cases = [
        make_finished_case(None, at=at)
        for at in (make_time(14, 8), make_time(14, 12), make_time(20))
    ]
    assert get_match_statuses(tmp_path, f"id,date,diagnosis\nP1,{when},lvo", cases) == [status]


def test_ischemic_stroke_without_vessel_imaging_has_unknown_lvo(tmp_path):
    cases = [make_finished_case(None, patient=name) for name in "AB"]
    table = "id;TIPO_ICTUS;OGV\nA;isquémico;\nB;isquémico;no"
    assert get_match_statuses(tmp_path, table, cases) == [
        outcome_matching.LVO_UNKNOWN,
        outcome_matching.NEW,
    ]


def test_diagnoses_are_previewed_and_imported_and_metrics_exported(window, qtbot, tmp_path):
    workspace = window.workspace
    workspace.store.import_cases([
        make_finished_case(None, CENTRE, patient="A", at=make_time(14), minutes=6),
        make_finished_case(None, UNIT, patient="B", at=make_time(14), minutes=12),
    ])  # fmt: skip
    workspace.update_settings(export_directory=str(tmp_path))
    table = "id,date,diagnosis\nA,2026-03-14,lvo\nB,2026-03-14,lvo\nC,2026-03-14,other"
    (tmp_path / "hospital.csv").write_text(table, "utf-8")
    assert "No diagnoses yet" in open_audit(window, qtbot)
    tap_buttons(window, "Add diagnoses from a table", "hospital.csv")
    wait_for_text(window, qtbot, "No case has this patient ID (1)\nRow 4")
    assert not any(case.diagnosis for case in workspace.store.list_summaries())
    tap_buttons(window, "Add diagnoses: 2")
    wait_for_text(window, qtbot, "Diagnoses added: 2 of 2.")
    tap_buttons(window, "Close")
    wait_for_text(window, qtbot, "Under-triage · Protocol\nProtocol\n50 %\n9–91 % · 1 of 2")
    tap_buttons(window, "Export the figures", "Save here")
    wait_for_text(window, qtbot, "Saved: ")
    (saved,) = tmp_path.glob("ictus-audit-*.csv")
    rows = list(csv.DictReader(saved.read_text("utf-8").splitlines()))
    under_triage = next(
        row for row in rows if (row["measure"], row["of"]) == ("Under-triage", "protocol")
    )
    assert [under_triage[name] for name in ("count", "total", "value")] == ["1", "2", "0.5"]
    assert (rows[0]["value"], rows[0]["unit"]) == ("9", "min")


def test_invalid_table_shows_the_cause(window, qtbot, tmp_path):
    (path := tmp_path / "wrong.csv").write_text("id,age\nA,70", "utf-8")
    open_audit(window, qtbot)
    window.pages["audit"].import_outcome_table(path)
    wait_for_text(window, qtbot, "wrong.csv: needs a column diagnosis")


def test_demo_patients_are_excluded(window, qtbot):
    window.workspace.open_case(DEMO_PATIENTS["occlusion"].build_case(window.workspace.clock()))
    assert "No real cases to count." in open_audit(window, qtbot)
    assert window.pages["audit"].statistics.fictional_count == 1


@pytest.mark.parametrize("language", ["en", "es"])
def test_a_full_page_counts_every_case_and_fits(window, qtbot, tmp_path, language):
    window.workspace.update_settings(language=language)
    diagnoses = ("lvo", "other", None)
    window.workspace.store.import_cases(
        make_finished_case(diagnoses[index % 3], patient=f"P{index}", model=str(index % 2))
        for index in range(450)
    )
    open_audit(window, qtbot)
    assert window.pages["audit"].statistics.case_count == 450
    for open_dialog in (False, True):
        if open_dialog:
            tap_buttons(window, tr("Glucose recorded"))
        for size in SCREEN_SIZES:
            window.resize(*size)
            assert find_layout_errors(window) == []
    tap_buttons(window, tr("More cases"), tr("Previous cases"), tr("Close"))
    (path := tmp_path / "t.csv").write_text("id,diagnosis\nP0,other\nP2,lvo\nX,lvo", "utf-8")
    window.pages["audit"].import_outcome_table(path)
    wait_for_text(window, qtbot, tr("Save this list"))
    for size in SCREEN_SIZES:
        window.resize(*size)
        assert find_layout_errors(window) == []


def test_a_month_of_a_figure_lists_its_cases_and_each_opens_in_replay(window, qtbot):
    cases = [
        make_transported_case(make_time(14), 22, patient="SLOW"),
        make_transported_case(make_time(15), 9, patient="FAST"),
        make_transported_case(make_time(15).replace(month=2), 30, patient="FEBRUARY"),
        make_finished_case(patient="UNTIMED", at=make_time(16)),
    ]
    window.workspace.store.import_cases(cases)
    open_audit(window, qtbot)
    tap_buttons(window, "On scene under 15 min", "Mar")
    dialog = get_topmost_widget(window)
    assert [case.patient_id for case, _ in dialog.entries] == ["SLOW", "FAST"]
    assert "2026-03: 50 % · 9–91 % · 1 of 2 · not counted: 1" in collect_text(dialog)
    tap_buttons(window, next(line for line in collect_text(dialog).splitlines() if "SLOW" in line))
    assert window.pages["replay"].isVisible()
    assert window.pages["replay"].player.timeline.case.id == cases[0].id


def test_one_tap_saves_a_quarterly_report_without_patients_or_small_counts(window, qtbot, tmp_path):
    window.workspace.store.import_cases([
        *(make_transported_case(make_time(day), day, patient="SECRET") for day in range(5, 25)),
        make_transported_case(make_time(1).replace(year=2025), 10),
    ])  # fmt: skip
    window.workspace.update_settings(export_directory=str(tmp_path))
    (earlier_report := tmp_path / "ictus-quality-2026-Q1.pdf").write_bytes(b"earlier")
    open_audit(window, qtbot)
    tap_buttons(window, "Quarterly report: Q1 2026")
    text = extract_pdf_text((tmp_path / "ictus-quality-2026-Q1-2.pdf").read_bytes())
    assert "On scene under 15 min 50 % 30–70 % · 10 of 20" in text
    assert "SECRET" not in text
    assert "2026-03-" not in text
    assert earlier_report.read_bytes() == b"earlier"


def test_a_version_1_summary_is_counted_after_its_upgrade(window, qtbot):
    store, case = window.workspace.store, make_finished_case(answers={"glucose_mg_dl": 110})
    store.import_cases([case])
    outdated = structs.replace(store.list_summaries()[0], process=None)
    store._databases.get_writable_database().replace_summary(outdated)
    text = open_audit(window, qtbot)
    assert "Glucose recorded\n100 %" in text
    assert "Time on scene\n—\ncases: 0" in text
    assert "earlier version" not in text
