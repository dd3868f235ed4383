"""Detects missing Linux libraries that Qt requires. This module does not import Qt."""

import ctypes
import shutil
from collections.abc import Callable

# A library's package on Debian and Ubuntu, and on Arch. dnf and zypper take the library's name.
_PACKAGES = {
    "libEGL.so.1": ("libegl1", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd"),
    "libX11.so.6": ("libx11-6", "libx11"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libx11"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libfreetype.so.6": ("libfreetype6", "freetype2"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxcb.so.1": ("libxcb1", "libxcb"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libzstd.so.1": ("libzstd1", "zstd"),
}


def find_missing_libraries() -> list[str]:
    """Return the names of the libraries required by Qt or its X11 plugin that fail to load."""
    return [name for name in _PACKAGES if not _can_load_library(name)]


def _can_load_library(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def format_install_instructions(
    missing: list[str], which: Callable[[str], object] = shutil.which
) -> str:
    """Return a one-line message with the command that installs the `missing` libraries.

    `which` looks up executables, to detect the package manager. The default is apt-get.
    """
    if which("apt-get") or not (which("pacman") or which("dnf") or which("zypper")):
        command = ["apt-get install", *(_PACKAGES[name][0] for name in missing)]
    elif which("pacman"):
        command = ["pacman -S", *(_PACKAGES[name][1] for name in missing)]
    else:
        manager = "dnf" if which("dnf") else "zypper"
        command = [f"{manager} install", *(f"'{name}()(64bit)'" for name in missing)]
    packages = " ".join(dict.fromkeys(command))
    return f"the window needs system libraries that are missing. Install them with: sudo {packages}"
