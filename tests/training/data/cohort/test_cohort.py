"""The `cohort` command. All patients here are fictional."""

import hashlib
import hmac
import json
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

from ingest.cases.case import Case
from ingest.cases.events import Answered, DestinationDecided, OutcomeRecorded, ReadingsTyped
from ingest.cases.file import write_case_file
from ingest.features import complete_columns, observe
from ingest.forms import parse_form
from ingest.monitors import read_export
from ingest.tables import read_table
from tests.training.data.cohort.conftest import write_export
from training.cli import main
from training.data.cohort.mapping import load_mapping

MAPPING = Path(__file__).parent / "samples" / "mapping-v1.toml"
STUDY_FORMS = """\
CIPA;NOMBRE;FECHA;HORA;EDAD;SEXO;CTES_TAS;CTES_TAD;CTES_FC;CTES_FR;CTES_SATO2;CTES_GLUCEMIA;\
FA;ICTUS_PREVIO;ANTICOAGULANTE;OBSERVACIONES
CIPA-A1;Ana Ruiz;14/03/2022;14:32;78;MUJER;178;95;88;16;96;110;;NO;;FA, niega Sintrom. Urapidil
CIPA-B2;Luis Gil;02/03/2022;23:50;96;HOMBRE;205;110;70;18;94;140;NO;SI;SI;vive en Calle Mayor 3
CIPA-C3;Eva Sanz;20/03/2022;9:00;55;MUJER;130;80;0;14;99;95;NO;NO;NO;
CIPA-D4;Sin Alta;21/03/2022;9:00;60;HOMBRE;140;80;70;14;99;95;NO;NO;NO;
;Desconocida;22/03/2022;9:00;61;MUJER;140;80;70;14;99;95;NO;NO;NO;
"""
STUDY_OUTCOMES = [
    ["CIPA", "HOSPITAL", "FECHA", "TIPO_ICTUS", "OGV", "TROMBECTOMIA"],
    ["CIPA-A1", "La Paz", datetime(2022, 3, 14), "ISQUEMICO", "SI", "SI"],
    ["CIPA-B2", "La Paz", datetime(2022, 3, 3), "HEMORRAGICO", "NO", "NO"],
    ["CIPA-C3", "La Paz", datetime(2022, 3, 20), "ISQUEMICO", None, None],
    ["CIPA-Z9", "La Paz", datetime(2022, 3, 20), "OTROS", "NO", "NO"],
]


@pytest.fixture
def study(run_cohort):
    workbook = openpyxl.Workbook()
    for row in STUDY_OUTCOMES:
        workbook.active.append(row)
    workbook.save("hospital.xlsx")
    return run_cohort("--outcomes", "hospital.xlsx", forms=STUDY_FORMS)


def test_the_studys_columns_work_without_a_mapping(study):
    rows = study.index_by("age")
    assert rows.keys() == {"78", "90", "55"}
    expected = {
        "sex": "female",
        "sbp": "178",
        "dbp": "95",
        "heart_rate": "88",
        "resp_rate": "16",
        "spo2": "96",
        "glucose_mg_dl": "110",
        "sbp_mean": "178",
        "sbp_count": "1",
        "atrial_fibrillation": "true",
        "anticoagulant": "false",
        "prior_stroke": "false",
        "drug_urapidil": "true",
        "drug_any": "true",
        "thrombectomy": "true",
        "stroke_type": "ischemic",
        "diagnosis": "lvo",
        "simulated": "false",
    }
    assert {name: rows["78"][name] for name in expected} == expected
    assert rows["90"]["diagnosis"] == "hemorrhage"
    assert [rows["55"][n] for n in ("stroke_type", "diagnosis", "heart_rate")] == [
        "ischemic",
        "",
        "",
    ]


def test_it_says_who_was_left_out_and_why(study):
    assert "Read: 5 forms, 4 outcomes" in study.out
    assert "Included: 3 visits of 3 patients" in study.out
    assert "not used: NOMBRE" in study.err
    assert "forms.csv: row 4, column CTES_FC: 0 is outside the plausible range" in study.err
    assert sorted(Path("out/cohort.left-out.csv").read_text().splitlines()[1:]) == [
        "form,forms.csv,4,emptied,CTES_FC,not a usable value",
        "form,forms.csv,5,left out,,no hospital outcome for this patient",
        "form,forms.csv,6,left out,,no patient id",
        "outcome,hospital.xlsx,5,left out,,no single visit fits it",
    ]


