"""Build the installer, and test installation, use, upgrade and removal under Wine.

python packaging/check_windows.py [--built]     --built checks what dist/ already holds
Screenshots are left in dist/windows-check.
"""

import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from configparser import ConfigParser
from contextlib import contextmanager
from pathlib import Path

import build
import wine
from reference_triage import (
    CHECKOUT,
    FORM,
    RESTING_ECG_SAMPLES,
    TEST_DATA_DIRECTORY,
    build_read_arguments,
    build_triage_arguments,
    check_condition,
    check_read_matches_checkout,
    check_triage_matches_checkout,
    run_headless,
    write_sample_inputs,
)
from screen_driver import ScreenDriver
from wine import to_windows_path

USER = "José María Núñez"
PREFIX = wine.WORK_DIRECTORY / "tablet"
PROFILE = PREFIX / "drive_c" / "users" / USER
PROGRAM_DIRECTORY = PROFILE / "AppData" / "Local" / "Programs" / "Ictus"
DATA_DIRECTORY = PROFILE / "AppData" / "Local" / "Ictus"
SCREENSHOT_DIRECTORY = build.DIST / "windows-check"
FILE_SUFFIXES = (".ictus", ".ictuscase", ".ictuslesson", ".ictusregion")
QT_MODULES = ["Core", "Gui", "Positioning", "SerialPort", "Widgets"]
RELEASE_0_1_0_COMMIT = "0f4e4c4"
EXIT_STILL_RUNNING = 3
EXIT_UNSUPPORTED_WINDOWS = 4
EXIT_NOT_ENROLLED = 5


def get_exit_status(tablet: wine.WinePrefix, *command: object) -> int:
    """Run `command` in `tablet`, and return its exit status."""
    return subprocess.run(tablet.build_command(*command), stdout=subprocess.DEVNULL).returncode


def has_registry_key(tablet: wine.WinePrefix, key: str) -> bool:
    """Return whether `key` exists under the user's Software key."""
    return get_exit_status(tablet, "reg", "query", rf"HKCU\Software\{key}") == 0


def open_by_file_association(tablet: wine.WinePrefix, file: Path) -> None:
    """Open `file` with its registered command. Wine's shell ignores per-user file types."""
    exported = wine.WORK_DIRECTORY / "classes.reg"
    tablet.run("reg", "export", r"HKCU\Software\Classes", to_windows_path(exported), "/y")
    classes = ConfigParser(interpolation=None)
    classes.read_string(exported.read_text(encoding="utf-16").partition("\n")[2])

    def get_default_value(key: str) -> str:
        return json.loads(classes[rf"HKEY_CURRENT_USER\Software\Classes\{key}"]["@"])

    command = get_default_value(rf"{get_default_value(file.suffix)}\shell\open\command")
    tablet.run(*re.findall('"(.*?)"', command.replace("%1", to_windows_path(file))))


@contextmanager
def launch_window(
    tablet: wine.WinePrefix, *command: object, **variables: str
) -> Iterator[ScreenDriver]:
    """Start `command` and yield a screen driver. On exit, kill it to simulate a power loss."""
    with subprocess.Popen(tablet.build_command(*command, **variables)):
        try:
            yield ScreenDriver(tablet, SCREENSHOT_DIRECTORY)
        finally:
            tablet.stop()


def check_old_windows_is_refused(tablet: wine.WinePrefix) -> None:
    """Check that the installer exits on Windows 8.1 without installing."""
    tablet.run("winecfg", "/v", "win81")
    result = subprocess.run(tablet.build_command(build.INSTALLER, "/S"), stdout=subprocess.DEVNULL)
    tablet.run("winecfg", "/v", "win10")
    is_refused = result.returncode == EXIT_UNSUPPORTED_WINDOWS and not PROGRAM_DIRECTORY.exists()
    check_condition(is_refused, "the installer refuses Windows 8.1")


def check_install(tablet: wine.WinePrefix) -> None:
    """Install silently, and check sizes, shortcuts, notices, Qt modules and file types."""
    check_condition(
        (size := build.measure_megabytes(build.INSTALLER)) <= 70, f"the installer is {size:.0f} MB"
    )
    tablet.run(build.INSTALLER, "/S")
    check_condition(
        (PROGRAM_DIRECTORY / "ictusw.exe").exists(), f"it installs silently for the user {USER}"
    )
    check_condition(
        (size := build.measure_megabytes(PROGRAM_DIRECTORY)) <= 200,
        f"installed, it is {size:.0f} MB",
    )
    check_condition(
        len([*PROFILE.rglob("Ictus.lnk")]) == 2, "the desktop and Start menu have a shortcut"
    )
    notices = (PROGRAM_DIRECTORY / "THIRD-PARTY-NOTICES.txt").read_text(encoding="utf-8")
    required_texts = (
        "LESSER GENERAL",
        "Written offer",
        "LOINC",
        "onnxruntime",
        "Open Font License",
        "Lucide",
        "Independent JPEG Group",
    )
    check_condition(all(text in notices for text in required_texts), "it carries the notices")
    qt_modules = sorted(
        path.stem.removeprefix("Qt6") for path in PROGRAM_DIRECTORY.rglob("Qt6*.dll")
    )
    check_condition(qt_modules == QT_MODULES, f"Qt is only {qt_modules}")
    check_condition(
        not [*PROGRAM_DIRECTORY.rglob("icu*.dll")],
        "Wine's stand-in for Windows' ICU is not shipped",
    )
    for suffix in FILE_SUFFIXES:
        check_condition(has_registry_key(tablet, rf"Classes\{suffix}"), f"{suffix} is registered")


