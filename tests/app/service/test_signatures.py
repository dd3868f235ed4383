import hashlib
import json
from pathlib import Path

import pytest

from app.storage.model_registry import get_protocol_slot, get_triage_slot, load_active_bundle
from app.storage.service.enrolment import is_enrolled, load_enrolled_key, read_key_candidate
from ingest.trust.keys import generate_service_keys
from ingest.trust.signatures import create_signature, read_signature
from tests.app.service.conftest import (
    PASSPHRASE,
    generate_keys,
    run_ictus,
    run_training,
    sign_files,
)

ZERO_KEY = {"format_version": 1, "name": "A", "signing_key": "0" * 64, "recovery_key": "0" * 64}


def test_signature_binds_content_kind_and_key():
    keys = generate_service_keys("A")
    signature = create_signature(b"data", "protocol", keys.signing_key)
    assert signature.is_valid(b"data", "protocol", keys.public)
    assert not signature.is_valid(b"date", "protocol", keys.public)
    assert not signature.is_valid(b"data", "key", keys.public)
    assert not signature.is_valid(b"data", "protocol", generate_service_keys("A").public)


def test_version_1_key_and_signature_verify():
    samples = Path(__file__).with_name("samples")
    key = read_key_candidate(samples / "version-1.ictuskey").key
    assert read_signature(samples / "version-1.sig").is_valid(b"sample", "protocol", key)


@pytest.mark.parametrize("content", ["", "[]", json.dumps(ZERO_KEY)])
def test_invalid_key_file_is_not_enrolled(tmp_path, content):
    (path := tmp_path / "service.ictuskey").write_text(content)
    assert run_ictus("service", "enrol", path) == 1
    assert not is_enrolled()


def test_region_installs_only_when_signed(enrolled_keys, tmp_path):
    sample = Path(__file__).parents[2] / "models/region/samples/version-1.ictusregion"
    path = sample.copy(tmp_path / "ours.ictusregion")
    assert run_ictus("install", path) == 1
    sign_files(enrolled_keys, path)
    assert run_ictus("install", path) == 0


def test_tablet_that_is_not_enrolled_installs_and_reports_unsigned(protocol_path, capsys):
    assert run_ictus("install", protocol_path) == 0
    assert "Unsigned" in capsys.readouterr().out


def test_signed_bundle_keeps_its_sha256_and_names_its_signer(enrolled_keys, tmp_path, capsys):
    path = get_triage_slot().shipped_path.copy(tmp_path / "ours.ictus")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    sign_files(enrolled_keys, path)
    assert run_ictus("install", path) == 0
    assert "Signed by SAMUR Protección Civil" in capsys.readouterr().out
    assert get_triage_slot().check_current_signature().verified_signature
    assert load_active_bundle().sha256 == digest
    assert run_ictus("rollback", "triage") == 0


@pytest.mark.parametrize(
    ("fault", "expected_cause"),
    [
        ("unsigned", "accepts only files signed by SAMUR"),
        ("edited", "changed after signing"),
        ("other_key", "Not signed with the enrolled key"),
        ("truncated_signature", "ours.toml.sig: is damaged"),
        ("damaged_enrolment", "enrolled.ictuskey: is damaged"),
    ],
)
def test_enrolled_tablet_refuses_what_its_key_did_not_sign(
    enrolled_keys, protocol_path, tmp_path, ictus_home, capsys, fault, expected_cause
):
    if fault == "other_key":
        sign_files(generate_keys(tmp_path / "other"), protocol_path)
    elif fault != "unsigned":
        sign_files(enrolled_keys, protocol_path)
    if fault == "edited":
        protocol_path.write_bytes(protocol_path.read_bytes() + b"\n")
    if fault == "truncated_signature":
        (tmp_path / "ours.toml.sig").write_text('{"format_version"')
    if fault == "damaged_enrolment":
        (ictus_home / "service" / "enrolled.ictuskey").write_text("{}")
    assert run_ictus("install", protocol_path) == 1
    assert expected_cause in capsys.readouterr().err
    assert not get_protocol_slot().installed_paths


def test_rollback_cannot_activate_an_unsigned_file(key_directory, protocol_path, capsys):
    assert run_ictus("install", protocol_path) == 0
    assert run_ictus("service", "enrol", key_directory / "service.ictuskey") == 0
    assert "installed protocol stays in use" in capsys.readouterr().err
    unsigned_copy = protocol_path.copy(protocol_path.with_name("first.toml"))
    protocol_path.write_bytes(protocol_path.read_bytes() + b"\n")
    sign_files(key_directory, protocol_path)
    assert run_ictus("install", protocol_path) == 0
    assert run_ictus("rollback", "protocol") == 1
    assert len(get_protocol_slot().installed_paths) == 2
    sign_files(key_directory, unsigned_copy)
    assert run_ictus("install", unsigned_copy) == 0
    assert run_ictus("rollback", "protocol") == 0


def test_key_replacement_needs_the_old_signature_or_the_pin(
    enrolled_keys, protocol_path, tmp_path, request
):
    new_key_path = generate_keys(tmp_path / "new", "New") / "service.ictuskey"
    assert run_ictus("service", "enrol", new_key_path) == 1
    assert run_ictus("service", "unenrol") == 1
    sign_files(enrolled_keys, new_key_path, protocol_path)
    assert run_ictus("service", "enrol", new_key_path) == 0
    assert load_enrolled_key().name == "New"
    assert run_ictus("install", protocol_path) == 1

    pin_path = request.getfixturevalue("pin_path")
    old_key_path = enrolled_keys / "service.ictuskey"
    assert run_ictus("service", "enrol", old_key_path) == 1
    assert run_ictus("service", "enrol", old_key_path, "--pin-file", pin_path) == 0
    assert run_ictus("service", "unenrol", "--pin-file", pin_path) == 0
    assert not is_enrolled()


def test_private_keys_are_encrypted_on_request_and_never_overwritten(
    tmp_path, protocol_path, capsys
):
    (passphrase_path := tmp_path / "passphrase.txt").write_text(PASSPHRASE, "utf-8")
    option = ("--passphrase-file", passphrase_path)
    assert run_training("keygen", "--name", "A", "--out", tmp_path, *option) == 0
    assert run_training("keygen", "--name", "A", "--out", tmp_path) == 1
    sign = ("sign", protocol_path, "--key")
    assert run_training(*sign, tmp_path / "service-signing.pem") == 1
    assert "is encrypted" in capsys.readouterr().err
    assert run_training(*sign, tmp_path / "service-recovery.pem", *option) == 1
    assert "is not a signing key" in capsys.readouterr().err
    assert run_training(*sign, tmp_path / "service-signing.pem", *option) == 0


def test_private_key_is_not_enrolled(key_directory, capsys):
    assert run_ictus("service", "enrol", key_directory / "service-signing.pem") == 1
    assert "is a private key" in capsys.readouterr().err
