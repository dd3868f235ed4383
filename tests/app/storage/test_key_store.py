"""Windows-specific behaviour that can be checked on any platform."""

import hashlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from app.storage.key_store import VaultKeyStore, create_system_key_store
from ingest.core.paths import create_data_directory

KEY = "ab" * 32


class FakeVault(dict):
    persist = "enterprise"

    def get_password(self, service, username):
        return self.get(service, (None,))[0]

    def set_password(self, service, username, password):
        self[service] = (password, self.persist)


def test_a_new_key_does_not_roam(tmp_path, monkeypatch):
    vault = FakeVault()
    backend = SimpleNamespace(WinVaultKeyring=lambda: vault)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "keyring.backends.Windows", backend)
        patch.setattr(sys, "platform", "win32")
        key_store = create_system_key_store()
    key_store.write_key(tmp_path / "cases.db", KEY)
    assert list(vault.values()) == [(KEY, "local machine")]


def test_a_key_stored_by_0_1_0_is_read_and_survives_changes_to_the_roaming_copy(tmp_path):
    database_path = tmp_path / "cases.db"
    digest = hashlib.sha256(os.fsencode(os.path.normcase(database_path.resolve()))).hexdigest()
    roaming_name = f"Ictus cases.db {digest[:16]}"
    vault = FakeVault({roaming_name: (KEY, "enterprise")})
    assert VaultKeyStore(vault).read_key(database_path) == KEY
    assert vault[roaming_name] == (KEY, "enterprise")
    vault[roaming_name] = ("cd" * 32, "enterprise")
    assert VaultKeyStore(vault).read_key(database_path) == KEY


@pytest.mark.parametrize(("platform", "expected_mode"), [("win32", 0o777), ("linux", 0o700)])
def test_the_data_directory_inherits_its_acl_on_windows(monkeypatch, platform, expected_mode):
    modes = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(Path, "mkdir", lambda self, mode, **options: modes.append(mode))
        create_data_directory(Path("Ictus"))
    assert modes == [expected_mode]
