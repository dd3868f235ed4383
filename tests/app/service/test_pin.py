from datetime import timedelta

import pytest

from app.storage.service.action_log import read_log
from app.storage.service.pin import set_pin, verify_pin
from ingest.core.errors import InputError
from ingest.core.times import get_current_time
from tests.app.service.conftest import PIN, run_ictus


@pytest.mark.parametrize("pin", ["", "12345", "1234567890123", "12345a", "١٢٣٤٥٦"])
def test_invalid_pin_is_refused(pin):
    with pytest.raises(InputError, match="6 to 12 digits"):
        set_pin(pin)


def test_rate_limit_is_stored_and_doubles(pin_path, ictus_home):
    now = get_current_time()
    for _ in range(5):
        with pytest.raises(InputError, match="is wrong"):
            verify_pin("000000", now)
    with pytest.raises(InputError, match="in 1 min"):
        verify_pin(PIN, now + timedelta(seconds=59))
    with pytest.raises(InputError, match="is wrong"):
        verify_pin("000000", now + timedelta(seconds=61))
    earlier = now - timedelta(days=400)
    with pytest.raises(InputError, match="in 2 min"):
        verify_pin(PIN, earlier)
    verify_pin(PIN, earlier + timedelta(seconds=121))
    stored = (ictus_home / "service" / "pin.json").read_text()
    assert "$argon2id$" in stored and PIN not in stored and '"failure_count": 0' in stored


def test_commands_need_the_pin_and_are_logged(pin_path, protocol_path, tmp_path):
    for command in (("install", protocol_path), ("rollback", "protocol")):
        assert run_ictus(*command) == 1
        assert run_ictus(*command, "--pin-file", pin_path) == 0
    (passphrase_path := tmp_path / "passphrase.txt").write_text("a long passphrase")
    assert (
        run_ictus("cases", "export", "--out", tmp_path, "--passphrase-file", passphrase_path) == 1
    )
    assert [entry.action for entry in read_log()] == ["pin_set", "installed", "rolled_back"]


def test_damaged_pin_file_unlocks_nothing(pin_path, protocol_path, ictus_home):
    (ictus_home / "service" / "pin.json").write_bytes(b"")
    assert run_ictus("install", protocol_path, "--pin-file", pin_path) == 1
