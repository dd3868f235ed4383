"""The Madrid study's columns, draft mappings and clock offsets. All patients are fictional."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from ingest.tables import read_table
from tests.training.data.cohort.conftest import write_export
from training.data.cohort.mapping import load_mapping
from training.data.labels import read_triage_labels, select_labelled_rows

MAPPING = Path(__file__).parent / "samples" / "mapping-v2.toml"
DRAFT = Path("out/cohort.mapping.toml")
STUDY_FORMS = """\
CIPA,diagnosis,CTES_TEMPERATURA,ICTUS_HEMIPARESIA,ICTUS_AFASIAMOTORA,ICTUS_PUNTUACION,FARMACO
A,lvo,36.1,2,1,4,1
B,other,36.2,0,2,-1,0
C,hemorrhage,36.3,1,2,1,0
D,lvo,36.4,9,1,,0
"""


def test_a_version_2_mapping_reads_the_study_columns(run_cohort):
    rows = run_cohort("--mapping", MAPPING, forms=STUDY_FORMS).index_by("temperature_c")
    names = ("hemiparesis", "aphasia", "madrid_direct", "drug_any")
    assert {key: [row[name] for name in names] for key, row in rows.items()} == {
        "36.1": ["true", "true", "4", "true"],
        "36.2": ["false", "false", "-1", "false"],
        "36.3": ["true", "false", "1", "false"],
        "36.4": ["", "true", "", "false"],
    }


def test_unpublished_codes_are_never_guessed(run_cohort):
    result = run_cohort(forms=STUDY_FORMS)
    assert result.status == 1 and result.err.count("did not publish") == 4
    unedited = run_cohort("--mapping", DRAFT, forms=STUDY_FORMS)
    assert unedited.status == 1 and unedited.err.count('replace "TODO"') == 3
    assert not Path("out/cohort.csv").exists()


def test_a_code_that_the_mapping_omits_stops_the_run(run_cohort):
    result = run_cohort("--mapping", MAPPING, forms=STUDY_FORMS + "E,lvo,36,3,1,2,0\n")
    assert result.status == 1 and '"9" = ""\n"3" = "TODO"' in DRAFT.read_text("utf-8")


def test_one_run_reports_every_problem_and_its_draft_solves_them(run_cohort):
    forms = "id,NOMBRE,sex,headache,arm_rigth,dysartria\n"
    forms += "".join(f"P{n},Name{n},{1 + n % 2},{1 + n % 2},1,0\n" for n in range(6))
    outcomes = "id,diagnosis\n" + "".join(f"P{n},{('HIC', 'lvo')[n % 2]}\n" for n in range(6))
    result = run_cohort(forms=forms, outcomes=outcomes)
    for cause in ("column sex", "column headache", "'arm_right'", "'dysarthria'", "'HIC'"):
        assert result.err.count(cause) == 1
    draft = DRAFT.read_text("utf-8")
    assert "Name1" not in draft and '# "NOMBRE" = "ignore"' in draft
    head, body = draft.split("[columns]")
    for value in ("no", "yes", "male", "female", "hemorrhage"):
        body = body.replace("TODO", value, 1)
    completed = f"{head}[columns]{body}".replace(
        '# "arm_rigth" = "ignore"', 'arm_rigth = "arm_right"'
    )
    DRAFT.write_text(completed.replace('# "dysartria"', '"dysartria"'), "utf-8")
    row = run_cohort("--mapping", DRAFT, forms=forms, outcomes=outcomes).index_by("sex")["male"]
    assert [row[name] for name in ("headache", "arm_right", "diagnosis")] == [
        "false",
        "1",
        "hemorrhage",
    ]


def test_an_edited_draft_is_not_overwritten(run_cohort):
    DRAFT.parent.mkdir()
    DRAFT.write_text("# my edits")
    assert "cohort.mapping-2.toml" in run_cohort(forms=STUDY_FORMS).out
    assert DRAFT.read_text() == "# my edits"


@pytest.mark.parametrize("header", ["CTES_TAS", "TA", "BP (mmHg)", "TENSION_INICIAL"])
def test_a_pressure_pair_is_split(run_cohort, header):
    cells = ("158/85", "170 / 100 mmHg", "90/palp", "140")
    forms = f"id,diagnosis,{header}\n" + "".join(f"P{n},lvo,{c}\n" for n, c in enumerate(cells))
    rows = run_cohort("--mapping", MAPPING, forms=forms).rows
    assert {row["sbp"]: row["dbp"] for row in rows} == {
        "158": "85",
        "170": "100",
        "90": "",
        "140": "",
    }


def test_a_pair_that_contradicts_the_diastolic_column_is_reported(run_cohort):
    result = run_cohort(
        forms="id,diagnosis,sbp,dbp\nA,lvo,158/85,70\nB,lvo,150/80,80\nC,lvo,140,75\n"
    )
    assert {row["sbp"]: row["dbp"] for row in result.rows} == {"158": "", "150": "80", "140": "75"}
    assert "contradicts" in result.err


def test_abbreviated_sides_are_read_in_headers_and_cells(run_cohort):
    forms = "id,diagnosis,BRAZO_IZDO,Pierna dcha.,ICTUS_HEMIPARESIA\n"
    forms += "A,lvo,4,0,IZDO\nB,other,0,2,Dcho.\n"
    rows = run_cohort(forms=forms).rows
    values = {(row["arm_left"], row["leg_right"], row["hemiparesis"]) for row in rows}
    assert values == {("4", "0", "true"), ("0", "2", "true")}


def test_the_clock_offset_moves_exports_to_the_forms_clock(run_cohort):
    write_export("A")  # 150, 170 and 190 at 14:00, 14:05 and 14:10 on the monitor's clock.
    forms = "id,diagnosis,age,assessed_at\nA,lvo,70,2024-03-14 13:06\n"
    assert "54 minutes after" in run_cohort("--exports=exports", forms=forms).err
    (row,) = run_cohort("--exports=exports", "--mapping", MAPPING, forms=forms).rows
    assert (row["sbp"], row["sbp_mean"]) == ("170", "160")
    assert load_mapping(str(MAPPING)).get_clock_offset("lp-7") == timedelta(minutes=-5)


def load_summary(path):
    table = read_table(path)
    return select_labelled_rows(table, {}, read_triage_labels(table)).cohort_summary, table.warnings


def test_the_summary_counts_raw_records_and_follows_its_table(run_cohort):
    forms = "id,diagnosis,age\nA,lvo,70\nA,lvo,71\n,lvo,60\nB,,50\nC,other,40\n"
    assert len(run_cohort("--mapping", MAPPING, forms=forms).rows) == 2
    summary, _ = load_summary("out/cohort.csv")
    assert [count for _, count in summary.visit_flow] == [5, 1, 1, 1]
    assert summary.study.setting == "One fictional service, 2024."
    assert json.loads(Path("out/cohort.summary.json").read_text("utf-8"))["version"] == 1
    with Path("out/cohort.csv").open("a") as file:
        file.write("\n")
    summary, warnings = load_summary("out/cohort.csv")
    assert summary is None and "the table has changed" in warnings[0]
