"""A service's key pairs: Ed25519 for signatures, and X25519 for the recovery of case stores."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, Literal, NamedTuple

import msgspec

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import read_text
from ingest.trust.documents import MAX_DOCUMENT_BYTES, HexKey, decode_document

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

PUBLIC_KEY_SUFFIX: Final = ".ictuskey"
MAX_NAME_LENGTH: Final = 60


class ServiceKey(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The content of a `.ictuskey` file: a service's name and its public keys, in hexadecimal."""

    format_version: Literal[1]
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
    signing_key: HexKey
    recovery_key: HexKey

    @property
    def fingerprint(self) -> str:
        """The first 128 bits of the SHA-256 of both public keys, for comparison by eye."""
        digest = hashlib.sha256(bytes.fromhex(self.signing_key + self.recovery_key)).digest()
        return digest[:16].hex(" ", 2).upper()


class GeneratedKeys(NamedTuple):
    """New private keys, and their public halves."""

    public: ServiceKey
    signing_key: Ed25519PrivateKey
    recovery_key: X25519PrivateKey


def generate_service_keys(name: str) -> GeneratedKeys:
    """Return random keys for the service `name`. Raises `InputError` if `name` is invalid."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise InputError(f"the name must have 1 to {MAX_NAME_LENGTH} printable characters")
    signing_key, recovery_key = Ed25519PrivateKey.generate(), X25519PrivateKey.generate()
    public = ServiceKey(1, name, encode_public_key(signing_key), encode_public_key(recovery_key))
    return GeneratedKeys(public, signing_key, recovery_key)


def decode_service_key(data: bytes, path: Path) -> ServiceKey:
    """Return the key in `data`, the content of `path`. Raises `InputError` if it is unusable."""
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

    if b"PRIVATE KEY-----" in data:
        cause = Message("is a private key: keep it off the tablets, and enrol the .ictuskey file")
        raise InputError(cause, path)
    key = decode_document(data, ServiceKey, path)
    recovery_key = X25519PublicKey.from_public_bytes(bytes.fromhex(key.recovery_key))
    try:
        X25519PrivateKey.generate().exchange(recovery_key)
    except ValueError as error:  # A low-order point, such as a placeholder of zeros.
        raise InputError(Message("is damaged"), path) from error
    return key


def encode_public_key(key: Ed25519PrivateKey | X25519PrivateKey) -> str:
    """Return the public half of `key` in hexadecimal."""
    return key.public_key().public_bytes_raw().hex()


def encode_private_key(key: Ed25519PrivateKey | X25519PrivateKey, passphrase: str | None) -> bytes:
    """Return `key` as PKCS #8 PEM, encrypted with `passphrase` unless that is None."""
    from cryptography.hazmat.primitives import serialization

    encryption = (
        serialization.BestAvailableEncryption(passphrase.encode())
        if passphrase
        else serialization.NoEncryption()
    )
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


def load_signing_key(path: Path, passphrase: str | None = None) -> Ed25519PrivateKey:
    """Return the private signing key in the PEM file at `path`, or raise `InputError`."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    if not isinstance(key := _load_private_key(path, passphrase), Ed25519PrivateKey):
        raise InputError("is not a signing key; use the file that ends in -signing.pem", path)
    return key


def load_recovery_key(path: Path, passphrase: str | None = None) -> X25519PrivateKey:
    """Return the private recovery key in the PEM file at `path`, or raise `InputError`."""
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    if not isinstance(key := _load_private_key(path, passphrase), X25519PrivateKey):
        raise InputError("is not a recovery key; use the file that ends in -recovery.pem", path)
    return key


def _load_private_key(path: Path, passphrase: str | None) -> object:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    data = read_text(path, MAX_DOCUMENT_BYTES).encode()
    try:
        return load_pem_private_key(data, passphrase.encode() if passphrase else None)
    except TypeError as error:
        cause = "is not encrypted: omit" if passphrase else "is encrypted: give"
        raise InputError(f"{cause} --passphrase-file", path) from error
    except (ValueError, UnsupportedAlgorithm) as error:
        raise InputError("is not a private key, or the passphrase is wrong", path) from error
