"""Installs and rolls back a service's model bundles, protocols and regions.

Each kind of file has a slot: a directory of numbered copies, of which the highest is active. If
there is none, the file shipped with Ictus is active. Installing and rolling back are each one
atomic rename.

Functions import `models.bundle` themselves, because the window needs the protocol before it can
afford to load ONNX Runtime.
"""

import hashlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Final

from app.storage.service.action_log import log_action
from app.storage.service.enrolment import (
    SignatureCheck,
    check_signature,
    is_enrolled,
    store_signature,
)
from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.paths import create_data_directory, get_data_directory
from ingest.core.text import read_bytes
from ingest.core.times import get_current_time
from ingest.trust.signatures import SignedKind
from models.bundle_paths import BUNDLE_SUFFIX, BUNDLED_DIRECTORY, MAX_BUNDLE_BYTES
from models.manifest import Manifest
from models.region.paths import MAX_REGION_BYTES, REGION_SUFFIX
from models.triage.protocol import (
    BUNDLED_PROTOCOL_DIRECTORY,
    DEFAULT_PROTOCOL_NAME,
    PROTOCOL_SUFFIX,
    TriageProtocol,
    load_protocol,
)

if TYPE_CHECKING:
    from models.bundle import Bundle
    from models.region.manifest import RegionManifest
    from models.region.region import Region

TRIAGE_SLOT_NAME: Final = "triage"
PROTOCOL_SLOT_NAME: Final = "protocol"
REGION_SLOT_NAME: Final = "region"
_PROGNOSIS_SLOT_PREFIX: Final = "prognosis-"
_KINDS_BY_SUFFIX: Final[dict[str, SignedKind]] = {BUNDLE_SUFFIX: "bundle", REGION_SUFFIX: "region"}
# Notepad appends .txt to the name of a protocol.
_EXPECTED_SUFFIXES: Final = (*_KINDS_BY_SUFFIX, PROTOCOL_SUFFIX, ".txt")
_SUFFIXES_BY_SLOT_NAME: Final = {
    PROTOCOL_SLOT_NAME: PROTOCOL_SUFFIX,
    REGION_SLOT_NAME: REGION_SUFFIX,
}


@dataclass(frozen=True)
class RegistrySlot:
    """The installed versions of one model, of the protocol or of the region.

    Attributes:
        name: The name of the slot's directory.
        shipped_path: The file that is active if nothing is installed.
    """

    name: str
    shipped_path: Path | None = None

    @property
    def directory(self) -> Path:
        """The directory of the installed copies."""
        return get_data_directory() / "installed" / self.name

    @property
    def installed_paths(self) -> list[Path]:
        """The installed copies, oldest first."""
        return sorted(self.directory.glob("[0-9][0-9][0-9][0-9][0-9][0-9].*"))

    @property
    def current_path(self) -> Path | None:
        """The active file, or None if there is none."""
        paths = self.installed_paths
        return paths[-1] if paths else self.shipped_path

    @property
    def previous_path(self) -> Path | None:
        """The file that `roll_back` would activate, or None if there is none."""
        paths = self.installed_paths
        if not paths:
            return None
        return paths[-2] if len(paths) > 1 else self.shipped_path

    def check_current_signature(self) -> SignatureCheck | None:
        """Return who signed the active installed copy, or None if nothing is installed."""
        paths = self.installed_paths
        return _check_file_signature(paths[-1].read_bytes(), paths[-1]) if paths else None

    def validate_previous(self) -> ValidatedFile | None:
        """Return the validated `previous_path`, or None if there is none. Raises `InputError`."""
        path = self.previous_path
        if path is None:
            return None
        if path == self.shipped_path:
            return _inspect_copy(path, path.read_bytes())
        return validate_file(path)

    def roll_back(self) -> None:
        """Deactivate the newest installed copy by renaming it.

        Raises:
            InputError: Nothing is installed, or the enrolled key did not sign the previous copy.
        """
        if not self.installed_paths:
            raise InputError(Message("nothing was installed, so there is nothing to roll back"))
        *older_paths, newest = self.installed_paths
        if older_paths and is_enrolled():
            _require_accepted_signature(older_paths[-1].read_bytes(), older_paths[-1])
        digest = _compute_short_digest(newest.read_bytes())
        newest.replace(newest.with_name(f"rolled-back-{digest}-{newest.name}"))
        log_action("rolled_back", f"{self.name} {digest}")


def get_triage_slot() -> RegistrySlot:
    """Return the slot of the triage model."""
    return RegistrySlot(TRIAGE_SLOT_NAME, BUNDLED_DIRECTORY / f"{TRIAGE_SLOT_NAME}{BUNDLE_SUFFIX}")


