"""`ictus rollback`: reactivate the previously installed bundle, protocol or region."""

import argparse
import sys

from app.commands.pin_option import add_pin_argument, check_pin_argument
from app.storage.model_registry import (
    PROTOCOL_SLOT_NAME,
    REGION_SLOT_NAME,
    RegistrySlot,
    iter_named_slots,
    list_region_mismatches,
    load_manifest_or_protocol,
)
from ingest.core.errors import InputError
from models.region.manifest import RegionManifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument("name", help="triage, protocol, region, or the name of a prognosis model")
    add_pin_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    """Roll back the slot `arguments.name`, and return the exit status."""
    slots_by_name = dict(iter_named_slots())
    if arguments.name not in slots_by_name:
        raise InputError(f"is not one of {', '.join(slots_by_name)}", location=arguments.name)
    check_pin_argument(arguments)
    slot = slots_by_name[arguments.name]
    slot.roll_back()
    if arguments.name in (PROTOCOL_SLOT_NAME, REGION_SLOT_NAME):
        for mismatch in list_region_mismatches():
            print(f"warning: {mismatch}", file=sys.stderr, flush=True)
    print(f"{arguments.name} is rolled back from the next start of Ictus.")
    print(f"It returns to: {_describe_active_file(slot)}")
    return 0


def _describe_active_file(slot: RegistrySlot) -> str:
    if slot.current_path is None:
        return "none"
    try:
        content = load_manifest_or_protocol(slot.current_path)
    except InputError as error:
        return f"a file that cannot be read ({error.cause})"
    version = content.built_on if isinstance(content, RegionManifest) else content.version
    origin = "installed earlier" if slot.installed_paths else "which came with Ictus"
    return f"{content.name} {version}".strip() + f", {origin}"
