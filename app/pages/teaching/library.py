"""Lesson storage: the bundled lessons, the user's library and the `.ictuslesson` file format."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Final

import msgspec

from app.pages.teaching.lesson import Lesson, generate_lesson_id
from app.pages.teaching.lesson_edits import READING_SIGNALS, is_finding
from ingest.cases.events import Answered, DriveTimesSet, OutcomeRecorded
from ingest.cases.validation import validate_event
from ingest.core.archive import MEGABYTE
from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import read_text
from ingest.schema.catalogue import FIELDS
from models.triage.route_comparison import DRIVE_LABELS

LESSON_SUFFIX: Final = ".ictuslesson"
FORMAT_VERSION: Final = 2
MAX_FILE_BYTES: Final = 64 * MEGABYTE
MAX_LESSONS: Final = 500

_BUNDLED_LESSON_DIRECTORY = Path(__file__).with_name("cases")


class _LessonFileHeader(msgspec.Struct):
    format_version: Annotated[int, msgspec.Meta(ge=1)]


class _LessonFile(_LessonFileHeader):
    lessons: Annotated[list[Lesson], msgspec.Meta(min_length=1, max_length=MAX_LESSONS)]


@cache
def load_bundled_lessons() -> tuple[Lesson, ...]:
    """Return the lessons that come with Ictus, sorted by file name."""
    paths = sorted(_BUNDLED_LESSON_DIRECTORY.glob("*.toml"))
    return tuple(
        _validate_lesson(msgspec.toml.decode(path.read_bytes(), type=Lesson)) for path in paths
    )


def read_lessons(path: Path) -> list[Lesson]:
    """Return the lessons in `path`. Raises `InputError` if it is invalid or of a newer version."""
    text = read_text(path, MAX_FILE_BYTES)
    try:
        if msgspec.json.decode(text, type=_LessonFileHeader).format_version > FORMAT_VERSION:
            raise InputError(Message("was saved by a newer Ictus; update to open it"))
        return [*map(_validate_lesson, msgspec.json.decode(text, type=_LessonFile).lessons)]
    except (msgspec.DecodeError, RecursionError) as error:
        cause = Message(
            "is not a file of teaching cases, or is damaged ({cause})", cause=str(error)[:120]
        )
        raise InputError(cause, path) from error
    except InputError as error:
        raise error.with_location(path) from None


def write_lessons(path: Path, lessons: Iterable[Lesson]) -> None:
    """Write `lessons` to `path` as JSON.

    Raises `InputError` if `path` cannot be written, or `read_lessons` would refuse its size.
    """
    document = _LessonFile(format_version=FORMAT_VERSION, lessons=[*lessons])
    content = msgspec.json.format(msgspec.json.encode(document)) + b"\n"
    if len(document.lessons) > MAX_LESSONS or len(content) > MAX_FILE_BYTES:
        raise InputError(Message("would be too large: export the cases one at a time"), path)
    write_teaching_file(path, content)


def write_teaching_file(path: Path, content: bytes) -> None:
    """Write `content` atomically. Raises `InputError` if `path` cannot be written."""
    try:
        write_atomically(path, content)
    except OSError as error:
        raise _make_write_error(path) from error


def _make_write_error(path: Path) -> InputError:
    return InputError(Message("cannot be written: the disk is full, read-only or gone"), path)


def _validate_lesson(lesson: Lesson) -> Lesson:
    """Return `lesson`, or raise `InputError` if a field name or value is not allowed."""
    findings = [lesson.findings, *(stage.findings for stage in lesson.stages)]
    vitals = [reading.values for reading in lesson.readings]
    vitals += [stage.vitals for stage in lesson.stages]
    invalid_names = [
        name for values in findings for name in values if name not in FIELDS or not is_finding(name)
    ]
    invalid_names += [name for values in vitals for name in values if name not in READING_SIGNALS]
    invalid_names += [name for name in lesson.drive_minutes if name not in DRIVE_LABELS]
    if invalid_names:
        raise InputError(
            Message("{name} has no place in a teaching case", name=invalid_names[0][:40])
        )
    for answers in findings:
        validate_event(Answered(dict(answers)))
    for readings in vitals:
        validate_event(Answered(dict(readings)))
    validate_event(DriveTimesSet(lesson.drive_minutes))
    validate_event(OutcomeRecorded(lesson.diagnosis))
    return lesson


class LessonLibrary:
    """The user's lessons in `directory`, one file each, so that a corrupt file loses one lesson.

    `lessons` is keyed by ID. `load_errors` has an error for each file that could not be read.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.lessons: dict[str, Lesson] = {}
        self.load_errors: list[InputError] = []
        for path in directory.glob(f"*{LESSON_SUFFIX}"):
            try:
                self.lessons |= {lesson.id: lesson for lesson in read_lessons(path)}
            except InputError as error:
                self.load_errors.append(error)

    def save(self, lesson: Lesson) -> None:
        """Create or overwrite the file of `lesson`. Raises `InputError` on failure."""
        write_lessons(self._get_lesson_path(lesson), [lesson])
        self.lessons[lesson.id] = lesson

    def delete(self, lesson: Lesson) -> None:
        """Remove `lesson` and its file. Raises `InputError` on failure."""
        try:
            self._get_lesson_path(lesson).unlink(missing_ok=True)
        except OSError as error:
            raise _make_write_error(self._get_lesson_path(lesson)) from error
        del self.lessons[lesson.id]

    def import_lessons(self, lessons: Iterable[Lesson]) -> int:
        """Save each of `lessons` whose content is new, and return their count.

        A lesson whose ID is in use gets a new ID, so nothing is overwritten.
        """
        known_contents = {
            _serialize_content(lesson)
            for lesson in (*load_bundled_lessons(), *self.lessons.values())
        }
        bundled_ids = {lesson.id for lesson in load_bundled_lessons()}
        initial_count = len(known_contents)
        for lesson in lessons:
            if (content := _serialize_content(lesson)) not in known_contents:
                is_id_in_use = lesson.id in bundled_ids or self._get_lesson_path(lesson).exists()
                self.save(
                    msgspec.structs.replace(lesson, id=generate_lesson_id())
                    if is_id_in_use
                    else lesson
                )
                known_contents.add(content)
        return len(known_contents) - initial_count

    def _get_lesson_path(self, lesson: Lesson) -> Path:
        return self._directory / f"{lesson.id}{LESSON_SUFFIX}"


def _serialize_content(lesson: Lesson) -> bytes:
    """Return canonical JSON without the ID. A round trip makes 3 and 3.0 minutes equal."""
    normalized = msgspec.json.decode(msgspec.json.encode(lesson), type=Lesson)
    return msgspec.json.encode(msgspec.structs.replace(normalized, id=""), order="deterministic")
