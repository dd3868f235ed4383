"""Values as meters, data capture tools and statistics packages write them. All are synthetic."""

import json
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.core.errors import InputError
from ingest.core.text import decode_text
from ingest.features import observe
from ingest.forms import parse_form, read_form
from ingest.parsing.dates import parse_datetime
from ingest.parsing.values import parse_value
from ingest.schema.catalogue import FIELDS
from ingest.tables import read_table
from ingest.tables.visits import read_visits
from models.inference.table_encoding import encode_inputs
from models.manifest import ModelInput
from models.triage.vital_alerts import has_low_glucose


@pytest.fixture
def load_table(tmp_path):
    def load_table(text):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return read_table(tmp_path / "table.csv")

    return load_table


@given(
    st.dates(date(2000, 1, 1), date(2060, 12, 31)),
    st.sampled_from(["%Y-%m-%d ", "%Y-%m-%dT", "%d/%m/%Y ", "%d.%m.%y ", "%d-%b-%Y ", "%Y%m%d "]),
    st.sampled_from(["24:00", "24:00:00", "24:00:00.000", "24h00", "24.00", "24:00 h"]),
)
def test_hour_24_is_the_end_of_its_day(day, date_format, clock):
    expected = datetime(day.year, day.month, day.day) + timedelta(days=1)
    assert parse_datetime(day.strftime(date_format) + clock, "day_first") == expected


def test_hour_24_keeps_its_offset():
    parsed = parse_datetime("31 de diciembre de 2024 a las 24:00 +01:00")
    assert parsed.isoformat() == "2025-01-01T00:00:00+01:00"


@pytest.mark.parametrize("text", ["24:01", "24:00:01", "24:00 pm", "25:00"])
@pytest.mark.parametrize("day", ["2024-03-14", "14/03/2024"])
def test_a_time_after_hour_24_is_refused(day, text):
    with pytest.raises(InputError, match="not a date"):
        parse_datetime(f"{day} {text}")


def test_hour_24_in_its_own_column_is_the_end_of_the_day(load_table):
    visits = read_visits(load_table("id,fecha,hora\nA,29/02/2024,24:00\nB,29/02/2024,00:00\n"))
    assert [visit.start for visit in visits] == [datetime(2024, 3, 1), datetime(2024, 2, 29)]


@pytest.mark.parametrize("number_format", ["h:mm", "[h]:mm:ss"])
def test_hour_24_in_a_workbook_is_the_end_of_the_day(tmp_path, number_format):
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "date", "time"])
    workbook.active.append(["A", date(2024, 3, 14), 1])
    workbook.active.append(["B", date(2024, 3, 14), time(9)])
    workbook.active["C2"].number_format = number_format
    workbook.save(tmp_path / "visits.xlsx")
    assert read_visits(read_table(tmp_path / "visits.xlsx"))[0].start == datetime(2024, 3, 15)


@pytest.mark.parametrize(
    ("name", "text", "expected", "is_low"),
    [
        ("glucose_mg_dl", "Lo", "LO", True),
        ("glucose_mg_dl", "LOW mg/dL", "LO", True),
        ("glucose_mmol_l", "L0", "LO", True),
        ("glucose_mg_dl", "< 20", "<20", True),
        ("glucose_mg_dl", "<60", "<60", True),
        ("glucose_mmol_l", "<1,1 mmol/L", "<1.1", True),
        ("glucose_mmol_l", "<3.3", "<3.3", True),
        ("glucose_mg_dl", "HI", "HI", False),
        ("glucose_mmol_l", "alto", "HI", False),
        ("glucose_mg_dl", ">=600", "≥600", False),
        ("glucose_mmol_l", ">33.3", ">33.3", False),
    ],
)
def test_glucose_beyond_the_meter_stays_text(load_table, name, text, expected, is_low):
    form = parse_form({name: text})
    assert form == {name: expected}
    observation = observe(form)
    assert has_low_glucose(observation) == is_low
    table = load_table(f'age,{name}\n70,"{text}"\n')
    assert table.to_forms()[0][name] == expected
    mg_dl = table.to_columns()["glucose_mg_dl"][0]
    assert mg_dl == observation.columns["glucose_mg_dl"][0]
    assert mg_dl < 60 if is_low else mg_dl > 400


@pytest.mark.parametrize(
    "text", ["<100", "<=60", ">200", ">85", "90+", "<1.1", ">33.3", "LO?", "normal"]
)
def test_a_glucose_bound_that_establishes_nothing_is_refused(text):
    with pytest.raises(InputError):
        parse_form({"glucose_mg_dl": text})


def test_a_form_reports_a_high_glucose(tmp_path):
    (tmp_path / "form.json").write_text(json.dumps({"glucose_mg_dl": "hi"}))
    warnings = []
    read_form(tmp_path / "form.json", warnings)
    assert warnings == ["Glucose HI: hyperglycemia, with no measured value."]


@pytest.mark.parametrize(
    "header", ["record_id", "Study ID", "MRN", "USUBJID", "Case #", "Nº de historia", "caso"]
)
def test_an_id_column_is_found_under_a_common_header(load_table, header):
    table = load_table(f"site_id,age,{header}\n1,70,007\n1,80,12\n")
    assert table.get_texts(table.find_id_column()).tolist() == ["007", "12"]
    assert table.report_unused() == ["site_id"]


def test_a_repeated_site_id_is_no_id_column(load_table):
    assert load_table("site_id,age\n1,70\n1,80\n").find_id_column() is None


@pytest.mark.parametrize(
    "marker", ["UNK", "nask", "NI", "Not done", "Unknown (UNK)", "#NULL!", ".a", ".Z", "._"]
)
def test_an_exporters_marker_is_missing(load_table, marker):
    table = load_table(f"sbp,gaze,af,score\n{marker},{marker},{marker},{marker}\n150,1,1,7\n")
    assert table.to_forms()[0] == parse_form({"sbp": marker, "sex": marker}) == {}
    np.testing.assert_array_equal(table.parse_numbers("score"), [np.nan, 7])


def test_an_ambiguous_marker_stays_a_category_among_words(load_table):
    assert load_table("age,country\n70,NI\n71,ES\n").get_texts("country").tolist() == ["NI", "ES"]


def test_a_bundle_keeps_a_marker_that_is_one_of_its_levels(load_table):
    smoker = ModelInput("smoker", kind="category", levels=("No", "UNK", "Yes"))
    columns = encode_inputs([smoker], load_table("age,smoker\n70,UNK\n71,Yes\n"))
    assert columns["smoker"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("sex", "Other", None),
        ("sex", "Non-binary", None),
        ("sex", "3. Other", None),
        ("sex", "2. Female", "female"),
        ("diagnosis", "Other", "other"),
        ("diabetes", "Checked", True),
        ("diabetes", "Unchecked", False),
        ("diabetes", "2 = No", False),
        ("diabetes", "Yes (1)", True),
        ("gaze", "[2] Forced deviation", 2),
    ],
)
def test_an_exported_label_is_read(name, text, expected):
    assert parse_value(FIELDS[name], text) == expected


@pytest.mark.parametrize(("name", "text"), [("gaze", "1. Normal"), ("sbp", "#¡VALOR!")])
def test_a_conflicting_label_or_an_error_value_is_refused(name, text):
    with pytest.raises(InputError, match=text):
        parse_value(FIELDS[name], text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_documented_encoding_is_decoded(tmp_path, encoding):
    assert decode_text("año;Sí €\r\n".encode(encoding), tmp_path) == "año;Sí €\n"