def check_console_commands(tablet: wine.WinePrefix, documents: Path) -> None:
    """Check `ictus.exe`'s commands, with input files written to the directory `documents`."""
    ictus = PROGRAM_DIRECTORY / "ictus.exe"
    check_condition("passed" in tablet.run(ictus, "selftest"), "ictus selftest passes")
    export, form = write_sample_inputs(documents)
    output = tablet.run(
        ictus, *build_triage_arguments(to_windows_path(export), to_windows_path(form))
    )
    check_triage_matches_checkout(output, export, form, "ictus.exe")
    zoll = Path(shutil.copy(TEST_DATA_DIRECTORY / "zoll" / "ZOLL_test_case.json.bz2", documents))
    form.write_text(json.dumps(FORM | {"last_known_well": "1970-01-01T06:00"}), encoding="utf-8")
    output = tablet.run(
        ictus, *build_triage_arguments(to_windows_path(zoll), to_windows_path(form))
    )
    check_triage_matches_checkout(
        output, zoll, form, "with a ZOLL whose clock says 1970, ictus.exe"
    )
    for sample in RESTING_ECG_SAMPLES:
        copy = Path(shutil.copy(sample, documents))
        output = tablet.run(ictus, *build_read_arguments(to_windows_path(copy)))
        check_read_matches_checkout(output, copy, documents)
    for bundled_path in ("protocols/race.toml", "bundled/triage.ictus"):
        copy = Path(shutil.copy(CHECKOUT / "models" / bundled_path, documents))
        tablet.run(ictus, "install", to_windows_path(copy))


def check_case_entry(tablet: wine.WinePrefix) -> None:
    """Enter a case in the window, and check that it is stored encrypted."""
    with launch_window(tablet, PROGRAM_DIRECTORY / "ictusw.exe") as screen:
        screen.wait_for_text("Welcome to Ictus")
        screen.save_screenshot("0-first-start")
        screen.tap_text("Skip")
        screen.tap_text("Right only")
        for position in screen.wait_for_text("No lift", min_count=2):  # The arm and the leg.
            screen.tap_position(position)
        screen.tap_text("Forced deviation")
        check_condition(screen.wait_for_text("Thrombectomy centre"), "four taps give a destination")
        screen.save_screenshot("1-case")
        screen.tap_text("Menu")
        screen.tap_text("Español")
        screen.wait_for_text("Deshacer")
        check_condition(
            get_exit_status(tablet, build.INSTALLER, "/S") == EXIT_STILL_RUNNING,
            "no upgrade mid-case",
        )
    stores = [path.read_bytes() for path in DATA_DIRECTORY.glob("*.db*")]
    check_condition(
        stores and not any(b"arm_right" in data for data in stores), "the case is encrypted"
    )
    check_condition(
        not [*DATA_DIRECTORY.rglob("*.key")], "its key is in the credential store, not in a file"
    )


def check_upgrade(tablet: wine.WinePrefix, installer: Path, documents: Path) -> None:
    """Upgrade with `installer`, and check that the case and a bundle in `documents` open."""
    stale_file = PROGRAM_DIRECTORY / "_internal" / "from-the-old-version.dll"
    stale_file.touch()
    tablet.run(installer, "/S")
    check_condition(not stale_file.exists(), "an upgrade replaces the old program whole")
    check_condition(
        len([*DATA_DIRECTORY.glob("installed/*/000001.*")]) == 2, "it keeps the model and protocol"
    )
    with launch_window(tablet, PROGRAM_DIRECTORY / "ictusw.exe") as screen:
        check_condition(
            screen.wait_for_text("Centro de"),
            "the case reopens, by the same protocol and in Spanish",
        )
        screen.save_screenshot("2-reopened")
        open_by_file_association(tablet, documents / "triage.ictus")
        check_condition(
            screen.wait_for_text("Modelo y protocolo"), "a bundle file opens in the running window"
        )
        screen.save_screenshot("3-bundle")