def get_protocol_slot() -> RegistrySlot:
    """Return the slot of the protocol."""
    shipped_path = BUNDLED_PROTOCOL_DIRECTORY / f"{DEFAULT_PROTOCOL_NAME}{PROTOCOL_SUFFIX}"
    return RegistrySlot(PROTOCOL_SLOT_NAME, shipped_path)


def list_bundled_protocol_paths() -> list[Path]:
    """Return the paths of the protocols that ship with Ictus, sorted by name."""
    return sorted(BUNDLED_PROTOCOL_DIRECTORY.glob(f"*{PROTOCOL_SUFFIX}"))


def get_region_slot() -> RegistrySlot:
    """Return the slot of the region, which has no shipped file."""
    return RegistrySlot(REGION_SLOT_NAME)


def list_prognosis_slots() -> list[RegistrySlot]:
    """Return the slots of the shipped prognosis models, then those of other installed ones."""
    from models.bundle import list_bundled_names

    shipped = [
        _get_prognosis_slot(name) for name in list_bundled_names() if name != TRIAGE_SLOT_NAME
    ]
    installed = [
        RegistrySlot(path.name)
        for path in sorted(get_data_directory().glob(f"installed/{_PROGNOSIS_SLOT_PREFIX}*"))
    ]
    names = {slot.name for slot in shipped}
    return shipped + [slot for slot in installed if slot.name not in names and slot.installed_paths]


def load_active_bundle() -> Bundle:
    """Return the active triage model.

    Raises:
        InputError: It is corrupt. A fallback would change the model without the user's knowledge.
    """
    return load_triage_bundle(get_triage_slot().current_path or TRIAGE_SLOT_NAME)


def load_active_protocol() -> TriageProtocol:
    """Return the active protocol. Raises `InputError` if it is invalid."""
    return load_protocol(get_protocol_slot().current_path or DEFAULT_PROTOCOL_NAME)


def load_active_region() -> Region | None:
    """Return the installed region, or None if there is none. Raises `InputError` if damaged."""
    path = get_region_slot().current_path
    return _load_region(path) if path else None


def _load_region(path: Path) -> Region:
    # Imported here so that regions add nothing to the window's start.
    from models.region.reader import load_region

    return load_region(path)


def list_prognosis_bundle_paths() -> list[Path]:
    """Return the paths of the active prognosis models."""
    return [slot.current_path for slot in list_prognosis_slots() if slot.current_path]


def load_triage_bundle(source: str | Path) -> Bundle:
    """Load `source`, a path or a shipped name. Raises `InputError` unless it is a triage model."""
    from models.bundle import load_bundle

    bundle = load_bundle(source)
    if bundle.manifest.task != TRIAGE_SLOT_NAME:
        raise InputError(Message("is a prognosis model, not a triage model"), source)
    return bundle


@dataclass(frozen=True)
class ValidatedFile:
    """A valid bundle, protocol or region, held in memory so that its USB drive can be removed.

    Attributes:
        data: The bytes of the file.
        content: The parsed manifest or protocol.
        warnings: Problems that do not prevent installation. Show them before calling `install`.
        signature: Who signed the file. None for a shipped file that a rollback would activate.
    """

    data: bytes
    content: Manifest | TriageProtocol | RegionManifest
    warnings: tuple[Message, ...] = ()
    signature: SignatureCheck | None = None

    @property
    def sha256(self) -> str:
        """The hexadecimal SHA-256 digest of `data`."""
        return hashlib.sha256(self.data).hexdigest()

    @property
    def slot(self) -> RegistrySlot:
        """The slot into which `install` copies the file."""
        if isinstance(self.content, TriageProtocol):
            return get_protocol_slot()
        if not isinstance(self.content, Manifest):
            return get_region_slot()
        is_triage = self.content.task == TRIAGE_SLOT_NAME
        return get_triage_slot() if is_triage else _get_prognosis_slot(self.content.name)

    def install(self) -> RegistrySlot:
        """Make the file the active version of its slot, and return the slot."""
        slot = self.slot
        create_data_directory(get_data_directory())
        if self.signature and self.signature.verified_signature:
            store_signature(self.data, self.signature.verified_signature)
        if slot.installed_paths and slot.installed_paths[-1].read_bytes() == self.data:
            return slot  # A deployment script may run twice; one rollback must still undo it.
        suffix = _SUFFIXES_BY_SLOT_NAME.get(slot.name, BUNDLE_SUFFIX)
        number = int(slot.installed_paths[-1].stem) + 1 if slot.installed_paths else 1
        write_atomically(slot.directory / f"{number:06}{suffix}", self.data)
        log_action("installed", f"{slot.name} {_compute_short_digest(self.data)}")
        return slot


