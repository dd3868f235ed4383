from typing import Literal

import msgspec
import pytest

from ingest.core.errors import InputError
from ingest.parsing.toml import read_toml


class Hospital(msgspec.Struct):
    name: str
    kinds: tuple[Literal["stroke_unit", "thrombectomy"], ...] = ()
    phone: str | None = None


class Settings(msgspec.Struct):
    version: int
    window_hours: float = 6
    model_leads: bool = False
    hospitals: list[Hospital] = []


CLEAN = """version = 1
window_hours = 4.5
model_leads = true

[[hospitals]]
name = "Gregorio Marañón"
kinds = ["stroke_unit"]
phone = "112"
"""
EXPECTED = Settings(1, 4.5, True, [Hospital("Gregorio Marañón", ("stroke_unit",), "112")])


def read_settings(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "file.toml"
    path.write_text(text, encoding, newline="\r\n")
    return read_toml(path, Settings, max_version=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert read_settings(tmp_path, CLEAN, encoding) == EXPECTED


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("4.5", "4,5"),
        ("4.5", '"4,5"'),
        ("4.5", "4,5  # hours"),
        ("true", "Sí"),
        ("true", "True"),
        ("true", '"yes"'),
        ("window_hours ", "Window Hours\xa0"),
        ("[[hospitals]]", "[[Hospitals]]"),
        ('"Gregorio Marañón"', "“Gregorio Marañón”"),
        ('"Gregorio Marañón"', "Gregorio Marañón"),
        ('["stroke_unit"]', '"Stroke unit"'),
        ('"112"', "112"),
    ],
)
def test_hand_typed_spellings_give_the_clean_result(tmp_path, clean, typed):
    assert read_settings(tmp_path, CLEAN.replace(clean, typed)) == EXPECTED


@pytest.mark.parametrize(
    ("clean", "typed", "message"),
    [
        ("window_hours", "widow_hours", "did you mean 'window_hours'"),
        ("phone", "fone", r"hospitals\[1\]: 'fone' is not a setting"),
        ("4.5", '"soon"', "window_hours: 'soon' is not a number"),
        ("4.5", "nan", "window_hours: 'nan' is not a number"),
        ("4.5", "4.5\nWINDOW_HOURS = 6", "given twice"),
        ("4.5", "4.5\nwindow_hours = 6", "line 3: this is not valid TOML"),
        ('"stroke_unit"', '"icu"', "'icu' is not one of stroke_unit, thrombectomy"),
        ('"Gregorio Marañón"', "Hospital #2", "line 6"),
        ('name = "Gregorio Marañón"', "", "'name' is missing"),
        ("version = 1", "version = 2\nnew_setting = 1", "newer than this Ictus"),
        ("version = 1", "version = 0.5", "version: '0.5' is not a whole number"),
        ("4.5", "[" * 5000 + "]" * 5000, "nested"),
        ("4.5", "[" * 20 + "]" * 20, "nested"),
        ("window_hours", "a." * 5000 + "a", "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_errors_name_the_location_and_cause(tmp_path, clean, typed, message):
    with pytest.raises(InputError, match=message) as caught:
        read_settings(tmp_path, CLEAN.replace(clean, typed))
    assert caught.value.source == tmp_path / "file.toml"


@pytest.mark.parametrize("typed", ["+34600000000", "91.5860", "1.10"])
def test_text_that_looks_like_a_number_stays_as_typed(tmp_path, typed):
    assert read_settings(tmp_path, CLEAN.replace('"112"', typed)).hospitals[0].phone == typed
