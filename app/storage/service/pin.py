"""The service PIN: an Argon2id hash, with a rate limit that is stored and survives a restart."""

import math
import re
import secrets
from datetime import datetime
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from msgspec.structs import replace

from app.storage.service.action_log import log_action
from app.storage.service.paths import get_service_path, write_service_file
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.trust.documents import encode_document, read_document

MIN_PIN_LENGTH: Final = 6
MAX_PIN_LENGTH: Final = 12
_FREE_ATTEMPT_COUNT: Final = 5
_FIRST_DELAY_SECONDS: Final = 60
_MAX_DELAY_DOUBLINGS: Final = 6


class _PinRecord(msgspec.Struct, frozen=True):
    format_version: Literal[1]
    pin_hash: str
    failure_count: Annotated[int, msgspec.Meta(ge=0)] = 0
    failed_timestamp: float = 0


def has_pin() -> bool:
    """Return whether a PIN is set. A damaged PIN file counts, so that damage unlocks nothing."""
    return _get_pin_path().exists()


def check_pin_format(pin: str) -> None:
    """Raise `InputError` unless `pin` has `MIN_PIN_LENGTH` to `MAX_PIN_LENGTH` digits."""
    if not re.fullmatch(f"[0-9]{{{MIN_PIN_LENGTH},{MAX_PIN_LENGTH}}}", pin):
        raise InputError(
            Message(
                "A PIN has {least} to {most} digits.", least=MIN_PIN_LENGTH, most=MAX_PIN_LENGTH
            )
        )


def set_pin(pin: str) -> None:
    """Store the hash of `pin`. The caller must have verified any previous PIN."""
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    check_pin_format(pin)
    # RFC 9106's second recommended option; `memory_cost` is in KiB.
    hasher = Argon2id(
        salt=secrets.token_bytes(16), length=32, iterations=3, lanes=4, memory_cost=65_536
    )
    _write_record(_PinRecord(format_version=1, pin_hash=hasher.derive_phc_encoded(pin.encode())))
    log_action("pin_set")


def remove_pin() -> None:
    """Remove the PIN. The caller must have verified it."""
    _get_pin_path().unlink(missing_ok=True)
    log_action("pin_removed")


def verify_pin(pin: str, now: datetime) -> None:
    """Return if `pin` is correct, in an attempt at time `now`.

    Raises:
        InputError: `pin` is wrong, attempts are suspended, or the PIN file is unusable.
    """
    from cryptography.exceptions import InvalidKey
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    record, timestamp = read_document(_get_pin_path(), _PinRecord), now.timestamp()
    if timestamp < record.failed_timestamp:  # The clock was set back: restart the delay.
        _write_record(record := replace(record, failed_timestamp=timestamp))
    remaining_seconds = record.failed_timestamp + _get_delay_seconds(record) - timestamp
    if remaining_seconds > 0:
        minutes = math.ceil(remaining_seconds / 60)
        raise InputError(
            Message("Too many wrong PINs. Try again in {minutes} min.", minutes=minutes)
        )
    # Counted before the comparison, so that ending the process does not give a free attempt.
    _write_record(
        replace(record, failure_count=record.failure_count + 1, failed_timestamp=timestamp)
    )
    try:
        Argon2id.verify_phc_encoded(pin.encode(), record.pin_hash)
    except InvalidKey:
        log_action("pin_rejected")
        raise InputError(Message("The PIN is wrong.")) from None
    _write_record(_PinRecord(format_version=1, pin_hash=record.pin_hash))


def _get_delay_seconds(record: _PinRecord) -> int:
    excess_count = record.failure_count - _FREE_ATTEMPT_COUNT
    if excess_count < 0:
        return 0
    return _FIRST_DELAY_SECONDS << min(excess_count, _MAX_DELAY_DOUBLINGS)


def _get_pin_path() -> Path:
    return get_service_path("pin.json")


def _write_record(record: _PinRecord) -> None:
    try:
        write_service_file(_get_pin_path(), encode_document(record))
    except OSError as error:
        cause = Message("cannot be written: the disk is full, read-only or gone")
        raise InputError(cause, _get_pin_path()) from error
