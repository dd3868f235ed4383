"""The `--pin-file` option of the commands that the service PIN guards."""

import argparse
import getpass
import sys
from pathlib import Path

from app.storage.service.pin import has_pin, verify_pin
from ingest.core.errors import InputError
from ingest.core.times import get_current_time
from ingest.trust.documents import read_secret


def add_pin_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--pin-file` to `parser`."""
    parser.add_argument("--pin-file", type=Path, help="a file with the service PIN, if one is set")


def check_pin_argument(arguments: argparse.Namespace) -> None:
    """If a PIN is set, verify it from `--pin-file` or the terminal. Raises `InputError`."""
    if not has_pin():
        return
    if arguments.pin_file:
        pin = read_secret(arguments.pin_file)
    elif sys.stdin and sys.stdin.isatty():
        pin = getpass.getpass("Service PIN: ").strip()
    else:
        raise InputError("this tablet has a service PIN; give it with --pin-file")
    verify_pin(pin, get_current_time())
