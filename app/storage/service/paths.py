"""The location of the service's files on a tablet."""

from pathlib import Path

from ingest.core.atomic_write import write_atomically
from ingest.core.paths import create_data_directory, get_data_directory


def get_service_path(file_name: str) -> Path:
    """Return the path of `file_name` in the `service` subdirectory of the data directory."""
    return get_data_directory() / "service" / file_name


def write_service_file(path: Path, content: bytes) -> None:
    """Write `content` to `path`, a result of `get_service_path`. Raises `OSError`."""
    create_data_directory(get_data_directory())
    write_atomically(path, content, owner_only=True)
