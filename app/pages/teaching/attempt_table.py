"""The CSV table of attempts, which also carries a class's results to another tablet."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import msgspec

from app.pages.teaching.attempt_log import FORMAT_VERSION, Attempt, number_attempts
from ingest.core.archive import MEGABYTE
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import read_text

TABLE_SUFFIX: Final = ".csv"
_MAX_TABLE_BYTES: Final = 16 * MEGABYTE
_OPTIONAL_COLUMNS: Final = (
    "model_p_lvo",
    "model_evidence",
    "diagnosis",
    "passed",
    "seconds_to_decision",
)
_FORMULA_GUARD: Final = re.compile(r"""(?:^|(?<=;))'(?=[ "]*[=+\-@＝＋－＠])""")


def build_attempt_rows(attempts: Sequence[Attempt]) -> list[dict[str, object]]:
    """Return the export table of `attempts`: one row each, with its number in the column `try`."""
    rows: list[dict[str, object]] = []
    for number, attempt in number_attempts(attempts):
        row = msgspec.to_builtins(attempt)
        del row["format_version"]
        flags = {name: int(value) for name, value in row.items() if isinstance(value, bool)}
        # `try` directly follows version 1's columns, so that their positions do not change.
        columns = [*(row | flags).items()]
        columns.insert([*row].index("passed"), ("try", number))
        rows.append(dict(columns))
    return rows


def read_attempt_table(path: Path) -> list[Attempt]:
    """Return the attempts in the exported table at `path`, even if a spreadsheet saved it again.

    Raises:
        InputError: It is another table, or a row is invalid.
    """
    text = read_text(path, _MAX_TABLE_BYTES).lstrip()
    header = text.partition("\n")[0]
    if "trainee" not in header or "findings_right" not in header:
        raise InputError(Message("is not a table of a class's results"), path)
    reader = csv.DictReader(io.StringIO(text), delimiter=max(",;\t", key=header.count))
    try:
        return [_decode_row(row) for row in reader if any(row.values())]
    except (csv.Error, msgspec.ValidationError) as error:
        cause = Message("row {row} is damaged ({cause})", row=reader.line_num, cause=str(error))
        raise InputError(cause, path) from error


def _decode_row(row: dict[str, str]) -> Attempt:
    values: dict[str, object] = {
        name: _FORMULA_GUARD.sub("", cell)
        for name, cell in row.items()
        if isinstance(cell, str)  # A short or long row has None or a list.
    }
    values["model_p_lvo"] = (row.get("model_p_lvo") or "").replace(",", ".")
    values |= {name: None for name in _OPTIONAL_COLUMNS if not values.get(name)}
    values["format_version"] = 1 if values["passed"] is None else FORMAT_VERSION
    return msgspec.convert(values, Attempt, strict=False)
