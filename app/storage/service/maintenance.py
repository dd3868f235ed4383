"""Periodic work on the case store: recovery files and retention."""

from contextlib import suppress
from datetime import datetime

from app.storage.case_store import CaseStore
from app.storage.service.action_log import log_action
from app.storage.service.enrolment import load_enrolled_key
from app.storage.service.recovery import wrap_database_key
from ingest.core.errors import InputError


def write_recovery_files(store: CaseStore) -> None:
    """Wrap the keys of `store` to the enrolled key, if any. Raises `InputError` or `OSError`."""
    if service := load_enrolled_key():
        for path, key in store.list_database_keys():
            wrap_database_key(path, key, service)


def run_maintenance(store: CaseStore, retention_days: int | None, now: datetime) -> int:
    """Update the recovery files and apply retention at `now`. Return the count of deleted cases.

    `retention_days` of None deletes nothing. Work that fails is repeated by the next call.
    """
    with suppress(InputError, OSError):
        write_recovery_files(store)
    deleted_count = store.delete_expired_cases(retention_days, now) if retention_days else 0
    if deleted_count:
        log_action("cases_expired", deleted_count)
    return deleted_count
