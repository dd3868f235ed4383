import csv
import gzip
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ingest.core.errors import InputError
from ingest.features import observe
from ingest.parsing.values import parse_value
from ingest.schema.columns import encode_form
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables import read_table
from ingest.tables.csv_writer import write_csv

CLEAN = """id,age,sex,assessed_at,arm_left,headache,glucose_mmol_l,notes
007,89,female,2024-03-14T14:32,4,true,5.5,FA crónica
08,64,male,2024-03-02T00:00,untestable,false,,
"""
SPANISH = """ID; Edad ;SEXO;Assessed at;Brazo izquierdo;Cefalea;Glucemia (mmol/L);Notas
007;89+;M;14/03/2024 14:32;4;Sí;5,5;FA crónica
08;64;H;02/03/2024 0:00;no valorable;NO;n/a;
"""
FORMS = [
    {"id": "007", "age": 89, "sex": "female", "assessed_at": datetime(2024, 3, 14, 14, 32)}
    | {"arm_left": 4, "headache": True, "glucose_mmol_l": 5.5, "notes": "FA crónica"},
    {"id": "08", "age": 64, "sex": "male", "assessed_at": datetime(2024, 3, 2)}
    | {"arm_left": "untestable", "headache": False},
]
FORMATTING_VARIANTS = {
    "clean": CLEAN,
    "spanish": SPANISH,
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Ictus, marzo de 2024\n\nExportado;ayer\n" + SPANISH,
    "sep line": "sep=;\n" + SPANISH,
    "group names": "Patient,,,,Exam,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n08", "\n\n  \n,,,,,,,\n08") + ",,,,,,,\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "closing commas": CLEAN.replace("\n", ",\n"),
    "units": CLEAN.replace("notes\n", "notes\n,(years),,,,,mmol/L,\n"),
    "units and dashes": CLEAN.replace("notes\n", "notes\n-,years,-,-,,n/a,mmol/L,-\n"),
    "totals": CLEAN + "Total,153,,,4,,5.5,\n",
    "M beside F": CLEAN.replace("female", "F").replace("male", "M"),
}


@pytest.fixture
def load_table(tmp_path):
    def load_table(text, encoding="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "table.csv", **options)

    return load_table


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize("name", FORMATTING_VARIANTS)
def test_formatting_variants_give_the_same_forms(load_table, name):
    assert load_table(FORMATTING_VARIANTS[name]).to_forms() == FORMS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(load_table, encoding):
    assert load_table(SPANISH, encoding).to_forms() == FORMS


@pytest.mark.parametrize("notes", ["NIHSS ≥6", "SpO₂ 95", "37º, niño → HUGM"])
def test_a_symbol_does_not_garble_a_short_utf8_file(load_table, notes):
    assert load_table(f'age,sex,notes\n70,F,"{notes}"\n').to_forms()[0]["notes"] == notes


def test_a_saturation_typed_into_excel_with_its_per_cent_sign(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", A=[["age", "SpO2"], [70, 0.97], [71, 1], [72, 0.57]])
    assert [form["spo2"] for form in read_table(path).to_forms()] == [97, 100, 57]


def test_gzip(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read_table(tmp_path / "t.csv.gz").to_forms() == FORMS


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    rows = [["Stroke codes"], [], list(FORMS[0]), *([*form.values()] for form in FORMS)]
    table = read_table(
        write_workbook(tmp_path / "t.xlsx", About=[["Read me"], ["first"]], Data=rows)
    )
    assert table.to_forms() == FORMS
    assert table.row_numbers.tolist() == [4, 5]
    assert table.warnings == [
        "the table starts at row 3; what is above was skipped",
        "only the sheet 'Data' was read",
    ]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"A": [["age", "sbp"], [70, 150]], "B": [["age", "sbp"], [8, 99]]}, "both hold patients"),
        ({"A": [["age", "sbp"], [70, "#DIV/0!"]]}, "cell B2: holds the spreadsheet error #DIV/0!"),
        ({"A": [["age", "found_at"], [70, datetime(2024, 3, 2).date()]]}, "no time of day"),
        ({"A": [["age"], {"XFD": 1}]}, "more than 2000 columns"),
        ({"A": [["age", "sbp"], [70, "=100+50"]]}, "cell B2: holds a formula with no result"),
        ({}, "empty"),
    ],
)
def test_invalid_workbooks_are_refused(tmp_path, sheets, message):
    with pytest.raises(InputError, match=message):
        read_table(write_workbook(tmp_path / "t.xlsx", **sheets)).to_columns()


