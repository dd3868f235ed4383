from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.core.errors import InputError
from ingest.parsing.dates import infer_date_order, parse_datetime
from ingest.parsing.values import parse_value
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import UNTESTABLE


@pytest.mark.parametrize(
    ("name", "spellings", "expected"),
    [
        ("headache", ["Sí", "SI", "yes", "Y", "1", 1, 1.0, "1,0", True, "VERDADERO", "si."], True),
        ("headache", ["No", "n", "0", 0, False, "FALSO"], False),
        ("headache", ["n/a", "N/A", "", " ", None, "-", "Desconocido", "#N/A", float("nan")], None),
        ("age", ["89+", "89", " 89 años", "８９", "8.9e1", ">88", "≥89"], 89),
        ("glucose_mmol_l", ["5,5", "5.5", 5.5, "5,5 mmol/L"], 5.5),
        ("glucose_mg_dl", ["15 mg/dL"], 15),
        ("glucose_mg_dl", ["28", 28.0], 28),
        ("sbp", ["178 mmHg", "178 mm Hg", "178.0"], 178),
        ("weight_kg", ["71,5 kg", "71.5Kg", "71,5 kilos"], 71.5),
        ("temperature_c", ["36,8 ºC", "36.8°C", "36,8º", "36.8 ℃", "36.8 C"], 36.8),
        ("sex", ["F", "Mujer", "FEMALE", "female."], "female"),
        ("sex", ["Varón", "H", "male"], "male"),
        ("gaze", ["2", 2, "2.0", "Forced deviation"], 2),
        ("arm_left", ["UN", "untestable", "no valorable"], UNTESTABLE),
        ("gaze", ["no valorable", "No evaluado"], None),
        ("c5_left", ["4*", "4**"], 4),
        ("c5_left", ["NT", "NT*"], UNTESTABLE),
        ("marshall", ["III", "3"], 3),
        ("diagnosis", ["Ischemic no LVO", "nLVO"], "ischemic_no_lvo"),
        ("id", ["007", " 007 "], "007"),
    ],
)
def test_spellings_give_one_value(name, spellings, expected):
    for raw in spellings:
        value = parse_value(FIELDS[name], raw)
        assert (value, type(value)) == (expected, type(expected)), raw


@pytest.mark.parametrize(
    ("name", "raw", "cause"),
    [
        ("gaze", 3, "not one of the levels 0, 1, 2"),
        ("gaze", "1,5", "not one of the levels"),
        ("gaze", True, "not one of the levels"),
        ("gaze", "-1", "not one of the levels"),
        ("gcs_eye", 0, "not one of the levels 1, 2, 3, 4"),
        ("sex", "1", "not one of the levels"),
        ("sex", "M", "male or mujer"),
        ("headache", "2", "neither yes nor no"),
        ("headache", "yes?", "neither yes nor no"),
        ("age", "780", "outside the plausible range, 0 to 120"),
        ("age", "6 months", "not a number"),
        ("age", True, "not a number"),
        ("age", [78], "single value"),
        ("weight_kg", "160 lb", "not a number"),
        ("temperature_c", "40 °F", "not a number"),
        ("sbp", "178/95", "not a number"),
        ("sbp", "inf", "not a number"),
        ("sbp", "1e999", "not a number"),
        ("nihss", "4.5", "whole number"),
        ("glucose_mmol_l", "99 mg/dL", "not in this field's unit"),
        ("assessed_at", "02/03/2024 14:32", "ambiguous"),
        ("assessed_at", "2024-03-14", "no time of day"),
        ("assessed_at", "14:32", "not a date and time"),
        ("assessed_at", "2024-02-30 14:32", "not a date and time"),
        ("assessed_at", "0024-03-14T14:32", "not a date and time"),
        ("assessed_at", "1900-01-01 00:00", "not a date and time"),
        ("assessed_at", "45365.6", "day number"),
    ],
)
def test_invalid_values_are_refused_with_their_cause(name, raw, cause):
    with pytest.raises(InputError, match=cause):
        parse_value(FIELDS[name], raw)


@pytest.mark.parametrize(
    ("name", "raw", "other"),
    [
        ("glucose_mg_dl", "5,5", "glucose_mmol_l"),
        ("glucose_mg_dl", 12, "glucose_mmol_l"),
        ("glucose_mg_dl", 22.4, "glucose_mmol_l"),
        ("glucose_mmol_l", 45, "glucose_mg_dl"),
        ("glucose_mmol_l", 110, "glucose_mg_dl"),
    ],
)
def test_a_glucose_that_fits_the_other_unit_is_refused(name, raw, other):
    with pytest.raises(InputError, match=other):
        parse_value(FIELDS[name], raw)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-14T14:32",
        "2024-03-14 14:32:00",
        "2024/03/14 14:32",
        "20240314 14:32",
        "20240314T143200",
        "14/03/2024 14:32",
        "14-3-24 14:32 h",
        "14.03.2024 14.32",
        "3/14/2024 2:32 PM",
        "14/03/2024 2:32:00 p. m.",
        "14 de marzo de 2024 a las 14:32",
        "jueves, 14 de Marzo del 2024, 14h32",
        "14-mar-24 14:32",
        "14 mar. 2024 14:32",
        "March 14th, 2024 at 2:32pm",
        "Mar 14 2024 14:32",
        "2024-03-14 02:32 PM",
    ],
)
def test_date_spellings(text):
    assert parse_datetime(text) == datetime(2024, 3, 14, 14, 32)


def test_midnight_noon_and_offsets():
    assert parse_datetime("14/03/2024 12:05 a. m.").hour == 0
    assert parse_datetime("14/03/2024 12:05 PM").hour == 12
    assert parse_datetime("2024-03-14T14:32Z").tzinfo == UTC
    assert parse_datetime("14/03/2024 14:32 +01:00").tzinfo == timezone(timedelta(hours=1))


def test_other_dates_determine_the_order_and_a_mix_is_refused():
    assert infer_date_order(["02/03/2024", "25/03/2024"]) == "day_first"
    assert infer_date_order(["2024-03-25 10:00", "02/03/2024"]) is None
    with pytest.raises(InputError, match="mix"):
        infer_date_order(["25/03/2024", "03/25/2024"])


@given(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), st.booleans())
def test_a_date_is_parsed_correctly_or_refused_never_swapped(expected_time, day_first):
    expected_time = expected_time.replace(microsecond=0)
    text = expected_time.strftime("%d/%m/%y %H:%M:%S" if day_first else "%m/%d/%Y %I:%M:%S %p")
    assert parse_datetime(text, "day_first" if day_first else "month_first") == expected_time
    if expected_time.day > 12 or expected_time.day == expected_time.month:
        assert parse_datetime(text) == expected_time
    else:
        with pytest.raises(InputError, match="ambiguous"):
            parse_datetime(text)


@given(st.text("0123456789+-.,:/ eTZ²٣*sí", max_size=22) | st.text(max_size=8))
def test_any_text_is_a_value_in_range_or_a_one_line_error(text):
    for name in ("age", "sex", "gaze", "headache", "assessed_at", "c5_left", "nihss"):
        try:
            value = parse_value(FIELDS[name], text)
        except InputError as error:
            assert "\n" not in error.cause
        else:
            low, high = FIELDS[name].bounds
            assert not isinstance(value, int | float) or low <= value <= high
