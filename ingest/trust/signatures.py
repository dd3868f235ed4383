"""Detached Ed25519 signatures. `FILE.sig` signs the kind and the SHA-256 of an unchanged `FILE`."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from ingest.trust.documents import HexKey, read_document
from ingest.trust.keys import ServiceKey, encode_public_key

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

type SignedKind = Literal["bundle", "protocol", "region", "key"]


class Signature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The content of a `.sig` file. `signing_key` only serves to explain a rejection."""

    format_version: Literal[1]
    signing_key: HexKey
    signature: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{128}\Z")]

    def is_valid(self, data: bytes, kind: SignedKind, service: ServiceKey) -> bool:
        """Return whether `service` signed exactly `data`, as a file of `kind`."""
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        public_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(service.signing_key))
        try:
            public_key.verify(bytes.fromhex(self.signature), _build_message(data, kind))
        except InvalidSignature:
            return False
        return True


def create_signature(data: bytes, kind: SignedKind, key: Ed25519PrivateKey) -> Signature:
    """Return the signature by `key` of `data`, the content of a file of `kind`."""
    return Signature(1, encode_public_key(key), key.sign(_build_message(data, kind)).hex())


def get_signature_path(path: Path) -> Path:
    """Return the path of the signature of the file at `path`."""
    return path.with_name(f"{path.name}.sig")


def read_signature(signature_path: Path) -> Signature | None:
    """Return the signature at `signature_path`, or None if absent. Raises `InputError`."""
    return read_document(signature_path, Signature) if signature_path.exists() else None


def _build_message(data: bytes, kind: SignedKind) -> bytes:
    return f"ictus-signature-1\n{kind}\n{hashlib.sha256(data).hexdigest()}\n".encode()