def test_a_row_gives_the_same_columns_as_its_form(load_table):
    columns = load_table(SPANISH).to_columns()
    assert_array_equal(columns["atrial_fibrillation"], [1, np.nan])
    for row, form in enumerate(FORMS):
        for name, value in encode_form(observe(form).form).items():
            assert_array_equal(columns[name][row], value[0], name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nage,Mirada\n70,1\n\n80,7\n", "row 6, column Mirada: '7' is not one of the lev"),
        ("age,arm_rigth\n70,4\n", "did you mean 'arm_right'"),
        ("age,spb\n70,150\n", "did you mean 'sbp'"),
        ("age,Sp02\n70,95\n", "did you mean 'spo2'"),
        ("age,sbp_maen\n70,150\n", "did you mean 'sbp_mean'"),
        ("age,glucose\n70,99\n", "has no unit"),
        ("age,EDAD\n70,80\n", "'age' and 'EDAD' are the same field"),
        ("age,bmi,BMI\n70,20,21\n", "'bmi' and 'BMI'"),
        ("age,found_at\n70,02/03/2024 10:00\n", "row 2, column found_at: .* ambiguous"),
        ("age,found_at\n70,25/03/2024 10:00\n70,03/25/2024 10:00\n", "mix day first"),
        ("age,sex\n70,M\n71,M\n", "male or mujer"),
        ("age,sex\n70,M\n71,F\n72,H\n", "male or mujer"),
        ("nihss,arm_left\n9,4\n2,4\n", "row 3, column nihss: the nihss total"),
        ("age,sbp_mean\n70,1500\n", "outside the plausible range"),
        ("age,glucose_mmol_l,sbp\n70,5,5,150\n", "row 2: the header has 3 cells and this row 4"),
        ("age,glucose_mmol_l,sbp\n70,5,150\n70,5,5,\n", "row 3: .* this row 4"),
        ("id,age,sbp\na,70,150\nb,8", "row 3: .* this row 2"),
        ('id,notes\na,"one\nb,"two\nc,three\n', "row 2: a quotation mark"),
        ("70,150\n80,160\n", "first row of column names"),
        ("age,sbp\n", "no rows"),
        (",,\n,,\n", "no table"),
        (",".join(f"c{n}" for n in range(2001)) + "\n1\n", "more than 2000 columns"),
        (",".join(f"c{n}" for n in range(1000)) + "\n" * 200_000 + "1", "more than 150,000,000"),
    ],
    ids=lambda text: text[:25],
)
def test_an_invalid_table_names_the_location_and_cause(load_table, text, message):
    with pytest.raises(InputError, match=message) as caught:
        load_table(text).to_columns()
    assert caught.value.source.name == "table.csv"


def test_unrelated_columns_are_named_and_not_taken_for_misspellings(load_table):
    table = load_table("age,race,c4_left,FOAC,hypertensive,sbp2,bmi,simulated\n70,w,3,N,x,1,2,1\n")
    assert list(table.to_columns(used=["BMI"])) == ["age"]
    assert table.warnings == [
        "these columns were not used: race, c4_left, FOAC, hypertensive, sbp2"
    ]
    assert table.is_simulated