def test_nothing_written_can_name_a_patient(study, ictus_home):
    assert {path.name for path in Path("out").iterdir()} == {
        "cohort.csv",
        "cohort.left-out.csv",
        "cohort.summary.json",
    }
    key = (ictus_home / "cohort.key").read_text().strip()
    written = "".join(path.read_text() for path in Path("out").iterdir()) + study.out
    assert key not in written
    written = re.sub(r"p[0-9a-f]{20}|[0-9a-f]{64}", "", written).lower()
    for secret in ("cipa", "a1", "ruiz", "mayor", "sintrom", "2022", "14:32", "la paz"):
        assert secret not in written
    digest = hmac.new(key.encode(), b"cipa-a1", hashlib.sha256).hexdigest()
    assert study.index_by("age")["78"]["id"] == "p" + digest[:20]
    assert [row["id"] for row in study.rows] == sorted(row["id"] for row in study.rows)


def test_hashes_follow_the_key_and_repeat_for_a_patients_visits(run_cohort):
    forms = "id,date,age,diagnosis\nA,2024-01-20,70,lvo\na,2024-06-20,71,other\n"
    first, again, other = (
        run_cohort(forms=forms),
        run_cohort(forms=forms),
        run_cohort("--key-file=k", forms=forms),
    )
    assert len(first.rows) == 2
    assert len(first.index_by("id")) == 1
    assert first.rows == again.rows
    assert first.index_by("id").keys() != other.index_by("id").keys()


def test_the_default_key_is_never_beside_the_table(run_cohort, monkeypatch):
    monkeypatch.setenv("ICTUS_HOME", "out")
    assert "hash key" in run_cohort(forms="id,age,diagnosis\nA,70,lvo\n").err
    assert not Path("out").exists()


def test_duplicates_merge_as_in_the_study(run_cohort):
    result = run_cohort(
        forms="id,assessed_at,sex,sbp,arm_left,gcs_motor,nihss,headache,notes,diagnosis\n"
        "A,2024-03-14 14:00,female,180,1,6,1,yes,FA,lvo\n"
        "A,2024-03-14 14:40,male,160,3,5,,no,toma Sintrom,\n"
        "A,,,,untestable,,,,,\n"
    )
    (row,) = result.rows
    expected = {"sbp": "180", "arm_left": "3", "gcs_motor": "5", "headache": "true"}
    expected |= {"atrial_fibrillation": "true", "anticoagulant": "true", "diagnosis": "lvo"}
    assert {name: row[name] for name in expected} == expected
    assert not {"sex", "nihss"} & row.keys()
    assert "2  form: another record of the same visit" in result.out
    assert "sex: the visit's records disagree" in result.out


def test_exports_join_by_patient_and_time(run_cohort):
    write_export("A")
    shutil.copy(write_export("second", patient="B"), "exports/second copy.csv")
    write_export("C", day="2024-03-15")
    write_export("anonymous")
    write_export("only monitor", patient="E")
    Path("exports/broken.zip").write_bytes(b"PK\3\4 cut short")
    result = run_cohort(
        "--exports=exports",
        forms="id,age,assessed_at\nA,61,2024-03-14 14:06\nB,62,\nC,63,2024-03-14 14:06\n",
        outcomes="id,diagnosis\nA,lvo\nB,lvo\nC,lvo\nE,other\n",
    )
    summaries = {
        age: (row["sbp_count"], row["sbp_max"]) for age, row in result.index_by("age").items()
    }
    assert summaries == {"61": ("2", "170"), "62": ("3", "190"), "63": ("0", ""), "": ("3", "190")}
    for reason in ("cannot be read", "check the clocks", "has its patient", "another recording"):
        assert re.search(f"1  export: .*{reason}", result.out)
    assert "broken.zip" in result.err


