import pytest

from app.cli import main
from models.triage.protocol import BUNDLED_PROTOCOL_DIRECTORY
from training.cli import main as train_main

PIN = "402917"
PASSPHRASE = "caballo batería grapa"


def run_ictus(*arguments):
    return main(list(map(str, arguments)))


def run_training(*arguments):
    return train_main(list(map(str, arguments)))


def generate_keys(directory, name="SAMUR Protección Civil"):
    assert run_training("keygen", "--name", name, "--out", directory) == 0
    return directory


def sign_files(key_directory, *paths):
    assert run_training("sign", *paths, "--key", key_directory / "service-signing.pem") == 0


@pytest.fixture
def key_directory(tmp_path):
    return generate_keys(tmp_path / "keys")


@pytest.fixture
def enrolled_keys(key_directory):
    assert run_ictus("service", "enrol", key_directory / "service.ictuskey") == 0
    return key_directory


@pytest.fixture
def protocol_path(tmp_path):
    return (BUNDLED_PROTOCOL_DIRECTORY / "race.toml").copy(tmp_path / "ours.toml")


@pytest.fixture
def pin_path(tmp_path):
    """Set the PIN from a file as PowerShell saves it, and return the file's path."""
    path = tmp_path / "pin.txt"
    path.write_bytes(f"{PIN}\r\n".encode("utf-16"))
    assert run_ictus("service", "set-pin", path) == 0
    return path
