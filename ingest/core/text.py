"""Text decoding and normalization. `decode_text` is the only decoder of users' text files."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ingest.core.archive import (
    MEGABYTE,
    iter_file_chunks,
    make_too_large_error,
    make_unreadable_error,
)
from ingest.core.errors import InputError
from ingest.core.message import Message

MAX_TEXT_FILE_BYTES = 1 * MEGABYTE
"""The size limit for hand-edited files: forms, protocols and mappings."""

_OTHER_ENCODINGS = ["utf_16", "cp1252"]  # What Excel and Notepad write in Western Europe.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD_SEPARATORS = re.compile(r"[\W_]+")
_MAX_QUOTED_LENGTH = 40


def read_text(path: Path, max_bytes: int = MAX_TEXT_FILE_BYTES) -> str:
    """Return the decoded text of `path`. Raises `InputError` if it exceeds `max_bytes`."""
    return decode_text(read_bytes(path, max_bytes), path)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the decompressed content of `path`. Raises `InputError` if it exceeds `max_bytes`."""
    try:
        if (size := path.stat().st_size) > max_bytes:
            raise make_too_large_error(path, max_bytes)
    except OSError as error:
        raise make_unreadable_error(path, error) from None
    # An uncompressed file is one chunk, which joining does not copy.
    return b"".join(iter_file_chunks(path, max_bytes, max(size, MEGABYTE)))


def decode_text(data: bytes | bytearray, source: Path | str) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252 `data`, and normalize line endings to LF.

    Raises `InputError`, naming `source`, if `data` is blank or in none of these encodings.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _decode_other_encoding(data, source)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InputError(Message("the file is empty"), source)
    return text


def _decode_other_encoding(data: bytes | bytearray, source: Path | str) -> str:
    import charset_normalizer  # Most files are UTF-8, and this import delays every start.

    # A one-byte sample disables the library's heuristics: it takes the first encoding that decodes.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=_OTHER_ENCODINGS, steps=1, chunk_size=1, threshold=10
    ).best()
    if match is None:
        raise InputError(Message("this is not a text file; save it as UTF-8"), source)
    return str(match)


def strip_invisible_characters(text: str) -> str:
    """Return `text` in NFC, without control characters or surrounding whitespace."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").strip()


def fold_case_and_accents(text: str) -> str:
    """Return `text` in lower case, without accents or full-width forms."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def normalize_key(name: str) -> str:
    """Return the matching key of `name`: ` Presión (TAS) ` gives `presion_tas`."""
    return _WORD_SEPARATORS.sub("_", fold_case_and_accents(name)).strip("_")


def find_closest_match(
    name: str, candidates: Iterable[str], min_similarity: float = 0.7
) -> str | None:
    """Return the candidate most similar to `name`, or None if under `min_similarity` (0 to 1)."""
    matches = difflib.get_close_matches(
        normalize_key(truncate_for_message(name)), list(candidates), n=1, cutoff=min_similarity
    )
    return matches[0] if matches else None


def truncate_for_message(value: object) -> str:
    """Return `value` on one line, truncated to 40 characters, for quoting in a message."""
    text = " ".join(strip_invisible_characters(str(value)).split())
    return text if len(text) <= _MAX_QUOTED_LENGTH else text[:_MAX_QUOTED_LENGTH] + "..."
