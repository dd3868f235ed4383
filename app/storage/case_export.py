"""Exports stored cases to a case file, and records the export once the file reads back."""

import secrets
import time
from collections.abc import Generator, Sequence
from datetime import datetime
from pathlib import Path

from app.storage.case_store import CaseStore
from app.storage.service.action_log import log_action
from ingest.cases.deidentify import make_pseudonym
from ingest.cases.file import CASE_FILE_SUFFIX, open_case_writer, verify_case_file
from ingest.core.errors import InputError
from ingest.core.message import Message


def export_cases(
    store: CaseStore, case_ids: Sequence[str], path: Path, passphrase: str | None, now: datetime
) -> Generator[int, None, int]:
    """Write the readable cases of `case_ids` to `path`, and mark them as exported at `now`.

    The file is encrypted with `passphrase`, or de-identified if that is None. Yields the count of
    written cases after each step, and returns it. If it raises `InputError` or is closed early,
    no case is marked.
    """
    event_counts: dict[str, int] = {}
    is_complete = passphrase is not None
    # Chronological order reads faster, but would leak the dates of de-identified cases.
    ordered_ids = case_ids if is_complete else sorted(case_ids, key=make_pseudonym)
    with open_case_writer(path, passphrase) as write_case:
        for case in store.iter_cases(ordered_ids):
            write_case(case)
            event_counts[case.id] = len(case.events)
            yield len(event_counts)
    log_action("complete_export" if is_complete else "deidentified_export", len(event_counts))
    read_count = 0
    for _ in verify_case_file(path, passphrase):
        read_count += 1
        yield len(event_counts)
    if read_count != len(event_counts):
        raise InputError(Message("is damaged"), path)
    store.record_export(event_counts, now, is_complete=is_complete)
    return read_count


def generate_file_name(*, is_complete: bool) -> str:
    """Return a name with a random suffix, so that exports of several tablets do not collide.

    A de-identified export has no date in its name.
    """
    prefix = time.strftime("ictus-complete-%Y%m%d") if is_complete else "ictus-cases"
    return f"{prefix}-{secrets.token_hex(6)}{CASE_FILE_SUFFIX}"
