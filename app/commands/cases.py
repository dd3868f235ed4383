"""`ictus cases`: export the stored cases, or recover a moved store, without the window."""

import argparse
from contextlib import closing
from pathlib import Path

from app.commands.pin_option import add_pin_argument, check_pin_argument
from app.storage.case_export import export_cases, generate_file_name
from app.storage.case_store import CaseStore
from app.storage.key_store import create_system_key_store
from app.storage.service.maintenance import run_maintenance
from app.storage.service.recovery import recover_database
from app.storage.settings import load_tablet_settings
from ingest.cases.file import CASE_FILE_SUFFIX, check_passphrase
from ingest.core.cli import report_error
from ingest.core.errors import InputError
from ingest.core.paths import get_data_directory
from ingest.core.times import get_current_time
from ingest.trust.documents import read_secret
from ingest.trust.keys import load_recovery_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    export = actions.add_parser("export", help="write new or all cases to a case file")
    export.set_defaults(action=_export_store)
    export.add_argument(
        "--out",
        type=Path,
        required=True,
        help=f"a new {CASE_FILE_SUFFIX} file, or an existing directory for one",
    )
    export.add_argument(
        "--passphrase-file",
        type=Path,
        help="write complete cases, encrypted with this file's one line (default: de-identified)",
    )
    selection = export.add_mutually_exclusive_group()
    selection.add_argument(
        "--new", action="store_true", help="cases new or changed since such an export (default)"
    )
    selection.add_argument("--all", action="store_true", help="every case")
    add_pin_argument(export)
    recover = actions.add_parser("recover", help="restore the keys of a store that was moved")
    recover.set_defaults(action=_recover_store)
    recover.add_argument("--key", type=Path, required=True, help="the service-recovery.pem file")
    recover.add_argument("--passphrase-file", type=Path, help="the passphrase of --key")


def run(arguments: argparse.Namespace) -> int:
    """Run the selected action, and return the exit status."""
    passphrase = read_secret(arguments.passphrase_file) if arguments.passphrase_file else None
    status: int = arguments.action(arguments, passphrase)
    return status


def _export_store(arguments: argparse.Namespace, passphrase: str | None) -> int:
    is_complete, path, now = passphrase is not None, arguments.out, get_current_time()
    if path.is_dir():
        path /= generate_file_name(is_complete=is_complete)
    elif path.suffix.lower() != CASE_FILE_SUFFIX and not path.exists():
        # Otherwise a missing directory would become a file that no import lists.
        cause = f"is not an existing directory, and its name does not end in {CASE_FILE_SUFFIX}"
        raise InputError(cause, path)
    if path.exists():
        cause = "exists, and may be the only copy of its cases; give another --out"
        raise InputError(cause, path)
    if passphrase is not None:
        check_passphrase(passphrase)
        check_pin_argument(arguments)
    with closing(CaseStore(get_data_directory())) as store:
        skipped_ids = set() if arguments.all else store.list_exported_ids(is_complete=is_complete)
        case_ids = [case.id for case in store.iter_summaries() if case.id not in skipped_ids]
        saved_count = 0
        if case_ids:
            saved_count = max(export_cases(store, case_ids, path, passphrase, now), default=0)
            kind = "complete" if is_complete else "de-identified"
            print(f"Cases exported: {saved_count} ({kind}). File: {path}")
        else:
            print("There are no cases to export, so no file was written.")
        if deleted_count := run_maintenance(store, load_tablet_settings().retention_days, now):
            print(f"Cases deleted by retention: {deleted_count}.")
        if store.problem or saved_count < len(case_ids):
            cause = store.problem or "They are damaged, or were deleted meanwhile."
            return report_error("ictus", f"some cases could not be exported. {cause}")
    return 0


def _recover_store(arguments: argparse.Namespace, passphrase: str | None) -> int:
    private_key = load_recovery_key(arguments.key, passphrase)
    paths = sorted(get_data_directory().glob("cases*.db"))
    if not paths:
        raise InputError("contains no case store; copy the store there first", get_data_directory())
    status = 0
    for path in paths:
        try:
            destination = recover_database(path, private_key, create_system_key_store())
        except InputError as error:
            status = report_error("ictus", str(error))
        else:
            outcome = f"is recovered as {destination.name}" if destination else "needs no recovery"
            print(f"{path.name} {outcome}.")
    return status