def test_a_compressed_file_is_limited_by_its_unpacked_size(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1\n" * 2_000_000))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_table(tmp_path / "t.csv.gz", max_bytes=1 << 20)


def test_columns_outside_the_catalogue(load_table):
    table = load_table("Body mass;Smoker;Code\n22,84;Sí;007\nn/a;no;1\n1.234,5;;true\n")
    assert_array_equal(table.parse_numbers("body_mass"), [22.84, np.nan, 1234.5])
    assert_array_equal(table.parse_flags("smoker"), [1, 0, np.nan])
    assert table.get_texts("Code").tolist() == ["007", "1", "true"]
    assert table.frame.dtypes.tolist() == [float, "str", "str"]
    with pytest.raises(InputError, match="did you mean 'Smoker'"):
        table.parse_flags("smokes")


@pytest.mark.parametrize("text", ['id,count\na,"1,234"\nb,980\n', "id;count\na;1.234\nb;980\n"])
def test_a_mark_that_may_be_for_thousands_is_not_guessed(load_table, text):
    with pytest.raises(InputError, match=r"column count: .* ambiguous"):
        load_table(text).parse_numbers("count")


def test_one_column_of_decimal_commas(load_table):
    assert_array_equal(load_table("bmi\n22,5\n30,25\n").parse_numbers("bmi"), [22.5, 30.25])


def test_a_long_column_of_measurements_follows_the_same_rules(load_table):
    values = np.random.default_rng(0).uniform(100, 200, 700)
    text = "id,sbp_mean\n" + "".join(f"{n:04},{value}\n" for n, value in enumerate(values))
    table = load_table(text + "x,desconocido\n")
    assert_allclose(table.to_columns()["sbp_mean"], [*values, np.nan])
    assert_allclose(load_table(text).to_columns()["sbp_mean"], values)
    assert load_table(text).get_texts("id")[7] == "0007"
    with pytest.raises(InputError, match=r"row 702, column sbp_mean: .* outside"):
        load_table(text + "x,1500.5\n").to_columns()


@settings(max_examples=40)
@given(st.from_regex(r"-?[0-9]{1,4}([.,][0-9]{0,9})?(e-[0-9])?", fullmatch=True))
def test_a_decimal_in_a_table_is_read_as_in_a_form(load_table, text):
    table = load_table(f"id;sbp_sd\nA;{text}\nB;\nC;n/a\n")
    table.cell_errors = []
    try:
        expected = parse_value(TABLE_FIELDS["sbp_sd"], text)
    except InputError:
        expected = np.nan
    assert_allclose(table.to_columns()["sbp_sd"], [expected, np.nan, np.nan], rtol=1e-12)


def test_a_long_cell_far_down_a_column_of_short_ones_is_not_truncated(load_table):
    table = load_table("id,arm_left\n" + "1,1\n" * 600 + "1234567é9,untestable\n")
    assert table.to_forms()[-1] == {"id": "1234567é9", "arm_left": "untestable"}


def test_collected_cell_errors_clear_only_their_cells(load_table):
    table = load_table("age,sbp,dbp\n700,150,90\n70,90,150\n")
    table.cell_errors = []
    assert table.to_forms() == [{"sbp": 150, "dbp": 90}, {"age": 70}]
    assert [(f.row, f.column) for f in table.cell_errors] == [(2, "age"), (3, "sbp"), (3, "dbp")]


def test_real_tables_agree_with_pandas(real_data):
    for name, column, separator in [
        ("ist/ist_development.csv.gz", "RSBP", ","),
        ("soop/participants.tsv", "bmi", "\t"),
    ]:
        expected = pd.read_csv(real_data / name, sep=separator, usecols=[column])[column]
        assert_allclose(read_table(real_data / name).parse_numbers(column), expected)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*',;\t"\n\n 1.\0é', "age", "sbp", "70", "Total"]), max_size=25))
def test_any_text_is_a_table_or_an_input_error(load_table, fragments):
    try:
        table = load_table("".join(fragments))
        assert all(len(values) == len(table) for values in table.to_columns().values())
        assert len(table.frame) == len(table.to_forms()) == len(table)
    except InputError as error:
        assert error.source


@given(st.lists(st.text('=+-@;,"\t\r\n a1', max_size=6), min_size=1, max_size=5))
def test_written_text_cannot_become_a_formula(tmp_path, texts):
    write_csv(pd.DataFrame({"=name": texts, "number": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "number"]
    assert [(text.replace("'", ""), number) for text, number in rows] == [
        (text, "-1.5") for text in texts
    ]
    for text, _ in rows:
        for cell in text.split(";"):
            is_negative_number = text[:1] == "-" and text[1:].isdigit()
            assert is_negative_number or cell.lstrip()[:1] not in [*"=+-@"]


def test_written_numbers_read_back_exactly(tmp_path):
    numbers = [1.0, 0.1 + 0.2, np.nan, 1e-9, -10.0, 100.05]
    write_csv(pd.DataFrame({"x": numbers, "n": range(6)}), tmp_path / "out.csv.gz")
    assert_array_equal(read_table(tmp_path / "out.csv.gz").parse_numbers("x"), numbers)
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv.gz"]


def test_csv_is_not_written_under_a_workbooks_name(tmp_path):
    with pytest.raises(InputError, match=r"end the name in \.csv"):
        write_csv(pd.DataFrame({"x": [1]}), tmp_path / "out.XLSX")
    assert not list(tmp_path.iterdir())
