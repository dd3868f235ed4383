"""`ictus doctor`: print the installation's state for support. It never opens the case store."""

import argparse
import hashlib
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from app.session.daemon_threads import call_with_timeout
from app.storage.error_log import list_errors
from app.storage.model_registry import (
    iter_named_slots,
    list_region_mismatches,
    load_active_protocol,
    load_manifest_or_protocol,
)
from app.storage.service.status import describe_service
from app.storage.settings import SETTINGS_FILE_NAME, SettingsFile, load_tablet_settings
from ingest.core.archive import MEGABYTE
from ingest.core.errors import InputError
from ingest.core.paths import get_data_directory
from ingest.core.times import get_current_time
from ingest.core.version import VERSION
from models.triage.protocol_check import list_protocol_warnings

_LIBRARIES = ("onnxruntime", "PySide6", "numpy", "msgspec")  # ONNX Runtime must load before Qt.
_DIRECTORY_TIMEOUT_SECONDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add nothing: this command has no arguments."""


def run(arguments: argparse.Namespace) -> int:
    """Print every section, with the cause if one fails, and return 0."""
    sections: dict[str, Callable[[], Iterator[str]]] = {
        "Versions": _describe_versions,
        "Paths": _describe_paths,
        "Installed files": _describe_installed_files,
        "Warnings": lambda: iter([*_iter_warnings()] or ["none"]),
        "Service": lambda: (f"{label}: {text}" for label, text in describe_service().items()),
        "Clock": _describe_clock,
        "GPS": _describe_gps,
        "Recent errors": lambda: iter(list_errors(get_data_directory()) or ["none"]),
    }
    for title, describe in sections.items():
        print(title)
        try:
            for line in describe():
                print(f"  {line}")
        except (InputError, OSError, ImportError) as error:
            print(f"  failed: {error}")
    return 0


def _describe_versions() -> Iterator[str]:
    yield f"Ictus: {VERSION}"
    yield f"Python: {platform.python_version()}"
    yield f"System: {platform.platform()}"
    for name in _LIBRARIES:
        yield f"{name}: {import_module(name).__version__}"


def _describe_paths() -> Iterator[str]:
    data_directory, settings = get_data_directory(), load_tablet_settings()
    yield f"Program: {sys.executable}"
    yield f"Data directory: {_describe_directory(str(data_directory))}"
    yield f"Watched directory: {_describe_directory(settings.watch_directory)}"
    yield f"Outbox directory: {_describe_directory(settings.outbox_directory)}"
    yield f"Settings: {SettingsFile(data_directory / SETTINGS_FILE_NAME).problem or 'valid'}"


def _describe_directory(path: str | None) -> str:
    if not path:
        return "not set"
    try:
        usage = call_with_timeout(lambda: shutil.disk_usage(path), _DIRECTORY_TIMEOUT_SECONDS)
    except OSError, ValueError:
        return f"{path} (missing or unreachable)"
    return f"{path} ({usage.free // MEGABYTE} MB free)"


def _describe_installed_files() -> Iterator[str]:
    for name, slot in iter_named_slots():
        path = slot.current_path
        yield f"{name}: {_describe_file(path) if path else 'none installed by the service'}"


def _describe_file(path: Path) -> str:
    try:
        name = load_manifest_or_protocol(path).name
        return f"{name}, {path}, SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()}"
    except (InputError, OSError) as error:
        return f"cannot be read: {error}"


def _iter_warnings() -> Iterator[str]:
    """Yield what installing the active files today would warn of."""
    yield from list_protocol_warnings(load_active_protocol(), get_current_time().date())
    yield from list_region_mismatches()
    for name, slot in iter_named_slots():
        if (check := slot.check_current_signature()) and not check.is_accepted:
            yield f"{name}: {check.description}"


def _describe_clock() -> Iterator[str]:
    yield f"Local time: {get_current_time().isoformat(timespec='seconds')}"
    yield f"Time zone: {time.strftime('%Z')}"


def _describe_gps() -> Iterator[str]:
    """List the receivers without reading a position, which could be a patient's address."""
    from PySide6.QtPositioning import QGeoPositionInfoSource

    from app.session.positioning.receivers import list_serial_ports

    settings, port_names = load_tablet_settings(), [name for name, _ in list_serial_ports()]
    yield f"Source: {settings.position_source}"
    if settings.position_source == "serial":
        yield f"Port: {settings.serial_port} at {settings.serial_baud_rate} baud"
    yield f"Serial ports: {', '.join(port_names) or 'none'}"
    yield f"System providers: {', '.join(QGeoPositionInfoSource.availableSources()) or 'none'}"
