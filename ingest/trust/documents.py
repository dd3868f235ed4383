"""Reads and writes the small files of this package: JSON documents and one-line secrets."""

from pathlib import Path
from typing import Annotated, Final

import msgspec

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import decode_text, read_bytes, read_text, strip_invisible_characters

MAX_DOCUMENT_BYTES: Final = 16_384

type HexKey = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


def decode_document[T](data: bytes, document_type: type[T], path: Path) -> T:
    """Return the JSON `data` as `document_type`. Raises `InputError`, naming `path`, if invalid."""
    try:
        return msgspec.json.decode(decode_text(data, path), type=document_type)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = Message(
            "is damaged, of another kind, or from a newer Ictus ({cause})", cause=str(error)
        )
        raise InputError(cause, path) from error


def read_document[T](path: Path, document_type: type[T]) -> T:
    """Return the JSON file at `path` as `document_type`. Raises `InputError` if invalid."""
    return decode_document(read_bytes(path, MAX_DOCUMENT_BYTES), document_type, path)


def encode_document(document: msgspec.Struct) -> bytes:
    """Return `document` as indented JSON."""
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def read_secret(path: Path) -> str:
    """Return the passphrase or PIN in the one-line file at `path`, as a keyboard types it.

    It is in NFC, with plain spaces, and without control characters or outer whitespace.
    """
    secret = strip_invisible_characters(read_text(path, MAX_DOCUMENT_BYTES))
    if "\n" in secret:
        raise InputError("must contain exactly one line", path)
    return secret
