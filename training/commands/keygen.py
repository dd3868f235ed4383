"""`ictus-train keygen`: create a service's signing and recovery keys."""

import argparse
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from ingest.cases.file import check_passphrase
from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.trust.documents import encode_document, read_secret
from ingest.trust.keys import PUBLIC_KEY_SUFFIX, encode_private_key, generate_service_keys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument("--name", required=True, help="the service's name, which tablets show")
    parser.add_argument("--out", type=Path, required=True, help="the directory for the three files")
    parser.add_argument(
        "--passphrase-file", type=Path, help="encrypt the private keys with this file's one line"
    )


def run(arguments: argparse.Namespace) -> int:
    """Write the key files to `arguments.out`, and return the exit status."""
    passphrase = None
    if arguments.passphrase_file:
        check_passphrase(passphrase := read_secret(arguments.passphrase_file))
    keys = generate_service_keys(arguments.name)
    public_path = arguments.out / f"service{PUBLIC_KEY_SUFFIX}"
    private_keys: dict[Path, Ed25519PrivateKey | X25519PrivateKey] = {
        arguments.out / "service-signing.pem": keys.signing_key,
        arguments.out / "service-recovery.pem": keys.recovery_key,
    }
    for path in (public_path, *private_keys):
        if path.exists():
            raise InputError("exists, and keys are never overwritten; choose another --out", path)
    for path, key in private_keys.items():
        write_atomically(path, encode_private_key(key, passphrase), owner_only=True)
        print(f"Private, keep it off the tablets and back it up: {path}")
    write_atomically(public_path, encode_document(keys.public))
    print(f"Public, for enrolment: {public_path}\nFingerprint: {keys.public.fingerprint}")
    return 0