def check_release_data_opens(tablet: wine.WinePrefix) -> None:
    """Check that the window opens a data directory and a credential that 0.1.0 wrote."""
    source_directory, data_directory = wine.WORK_DIRECTORY / "release", PROFILE / "Ictus 0.1.0"
    shutil.rmtree(source_directory, ignore_errors=True)
    command = ("git", "archive", RELEASE_0_1_0_COMMIT, "app", "ingest", "models")
    content = subprocess.check_output(command, cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        archive.extractall(source_directory, filter="data")
    home = to_windows_path(data_directory)
    tablet.run(
        wine.WINDOWS_PYTHON / "python.exe",
        "packaging/write_release_data.py",
        to_windows_path(source_directory),
        ICTUS_HOME=home,
        WINEPATH=wine.PYTHON_SEARCH_PATH,
    )
    check_condition(
        (data_directory / "cases.db").exists() and not [*data_directory.rglob("*.key")],
        "0.1.0 writes a case store, with its key in the credential store",
    )
    with launch_window(tablet, PROGRAM_DIRECTORY / "ictusw.exe", ICTUS_HOME=home) as screen:
        check_condition(
            screen.wait_for_text("Centro de"), "its case reopens, by its protocol and in Spanish"
        )
        screen.save_screenshot("4-from-0.1.0")


def check_enrolment(tablet: wine.WinePrefix, installer: Path, documents: Path) -> None:
    """Check `/ENROL` of `installer`, the PIN and key recovery, with keys in `documents`."""
    ictus, public_key = PROGRAM_DIRECTORY / "ictus.exe", documents / "service.ictuskey"
    # `cmd` passes the option as typed; Wine would escape its quotation marks.
    script = wine.WORK_DIRECTORY / "enrol.cmd"
    script.write_text(
        f'@{to_windows_path(installer)} /S /ENROL="%KEY_FILE%"\r\n@exit %ERRORLEVEL%\r\n',
        encoding="ascii",
    )
    command = tablet.build_command(
        "cmd", "/c", to_windows_path(script), KEY_FILE=to_windows_path(public_key)
    )
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    check_condition(status == EXIT_NOT_ENROLLED, f"/ENROL with a missing file exits with {status}")
    keygen = (
        Path(sys.executable).with_name("ictus-train"),
        "keygen",
        "--name",
        "Test",
        "--out",
        documents,
    )
    run_headless(*keygen, home=documents / "reference", cwd=CHECKOUT)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    pin_file = documents / "pin.txt"
    pin_file.write_text("739184", encoding="ascii")
    tablet.run(ictus, "service", "set-pin", to_windows_path(pin_file))
    output = tablet.run(ictus, "service", "status")
    check_condition("Enrolled key: Test" in output, "/ENROL enrols the service's key")
    check_condition("PIN: set" in output, "the service PIN is set")
    moved_directory = shutil.copytree(DATA_DIRECTORY, PROFILE / "Ictus movido")
    recovery_key = to_windows_path(documents / "service-recovery.pem")
    output = tablet.run(
        ictus,
        "cases",
        "recover",
        "--key",
        recovery_key,
        ICTUS_HOME=to_windows_path(moved_directory),
    )
    check_condition("is recovered" in output, "the recovery key opens a moved case store")


def check_uninstall(tablet: wine.WinePrefix) -> None:
    """Uninstall, and check that the program is removed and the data directory is unchanged."""
    before = {path: path.read_bytes() for path in DATA_DIRECTORY.rglob("*") if path.is_file()}
    tablet.run(PROGRAM_DIRECTORY / "uninstall.exe", "/S")
    uninstall_key = r"Microsoft\Windows\CurrentVersion\Uninstall\Ictus"
    for _ in range(60):  # The uninstaller starts a copy of itself, and returns at once.
        if not has_registry_key(tablet, uninstall_key):
            break
        time.sleep(1)
    is_removed = not (PROGRAM_DIRECTORY.exists() or [*PROFILE.rglob("Ictus.lnk")])
    check_condition(
        is_removed
        and not any(has_registry_key(tablet, rf"Classes\{suffix}") for suffix in FILE_SUFFIXES),
        "uninstalling removes the program",
    )
    check_condition(
        all(path.read_bytes() == data for path, data in before.items()), "and leaves the cases"
    )


def main() -> None:
    if "--built" not in sys.argv:
        build.build_windows()
    wine.set_up_wine(wine.CHECK_PACKAGES)
    for directory in (PREFIX, SCREENSHOT_DIRECTORY):
        shutil.rmtree(directory, ignore_errors=True)
    SCREENSHOT_DIRECTORY.mkdir(parents=True)
    fast_compression = "-XSetCompressor /FINAL zlib"
    next_installer = build.build_installer(
        wine.WORK_DIRECTORY / "next-setup.exe", "999.0", fast_compression
    )
    with wine.start_prefix(PREFIX, USER) as tablet:
        documents = PROFILE / "Mis documentos"
        documents.mkdir()
        check_old_windows_is_refused(tablet)
        check_install(tablet)
        check_console_commands(tablet, documents)
        check_case_entry(tablet)
        check_upgrade(tablet, next_installer, documents)
        check_release_data_opens(tablet)
        check_enrolment(tablet, next_installer, documents)
        check_uninstall(tablet)
    print(f"All passed. Look at the screenshots in {SCREENSHOT_DIRECTORY}.")


if __name__ == "__main__":
    main()
