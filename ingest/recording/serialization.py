"""The stored form of a recording: a version byte, then zlib-compressed MessagePack.

This module defines the schema and its encoding. `ingest.recording` converts to and from it.
"""

import re
import zlib
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from ingest.core.archive import MEGABYTE
from ingest.core.errors import InputError
from ingest.core.message import Message

VERSION = 1
MAX_UNPACKED_BYTES = 64 * MEGABYTE
# A stored template is filled in again, so it may hold nothing but plain {names}.
_PLAIN_TEMPLATE = re.compile(r"(?:[^{}]|\{[a-z_]+\}){0,500}")


class StoredSeries(msgspec.Struct):
    """`steps` is the output of `encode_times`; `values` is little-endian float64."""

    steps: bytes
    values: bytes


class StoredTwelveLead(msgspec.Struct):
    """`taken_at` is in milliseconds since 1970; each lead is little-endian float32."""

    taken_at: int
    rate: Annotated[float, msgspec.Meta(ge=1, le=100_000)]
    leads: dict[str, bytes]
    measurements: dict[str, float]
    statements: tuple[str, ...]
    rhythm: float | None = None


class StoredRecording(msgspec.Struct):
    """`identity` is the device, serial number, incident ID and patient ID."""

    identity: tuple[str, str, str, str]
    started_at: int | None
    readings: dict[str, StoredSeries]
    beats: bytes
    twelve_leads: list[StoredTwelveLead]
    rhythm: StoredSeries
    warnings: list[tuple[str, dict[str, Annotated[str, msgspec.Meta(max_length=10_000)]]]]


def encode_recording(stored: StoredRecording) -> bytes:
    """Return `stored` as MessagePack. Equal recordings give equal bytes."""
    return msgspec.msgpack.encode(stored, order="deterministic")


def compress_recording(encoded: bytes) -> bytes:
    """Return the version byte followed by the compressed output of `encode_recording`."""
    return bytes([VERSION]) + zlib.compress(encoded, 3)


def decode_recording(data: bytes) -> StoredRecording:
    """Decompress and decode `data`. Raise ValueError if it is corrupt, InputError if newer."""
    if data and data[0] > VERSION:
        raise InputError(Message("the recording was saved by a newer Ictus; update to open it"))
    try:
        inflater = zlib.decompressobj()
        packed = inflater.decompress(data[1:], MAX_UNPACKED_BYTES)
        if not inflater.eof:
            raise ValueError("data is truncated or exceeds MAX_UNPACKED_BYTES")
        return msgspec.msgpack.decode(packed, type=StoredRecording)
    except (zlib.error, msgspec.DecodeError) as error:
        raise ValueError("data is not compressed MessagePack of this schema") from error


def encode_time(time: np.datetime64) -> int:
    """Return `time` in milliseconds since 1970."""
    return int(time.astype("datetime64[ms]").astype(np.int64))


def encode_times(times: NDArray[np.datetime64]) -> bytes:
    """Return the millisecond differences between `times`, which compress better than times."""
    milliseconds = times.astype("datetime64[ms]").astype(np.int64)
    steps = milliseconds.astype("<i8")
    steps[1:] -= milliseconds[:-1]
    return steps.tobytes()


def decode_times(steps: bytes) -> NDArray[np.datetime64]:
    """Invert `encode_times`."""
    return np.frombuffer(steps, "<i8").cumsum().astype("datetime64[ms]")


def encode_warning(warning: str) -> tuple[str, dict[str, str]]:
    """Return the template and values of `warning`, so that it can be translated when shown."""
    if isinstance(warning, Message) and _PLAIN_TEMPLATE.fullmatch(warning.template):
        return warning.template, {name: str(value) for name, value in warning.values.items()}
    return str(warning), {}


def decode_warning(template: str, values: dict[str, str]) -> Message:
    """Invert `encode_warning`. Raise ValueError if `template` has more than plain fields."""
    if values and not _PLAIN_TEMPLATE.fullmatch(template):
        raise ValueError(f"template has a field other than a plain name: {template[:80]!r}")
    if "signal" in values:  # The signal's label, which is translated too.
        values = values | {"signal": Message(values["signal"])}
    return Message(template, **values)
