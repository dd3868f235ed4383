import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from app.cli import main
from app.commands.triage_text import format_result
from ingest.features import observe
from ingest.schema.catalogue import DIAGNOSES
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage
from tests.ingest.ecg.records import RATE
from tests.ingest.ecg.test_rhythm import make_synthetic_ecg
from tests.ingest.monitors.builders import (
    make_lifepak_event,
    make_lifepak_report,
    make_lifepak_waveform,
    write_files,
)
from tests.models.sample_paths import SAMPLE_DIRECTORY

FORM_PATH = str(Path(__file__).parents[3] / "examples" / "form.json")


def run_triage_json(capsys, *arguments):
    assert main(["triage", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_real_export_and_a_form_give_the_whole_result(capsys, lifepak_export):
    result = run_triage_json(capsys, "--monitor", lifepak_export, "--form", FORM_PATH)
    assert tuple(result["probabilities"]) == DIAGNOSES
    assert sum(result["probabilities"].values()) == pytest.approx(1)
    for name, (low, high) in result["intervals"].items():
        assert 0 <= low <= result["probabilities"][name] <= high <= 1
    assert result["probabilities"]["lvo"] > 0.5
    assert result["scales"]["madrid_direct"] == {"min": 4, "max": 4, "positive": True}
    assert result["scales"]["race"] == {"min": 8, "max": 8, "positive": True}
    assert result["destination"]["kind"] == "thrombectomy_centre"
    assert result["features"]["heart_rate_count"] > 0
    assert result["model"]["evidence"] == "simulated"
    assert result["stages"]


def test_a_heart_rate_alone_gives_no_probabilities(capsys, lifepak_export):
    result = run_triage_json(capsys, "--monitor", lifepak_export)
    assert result["probabilities"] is None
    assert result["destination"]["kind"] == "undecided"


def test_the_text_names_the_destination_the_routes_and_the_evidence(capsys):
    assert (
        main(["triage", "--form", FORM_PATH, "--protocol", "race", "--drives", "10", "30", "30"])
        == 0
    )
    output = capsys.readouterr().out
    for part in ("THROMBECTOMY CENTRE", "RACE 8, positive", "Second opinion", "simulated patients"):
        assert part in output


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "--form"),
        (["--form", "missing.json"], "missing.json"),
        (["--form", FORM_PATH, "--bundle", "head-injury"], "not a triage model"),
        (["--form", FORM_PATH, "--protocol", "missing.toml"], "missing.toml"),
        (["--form", FORM_PATH, "--drives", "5", "nan", "5"], "--drives"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, expected):
    assert main(["triage", *arguments]) == 1
    output = capsys.readouterr()
    (line,) = output.err.splitlines()
    assert expected in line
    assert not output.out


def test_triage_imports_no_heavy_library():
    script = (
        f"import sys; from app.cli import main; main(['triage', '--form', {FORM_PATH!r}]);"
        "sys.exit(sorted({'pandas', 'scipy', 'PySide6'} & sys.modules.keys()) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_features_given_with_a_form_count_as_in_a_scored_table(capsys, tmp_path):
    row = {"gaze": 2, "arm_left": 4, "sbp": 150, "sbp_mean": 215, "irregular_rhythm": 0.9}
    row["etco2"] = 35
    table, form, output_path = (tmp_path / name for name in ("row.csv", "row.json", "out.csv"))
    table.write_text(f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
    form.write_text(json.dumps(row))
    assert main(["predict", "triage", str(table), "--out", str(output_path)]) == 0
    scored = [float(cell) for cell in output_path.read_text().splitlines()[1].split(",")[1:]]
    for path in (table, form):
        result = run_triage_json(capsys, "--form", path)
        assert list(result["probabilities"].values()) == pytest.approx(scored, abs=1e-6)
        assert (result["features"]["sbp_mean"], result["features"]["etco2_mean"]) == (215, 35)


def test_the_traces_are_scored_only_when_asked_for(capsys, tmp_path):
    write_files(
        tmp_path,
        {
            "Continuous_Waveform.xml": make_lifepak_waveform(
                {"II": make_synthetic_ecg(True)}, rate=RATE
            )
        },
    )
    assert run_triage_json(capsys, "--monitor", tmp_path)["features"]["irregular_rhythm"] is None
    assert (
        "Irregular rhythm"
        in run_triage_json(capsys, "--monitor", tmp_path, "--waveforms")["warnings"][0]
    )


def test_a_form_can_follow_a_monitor_whose_clock_was_never_set(capsys, real_data, tmp_path):
    form = tmp_path / "form.json"
    form.write_text('{"assessed_at": "1970-01-01T07:40:00"}', encoding="utf-8")
    zoll = real_data / "zoll" / "ZOLL_test_case.json.bz2"
    result = run_triage_json(capsys, "--monitor", zoll, "--form", form)
    assert result["assessed_at"] == "1970-01-01T07:40:00"
    assert result["features"]["heart_rate_count"] > 0


def test_withheld_probabilities_are_not_printed(capsys, tmp_path):
    form = tmp_path / "form.json"
    form.write_text('{"consciousness": 3, "arm_left": 2, "arm_right": 2, "gaze": 0}', "utf-8")
    bundle = str(SAMPLE_DIRECTORY / "triage-v1.ictus")  # It records no support.
    result = run_triage_json(capsys, "--form", form, "--bundle", bundle, "--drives", 10, 30, 30)
    assert (result["withheld"], result["uncertain"], result["routes"]) == (True, True, [])
    assert main(["triage", "--form", str(form), "--bundle", bundle]) == 0
    output = capsys.readouterr().out
    assert "basilar" in output
    assert "%" not in output


def test_the_text_never_rounds_a_probability_to_certainty(monkeypatch):
    result = compute_triage(observe({"face": 1}), None, load_protocol())
    estimate = replace(result.estimate, probabilities={"lvo": 0.998, "hemorrhage": 0.002})
    monkeypatch.setattr(type(result), "estimate", estimate)
    lines = [line for line in format_result(result, "").splitlines() if "%" in line]
    assert [line.split()[-2] for line in lines] == [">99", "<1"]


def test_unparsed_export_content_is_reported(capsys, tmp_path):
    write_files(
        tmp_path,
        {
            "TrendData.xml": make_lifepak_report(
                make_lifepak_event(30, heart_rate=70, VitalsCuffSys=210)
            )
        },
    )
    warnings = run_triage_json(capsys, "--monitor", tmp_path, "--form", FORM_PATH)["warnings"]
    assert "Not understood: VitalsCuffSys." in warnings
