"""Windows on Debian: Wine 10 in a Debian 13 chroot, and a Windows Python to build with.

Debian 12's own Wine 8 cannot open a Qt 6 window. All files are under `CACHE_DIRECTORY`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
CACHE_DIRECTORY = Path(
    os.environ.get("ICTUS_BUILD_CACHE") or Path.home() / ".cache" / "ictus-build"
)
CHROOT = CACHE_DIRECTORY / "debian"
WORK_DIRECTORY = CACHE_DIRECTORY / "work"
WINDOWS_PYTHON = WORK_DIRECTORY / "python"
PYTHON_VERSION = "3.14.6"
ICU, ICU_VERSION = WORK_DIRECTORY / "icu", 78
BUILD_PACKAGES = (
    "wine wine64 nsis xvfb libfreetype6 libfontconfig1 fonts-dejavu-core binutils-mingw-w64-x86-64"
)
CHECK_PACKAGES = "xdotool imagemagick tesseract-ocr tesseract-ocr-spa"
# A crash dialog would otherwise wait for ever.
TIMEOUT_SECONDS = 1500


def build_chroot_command(*command: object, **variables: str) -> list[str]:
    """Return the command line that runs `command` in the chroot, with environment `variables`.

    The checkout and the work directory are mounted at their host paths, in a private mount
    namespace that ends with the command.
    """
    shared_directories = [Path("/dev"), Path("/proc"), Path("/tmp"), CHECKOUT, WORK_DIRECTORY]
    steps = []
    for directory in shared_directories:
        target = CHROOT / directory.relative_to("/")
        target.mkdir(parents=True, exist_ok=True)
        steps.append(shlex.join(["mount", "--rbind", str(directory), str(target)]))
    variables = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "LANG": "C.UTF-8"} | variables
    settings = [f"{name}={value}" for name, value in variables.items()]
    chroot_command = ["chroot", str(CHROOT), "env", "-i", f"--chdir={CHECKOUT}", *settings]
    steps.append("exec " + shlex.join([*chroot_command, *map(str, command)]))
    return ["unshare", "--mount", "sh", "-c", " && ".join(steps)]


def to_windows_path(path: Path) -> str:
    """Return the absolute `path` as Wine's drive Z: exposes it."""
    return "Z:" + str(path).replace("/", "\\")


PYTHON_SEARCH_PATH = ";".join(
    map(to_windows_path, (WINDOWS_PYTHON, WINDOWS_PYTHON / "Library" / "bin"))
)


@dataclass(frozen=True)
class WinePrefix:
    """A Wine prefix: an isolated Windows installation with one user."""

    prefix: Path
    display: str
    user: str = "builder"

    def build_command(self, *command: object, **variables: str) -> list[str]:
        """Return the command line that runs `command` under Wine, with environment `variables`."""
        settings = {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d;ucrtbase=n,b",
            "DISPLAY": self.display,
            "USER": self.user,
        }
        wine = ("timeout", TIMEOUT_SECONDS, "/usr/lib/wine/wine64")
        return build_chroot_command(*wine, *command, **settings | variables)

    def run(self, *command: object, **variables: str) -> str:
        """Run the Windows `command` to completion, and return its standard output."""
        # Files, not pipes: Wine's background processes would keep a pipe open.
        log = self.prefix.with_suffix(".log")
        with log.open("wb") as output:
            command_line = self.build_command(*command, **variables)
            subprocess.run(command_line, check=True, stdin=subprocess.DEVNULL, stdout=output)
        return log.read_text(encoding="utf-8", errors="replace")

    def create(self) -> None:
        """Initialise the prefix if necessary, and add the system libraries that Wine lacks."""
        self.prefix.mkdir(parents=True, exist_ok=True)
        if not (self.prefix / "system.reg").exists():
            self.run("wineboot", "--init")
            self.stop()
        # Windows 10 has this runtime itself. numpy aborts on Wine's implementation.
        system = self.prefix / "drive_c" / "windows" / "system32"
        shutil.copy(WINDOWS_PYTHON / "ucrtbase.dll", system)
        for library in ICU.glob("*.dll"):
            shutil.copy(library, system)
        # Wine aborts when Qt opens the screen's colour profile. Without one, Qt takes sRGB.
        for profile in (system / "spool" / "drivers" / "color").glob("*.icm"):
            profile.unlink()

    def stop(self) -> None:
        """Kill the processes in this prefix, and wait for them to exit."""
        for option in ("--kill", "--wait"):
            server = ("/usr/lib/wine/wineserver", option)
            subprocess.run(build_chroot_command(*server, WINEPREFIX=str(self.prefix)), check=False)


