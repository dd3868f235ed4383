"""Wraps each database's key to the service's public recovery key, with HPKE (RFC 9180).

`cases.recovery` lies beside `cases.db`. Only the private recovery key, which no tablet holds,
opens it.
"""

import hashlib
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Final, Literal

import msgspec

from app.storage.database import CaseDatabase, NewerStoreError
from app.storage.database_files import CORRUPTION_ERRORS
from app.storage.key_store import KeyStore, is_valid_key
from app.storage.service.action_log import log_action
from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.trust.documents import HexKey, encode_document, read_document
from ingest.trust.keys import ServiceKey, encode_public_key

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
    from cryptography.hazmat.primitives.hpke import Suite

_SUFFIX: Final = ".recovery"
_HPKE_INFO: Final = b"ictus-store-recovery-1"


class _RecoveryRecord(msgspec.Struct, frozen=True):
    format_version: Literal[1]
    recovery_key: HexKey
    key_sha256: HexKey  # Detects a database that was recreated with another key.
    wrapped_key: bytes


def wrap_database_key(database_path: Path, key: str, service: ServiceKey) -> None:
    """Write the recovery file of `database_path`, whose key is `key`, unless it is up to date."""
    path = database_path.with_suffix(_SUFFIX)
    digest = hashlib.sha256(key.encode()).hexdigest()
    with suppress(InputError):
        record = read_document(path, _RecoveryRecord)
        if (record.recovery_key, record.key_sha256) == (service.recovery_key, digest):
            return
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    public_key = X25519PublicKey.from_public_bytes(bytes.fromhex(service.recovery_key))
    wrapped_key = _create_suite().encrypt(key.encode(), public_key, info=_HPKE_INFO)
    record = _RecoveryRecord(
        format_version=1,
        recovery_key=service.recovery_key,
        key_sha256=digest,
        wrapped_key=wrapped_key,
    )
    write_atomically(path, encode_document(record))


def recover_database(path: Path, private_key: X25519PrivateKey, key_store: KeyStore) -> Path | None:
    """Restore the key of the database at `path` to `key_store`.

    If `key_store` has another database's key for `path`, that key is kept and the file is renamed.

    Returns:
        The path of the recovered database, or None if it needed no recovery.

    Raises:
        InputError: The recovery file is missing or for another key, or the database is damaged.
    """
    stored_key = key_store.read_key(path)
    if stored_key and _can_open(path, stored_key):
        return None
    key = _unwrap_key(path.with_suffix(_SUFFIX), private_key)
    if not _can_open(path, key):
        raise InputError("is damaged, in use, or not the file that the recovery file is for", path)
    candidates = (path.with_name(f"cases-{number}.db") for number in count(2))
    destination = path
    if stored_key:
        destination = next(
            name for name in candidates if not (name.exists() or key_store.read_key(name))
        )
    key_store.write_key(destination, key)
    if destination != path:  # Closing the database in `_can_open` has checkpointed its WAL.
        path.rename(destination)
        path.with_suffix(_SUFFIX).replace(destination.with_suffix(_SUFFIX))
    log_action("store_recovered")
    return destination


def _unwrap_key(path: Path, private_key: X25519PrivateKey) -> str:
    from cryptography.exceptions import InvalidTag

    if not path.exists():
        raise InputError("is missing: it was not copied, or the tablet was not enrolled", path)
    record = read_document(path, _RecoveryRecord)
    if record.recovery_key != encode_public_key(private_key):
        raise InputError("was written for another recovery key; try an earlier or later one", path)
    try:
        return _create_suite().decrypt(record.wrapped_key, private_key, info=_HPKE_INFO).decode()
    except (InvalidTag, ValueError) as error:
        raise InputError("is damaged", path) from error


def _can_open(path: Path, key: str) -> bool:
    if not is_valid_key(key):
        return False
    try:
        CaseDatabase(path, key).close()
    except NewerStoreError:
        return True
    except CORRUPTION_ERRORS:
        return False
    return True


def _create_suite() -> Suite:
    from cryptography.hazmat.primitives import hpke

    return hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
