"""The per-user data directory, which holds cases, settings and installed files."""

import os
import sys
from pathlib import Path

import platformdirs


def get_data_directory() -> Path:
    """Return `ICTUS_HOME`, or else the platform's user data directory. It may not exist yet."""
    return Path(os.environ.get("ICTUS_HOME") or platformdirs.user_data_dir("Ictus", False))


def create_data_directory(directory: Path) -> None:
    """Create `directory` if it is missing, accessible to the current user only.

    On Windows it inherits the profile's ACL. Mode 0o700 would grant access to the owner alone,
    which after an elevated run is the Administrators group and not the user.
    """
    directory.mkdir(mode=0o777 if sys.platform == "win32" else 0o700, parents=True, exist_ok=True)
