"""Build Ictus for machines without Python, into dist/.

python packaging/build.py          the Windows directory and installer: natively, or through Wine
python packaging/build.py linux    a Linux directory from the same spec
"""

import argparse
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import wine

CHECKOUT = wine.CHECKOUT
sys.path.append(str(CHECKOUT))

import start  # noqa: E402

BUILD, DIST = CHECKOUT / "build", CHECKOUT / "dist"
VERSION = runpy.run_path(str(CHECKOUT / "ingest" / "core" / "version.py"))["VERSION"]
INSTALLER = DIST / f"ictus-{VERSION}-setup.exe"
IS_WINDOWS = os.name == "nt"


def run_command(*command: object) -> None:
    """Run `command` in the checkout, and raise if it fails."""
    subprocess.run([*map(str, command)], check=True, cwd=CHECKOUT)


def create_build_environment() -> Path:
    """Create the build environment with uv on first use, and return its interpreter's path."""
    directory = BUILD / "venv"
    start.create_environment(directory)
    start.run_pip_install(directory, "uv")
    return start.get_python_path(directory)


def install_requirements(python: Path, *options: object) -> None:
    """Install only the tablet's dependencies and PyInstaller, at their pinned versions.

    `python` is an interpreter that has uv, and `options` are passed to `uv pip install`.
    """
    requirements = ("--requirement", "pyproject.toml", "--extra", "freeze")
    constraints = ("--constraint", "constraints.txt")
    run_command(
        python, "-m", "uv", "pip", "install", "--quiet", *requirements, *constraints, *options
    )


def build_pyinstaller_arguments(platform: str) -> list[str]:
    """Return the interpreter arguments that freeze Ictus into `dist/<platform>`."""
    path_options = ["--distpath", f"dist/{platform}", "--workpath", f"build/{platform}"]
    return ["-m", "PyInstaller", "-y", "--log-level=WARN", *path_options, "packaging/ictus.spec"]


def freeze_natively(platform: str) -> Path:
    """Freeze Ictus for the host `platform`, and return the output directory."""
    python = create_build_environment()
    install_requirements(python)
    run_command(python, *build_pyinstaller_arguments(platform))
    return DIST / platform / "ictus"


def freeze_through_wine() -> None:
    """Freeze Ictus for Windows, with a Windows Python under Wine."""
    wine.set_up_wine()
    python = wine.WINDOWS_PYTHON
    platform = ("--python-platform", "x86_64-pc-windows-msvc")
    version = ("--python-version", wine.PYTHON_VERSION)
    install_requirements(
        create_build_environment(), *platform, *version, "--target", python / "Lib/site-packages"
    )
    with wine.start_prefix(wine.WORK_DIRECTORY / "builder") as builder:
        builder.run(
            python / "python.exe",
            *build_pyinstaller_arguments("windows"),
            WINEPATH=wine.PYTHON_SEARCH_PATH,
            ICTUS_SOURCE_CONTACT=os.environ.get("ICTUS_SOURCE_CONTACT", ""),
        )


def ensure_makensis() -> str:
    """Return the path of makensis on Windows, after installing NSIS if it is missing."""
    default_directory = str(Path(os.environ["PROGRAMFILES(X86)"]) / "NSIS")
    if not (shutil.which("makensis") or shutil.which("makensis", path=default_directory)):
        run_command("winget", "install", "--exact", "--id", "NSIS.NSIS")
    return shutil.which("makensis") or str(Path(default_directory) / "makensis.exe")


def build_installer(output: Path = INSTALLER, version: str = VERSION, *extra_options: str) -> Path:
    """Write an installer labelled `version` to `output`, and return that path.

    `extra_options` are passed to makensis.
    """
    definitions = {
        "VERSION": version,
        "SOURCE": DIST / "windows" / "ictus",
        "ICON": BUILD / "windows" / "ictus" / "ictus.ico",
        "OUTPUT": output,
    }
    options = [
        "-V2",
        "-INPUTCHARSET",
        "UTF8",
        *(f"-D{name}={value}" for name, value in definitions.items()),
        *extra_options,
    ]
    script = CHECKOUT / "packaging" / "installer.nsi"
    if IS_WINDOWS:
        run_command(ensure_makensis(), *options, script)
    else:
        # The chroot has no 32-bit Wine, and so could not run NSIS's usual 32-bit installer.
        run_command(
            *wine.build_chroot_command("makensis", *options, "-XTarget amd64-unicode", script)
        )
    return output


def build_windows() -> Path:
    """Freeze Ictus for Windows, and return the installer's path."""
    if IS_WINDOWS:
        freeze_natively("windows")
    else:
        freeze_through_wine()
    return build_installer()


def measure_megabytes(path: Path) -> float:
    """Return the size of the file or directory at `path`, in MB, excluding symbolic links."""
    files = (
        [path] if path.is_file() else [entry for entry in path.rglob("*") if not entry.is_symlink()]
    )
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("platform", nargs="?", choices=("windows", "linux"), default="windows")
    is_linux = parser.parse_args().platform == "linux"
    if is_linux and sys.platform != "linux":
        parser.error("the Linux build needs Linux")
    artifact = freeze_natively("linux") if is_linux else build_windows()
    print(f"{artifact}: {measure_megabytes(artifact):.0f} MB")
