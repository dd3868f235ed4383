"""CSV writer that escapes text which a spreadsheet would evaluate as a formula."""

import gzip
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ingest.core.atomic_write import replace_atomically
from ingest.core.errors import InputError
from ingest.core.message import Message

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet set to another separator starts a new cell after a semicolon, tab or line end.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])|^(?=[\t\r])""")
_NEEDS_ESCAPING = re.compile(r"""[,";\t\r\n]|\0 *[=+\-@＝＋－＠]""")
_NEEDS_QUOTES = re.compile(r'[,";\t\r\n]')
_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")
_CHUNK_ROWS = 50_000


def write_csv(frame: pd.DataFrame, path: Path | str) -> None:
    """Write `frame` atomically to `path` as UTF-8 CSV, without its index; `.gz` compresses it."""
    path = Path(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(Message("Ictus writes CSV, not workbooks; end the name in .csv"), path)
    is_compressed = path.suffix.lower() == ".gz"
    try:
        with (
            replace_atomically(path) as temporary_path,
            temporary_path.open("wb") as file,
            # The gzip header records a file name, which must not be the temporary one.
            gzip.GzipFile(path.name, "wb", 3, file) if is_compressed else file as stream,
        ):
            for chunk in _iter_csv_chunks(frame):
                stream.write(chunk.encode(errors="replace"))
    except OSError as error:
        cause = Message("cannot be written: {reason}", reason=error.strerror)
        raise InputError(cause, path) from None


def check_output_is_not_input(output: Path, inputs: Iterable[Path]) -> None:
    """Raise `InputError` if `output` is the same file as one of `inputs`."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(Message("is one of the inputs; choose another file to write to"), output)


def _iter_csv_chunks(frame: pd.DataFrame) -> Iterator[str]:
    yield ",".join(_escape_cell(str(name)) for name in frame.columns) + "\n"
    for start in range(0, len(frame), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS]
        columns = [_format_column(values) for _, values in chunk.items()]
        if len(columns) == 1:  # Readers skip an empty line.
            columns = [[cell or '""' for cell in columns[0]]]
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _format_column(values: pd.Series[Any]) -> list[str]:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        # A JSON encoder writes the shortest exact digits several times faster than `repr`.
        text = msgspec.json.encode(values.tolist()).decode()[1:-1] + ","
        return text.replace("null", "").replace(".0,", ",").split(",")[:-1]
    texts = list(map(str, values.to_numpy(dtype=object, na_value="")))
    if not _NEEDS_ESCAPING.search("\0" + "\0".join(texts)):
        return texts
    return list(map(cache(_escape_cell), texts))  # Long texts, such as reasons, repeat.


def _escape_cell(text: str) -> str:
    if not _NUMBER.fullmatch(text):
        text = _FORMULA_START.sub("'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
