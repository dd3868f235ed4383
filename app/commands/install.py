"""`ictus install`: validate and activate a bundle, protocol or region, for deployment scripts."""

import argparse
import sys
from pathlib import Path

from app.commands.pin_option import add_pin_argument, check_pin_argument
from app.storage.model_registry import (
    ValidatedFile,
    load_active_bundle,
    load_active_protocol,
    validate_file,
)
from ingest.core.errors import InputError
from models.region.manifest import RegionManifest
from models.triage.lead_rule import get_lead_failure
from models.triage.protocol import TriageProtocol


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument("file", type=Path, help="a bundle (.ictus), a protocol or a region file")
    add_pin_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    """Install `arguments.file`, print its warnings and return the exit status."""
    check_pin_argument(arguments)
    checked = validate_file(arguments.file)
    warnings = [*checked.warnings, *filter(None, [_get_lead_warning(checked)])]
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr, flush=True)
    checked.install()
    status = "is installed with warnings" if warnings else "is checked"
    print(f"{arguments.file.name} {status}, and in use from the next start of Ictus.")
    if checked.signature:
        print(checked.signature.description)
    return 0


def _get_lead_warning(checked: ValidatedFile) -> str | None:
    """Return why the model will not lead after this installation, if the protocol asks it to."""
    content = checked.content
    if isinstance(content, RegionManifest):
        return None
    try:
        protocol = content if isinstance(content, TriageProtocol) else load_active_protocol()
        if protocol.model.lead_from_probability is None:
            return None
        if isinstance(content, TriageProtocol):
            bundle = load_active_bundle()
            return get_lead_failure(bundle.manifest, bundle.sha256, protocol)
    except InputError:
        return None  # A damaged file in the other slot must not block this installation.
    return get_lead_failure(content, checked.sha256, protocol) if content.task == "triage" else None
