import pytest

from app.cli import main
from models.region.paths import DEMO_POSITIONS, DEMO_PROTOCOL_PATH, DEMO_REGION_PATH
from models.region.reader import load_region
from tests.app.commands.test_triage import FORM_PATH, run_triage_json

REGION_OPTIONS = ("--form", FORM_PATH, "--region", str(DEMO_REGION_PATH))


def test_a_position_names_the_hospital(capsys):
    position = DEMO_POSITIONS["far_village"]
    result = run_triage_json(
        capsys, *REGION_OPTIONS, "--protocol", DEMO_PROTOCOL_PATH, "--position", *position
    )
    assert result["drive_minutes"] == load_region(DEMO_REGION_PATH).look_up(*position).minutes
    assert result["destination"]["hospital"] == "Hospital Central"
    assert "Hospital Central" in result["handover"]


def test_a_position_off_the_map_gives_no_drive_times(capsys):
    result = run_triage_json(capsys, *REGION_OPTIONS, "--position", "40,4", "-3,7")
    assert (result["drive_minutes"], result["destination"]["hospital"]) == (None, None)
    assert any("off the map" in warning for warning in result["warnings"])
    assert any("protocol does not list" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (REGION_OPTIONS, "--position"),
        ((*REGION_OPTIONS, "--position", "nan", "0"), "latitude"),
        ((*REGION_OPTIONS, "--position", "40", "181"), "longitude"),
        (("--form", FORM_PATH, "--position", "40", "-3"), "no region is installed"),
    ],
)
def test_incomplete_or_invalid_options_are_refused(capsys, options, expected_text):
    assert main(["triage", *options]) != 0
    assert expected_text in capsys.readouterr().err
