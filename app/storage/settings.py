"""The tablet's preferences and their file, `settings.json`. They hold no patient data."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec

from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.paths import get_data_directory
from ingest.core.text import (
    normalize_key,
    read_text,
    strip_invisible_characters,
    truncate_for_message,
)

SETTINGS_FORMAT_VERSION: Final = 2
MAX_UNIT_NAME_LENGTH: Final = 40
MAX_RETENTION_DAYS: Final = 3650
SETTINGS_FILE_NAME: Final = "settings.json"
_KEYWORD_KEYS: Final = ("language", "glucose_field", "position_source")


class TabletSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The tablet's preferences. Without a `language`, the system's is used.

    `unit_name` is the ambulance's call sign, or empty. A file without `format_version` is version
    1, which ends at `export_directory`. `retention_days` counts from a case's complete export.
    `classroom_since` is when classroom mode began, or None while it is off.
    """

    language: Literal["en", "es"] | None = None
    night: bool = False
    glucose_field: Literal["glucose_mg_dl", "glucose_mmol_l"] = "glucose_mg_dl"
    watch_directory: str | None = msgspec.field(default=None, name="watch_folder")
    export_directory: str | None = msgspec.field(default=None, name="export_folder")
    unit_name: Annotated[str, msgspec.Meta(max_length=MAX_UNIT_NAME_LENGTH)] = ""
    position_source: Literal["off", "system", "serial"] = "system"
    serial_port: Annotated[str, msgspec.Meta(max_length=260)] = ""
    serial_baud_rate: Annotated[int, msgspec.Meta(ge=300, le=1_000_000)] = 4800
    outbox_directory: str | None = msgspec.field(default=None, name="outbox_folder")
    retention_days: Annotated[int, msgspec.Meta(ge=1, le=MAX_RETENTION_DAYS)] | None = None
    classroom_since: Annotated[datetime, msgspec.Meta(tz=True)] | None = None

    @property
    def is_classroom(self) -> bool:
        """Whether classroom mode is on."""
        return self.classroom_since is not None


class SettingsFile:
    """Loads and saves the settings at `path`.

    Valid entries of a partly invalid file are used. `problem` then describes what was ignored, and
    the file is copied to a backup before it is first overwritten.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._has_unsaved_changes = False
        self.settings, self.problem = _load_settings(path)

    def exists(self) -> bool:
        """Return whether the file has ever been written."""
        return self._path.exists()

    def update(self, **changes: object) -> None:
        """Change settings by name and save them. A failed save is repeated by `retry_save`."""
        self.settings = msgspec.structs.replace(self.settings, **changes)
        self._has_unsaved_changes = True
        self.retry_save()

    def retry_save(self) -> None:
        """Write unsaved changes, if the disk allows it."""
        if not self._has_unsaved_changes:
            return
        try:
            if self.problem and self._path.exists():
                self._back_up_invalid_file()
            entries = {"format_version": SETTINGS_FORMAT_VERSION}
            entries |= msgspec.to_builtins(self.settings)
            write_atomically(self._path, msgspec.json.encode(entries))
        except OSError:
            return
        self._has_unsaved_changes = False
        self.problem = None

    def _back_up_invalid_file(self) -> None:
        content, number = self._path.read_bytes(), 1
        while (backup := self._path.with_suffix(f".invalid-{number}.json")).exists():
            if backup.read_bytes() == content:
                return
            number += 1
        write_atomically(backup, content)


def load_tablet_settings() -> TabletSettings:
    """Return the valid settings in the data directory, for a command that only reads them."""
    return _load_settings(get_data_directory() / SETTINGS_FILE_NAME)[0]


def _load_settings(path: Path) -> tuple[TabletSettings, Message | None]:
    """Return the valid settings at `path`, and a description of anything that was ignored."""
    if not path.exists():
        return TabletSettings(), None
    try:
        entries = msgspec.json.decode(read_text(path), type=dict[str, Any])
    except (InputError, msgspec.DecodeError, RecursionError) as error:
        return TabletSettings(), Message(
            "{file} cannot be read ({cause}). Default settings are in use, and no folder is "
            "watched. The file is kept.",
            file=path.name,
            cause=error.cause if isinstance(error, InputError) else str(error),
        )
    version = str(entries.pop("format_version", 1)).removesuffix(".0")
    entries = {key: _normalize_value(key, value) for key, value in entries.items()}
    valid_entries = {key: value for key, value in entries.items() if _is_valid_entry(key, value)}
    settings = msgspec.convert(valid_entries, TabletSettings, strict=False)
    if version not in map(str, range(1, SETTINGS_FORMAT_VERSION + 1)):
        return settings, Message(
            "{file} has format version {version}, which this Ictus does not know. "
            "The settings that it knows are in use. The file is kept.",
            file=path.name,
            version=truncate_for_message(version),
        )
    if invalid_keys := [key for key in entries if key not in valid_entries]:
        return settings, Message(
            "These settings in {file} are not valid, and are ignored: {keys}. The file is kept.",
            file=path.name,
            keys=truncate_for_message(", ".join(invalid_keys)),
        )
    return settings, None


def _normalize_value(key: str, value: object) -> object:
    """Return a hand-typed `value` as Ictus writes it. A path is left unchanged."""
    if not isinstance(value, str):
        return value
    if key == "unit_name":
        return " ".join(strip_invisible_characters(value).split())
    return normalize_key(value) if key in _KEYWORD_KEYS else value


def _is_valid_entry(key: str, value: object) -> bool:
    try:
        msgspec.convert({key: value}, TabletSettings, strict=False)
    except msgspec.ValidationError:
        return False
    return True