def load_manifest_or_protocol(path: Path) -> Manifest | TriageProtocol | RegionManifest:
    """Load and validate the file at `path`, and return its manifest or protocol."""
    from models.bundle import load_bundle

    if path.suffix.lower() == REGION_SUFFIX:
        return _load_region(path).manifest
    is_bundle = path.suffix.lower() == BUNDLE_SUFFIX
    return load_bundle(path).manifest if is_bundle else load_protocol(path)


def validate_file(path: Path) -> ValidatedFile:
    """Read `path` once, and validate that copy by loading it.

    Raises:
        InputError: It is invalid, or the tablet is enrolled and its key did not sign the file.
    """
    try:
        is_region = path.suffix.lower() == REGION_SUFFIX
        data = read_bytes(path, MAX_REGION_BYTES if is_region else MAX_BUNDLE_BYTES)
        signature = _require_accepted_signature(data, path)  # Before any parser sees `data`.
        with tempfile.TemporaryDirectory() as temporary_directory:
            copy_path = Path(temporary_directory) / path.name
            write_atomically(copy_path, data)
            return replace(_inspect_copy(copy_path, data), signature=signature)
    except InputError as error:
        if path.suffix.lower() not in _EXPECTED_SUFFIXES and path.is_file():
            cause = Message(
                "is not a protocol (.toml), a model (.ictus) or a region (.ictusregion)"
            )
            raise InputError(cause, path) from error
        raise InputError(error.cause, path, error.location) from error


def _check_file_signature(data: bytes, path: Path) -> SignatureCheck:
    return check_signature(data, _KINDS_BY_SUFFIX.get(path.suffix.lower(), "protocol"), path)


def _require_accepted_signature(data: bytes, path: Path) -> SignatureCheck:
    check = _check_file_signature(data, path)
    if not check.is_accepted:
        log_action("install_refused", _compute_short_digest(data))
        raise InputError(check.description, path)
    return check


def _inspect_copy(path: Path, data: bytes) -> ValidatedFile:
    # Imported here because the window's start imports this module and installs nothing.
    from models.bundle import load_bundle
    from models.triage.examination_check import check_examination_use
    from models.triage.protocol_check import list_protocol_warnings

    if path.suffix.lower() == BUNDLE_SUFFIX:
        bundle = load_bundle(path)
        warning = check_examination_use(bundle)
        return ValidatedFile(data, bundle.manifest, (warning,) if warning else ())
    if path.suffix.lower() == REGION_SUFFIX:
        manifest = _load_region(path).manifest
        if manifest.is_demo:
            raise InputError(Message("is the demo region, whose roads and hospitals are invented"))
        return ValidatedFile(data, manifest, list_region_mismatches(manifest=manifest))
    protocol = load_protocol(path)
    warnings = list_protocol_warnings(protocol, get_current_time().date())
    return ValidatedFile(data, protocol, (*warnings, *list_region_mismatches(protocol=protocol)))


def list_region_mismatches(
    *, manifest: RegionManifest | None = None, protocol: TriageProtocol | None = None
) -> tuple[Message, ...]:
    """Return how a region's hospitals differ from a protocol's. Each defaults to the active one.

    The result is empty if there is no region. It is also empty if an active file is damaged,
    which must not block the installation of the other.
    """
    from models.region.hospital_check import check_hospitals
    from models.region.reader import read_region_manifest

    try:
        if manifest is None and (path := get_region_slot().current_path):
            manifest = read_region_manifest(path)
        if manifest is None:
            return ()
        return check_hospitals(manifest, (protocol or load_active_protocol()).hospitals).problems
    except InputError:
        return ()


def install_file(path: Path) -> RegistrySlot:
    """Validate and activate the bundle, protocol or region at `path`, and return its slot."""
    return validate_file(path).install()


def iter_named_slots() -> Iterator[tuple[str, RegistrySlot]]:
    """Yield each slot with the name that `ictus rollback` accepts for it."""
    from models.bundle import read_manifest

    yield TRIAGE_SLOT_NAME, get_triage_slot()
    yield PROTOCOL_SLOT_NAME, get_protocol_slot()
    yield REGION_SLOT_NAME, get_region_slot()
    for slot in list_prognosis_slots():
        try:
            yield read_manifest(slot.current_path or "").name, slot
        except InputError:
            yield slot.name, slot  # A corrupt bundle must remain available for rollback.


def _get_prognosis_slot(model_name: str) -> RegistrySlot:
    from models.bundle import list_bundled_names

    # `model_name` is untrusted text, so the directory is named by its digest.
    name = _PROGNOSIS_SLOT_PREFIX + _compute_short_digest(model_name.encode())
    if model_name != TRIAGE_SLOT_NAME and model_name in list_bundled_names():
        return RegistrySlot(name, BUNDLED_DIRECTORY / f"{model_name}{BUNDLE_SUFFIX}")
    return RegistrySlot(name)


def _compute_short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
