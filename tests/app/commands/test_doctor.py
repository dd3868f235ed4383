from app.cli import main
from app.storage.error_log import MAX_ENTRIES, list_errors, log_error
from ingest.core.paths import get_data_directory
from ingest.core.version import VERSION


def test_doctor_reports_errors_without_their_messages(capsys):
    try:
        raise KeyError("Zacarias")
    except KeyError as error:
        log_error(get_data_directory(), error)
    (get_data_directory() / "settings.json").write_text("{")
    assert main(["doctor"]) == 0
    output = capsys.readouterr().out
    for expected in (VERSION, "triage:", "Local time", "Serial ports", "cannot be read"):
        assert expected in output
    assert f"KeyError at {__name__}:" in output
    assert "Zacarias" not in output
    assert "failed" not in output


def test_log_keeps_only_the_latest_errors(tmp_path):
    for index in range(MAX_ENTRIES + 1):
        log_error(tmp_path, type(f"Error{index}", (Exception,), {})())
    names = [entry.split()[2] for entry in list_errors(tmp_path)]
    assert names == [f"Error{index + 1}" for index in range(MAX_ENTRIES)]