def set_up_wine(packages: str = BUILD_PACKAGES) -> None:
    """Create the chroot with the Debian `packages`, a Windows Python and ICU. Requires root."""
    if os.geteuid() != 0:
        sys.exit("Building through Wine needs root, for its chroot.")
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    if not (CHROOT / "usr/bin/apt-get").exists():
        _create_chroot()
    _install_in_chroot(packages)
    if not (WINDOWS_PYTHON / "python.exe").exists():
        _install_conda_package(WINDOWS_PYTHON, f"python={PYTHON_VERSION}")
        shutil.rmtree(WINDOWS_PYTHON / "bin")  # Left by cross-installing.
    if not (ICU / "icuuc.dll").exists():
        _build_icu_shim()


def _create_chroot() -> None:
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    tools = ["debootstrap", "debian-archive-keyring"]
    subprocess.run(["apt-get", "install", "-y", "-qq", *tools], check=True)
    subprocess.run(["debootstrap", "--variant=minbase", "trixie", CHROOT], check=True)


def _install_in_chroot(packages: str) -> None:
    script = (
        f"dpkg --status {packages} >/dev/null 2>&1 || "
        f"(apt-get update -qq && apt-get install -y -qq --no-install-recommends {packages})"
    )
    subprocess.run(
        build_chroot_command("sh", "-c", script, DEBIAN_FRONTEND="noninteractive"), check=True
    )


def _install_conda_package(directory: Path, package: str) -> None:
    """Install the win-64 build of the conda-forge `package` into `directory`."""
    if shutil.which("micromamba") is None:
        sys.exit("Fetching a Windows Python needs micromamba on the PATH.")
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", directory]
    package_options = ["--platform", "win-64", "--channel", "conda-forge", package]
    subprocess.run([*create, *package_options], check=True)


def _build_icu_shim() -> None:
    """Build the `icuuc.dll` that Qt needs from Windows 10 and Wine lacks. It is never shipped.

    conda-forge's ICU appends its version to each symbol, so this DLL forwards the plain names.
    """
    _install_conda_package(ICU, f"icu={ICU_VERSION}")
    versioned_name = f"icuuc{ICU_VERSION}"
    for name in (versioned_name, f"icudt{ICU_VERSION}"):
        shutil.copy(ICU / "Library" / "bin" / f"{name}.dll", ICU)
    listing = build_chroot_command(
        "x86_64-w64-mingw32-objdump", "-p", ICU / f"{versioned_name}.dll"
    )
    exported = subprocess.run(listing, check=True, stdout=subprocess.PIPE, text=True).stdout
    names = re.findall(rf"(?im) (ucnv_\w+)_{ICU_VERSION}$", exported)
    forwards = "".join(f"{name} = {versioned_name}.{name}_{ICU_VERSION}\n" for name in names)
    (ICU / "icuuc.def").write_text(f"EXPORTS\n{forwards}", encoding="utf-8")
    link = ("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", ICU / "icuuc.dll")
    subprocess.run(build_chroot_command(*link, ICU / "icuuc.def"), check=True)


@contextmanager
def start_prefix(prefix: Path, user: str = "builder") -> Iterator[WinePrefix]:
    """Yield the Wine `prefix` of `user` on its own 1024x768 display, and stop both on exit."""
    xvfb_command = build_chroot_command(
        "Xvfb", "-displayfd", 1, "-nolisten", "tcp", "-screen", 0, "1024x768x24"
    )
    with subprocess.Popen(xvfb_command, stdout=subprocess.PIPE, text=True) as server:
        wine = WinePrefix(prefix, f":{server.stdout.readline().strip()}", user)
        try:
            wine.create()
            yield wine
        finally:
            wine.stop()
            server.terminate()
