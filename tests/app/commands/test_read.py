import json
import subprocess
import sys

from app.cli import main
from tests.ingest.ecg.test_rhythm import RATE, make_synthetic_ecg
from tests.ingest.monitors.builders import (
    make_lifepak_event,
    make_lifepak_export,
    make_lifepak_report,
    make_lifepak_waveform,
    write_files,
)


def write_export(directory):
    trace = make_lifepak_waveform(
        {"II": make_synthetic_ecg(irregular=True), "CO2": "1,,3"}, rate=RATE
    )
    log = make_lifepak_report(make_lifepak_event(10, Mystery=1), kind="CprEventLog")
    files = {
        "TrendData.xml": make_lifepak_export(),
        "CprEventLog.xml": log,
        "Continuous_Waveform.xml": trace,
    }
    return str(write_files(directory, files))


def test_json_without_and_with_waveforms(tmp_path, capsys):
    assert main(["read", write_export(tmp_path), "--json"]) == 0
    output = capsys.readouterr()
    result = json.loads(output.out)
    assert result["device"] == "LP15"
    assert result["readings"]["sbp"][0] == ["2024-03-14T10:01:00.000", 170]
    assert (result["features"]["sbp_slope"], result["features"]["irregular_rhythm"]) == (3, None)
    assert result["warnings"] == ["Not understood: Mystery."]
    assert "Mystery" in output.err
    assert "waveforms" not in result
    main(["read", str(tmp_path), "--json", "--waveforms"])
    result = json.loads(capsys.readouterr().out)
    assert result["waveforms"]["CO2"] == {"samples": 2, "mean": 2, "unit": "mV"}
    assert result["features"]["irregular_rhythm"] > 0.5


def test_bad_input_is_one_line(tmp_path, capsys):
    assert main(["read", str(tmp_path / "gone.xml")]) == 1
    assert capsys.readouterr() == ("", f"ictus: {tmp_path / 'gone.xml'}: there is no such file\n")


def test_text_output_imports_no_heavy_library(tmp_path):
    script = (
        "import sys; from app.cli import main; main(sys.argv[1:]);"
        "print({'pandas', 'scipy', 'PySide6', 'requests'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "read", write_export(tmp_path), "--waveforms"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "irregular: look at the ECG for AF" in output
    assert output.endswith("set()\n")
