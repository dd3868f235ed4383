"""Serialization of messages with their templates, so that stored results can be translated."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from string import Formatter
from typing import Any

import msgspec

from ingest.core.message import Message

TEMPLATE_KEY, VALUES_KEY, TIME_KEY = "$template", "$values", "$time"
_MAX_FORMAT_SPEC_LENGTH = 16


class StoredMessage(msgspec.Struct, frozen=True):
    """A `Message` as stored: its template, and its values as `encode_json_value` returns them."""

    template: str = msgspec.field(name=TEMPLATE_KEY)
    values: dict[str, Any] = msgspec.field(name=VALUES_KEY)


StoredText = str | StoredMessage
_encode_message = msgspec.json.Encoder().encode
_decode_message = msgspec.json.Decoder(StoredMessage).decode


def store_text(text: str) -> StoredText:
    """Return the stored form of `text`, which keeps the template of a `Message`."""
    if isinstance(text, Message):
        return StoredMessage(text.template, encode_json_value(text.values))
    return text


def restore_text(text: StoredText) -> str:
    """Return the text that `store_text` was given. Raises `ValueError` for an unsafe template."""
    if isinstance(text, str):
        return text
    return Message(_validate_template(text.template), **decode_json_value(text.values))


def validate_text(text: StoredText) -> None:
    """Raise what `restore_text(text)` would raise."""
    if isinstance(text, StoredMessage):
        if text.values:
            _validate_encoded_message(_encode_message(text))
        else:  # Without values, a template is not formatted.
            _validate_template(text.template)


@lru_cache(maxsize=512)  # Consecutive results repeat most of their texts.
def _validate_encoded_message(encoded: bytes) -> None:
    restore_text(_decode_message(encoded))


def encode_json_value(value: Any) -> Any:
    """Return `value`, which may contain messages and datetimes, as JSON-compatible data."""
    if isinstance(value, Message):
        return {TEMPLATE_KEY: value.template, VALUES_KEY: encode_json_value(value.values)}
    if isinstance(value, datetime):
        return {TIME_KEY: value.isoformat()}
    if isinstance(value, Mapping):
        return {str(name): encode_json_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode_json_value(item) for item in value]
    if value is None or type(value) in (str, float, int, bool):
        return value
    return msgspec.to_builtins(value, enc_hook=lambda number: number.item())


def decode_json_value(value: Any) -> Any:
    """Invert `encode_json_value`. Raises `ValueError` for an unsafe template."""
    if isinstance(value, list):
        return [decode_json_value(item) for item in value]
    if not isinstance(value, dict):
        return value
    if TIME_KEY in value:
        return datetime.fromisoformat(value[TIME_KEY])
    if TEMPLATE_KEY in value:
        return Message(
            _validate_template(value[TEMPLATE_KEY]), **decode_json_value(value[VALUES_KEY])
        )
    return {name: decode_json_value(item) for name, item in value.items()}


@lru_cache(maxsize=512)
def _validate_template(template: str) -> str:
    """Return `template`, or raise `ValueError` for attribute access, indexing or wide padding."""
    for _, name, spec, _ in Formatter().parse(template):
        if name is None or spec is None:
            continue
        is_too_wide = (
            sum(map(str.isdigit, spec)) > 2 or "{" in spec or len(spec) > _MAX_FORMAT_SPEC_LENGTH
        )
        if is_too_wide or not name.isidentifier():
            raise ValueError(f"template has an unsafe placeholder: {name[:40]!r}")
    return template