def test_an_export_that_could_be_of_either_visit_is_not_guessed(run_cohort):
    write_export("march", patient="A")
    write_export("june", day="2024-06-14", patient="A")
    result = run_cohort("--exports=exports", forms="id,age,diagnosis\nA,70,lvo\n")
    assert result.rows[0]["sbp_count"] == "0"


def test_an_export_that_names_one_patient_never_goes_to_another(run_cohort):
    write_export("2", patient="777")
    result = run_cohort(
        "--exports=exports", forms="id,age\n2,70\n", outcomes="id,diagnosis\n2,lvo\n777,other\n"
    )
    counts = {name: row["sbp_count"] for name, row in result.index_by("diagnosis").items()}
    assert counts == {"lvo": "0", "other": "3"}


def test_a_record_with_an_invalid_date_joins_no_other_visit(run_cohort):
    result = run_cohort(
        forms="id,assessed_at,last_known_well,gaze\nA,2024-03-14 14:00,,0\nA,2024-11-31 9:00,,2\n"
        "A,2024-06-20 01:00,2024-06-20 23:00,1\nB,2024-03-14 14:00,2024-03-14 13:00,2\n",
        outcomes="id,date,diagnosis\nA,2024-03-14,other\nA,2024-06-20,lvo\nB,2024-11-31,lvo\n",
    )
    assert sorted((row["gaze"], row["diagnosis"]) for row in result.rows) == [
        ("0", "other"),
        ("1", "lvo"),
    ]
    assert "1  form: its date cannot be used" in result.out
    assert "1  outcome: its date cannot be used" in result.out


def test_ids_and_days_as_a_database_writes_them(run_cohort):
    write_export("7")
    result = run_cohort(
        "--exports=exports",
        forms="id,date,time,age\n7.0,14/03/2024 0:00,14:06,70\n",
        outcomes="id,date,diagnosis\n7,2024-03-14 00:00:00,lvo\n",
    )
    assert [(row["sbp_max"], row["diagnosis"]) for row in result.rows] == [("170", "lvo")]


def test_two_patients_with_one_id_are_not_merged(run_cohort):
    result = run_cohort(
        forms="id,age,diagnosis\n1,40,lvo\n1,81,lvo\nSIN CIPA,70,lvo\nSin cipa,71,\n2,60,lvo\n"
    )
    assert result.index_by("age").keys() == {"60"}
    assert "2  form: its id is shared by records of very different ages" in result.out
    assert "2  form: no patient id" in result.out


@pytest.mark.parametrize("choice", ['CIPA = "id"', 'id = "ignore"'])
def test_a_row_number_is_not_taken_for_the_patients_id(run_cohort, choice):
    tables = {
        "forms": "id,CIPA,age\n1,A,70\n2,B,71\n",
        "outcomes": "id,CIPA,diagnosis\n1,B,lvo\n2,A,other\n",
    }
    assert "id, CIPA could each be the patient's id" in run_cohort(**tables).err
    Path("mapping.toml").write_text(f"[columns]\n{choice}")
    assert (
        run_cohort("--mapping=mapping.toml", **tables).index_by("diagnosis")["lvo"]["age"] == "71"
    )


def test_codes_apply_to_a_dash_and_to_the_studys_columns(run_cohort):
    Path("mapping.toml").write_text(
        '[codes.headache]\n"-" = "no"\n"+" = "yes"\n[codes.lvo]\n1 = "no"\n2 = "yes"'
    )
    forms = "id,age,headache,TIPO_ICTUS,OGV\nA,70,-,ISQUEMICO,1\nB,70,+,ISQUEMICO,2\n"
    forms += "C,70,n/a,ISQUEMICO,2\n"
    rows = run_cohort("--mapping=mapping.toml", forms=forms).index_by("headache")
    labels = {headache: row["diagnosis"] for headache, row in rows.items()}
    assert labels == {"false": "ischemic_no_lvo", "true": "lvo", "": "lvo"}


def test_each_table_gets_its_own_exclusion_log(run_cohort):
    Path("forms.csv").write_text("id,age,diagnosis\nA,70,lvo\n")
    for name in ("cohort.2024.csv", "cohort.2025.csv.gz"):
        main(["cohort", "--forms=forms.csv", f"--out={name}"])
    log_names = {path.name for path in Path().glob("*left-out*")}
    assert log_names == {"cohort.2024.left-out.csv", "cohort.2025.left-out.csv"}


