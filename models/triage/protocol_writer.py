"""Serialises a protocol as the TOML that `load_protocol` reads."""

import datetime as dt
from typing import Any

import msgspec
import tomli_w

from models.triage.protocol import FORMAT_VERSION, TriageProtocol


def encode_protocol(protocol: TriageProtocol) -> bytes:
    """Return `protocol` as UTF-8 TOML of the current format version.

    Defaults are written too, so that the file keeps its meaning if a default changes.
    """
    document = msgspec.to_builtins(protocol, builtin_types=(dt.date,))
    return tomli_w.dumps(_drop_unset_keys(document | {"format_version": FORMAT_VERSION})).encode()


def _drop_unset_keys(value: Any) -> Any:
    """Remove keys whose value is None, which TOML lacks, or an empty array, recursively."""
    if isinstance(value, dict):
        return {
            key: _drop_unset_keys(item) for key, item in value.items() if item not in (None, (), [])
        }
    if isinstance(value, list | tuple):
        return [_drop_unset_keys(item) for item in value]
    return value
