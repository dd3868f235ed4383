from datetime import UTC, datetime
from pathlib import Path

import pytest

from app.storage.settings import SettingsFile, TabletSettings

CONTENT = '{"language": "es", "watch_folder": "C:\\\\Exportación"}'
EXPECTED = TabletSettings(language="es", watch_directory="C:\\Exportación")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "settings.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_settings_are_read_in_each_encoding_that_notepad_saves(path, encoding):
    path.write_text(CONTENT, encoding=encoding)
    settings_file = SettingsFile(path)
    assert (settings_file.settings, settings_file.problem) == (EXPECTED, None)


@pytest.mark.parametrize("content", [CONTENT[:20], "", "[]", '{"watch_folder": "C:\\Monitor"}'])
def test_an_unreadable_file_is_reported_and_survives_the_next_save(path, content):
    path.write_text(content, encoding="utf-8")
    settings_file = SettingsFile(path)
    assert "settings.json cannot be read" in settings_file.problem
    assert path.read_text(encoding="utf-8") == content
    settings_file.update(night=True)
    assert path.with_name("settings.invalid-1.json").read_text(encoding="utf-8") == content
    assert SettingsFile(path).settings == TabletSettings(night=True)
    assert settings_file.problem is None


def test_an_invalid_entry_is_named_and_the_other_entries_are_used(path):
    path.write_text('{"language": "es", "night": "maybe", "watch_foldr": "D:"}', encoding="utf-8")
    settings_file = SettingsFile(path)
    assert settings_file.settings == TabletSettings(language="es")
    assert "night, watch_foldr" in settings_file.problem


def test_hand_typed_keywords_and_quoted_numbers_are_understood(path):
    path.write_text(
        '{"format_version": "2", "language": " ES", "position_source": "Serial", "night": "true",'
        ' "serial_baud_rate": "9600", "retention_days": 30.0, "unit_name": "UVI\\n7\\u0000"}'
    )
    settings_file = SettingsFile(path)
    assert settings_file.problem is None
    assert settings_file.settings == TabletSettings(
        language="es",
        night=True,
        position_source="serial",
        serial_baud_rate=9600,
        retention_days=30,
        unit_name="UVI 7",
    )


def test_an_earlier_backup_is_never_overwritten(path):
    for content in ("first", "second"):
        path.write_text(content, encoding="utf-8")
        SettingsFile(path).update(night=True)
    backups = sorted(path.parent.glob("settings.invalid-*.json"))
    assert [backup.read_text(encoding="utf-8") for backup in backups] == ["first", "second"]


VERSION_2_SETTINGS = {
    "unit_name": "UVI móvil 7",
    "position_source": "serial",
    "serial_port": "COM3",
    "serial_baud_rate": 9600,
    "outbox_directory": "D:\\Salida",
    "retention_days": 30,
    "classroom_since": datetime(2027, 1, 9, 8, tzinfo=UTC),
}


@pytest.mark.parametrize(("version", "new_settings"), [(1, {}), (2, VERSION_2_SETTINGS)])
def test_each_format_version_opens_whole(version, new_settings):
    settings_file = SettingsFile(Path(__file__).parent / f"samples/settings-version-{version}.json")
    assert settings_file.problem is None
    assert settings_file.settings == TabletSettings(
        language="es",
        night=True,
        glucose_field="glucose_mmol_l",
        watch_directory="C:\\Exportación",
        export_directory="E:\\",
        **new_settings,
    )


@pytest.mark.parametrize("version", ["3", '"two"', "[]"])
def test_an_unknown_format_version_is_reported_and_backed_up(path, version):
    content = f'{{"format_version": {version}, "night": true, "region": "north"}}'
    path.write_text(content, encoding="utf-8")
    settings_file = SettingsFile(path)
    assert settings_file.settings.night
    assert "format version" in settings_file.problem
    settings_file.update(language="es")
    assert path.with_name("settings.invalid-1.json").read_text(encoding="utf-8") == content
    assert '"format_version":2' in path.read_text(encoding="utf-8")