def test_a_row_reads_back_as_the_tablet_would_see_the_patient(run_cohort, lifepak_export):
    recording = read_export(lifepak_export)
    form = {"id": "A", "age": 70, "glucose_mg_dl": "15 mg/dL", "arm_left": "UN", "sbp": 170}
    form |= {"assessed_at": str(recording.last_reading_time), "notes": "no FA", "diagnosis": "lvo"}
    Path("A.json").write_text(json.dumps(form | {"monitor_serial": recording.serial}))
    assert "1 with a recording" in run_cohort("--forms=A.json", "--exports", lifepak_export).out
    columns = complete_columns(read_table(Path("out/cohort.csv")).to_columns())
    expected = observe(parse_form(form), recording).columns
    assert expected["heart_rate_count"] > 0
    for name, value in expected.items():
        assert_allclose(columns.get(name, np.nan), value, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("forms", ["forms.csv", "forms"])
def test_simulated_files_give_the_simulated_table_and_stay_marked(run_cohort, forms):
    main(["simulate", "--patients=30", "--files=sim", "--out=sim.csv"])
    result = run_cohort(
        f"--forms=sim/{forms}", "--exports=sim/exports", "--outcomes=sim/outcomes.csv"
    )
    assert {row["simulated"] for row in result.rows} == {"true"}
    joined, simulated = (
        complete_columns(read_table(Path(p)).to_columns()) for p in ("out/cohort.csv", "sim.csv")
    )
    for name in ("diagnosis", "gaze", "sbp", "sbp_mean", "heart_rate_sd"):
        assert_allclose(np.sort(joined[name]), np.sort(simulated[name]), atol=0.01, err_msg=name)


def test_a_simulated_export_alone_marks_its_row(run_cohort):
    main(["simulate", "--patients=5", "--files=sim"])
    outcomes = "id,diagnosis\n" + "".join(f"SIM00000{n},lvo\n" for n in range(1, 6))
    assert run_cohort("--exports=sim/exports", outcomes=outcomes).index_by("simulated").keys() == {
        "true"
    }


def test_a_crews_diagnosis_never_stands_in_for_the_hospitals(run_cohort):
    forms = "id,age,diagnostico\nA,70,lvo\nB,71,lvo\n"
    result = run_cohort(forms=forms, outcomes="id,diagnosis\nA,other\n")
    assert [row["diagnosis"] for row in result.rows] == ["other"]
    assert "diagnostico was not used" in result.err


def make_case(age, diagnosis=None, fictional=False, **answers):
    start = datetime(2024, 3, 14, 14).astimezone()
    events = [
        Answered({"age": age, "gaze": 1, **answers}, at=start),
        ReadingsTyped({"sbp": 180}, at=start),
        DestinationDecided("stroke_unit", at=start + timedelta(minutes=5)),
        Answered({"gaze": 2}, at=start + timedelta(minutes=30)),
    ]
    return Case(
        [*events, OutcomeRecorded(diagnosis, at=start + timedelta(days=3))], fictional=fictional
    )


def test_case_files_from_many_tablets(run_cohort, monkeypatch):
    Path("cases").mkdir()
    later = make_case(61, notes="toma Sintrom", anticoagulant=True)
    write_case_file(
        Path("cases/one.ictuscase"), [later, make_case(62), make_case(63, "other", True)]
    )
    later.add_event(OutcomeRecorded("lvo"))
    write_case_file(Path("cases/two.ictuscase"), [later])
    write_case_file(Path("cases/complete.ictuscase"), [make_case(64, id="A")], "a long passphrase")
    Path("cases/broken.ictuscase").write_bytes(b"no case")
    monkeypatch.setenv("ICTUS_PASSPHRASE", "a long passphrase")
    result = run_cohort("--cases=cases", outcomes="id,date,diagnosis\nA,2024-03-14,hemorrhage\n")
    names = ("diagnosis", "simulated", "gaze", "sbp_mean", "anticoagulant")
    assert {age: [row[name] for name in names] for age, row in result.index_by("age").items()} == {
        "61": ["lvo", "false", "1", "180", "true"],
        "63": ["other", "true", "1", "180", ""],
        "64": ["hemorrhage", "false", "1", "180", ""],
    }
    assert "broken.ictuscase" in result.err


def test_a_version_1_mapping(run_cohort):
    forms = "NUM_HISTORIA;F_AVISO;H_AVISO;Sexo;Tensión máxima;COMENTARIO_1;COMENTARIO_2;FASE\n"
    forms += "1;02/03/2024;10:00;2;999;FA;no toma Sintrom;x\n"
    forms += "".join(f"{n};02/03/2024;10:00;1;150;;;x\n" for n in range(2, 7))
    outcomes = "NUM_HISTORIA;F_AVISO;JUICIO_FINAL;HOSPITAL\n001;2024-03-02;I63 con oclusión;Rare\n"
    outcomes += "".join(f"{n};2024-03-02;i61;La Paz\n" for n in range(2, 7))
    rows = run_cohort("--mapping", MAPPING, forms=forms, outcomes=outcomes).index_by("diagnosis")
    names = ("sex", "sbp", "atrial_fibrillation", "anticoagulant", "HOSPITAL")
    assert [rows["lvo"][name] for name in names] == ["female", "", "true", "false", ""]
    assert [rows["hemorrhage"][name] for name in names] == ["male", "150", "", "", "La Paz"]
    assert load_mapping(MAPPING).version == 1


@pytest.mark.parametrize(
    ("mapping", "forms", "message"),
    [
        ("version = 3\nnew = 1", "", "newer than this Ictus"),
        ('[columns]\nX = "arm_rigth"', "", "columns.X: .* did you mean 'arm_right'"),
        ('keep = ["CIPA"]', "", "only other columns can be kept"),
        ('keep = ["TEL"]', "id,age,TEL\nA,70,600123456\n", "column TEL: .* could name a patient"),
        ('keep = ["NAC"]', "id,age,NAC\nA,70,1/2/1950\n", "column NAC: .* could name a patient"),
        ("version = 1", "id,sex\nA,1\nB,2\n", "row 2: column sex: .* a mapping file can give"),
        ("version = 1", "id,age,date\nA,70,02/03/2024\nB,7,04/03/2024\n", "ambiguous"),
        ("version = 1", "id,age,simulated\nA,70,perhaps\n", "neither yes nor no"),
        ("version = 1", "id,OGV\nA,1\nB,1\nC,1\nD,2\nE,2\n", r"OGV: .* 1 to 2.*codes\.lvo"),
        ("version = 1", "id,gaze\nA,1\nB,2\nC,1\nD,3\nE,3\n", "gaze: .* from 1 to 3"),
        ('[codes.headache]\n"" = "no"', "", "an empty cell is always missing"),
        ("version = 1", "id,arm_rigth\nA,1\n", "did you mean"),
        ("version = 1", "id,age\nA,70\n", "nothing was written"),
    ],
)
def test_bad_input_stops_the_run_with_its_cause(run_cohort, mapping, forms, message):
    Path("mapping.toml").write_text(mapping)
    result = run_cohort("--mapping=mapping.toml", forms=forms)
    assert result.status == 1
    assert re.search(message, result.err.splitlines()[-1])
    assert {path.name for path in Path("out").glob("*")} <= {"cohort.mapping.toml"}


def test_an_input_is_never_written_over(run_cohort):
    forms = "id,age,diagnosis\nA,70,lvo\n"
    assert "one of the inputs" in run_cohort("--out=forms.csv", forms=forms).err
    assert "inside the input folder" in run_cohort("--forms=.", "--out=forms.csv").err
    assert Path("forms.csv").read_text() == forms


def test_overlapping_inputs_and_a_directory_as_output_are_refused(run_cohort):
    Path("data").mkdir()
    Path("data/forms.csv").write_text("id,nihss\nA,4\n")
    Path("data/hospital.csv").write_text("id,nihss,diagnosis\nA,20,lvo\n")
    assert (
        "both as forms and as outcomes"
        in run_cohort("--forms=data", "--outcomes=data/hospital.csv").err
    )
    assert "must be a file" in run_cohort("--forms=data", "--out=.").err


def make_outcomes(*diagnoses, header="diagnosis"):
    return f"id,{header}\n" + "".join(f"P{n},{text}\n" for n, text in enumerate(diagnoses))


def make_forms(ages):
    return "id,age\n" + "".join(f"P{n},{age}\n" for n, age in enumerate(ages))


@pytest.mark.parametrize("header", ["diagnosis", "tipo_ictus"])
@pytest.mark.parametrize("unknown", [("HIC", "h.i.c."), ("I61.0", "I61.1", "I61.9")])
def test_recurring_unknown_diagnoses_stop_the_run(run_cohort, header, unknown):
    outcomes = make_outcomes(*unknown, *["hemorrhage"] * 10, header=header)
    result = run_cohort(forms=make_forms([70] * 13), outcomes=outcomes)
    assert result.status == 1 and f"'{unknown[0]}'" in result.err and "[codes." in result.err


def test_a_single_unknown_diagnosis_is_counted_under_its_own_reason(run_cohort):
    result = run_cohort(forms=make_forms([70] * 4), outcomes=make_outcomes("lvp", "", "lvo", "lvo"))
    assert "1  form: its diagnosis was given but cannot be used" in result.out
    assert "1  form: the hospital outcome has no diagnosis" in result.out
    assert len(result.rows) == 2


def test_serial_dates_are_refused_in_one_line(run_cohort):
    forms = "id,age,assessed_at\nP0,70,45365.60416667\nP1,71,45366.33333333\n"
    result = run_cohort(forms=forms, outcomes=make_outcomes("lvo", "lvo"))
    assert result.status == 1 and "spreadsheet's day number" in result.err.splitlines()[-1]


def test_an_age_code_is_refused_before_old_ages_are_grouped(run_cohort):
    forms, outcomes = make_forms([*range(50, 75), *[99] * 5]), make_outcomes(*["lvo"] * 30)
    assert "[codes.age]" in run_cohort(forms=forms, outcomes=outcomes).err
    Path("mapping.toml").write_text('[codes.age]\n"99" = "99"\n')
    assert len(run_cohort("--mapping", "mapping.toml", forms=forms, outcomes=outcomes).rows) == 30


def test_a_record_id_joins_and_a_low_glucose_stays_text(run_cohort):
    forms = "record_id,glucose_mg_dl\n4,LO\n9,<20\n"
    result = run_cohort(forms=forms, outcomes="Record ID,diagnosis\n9,lvo\n4,other\n")
    glucose = {row["diagnosis"]: row["glucose_mg_dl"] for row in result.rows}
    assert glucose == {"other": "LO", "lvo": "<20"}


def test_unconfirmed_notes_of_a_case_give_drugs_but_no_history(run_cohort, monkeypatch):
    cases = [make_case(61, "lvo", notes="Urapidil. Toma Sintrom")]
    # Only an encrypted file is complete: a de-identified one has no notes.
    write_case_file(Path("one.ictuscase"), cases, "a long passphrase")
    monkeypatch.setenv("ICTUS_PASSPHRASE", "a long passphrase")
    (row,) = run_cohort("--cases=one.ictuscase").rows
    assert row["drug_urapidil"] == "true" and not row.get("anticoagulant")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("antecedentes_personales", "true"),
        ("MedicalHistory", "true"),
        ("nursing_notes", "true"),
        ("TEXTO_LIBRE_2", "true"),
        ("antecedentes_familiares", None),
        ("FamilyHistory", None),
    ],
)
def test_a_notes_column_is_read_unless_its_header_excludes_the_patient(
    run_cohort, header, expected
):
    Path("mapping.toml").write_text(f'[columns]\n{header} = "notes"')
    forms = f"id,age,diagnosis,{header}\nA,70,lvo,diabetes\n"
    (row,) = run_cohort("--mapping=mapping.toml", forms=forms).rows
    assert row.get("diabetes") == expected


def test_a_recorded_total_does_not_reveal_an_age_over_89(run_cohort):
    forms = "id,age,madrid_direct,diagnosis\nA,97,-9,lvo\nB,88,-1,other\n"
    rows = run_cohort(forms=forms).rows
    assert {row["age"]: row["madrid_direct"] for row in rows} == {"90": "", "88": "-1"}
