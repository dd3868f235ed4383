"""`ictus-train sign`: sign bundles, protocols, regions or a replacement key."""

import argparse
from pathlib import Path

from ingest.core.atomic_write import write_atomically
from ingest.core.text import read_bytes
from ingest.trust.documents import encode_document, read_document, read_secret
from ingest.trust.keys import PUBLIC_KEY_SUFFIX, ServiceKey, load_signing_key
from ingest.trust.signatures import SignedKind, create_signature, get_signature_path
from models.bundle import load_bundle
from models.bundle_paths import BUNDLE_SUFFIX, MAX_BUNDLE_BYTES
from models.region.paths import MAX_REGION_BYTES, REGION_SUFFIX
from models.region.reader import load_region
from models.triage.protocol import load_protocol


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument(
        "files", nargs="+", type=Path, help="bundles, protocols, regions or a new .ictuskey"
    )
    parser.add_argument("--key", type=Path, required=True, help="the service-signing.pem file")
    parser.add_argument("--passphrase-file", type=Path, help="the passphrase of --key, on one line")


def run(arguments: argparse.Namespace) -> int:
    """Validate all of `arguments.files`, then write each `FILE.sig`. Return the exit status."""
    passphrase = read_secret(arguments.passphrase_file) if arguments.passphrase_file else None
    key = load_signing_key(arguments.key, passphrase)
    kinds_by_path = {path: _validate_file(path) for path in arguments.files}
    for path, kind in kinds_by_path.items():
        data = read_bytes(path, MAX_REGION_BYTES if kind == "region" else MAX_BUNDLE_BYTES)
        signature_path = get_signature_path(path)
        write_atomically(signature_path, encode_document(create_signature(data, kind, key)))
        print(f"Signed as a {kind}: copy {signature_path} together with {path.name}.")
    return 0


def _validate_file(path: Path) -> SignedKind:
    """Load the file at `path` as a tablet would, and return its kind. Raises `InputError`."""
    suffix = path.suffix.lower()
    if suffix == PUBLIC_KEY_SUFFIX:
        read_document(path, ServiceKey)
        return "key"
    if suffix == BUNDLE_SUFFIX:
        load_bundle(path)
        return "bundle"
    if suffix == REGION_SUFFIX:
        load_region(path)
        return "region"
    load_protocol(path)
    return "protocol"
