"""The JSON Lines log of attempts. An attempt is kept until the trainer deletes its class."""

import codecs
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Final

import msgspec

from app.i18n import get_language
from app.pages.teaching.grading import GradedScenario
from app.pages.teaching.library import write_teaching_file
from ingest.core.archive import make_unreadable_error
from ingest.core.text import fold_case_and_accents

FORMAT_VERSION: Final = 2


class Attempt(msgspec.Struct, frozen=True):
    """One log line. The fields after `format_version` are the columns of the exported table.

    Version 1 lacks the fields from `passed` on. Lists of names are separated by spaces.
    """

    format_version: int
    group: str = msgspec.field(name="class")
    trainee: str
    finished_at: datetime
    case_id: str
    case: str
    seconds: int
    findings_right: int
    findings_scored: int
    findings_wrong: str
    scale: str
    trainee_scale_min: int
    trainee_scale_max: int
    key_scale_min: int
    key_scale_max: int
    destination: str
    destination_right: bool
    protocol_destination: str
    model_p_lvo: float | None
    model_evidence: str | None
    diagnosis: str | None
    passed: bool | None = None
    kind: str = ""
    seconds_to_decision: int | None = None
    findings_agreed: str = ""
    checks_skipped: str = ""
    treatments_missed: str = ""
    pre_alert_omitted: str = ""


def build_attempt(
    graded: GradedScenario, group: str, trainee: str, finished_at: datetime
) -> Attempt:
    """Return the log record of `graded`, played by `trainee` of the class `group`."""
    lesson = graded.run.lesson
    key_triage, trainee_score = graded.key_triage, graded.trainee_triage.score
    lvo_probability = (key_triage.estimate.probabilities or {}).get("lvo")
    return Attempt(
        format_version=FORMAT_VERSION,
        group=group,
        trainee=trainee,
        finished_at=finished_at.replace(microsecond=0),
        case_id=lesson.id,
        case=lesson.get_texts(get_language()).title,
        seconds=round(graded.run.seconds),
        findings_right=graded.correct_finding_count,
        findings_scored=len(graded.findings),
        findings_wrong=" ".join(
            finding.name for finding in graded.findings if not finding.is_correct
        ),
        scale=key_triage.protocol.scale.name,
        trainee_scale_min=trainee_score.min,
        trainee_scale_max=trainee_score.max,
        key_scale_min=key_triage.score.min,
        key_scale_max=key_triage.score.max,
        destination=graded.chosen_destination,
        destination_right=graded.is_destination_correct,
        protocol_destination=key_triage.destination.kind,
        model_p_lvo=None if lvo_probability is None else round(lvo_probability, 3),
        model_evidence=key_triage.model.evidence if key_triage.model else None,
        diagnosis=lesson.diagnosis,
        passed=graded.is_passed,
        kind=lesson.kind,
        seconds_to_decision=round(graded.run.decision_seconds),
        findings_agreed=" ".join(finding.name for finding in graded.findings if finding.is_correct),
        checks_skipped=" ".join(graded.skipped_checks),
        treatments_missed=" ".join(graded.missed_treatments),
        pre_alert_omitted=" ".join(omission.name for omission in graded.omissions),
    )


class AttemptLog:
    """The log file at `path`. Corrupt lines and lines of newer versions are preserved."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read_attempts(self) -> tuple[list[Attempt], int]:
        """Return the attempts in file order, and the count of lines that could not be decoded."""
        decoded = [*map(_decode_attempt, self._read_lines())]
        attempts = [attempt for attempt in decoded if attempt]
        return attempts, len(decoded) - len(attempts)

    def append_attempt(self, attempt: Attempt) -> None:
        """Append `attempt`. Raises `InputError` if the file cannot be read or written."""
        write_teaching_file(
            self._path, b"\n".join([*self._read_lines(), msgspec.json.encode(attempt)])
        )

    def import_attempts(self, attempts: Iterable[Attempt]) -> int:
        """Add those of another tablet's `attempts` that are new, and return their count.

        A class or trainee takes the spelling that it has in the log. The attempts are inserted at
        the start, so that the last line stays this tablet's. Raises `InputError` on failure.
        """
        known = self.read_attempts()[0]
        groups = dict.fromkeys(attempt.group for attempt in known)
        trainees: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for attempt in known:
            trainees[attempt.group][attempt.trainee] = None
        keys, new_lines = set(map(_get_attempt_key, known)), []
        for attempt in attempts:
            group = match_name(attempt.group, groups)
            trainee = match_name(attempt.trainee, trainees[group])
            groups[group] = trainees[group][trainee] = None
            renamed = msgspec.structs.replace(attempt, group=group, trainee=trainee)
            if (key := _get_attempt_key(renamed)) not in keys:
                keys.add(key)
                new_lines.append(msgspec.json.encode(renamed))
        write_teaching_file(self._path, b"\n".join([*new_lines, *self._read_lines()]))
        return len(new_lines)

    def delete_group(self, group: str) -> None:
        """Remove every attempt of the class `group`."""
        remaining_lines = (
            line
            for line in self._read_lines()
            if not (attempt := _decode_attempt(line)) or attempt.group != group
        )
        write_teaching_file(self._path, b"\n".join(remaining_lines))

    def _read_lines(self) -> list[bytes]:
        try:
            content = self._path.read_bytes()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise make_unreadable_error(self._path, error) from error
        lines = (line.removeprefix(codecs.BOM_UTF8) for line in content.splitlines())
        return [line for line in lines if line.strip()]


def match_name(name: str, known_names: Collection[str]) -> str:
    """Return the one of `known_names` that is `name` but for capitals and accents, or `name`."""
    name = " ".join(name.split())
    if name in known_names:
        return name
    key = fold_case_and_accents(name)
    return next((known for known in known_names if fold_case_and_accents(known) == key), name)


def sort_attempts(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Return `attempts` oldest first. The log is in another order after an import."""
    return sorted(attempts, key=lambda attempt: attempt.finished_at.timestamp())


def _get_attempt_key(attempt: Attempt) -> tuple[object, ...]:
    # `finished_at` has whole seconds, and two tablets' clocks are independent.
    outcome = attempt.seconds, attempt.destination, attempt.findings_right
    return attempt.group, attempt.trainee, attempt.case_id, attempt.finished_at, outcome


def _decode_attempt(line: bytes) -> Attempt | None:
    try:
        attempt = msgspec.json.decode(line, type=Attempt)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return None
    return attempt if 1 <= attempt.format_version <= FORMAT_VERSION else None


def number_attempts(attempts: Sequence[Attempt]) -> list[tuple[int, Attempt]]:
    """Return `attempts` oldest first, each with its 1-based number for its trainee and case."""
    attempt_counts: Counter[tuple[str, str, str]] = Counter()
    numbered_attempts = []
    for attempt in sort_attempts(attempts):
        key = attempt.group, attempt.trainee, attempt.case_id
        attempt_counts[key] += 1
        numbered_attempts.append((attempt_counts[key], attempt))
    return numbered_attempts
