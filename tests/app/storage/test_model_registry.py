import sys

import pytest

from app.cli import main
from app.storage import model_registry
from ingest.core.errors import InputError
from models.bundle_paths import BUNDLED_DIRECTORY
from models.triage.protocol import BUNDLED_PROTOCOL_DIRECTORY
from tests.models.bundle_builders import write_triage_bundle
from tests.models.sample_paths import PROTOCOL_V1_PATH

RACE = BUNDLED_PROTOCOL_DIRECTORY / "race.toml"
ROTA_WITHOUT_WEEKEND = """
[[hospitals]]
name = "Centre"
kind = "thrombectomy_centre"
[[rota.duties]]
hospital = "Centre"
weekdays = ["monday", "tuesday", "wednesday", "thursday", "friday"]
"""


def test_each_roll_back_undoes_one_install(capsys):
    for path in (RACE, PROTOCOL_V1_PATH, PROTOCOL_V1_PATH):
        assert main(["install", str(path)]) == 0
    names = [model_registry.load_active_protocol().name]
    for _ in range(2):
        assert main(["rollback", "protocol"]) == 0
        names.append(model_registry.load_active_protocol().name)
    assert names == ["Test region", "RACE", "Madrid-DIRECT"]
    assert main(["rollback", "protocol"]) == 1
    assert "nothing to roll back" in capsys.readouterr().err


def test_an_installed_file_survives_deletion_of_its_source(tmp_path):
    usb_path = tmp_path / "NEW MODEL.ICTUS"
    usb_path.write_bytes((BUNDLED_DIRECTORY / "triage.ictus").read_bytes())
    model_registry.install_file(usb_path)
    usb_path.unlink()
    assert model_registry.load_active_bundle().path.is_relative_to(
        model_registry.get_data_directory()
    )


@pytest.mark.parametrize("valid_path", [BUNDLED_DIRECTORY / "triage.ictus", PROTOCOL_V1_PATH])
def test_a_damaged_file_is_refused_and_changes_nothing(tmp_path, valid_path):
    corrupt_path = tmp_path / valid_path.name
    corrupt_path.write_bytes(valid_path.read_bytes().replace(b"madrid_direct", b"madrid")[:-40])
    with pytest.raises(InputError, match=valid_path.name):
        model_registry.install_file(corrupt_path)
    assert not any(slot.installed_paths for _, slot in model_registry.iter_named_slots())


def test_a_corrupt_installed_model_raises_and_can_be_rolled_back():
    slot = model_registry.install_file(BUNDLED_DIRECTORY / "triage.ictus")
    slot.current_path.write_bytes(b"worn out")
    with pytest.raises(InputError):
        model_registry.load_active_bundle()
    slot.roll_back()
    assert model_registry.load_active_bundle().manifest.evidence == "simulated"


def test_a_prognosis_model_replaces_only_the_model_with_its_name():
    before = model_registry.list_prognosis_bundle_paths()
    slot = model_registry.install_file(BUNDLED_DIRECTORY / "head-injury.ictus")
    assert set(model_registry.list_prognosis_bundle_paths()) ^ set(before) == {
        slot.shipped_path,
        slot.current_path,
    }
    assert not model_registry.get_triage_slot().installed_paths
    assert main(["rollback", "head-injury"]) == 0
    assert model_registry.list_prognosis_bundle_paths() == before


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        (ROTA_WITHOUT_WEEKEND, "no centre on call on Saturday, Sunday."),
        ("[model]\nlead_from_probability = 0.4", "was not fitted on real patients"),
    ],
)
def test_install_command_warns_about_a_protocol(tmp_path, capsys, suffix, expected):
    path = tmp_path / "ours.toml"
    path.write_text(f"{RACE.read_text('utf-8')}\n{suffix}", "utf-8")
    assert main(["install", str(path)]) == 0
    output = capsys.readouterr()
    assert expected in output.err
    assert "with warnings" in output.out


def test_install_command_warns_only_about_a_bundle_that_ignores_the_examination(tmp_path, capsys):
    assert main(["install", str(BUNDLED_DIRECTORY / "triage.ictus")]) == 0
    assert capsys.readouterr().err == ""
    bundle = write_triage_bundle(tmp_path / "age.ictus", {"age": 0.01})
    assert main(["install", str(bundle.path)]) == 0
    assert "ignores the examination" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["report.html", "protocol.toml.sig", "area.osm.pbf"])
def test_file_of_another_kind_is_named_as_such(tmp_path, name):
    (path := tmp_path / name).write_text("<p>")
    with pytest.raises(InputError, match=r"is not a protocol \(.toml\)"):
        model_registry.validate_file(path)


def test_rollback_names_the_result_and_doctor_repeats_the_warnings(tmp_path, capsys):
    path = tmp_path / "ours.toml"
    path.write_text(f"{RACE.read_text('utf-8')}\n{ROTA_WITHOUT_WEEKEND}", "utf-8")
    model_registry.install_file(path)
    assert main(["doctor"]) == main(["rollback", "protocol"]) == 0
    output = capsys.readouterr().out
    assert "no centre on call on Saturday, Sunday." in output
    assert "It returns to: Madrid-DIRECT 1, which came with Ictus" in output


@pytest.mark.skipif(sys.platform == "win32", reason="The directory inherits the profile's ACL.")
def test_a_first_install_creates_a_private_data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("ICTUS_HOME", str(tmp_path / "data"))
    model_registry.install_file(PROTOCOL_V1_PATH)
    assert (tmp_path / "data").stat().st_mode & 0o077 == 0
