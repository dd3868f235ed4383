"""What the outcome import tells the user about a hospital's table."""

import pytest

from app import i18n
from app.formatting import format_error
from app.pages.audit.outcome_import_dialog import _format_match
from app.pages.audit.outcome_matching import match_rows_to_cases, read_outcome_rows
from ingest.core.errors import InputError


@pytest.fixture
def read_rows(tmp_path):
    def read_rows(*lines):
        (tmp_path / "hospital.csv").write_text("\n".join(lines), "utf-8")
        return read_outcome_rows(tmp_path / "hospital.csv")

    yield read_rows
    i18n.set_language("en")


def test_an_unmatched_id_is_shown_as_the_table_spells_it(read_rows):
    (row_match,) = match_rows_to_cases(read_rows("id,diagnosis", "00GArc 12,lvo"), [])
    assert "ID 00GArc 12" in _format_match(row_match)


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("diagnosis", ["lvo", "ischemic_no_lvo", "hemorrhage", "other"]),
        ("tipo_ictus", ["ischemic", "hemorrhage", "other"]),
    ],
)
def test_an_unknown_diagnosis_is_reported_with_words_that_are_accepted(
    read_rows, language, column, expected
):
    i18n.set_language(language)
    with pytest.raises(InputError) as error:
        read_rows(f"id;{column}", "A1;hemorragia", "A2;IAM")

    _, location, cause, words = format_error(error.value).split(": ")
    assert " 3," in location
    assert "IAM" in cause
    assert "_" not in words
    rows = read_rows(f"id;{column}", *(f"A1;{word}" for word in words.split("; ")))
    assert [row.diagnosis for row in rows] == expected
