"""Whole episodes, from serial form files to the output of `ictus triage`."""

import json
import re

import pytest

from app.cli import main
from tests.app.commands.episodes import BASE, EPISODES, LEFT_MCA, MINOR, format_time

SEVERITIES = ["critical", "warning", "info"]


def write_form_arguments(directory, forms):
    """Return `--form` arguments, latest first: the command must sort them by `assessed_at`."""
    arguments = []
    for minutes, form in reversed(forms.items()):
        path = directory / f"form-{minutes}.json"
        path.write_text(json.dumps(form | {"assessed_at": format_time(minutes)}), "utf-8")
        arguments += ["--form", str(path)]
    return arguments


def write_protocol_arguments(directory, settings):
    path = directory / "protocol.toml"
    header = 'format_version = 2\nname = "Test"\n[scale]\nname = "madrid_direct"\n'
    path.write_text(header + settings, "utf-8")
    return ["--protocol", str(path)]


@pytest.mark.parametrize("name", EPISODES)
def test_episode(capsys, tmp_path, name):
    episode = EPISODES[name]
    arguments = [*write_form_arguments(tmp_path, episode.forms), *episode.options]
    if episode.scale_settings:
        arguments += write_protocol_arguments(tmp_path, episode.scale_settings)
    assert main(["triage", *arguments, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)

    assert result["destination"]["kind"] == episode.destination
    for scale, total in episode.totals.items():
        assert (result["scales"][scale]["min"], result["scales"][scale]["max"]) == (total, total)
    codes = [alert["code"] for alert in result["alerts"] if alert["code"] != "model_disagrees"]
    assert sorted(codes) == sorted(episode.alerts)
    assert tuple(item["valid"] for item in result["examinations"]) == episode.valid
    assert result["routing_examination"] == episode.routing
    for part in episode.reasons:
        assert part in " ".join(result["destination"]["reasons"])
    for part in episode.handover:
        assert part in result["handover"]
    if episode.is_withheld is not None:
        assert (result["probabilities"] is None) == episode.is_withheld

    severities = [alert["severity"] for alert in result["alerts"]]
    assert severities == sorted(severities, key=SEVERITIES.index)
    texts = [alert["text"] for alert in result["alerts"]]
    assert result["warnings"][: len(texts)] == texts
    assert not re.search("thromboly|eligib|alteplase|labetalol", " ".join(texts), re.IGNORECASE)


def test_the_text_gives_the_sum_the_trend_the_alerts_and_the_clocks(capsys, tmp_path):
    forms = {
        0: BASE | LEFT_MCA | {"on_scene_at": format_time(-8)},
        15: MINOR | {"departed_at": format_time(10)},
    }
    arguments = write_form_arguments(tmp_path, forms)
    assert main(["triage", *arguments, "--drives", "10", "25", "20"]) == 0
    output = capsys.readouterr().out
    for part in (
        "Arm +1, Leg +1, Gaze +1, Commands/recognition +1, Pressure 0, Age 0",
        "Improved: RACE from 9 to 1.",
        "Examination 1 at 12:00: Madrid-DIRECT 4, RACE 9",
        "Examination 2 at 12:15: Madrid-DIRECT 0, RACE 1",
        "5b Right arm +4",
        "On scene 18 min (over the target 15)",
        "Expected arrival 12:35",
        # The window closes at 11:14 + 4.5 h = 15:44.
        "4.5 h window: 3 h 29 min left; at arrival, 3 h 9 min left",
    ):
        assert part in output
