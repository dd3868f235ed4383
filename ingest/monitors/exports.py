"""Resolves a path to one monitor export, and dispatches it to the reader for its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ingest.core.archive import make_too_large_error, make_unreadable_error, open_archive
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.ecg.strips import add_rhythm_scores
from ingest.monitors import lifepak, resting_ecg, vitals_table, zoll
from ingest.monitors.files import (
    MAX_EXPORT_BYTES,
    ExportFile,
    iter_files_by_directory,
    list_zip_files,
)
from ingest.recording import Recording

if TYPE_CHECKING:
    from ingest.parsing.dates import DateOrder


class MonitorReader(Protocol):
    """The interface of a monitor's reader module."""

    def exports(self, files: list[ExportFile]) -> list[list[ExportFile]]:
        """Return the `files` that are in this format, grouped by incident."""

    def read(self, files: list[ExportFile], waveforms: bool) -> Recording:
        """Return the recording in one incident's `files`, with its waveforms if `waveforms`."""


READERS: tuple[MonitorReader, ...] = (lifepak, zoll, resting_ecg, vitals_table)

_OTHER_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".7z", ".rar")


class _DetectedExport(NamedTuple):
    reader: MonitorReader
    files: list[ExportFile]


def read_export(
    path: Path | str, waveforms: bool = False, *, date_order: DateOrder | None = None
) -> Recording:
    """Return the recording at `path`: an export's directory, its zip, or any one of its files.

    With `waveforms`, also reads the waveforms and scores their rhythm, which is slower.
    `date_order`, "day_first" or "month_first", resolves a vitals table's dates such as 02/03/2024.
    Raises `InputError` unless `path` identifies exactly one valid export.
    """
    path = Path(path)
    try:
        with _open_export(path) as (reader, files):
            if sum(file.get_size() for file in files) > MAX_EXPORT_BYTES:
                raise make_too_large_error(path, MAX_EXPORT_BYTES)
            if reader is vitals_table:  # Devices write ISO 8601 dates.
                recording = vitals_table.read(files, waveforms, date_order)
            else:
                recording = reader.read(files, waveforms)
    except OSError as error:
        raise make_unreadable_error(path, error) from error
    return add_rhythm_scores(recording) if waveforms else recording


def find_exports(directory: Path | str) -> list[Path]:
    """Return one path for `read_export` for each export in or below `directory`.

    Zips and `.pco` files are listed without being opened, so reading one may still fail.
    """
    listings = filter(None, iter_files_by_directory(Path(directory)))
    return sorted(path for files in listings for path in list_export_paths(files))


def list_export_paths(files: list[ExportFile]) -> list[Path]:
    """Return the paths of `find_exports` that are among `files`, the files of one directory."""
    files = [file for file in files if _is_readable(file)]
    exports = _detect_exports(files)
    unopened = [file.path for file in files if _is_zip(file) or (_is_pco(file) and not exports)]
    return [export.files[0].path for export in exports] + unopened


@contextmanager
def _open_export(path: Path) -> Iterator[_DetectedExport]:
    if path.is_dir():
        files = list(filter(_is_readable, next(iter_files_by_directory(path), [])))
        if exports := _detect_exports(files):
            yield _require_single_export(exports, path)
        else:
            with _open_export(_find_single_export_path(path, files)) as export:
                yield export
    elif not path.is_file():
        raise InputError(Message("there is no such file"), path)
    elif _is_zip(file := ExportFile(path)):
        with open_archive(path, MAX_EXPORT_BYTES) as archive:
            files = list_zip_files(path, archive)
            if not (exports := _detect_exports(files)):
                raise _make_no_export_error(path, files)
            yield _require_single_export(exports, path)
    else:
        yield _find_export_of_file(file)


def _detect_exports(files: list[ExportFile]) -> list[_DetectedExport]:
    return [_DetectedExport(reader, group) for reader in READERS for group in reader.exports(files)]


def _find_export_of_file(file: ExportFile) -> _DetectedExport:
    files = [file, *lifepak.list_sibling_files(file)]
    for export in _detect_exports(
        [candidate for candidate in files if candidate is file or _is_readable(candidate)]
    ):
        if file in export.files:
            return export
    if vitals_table.has_table_name(file):  # Its reader reports what the table lacks.
        return _DetectedExport(vitals_table, [file])
    raise _make_no_export_error(file.path, [file])


def _require_single_export(exports: list[_DetectedExport], path: Path) -> _DetectedExport:
    if len(exports) > 1:
        raise _make_multiple_exports_error(path, [export.files[0].name for export in exports])
    return exports[0]


def _find_single_export_path(directory: Path, files: list[ExportFile]) -> Path:
    paths = find_exports(directory)
    if not paths:
        raise _make_no_export_error(directory, files)
    if len(paths) > 1:
        raise _make_multiple_exports_error(
            directory, [str(path.relative_to(directory)) for path in paths]
        )
    return paths[0]


def _make_multiple_exports_error(path: Path, names: list[str]) -> InputError:
    cause = Message(
        "holds {count} incidents, such as {first} and {second}; choose one file of the right one",
        count=len(names),
        first=names[0],
        second=names[1],
    )
    return InputError(cause, path)


def _make_no_export_error(path: Path, files: list[ExportFile]) -> InputError:
    if any(map(_is_pco, files)):
        cause = Message(
            "a .pco file is the LIFEPAK's own closed format; "
            "open the case in CODE-STAT, export it as XML, and choose those files"
        )
    elif any(map(lifepak.is_lucas, files)):
        cause = Message(
            "this comes from a LUCAS chest compression device, not a monitor, and has no vitals"
        )
    elif any(file.name.lower().endswith(_OTHER_ARCHIVES) for file in files):
        cause = Message("only zip archives can be read; unpack this one and choose its folder")
    elif len(files) == 1 and not files[0].head:
        cause = Message("the file is empty")
    else:
        cause = Message(
            "found no monitor export: LIFEPAK XML, ZOLL JSON or a table of vitals, "
            "nor a 12-lead in Philips Sierra XML, HL7 aECG or DICOM"
        )
    return InputError(cause, path)


def _is_zip(file: ExportFile) -> bool:
    """Check the suffix too, because workbooks, bundles and case files are also zips."""
    suffix = file.path.suffix.lower()
    return suffix == ".zip" or (suffix in ("", ".xml", ".json") and file.head.startswith(b"PK\3\4"))


def _is_pco(file: ExportFile) -> bool:
    return file.name.lower().endswith(".pco")


def _is_readable(file: ExportFile) -> bool:
    """Return False for an unreadable unrelated file. An unreadable export file fails later."""
    try:
        file.head  # noqa: B018
    except InputError:
        return lifepak.has_export_name(file)
    return True


def is_resting_ecg(path: Path) -> bool:
    """Return whether the export at `path` is a single 12-lead, not part of a monitor's incident."""
    with _open_export(path) as (reader, _):
        return reader is resting_ecg


def list_export_files(path: Path) -> list[Path]:
    """Return the files on disk that `read_export(path)` reads. For a zip, that is the zip."""
    with _open_export(path) as (_, files):
        return sorted({file.path for file in files})
