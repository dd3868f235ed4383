"""The enrolled service key, and the check of a file's signature against it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from app.storage.service.action_log import log_action
from app.storage.service.paths import get_service_path, write_service_file
from app.storage.service.pin import has_pin
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import read_bytes
from ingest.trust.documents import (
    MAX_DOCUMENT_BYTES,
    encode_document,
    read_document,
)
from ingest.trust.keys import ServiceKey, decode_service_key
from ingest.trust.signatures import Signature, SignedKind, get_signature_path, read_signature


def is_enrolled() -> bool:
    """Return whether a key is enrolled. A damaged key file counts, so that it admits nothing."""
    return _get_key_path().exists()


def load_enrolled_key() -> ServiceKey | None:
    """Return the enrolled key, or None if there is none. Raises `InputError` if it is damaged."""
    return read_document(_get_key_path(), ServiceKey) if is_enrolled() else None


@dataclass(frozen=True)
class KeyCandidate:
    """A valid key file that is not enrolled yet.

    Attributes:
        is_endorsed: Whether it is the enrolled key, or is signed by the enrolled key.
    """

    key: ServiceKey
    is_endorsed: bool

    def check_replaceable(self) -> None:
        """Raise `InputError` if neither a signature nor a PIN can authorize the enrolment."""
        if is_enrolled() and not (self.is_endorsed or has_pin()):
            raise InputError(
                Message("The new key must be signed with the enrolled key, or a PIN must be set.")
            )

    def enrol(self) -> None:
        """Enrol the key. Unless `is_endorsed`, the caller must have verified the PIN, if any."""
        self.check_replaceable()
        write_service_file(_get_key_path(), encode_document(self.key))
        log_action("enrolled", self.key.fingerprint)


def read_key_candidate(path: Path) -> KeyCandidate:
    """Read the `.ictuskey` file at `path` and its signature. Raises `InputError` if invalid."""
    data = read_bytes(path, MAX_DOCUMENT_BYTES)
    key = decode_service_key(data, path)
    try:
        current = load_enrolled_key()
        signature = None if key == current else read_signature(get_signature_path(path))
    except InputError:
        return KeyCandidate(key, is_endorsed=False)
    is_signed = bool(current and signature and signature.is_valid(data, "key", current))
    return KeyCandidate(key, is_endorsed=key == current or is_signed)


def remove_enrolment() -> None:
    """Remove the enrolled key. The caller must have verified the PIN, which must be set."""
    if not has_pin():
        raise InputError(Message("Set a PIN first: only its holder can remove the key."))
    _get_key_path().unlink(missing_ok=True)
    log_action("unenrolled")


@dataclass(frozen=True)
class SignatureCheck:
    """The result of `check_signature`.

    Attributes:
        description: Who signed the file, or why that is not known.
        is_accepted: Whether this tablet may install the file.
        verified_signature: The signature, if the enrolled key made it.
    """

    description: Message
    is_accepted: bool
    verified_signature: Signature | None = None


def check_signature(data: bytes, kind: SignedKind, path: Path) -> SignatureCheck:
    """Check `data`, the content of `path`, against `path`'s signature or else a stored one."""
    signature_path = get_signature_path(path)
    if not signature_path.exists():
        signature_path = _get_stored_signature_path(data)
    try:
        if (service := load_enrolled_key()) is None:
            unverified = Message("Treated as unsigned: this tablet has no key to check it with.")
            unsigned = Message("Unsigned: nothing shows who made this file.")
            description = unverified if signature_path.exists() else unsigned
            return SignatureCheck(description, is_accepted=True)
        signature = read_signature(signature_path)
    except InputError as error:
        file_name = Path(error.source or "").name
        cause = Message("{file}: {cause}", file=file_name, cause=error.cause)
        return SignatureCheck(cause, is_accepted=False)
    if signature is None:
        cause = Message(
            "Unsigned: this tablet accepts only files signed by {name}, each with its .sig file.",
            name=service.name,
        )
    elif signature.is_valid(data, kind, service):
        description = Message(
            "Signed by {name} ({fingerprint}).", name=service.name, fingerprint=service.fingerprint
        )
        return SignatureCheck(description, is_accepted=True, verified_signature=signature)
    elif signature.signing_key != service.signing_key:
        cause = Message("Not signed with the enrolled key of {name}.", name=service.name)
    else:
        cause = Message("The signature does not match: the file was changed after signing.")
    return SignatureCheck(cause, is_accepted=False)


def store_signature(data: bytes, signature: Signature) -> None:
    """Store the verified `signature` of `data`, for display and for a later rollback."""
    write_service_file(_get_stored_signature_path(data), encode_document(signature))


def _get_stored_signature_path(data: bytes) -> Path:
    return get_service_path("signatures") / f"{hashlib.sha256(data).hexdigest()}.sig"


def _get_key_path() -> Path:
    return get_service_path("enrolled.ictuskey")
