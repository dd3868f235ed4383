"""`ictus service`: enrol a key, set the PIN, and show the status and the log."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from app.commands.pin_option import add_pin_argument, check_pin_argument
from app.storage.case_store import CaseStore
from app.storage.model_registry import iter_named_slots
from app.storage.service.action_log import read_log
from app.storage.service.enrolment import read_key_candidate, remove_enrolment
from app.storage.service.maintenance import write_recovery_files
from app.storage.service.pin import remove_pin, set_pin
from app.storage.service.status import describe_service
from ingest.core.paths import get_data_directory
from ingest.trust.documents import read_secret


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    parsers = {}
    for name, action, summary in (
        ("enrol", _enrol_key, "accept only files signed with a key, or replace the key"),
        ("unenrol", _remove_key, "remove the enrolled key"),
        ("set-pin", _set_pin, "set or change the service PIN"),
        ("remove-pin", _remove_pin, "remove the service PIN"),
        ("status", _print_status, "show the key, PIN, classroom mode and retention"),
        ("log", _print_log, "show the log of guarded actions"),
    ):
        parsers[name] = actions.add_parser(name, help=summary, description=summary)
        parsers[name].set_defaults(action=action)
        if name not in ("status", "log"):
            add_pin_argument(parsers[name])
    parsers["enrol"].add_argument("file", type=Path, help="the service's .ictuskey file")
    parsers["set-pin"].add_argument("file", type=Path, help="a file with the new PIN")


def run(arguments: argparse.Namespace) -> int:
    """Run the selected action, and return the exit status."""
    arguments.action(arguments)
    return 0


def _enrol_key(arguments: argparse.Namespace) -> None:
    candidate = read_key_candidate(arguments.file)
    if not candidate.is_endorsed:
        check_pin_argument(arguments)
    candidate.enrol()
    with closing(CaseStore(get_data_directory())) as store:
        write_recovery_files(store)
    print(f"Enrolled with {candidate.key.name} ({candidate.key.fingerprint}).")
    for name, slot in iter_named_slots():
        if (check := slot.check_current_signature()) and not check.is_accepted:
            warning = f"the installed {name} stays in use, but this key did not sign it"
            print(f"warning: {warning}", file=sys.stderr)


def _remove_key(arguments: argparse.Namespace) -> None:
    check_pin_argument(arguments)
    remove_enrolment()
    print("This tablet is not enrolled, and accepts unsigned files.")


def _set_pin(arguments: argparse.Namespace) -> None:
    new_pin = read_secret(arguments.file)
    check_pin_argument(arguments)
    set_pin(new_pin)
    print("The service PIN is set.")


def _remove_pin(arguments: argparse.Namespace) -> None:
    check_pin_argument(arguments)
    remove_pin()
    print("This tablet has no service PIN.")


def _print_status(arguments: argparse.Namespace) -> None:
    for label, value in describe_service().items():
        print(f"{label}: {value}")


def _print_log(arguments: argparse.Namespace) -> None:
    for entry in read_log():
        print(entry.at.isoformat(timespec="seconds"), entry.action, entry.detail, sep="\t")
