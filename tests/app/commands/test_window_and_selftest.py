import os
import subprocess
import sys

import pytest

from app.cli import main
from app.session import reader_process
from app.storage import model_registry
from app.window import system_libraries
from app.window.system_libraries import format_install_instructions

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="concerns Linux's libraries")


def run_python(code, **variables):
    environment = {**os.environ, "DISPLAY": "", "WAYLAND_DISPLAY": "", **variables}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_the_selftest_passes_and_leaves_the_data_directory_empty(qapp, ictus_home, capsys):
    assert main(["selftest"]) == 0
    assert capsys.readouterr().out.endswith("ok: beat detection\nSelf-test passed.\n")
    assert list(ictus_home.iterdir()) == []


def test_the_selftest_fails_on_a_damaged_model(qapp, capsys):
    model_registry.install_file(
        model_registry.get_triage_slot().shipped_path
    ).current_path.write_bytes(b"torn")
    assert main(["selftest"]) == 1
    assert "The model cannot be used" in capsys.readouterr().err


def test_the_selftest_fails_where_exports_would_be_read_in_the_window(qapp, capsys, monkeypatch):
    reader_process.stop_reader_processes()
    monkeypatch.setattr(reader_process, "_build_command", lambda: ["no-such-program"])
    assert main(["selftest"]) == 1
    assert "monitor export: the reader's process did not start" in capsys.readouterr().err


def test_the_selftest_reports_a_window_that_cannot_be_built(qapp, capsys, monkeypatch):
    monkeypatch.setattr("app.window.selftest.MainWindow", lambda workspace: 1 / 0)
    assert main(["selftest"]) == 1
    assert capsys.readouterr().err == "ictus: self-test failed: start: division by zero\n"


def test_a_missing_file_gives_a_one_line_error(capsys):
    assert main(["nowhere.xml"]) == 1
    assert capsys.readouterr().err == "ictus: nowhere.xml: no such file, folder or command\n"


def test_the_demo_opens_with_a_choice_of_patients_and_without_pandas():
    process = run_python(
        """
import sys
from PySide6.QtCore import QTimer
from app.cli import main
from app.window.application import start_application
from tests.app.support.interaction import collect_text

application = start_application()
def print_window_texts():
    print(collect_text(application.topLevelWidgets()[0].window()))
    print({"cryptography", "pandas", "scipy"} & set(sys.modules))
    application.quit()
QTimer.singleShot(0, print_window_texts)
sys.exit(main(["--demo"]))
""",
        LC_ALL="C.UTF-8",
    )
    assert process.returncode == 0, process.stderr
    assert "Choose a fictional patient" in process.stdout
    assert process.stdout.endswith("set()\n")


@linux_only
@pytest.mark.parametrize(
    ("missing_library", "expected"),
    [("libxcb-cursor.so.0", "sudo apt-get install libxcb-cursor0"), ("", "no display was found")],
)
def test_a_platform_plugin_that_cannot_start_gives_one_line_and_no_abort(missing_library, expected):
    process = run_python(
        f"""
from app.cli import main
from app.window import system_libraries
system_libraries._can_load_library = lambda name: name != {missing_library!r}
system_libraries.format_install_instructions.__defaults__ = (lambda name: name == "apt-get",)
main([])
""",
        QT_QPA_PLATFORM="xcb",
    )
    assert process.returncode == 1
    assert len(process.stderr.splitlines()) == 1
    assert expected in process.stderr


@linux_only
def test_qt_that_cannot_be_imported_names_the_package(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "PySide6.QtWidgets", None)
    monkeypatch.setattr(system_libraries, "_can_load_library", lambda name: name != "libEGL.so.1")
    assert main([]) == 1
    assert format_install_instructions(["libEGL.so.1"]) in capsys.readouterr().err


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt-get", "sudo apt-get install libegl1 libgl1"),
        ("pacman", "sudo pacman -S libglvnd"),
        ("dnf", "sudo dnf install 'libEGL.so.1()(64bit)' 'libGL.so.1()(64bit)'"),
    ],
)
def test_the_install_command_matches_the_package_manager(manager, command):
    advice = format_install_instructions(
        ["libEGL.so.1", "libGL.so.1"], lambda name: name == manager
    )
    assert advice.endswith(command)
