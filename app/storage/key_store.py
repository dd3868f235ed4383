"""Stores database keys in the Windows credential store, or elsewhere in owner-only files."""

import hashlib
import os
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ingest.core.atomic_write import write_atomically

_USERNAME = "Ictus"
_LOCAL_PREFIX = "Ictus local"
_ROAMING_PREFIX = "Ictus"  # Version 0.1.0 stored keys under this prefix, as roaming credentials.


class KeyStore(Protocol):
    """One key for each database. Both methods raise `OSError` if the storage is inaccessible."""

    def read_key(self, database_path: Path) -> str | None:
        """Return the key of `database_path`, or None if it has none."""

    def write_key(self, database_path: Path, key: str) -> None:
        """Store `key` as the key of `database_path`."""


class CredentialVault(Protocol):
    """The part of a `keyring` backend that `VaultKeyStore` uses."""

    def get_password(self, service: str, username: str) -> str | None: ...

    def set_password(self, service: str, username: str, password: str) -> None: ...


class FileKeyStore:
    """Stores each key beside its database: `cases.key` for `cases.db`."""

    def read_key(self, database_path: Path) -> str | None:
        path = database_path.with_suffix(".key")
        return path.read_text("latin-1").strip() if path.exists() else None

    def write_key(self, database_path: Path, key: str) -> None:
        write_atomically(database_path.with_suffix(".key"), key.encode("ascii"), owner_only=True)


class VaultKeyStore:
    """One credential for each store file, named by a digest of its path.

    A roaming credential is copied to a local one when it is first read. It is not deleted: the
    deletion would roam too, and another tablet of the same user may still depend on it.
    """

    def __init__(self, vault: CredentialVault) -> None:
        self._vault = vault

    def read_key(self, database_path: Path) -> str | None:
        key = self._read_credential(database_path, _LOCAL_PREFIX)
        if key is None and (key := self._read_credential(database_path, _ROAMING_PREFIX)):
            with suppress(OSError):  # The store opens even if the copy fails.
                self.write_key(database_path, key)
        return key

    def write_key(self, database_path: Path, key: str) -> None:
        try:
            self._vault.set_password(
                _get_credential_name(database_path, _LOCAL_PREFIX), _USERNAME, key
            )
        except Exception as error:  # Each of keyring's back ends has its own error types.
            raise OSError(str(error)) from error

    def _read_credential(self, database_path: Path, prefix: str) -> str | None:
        try:
            return self._vault.get_password(_get_credential_name(database_path, prefix), _USERNAME)
        except Exception as error:
            raise OSError(str(error)) from error


def create_system_key_store() -> KeyStore:
    """Return the key store for this platform."""
    if sys.platform == "win32":
        # Imported directly: keyring's backend discovery is slow, and fails in a frozen build.
        from keyring.backends.Windows import WinVaultKeyring

        vault = WinVaultKeyring()
        vault.persist = "local machine"  # The default roams to the user's other computers.
        return VaultKeyStore(vault)
    return FileKeyStore()


def generate_key() -> str:
    """Return a random 256-bit key as 64 hexadecimal digits."""
    return secrets.token_hex(32)


def is_valid_key(text: str) -> bool:
    """Return whether `text` has the format of `generate_key`."""
    return re.fullmatch("[0-9a-f]{64}", text) is not None


def _get_credential_name(database_path: Path, prefix: str) -> str:
    digest = hashlib.sha256(os.fsencode(os.path.normcase(database_path.resolve()))).hexdigest()
    return f"{prefix} {database_path.name} {digest[:16]}"
