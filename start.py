"""Set Ictus up in `.venv` and open it with demo cases, or run the tests.

python start.py            the window
python start.py test       the tests but the slow ones, or those that pytest arguments select
python start.py setup      everything that developers need, and nothing else
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = ROOT / ".venv"
# ONNX Runtime has no build for a later Python yet.
PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()


def get_python_path(environment: Path) -> Path:
    """Return the path of the interpreter in the virtual `environment`."""
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run_pip_install(environment: Path, *arguments: str) -> None:
    """Run `pip install` with `arguments` and the pinned versions in `environment`, or exit."""
    pip = [get_python_path(environment), "-m", "pip", "install", "--quiet"]
    if subprocess.run([*pip, "--constraint", "constraints.txt", *arguments], cwd=ROOT).returncode:
        sys.exit("start.py: pip could not install the packages: see its message above")


def create_environment(environment: Path) -> None:
    """Create `environment` on `PYTHON_VERSION`, whichever Python runs this script."""
    marker_path = environment / f"python-{PYTHON_VERSION}"
    if marker_path.exists():
        return
    if sys.version.startswith(f"{PYTHON_VERSION}."):
        venv.create(environment, clear=True, with_pip=True, symlinks=os.name != "nt")
    else:
        with tempfile.TemporaryDirectory() as temporary_directory:
            # uv finds that Python on this machine, or else fetches it.
            venv.create(temporary_directory, with_pip=True, symlinks=os.name != "nt")
            run_pip_install(Path(temporary_directory), "uv")
            uv = [
                get_python_path(Path(temporary_directory)),
                "-m",
                "uv",
                "--quiet",
                "venv",
                "--clear",
            ]
            if subprocess.run([*uv, "--python", PYTHON_VERSION, environment]).returncode:
                sys.exit(f"start.py: install Python {PYTHON_VERSION}, and run this again")
        ensurepip = [get_python_path(environment), "-m", "ensurepip", "--default-pip"]
        subprocess.run(ensurepip, check=True, stdout=subprocess.DEVNULL)
    marker_path.touch()


def install_project(target: str) -> None:
    """Install the pip requirement `target`, unless it is installed and its pins are unchanged."""
    names = (".python-version", "pyproject.toml", "constraints.txt")
    inputs = b"".join((ROOT / name).read_bytes() for name in names)
    marker_path = (
        VENV_DIRECTORY / f"installed-{hashlib.sha256(target.encode() + inputs).hexdigest()[:16]}"
    )
    if marker_path.exists():
        return
    print("Setting up Ictus in .venv. This takes a minute, once.", file=sys.stderr)
    create_environment(VENV_DIRECTORY)
    run_pip_install(VENV_DIRECTORY, "--editable", target)
    marker_path.touch()


def main(arguments: list[str]) -> int:
    """Set up `.venv`, run the command in `arguments` and return its exit status."""
    python = get_python_path(VENV_DIRECTORY)
    command = arguments[0] if arguments else "--demo"
    install_project({"test": ".[test]", "setup": ".[dev]"}.get(command, "."))
    if command == "setup":
        return 0
    if command == "test":
        if subprocess.run(
            [python, "-c", "import PySide6.QtWidgets"], capture_output=True
        ).returncode:
            # pytest would end in a traceback; Ictus itself names the missing system packages.
            return subprocess.run([python, "-m", "app", "selftest"]).returncode
        pytest = [python, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4"]
        selection = arguments[1:] or ["-m", "not slow"]
        return subprocess.run([*pytest, "--dist=loadfile", *selection], cwd=ROOT).returncode
    return subprocess.run([python, "-m", "app", command, *arguments[1:]]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
