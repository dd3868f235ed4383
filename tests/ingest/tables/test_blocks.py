"""A table that is parsed in several blocks."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.core.errors import InputError
from ingest.tables import csv_reader

CELLS = ["", "1", "22", "ñ", "1234567", "12345678", "0.5", "a,b", 'say "no"', "two\nlines"]


def parse_rows(text):
    sheet = csv_reader.parse_csv(text)
    row_count = len(sheet.columns[0].codes)
    return [[cells.get_cell_text(row) for cells in sheet.columns] for row in range(row_count)]


@settings(max_examples=40, deadline=None)
@given(
    rows=st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=2), min_size=1, max_size=8),
    block_bytes=st.integers(1, 30),
)
def test_cells_are_those_written_at_any_block_size(rows, block_bytes):
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([["age", "sbp"], *rows])
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
        assert parse_rows(output.getvalue()) == rows


def test_codes_stay_distinct_when_blocks_together_exceed_256_values(monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 1_000)
    rows = [[str(number), "70.12345"] for number in range(700)] + [["a long identifier", "n/a"]]
    assert parse_rows("id,age\n" + "\n".join(map(",".join, rows))) == rows
    assert parse_rows("id,age\n" + "\n".join(map(",".join, rows[:-1]))) == rows[:-1]


def test_empty_lines_at_block_boundaries_keep_their_rows(monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 1)
    assert parse_rows("age\n70\n\n\n\n\n80\n\n\n\n\n") == [["70"], *[[""]] * 4, ["80"]]


def test_a_short_row_in_a_later_block_is_reported_with_its_number(monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 10)
    with pytest.raises(InputError, match=r"row 42: the header has 2 cells and this row 1"):
        csv_reader.parse_csv("age,sbp\n" + "70,150\n" * 40 + "70\n70,150\n")
