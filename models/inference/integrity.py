"""Integrity checks on a bundle's members. They detect damage and edits, but are no signature."""

import hashlib
import re
from collections.abc import Mapping
from typing import Final

import msgspec

from ingest.core.errors import InputError
from ingest.core.message import Message
from models.manifest import (
    CHECKSUM_FILE,
    FORMAT_VERSION,
    MANIFEST_FILE,
    EvidenceLevel,
    Manifest,
    get_graph_filename,
)

# The graphs of release 0.1.0's bundled models that were not fitted on patients, by SHA-256.
_RELEASED_GRAPH_EVIDENCE: Final[Mapping[str, EvidenceLevel]] = {
    "84a0e9192a424c2da3fce2398afc0deb368d80f01149120db9a04c8ba8911f4e": "simulated",
    "40b00a2046de140a8b9247ad046549acc1c28bbe005d9fa7857d92c3912d9e81": "simulated",
    "c67acce534887c293e0efa912a8fa000c1fd4cff9b49eed36a09e13a6e63959a": "published",
}
# What `ictus-train` writes into `population` and `limits` for a simulated table.
_SIMULATED_POPULATION: Final = re.compile(r"\d simulated patients\.$")
_SIMULATED_LIMIT: Final = "Fitted on simulated patients"


class _ManifestHeader(msgspec.Struct):
    """The keys that identify the format version."""

    format_version: int
    support: object = msgspec.UNSET
    local_validation: object = msgspec.UNSET

    @property
    def has_version_2_keys(self) -> bool:
        """Whether the manifest has a key that format version 1 lacks."""
        return self.support is not msgspec.UNSET or self.local_validation is not msgspec.UNSET


def format_checksum(manifest_json: bytes) -> bytes:
    """Return the content of `CHECKSUM_FILE` for `manifest_json`, in the format of `sha256sum`."""
    return f"{hashlib.sha256(manifest_json).hexdigest()}  {MANIFEST_FILE}\n".encode()


def decode_manifest(members: Mapping[str, bytes]) -> Manifest:
    """Return the verified manifest among a bundle's `members`, or raise `InputError`."""
    if MANIFEST_FILE not in members:
        raise InputError(Message("is not an Ictus model: it has no manifest"))
    header = _decode_json(members[MANIFEST_FILE], _ManifestHeader)
    if header.format_version > FORMAT_VERSION:
        cause = Message(
            "is a model in the newer format {version}: update Ictus to use it",
            version=header.format_version,
        )
        raise InputError(cause)
    # Lowering `format_version` must not switch the checksum off.
    needs_checksum = (
        header.format_version != 1 or header.has_version_2_keys or CHECKSUM_FILE in members
    )
    if needs_checksum and members.get(CHECKSUM_FILE) != format_checksum(members[MANIFEST_FILE]):
        reason = Message("its checksum is wrong, so it was changed after it was written")
        raise create_damage_error(reason, MANIFEST_FILE)
    manifest = _decode_json(members[MANIFEST_FILE], Manifest)
    if _infer_evidence(manifest) not in (None, manifest.evidence):
        reason = Message(
            "it claims the evidence '{evidence}', which contradicts how it was made",
            evidence=manifest.evidence,
        )
        raise create_damage_error(reason, MANIFEST_FILE)
    return manifest


def verify_graphs(manifest: Manifest, members: Mapping[str, bytes]) -> list[bytes]:
    """Return each variant's graph. Raise `InputError` if one differs from its checksum."""
    graphs = []
    for index, variant in enumerate(manifest.variants):
        graph = members.get(get_graph_filename(index), b"")
        if hashlib.sha256(graph).hexdigest() != variant.sha256:
            raise create_damage_error(Message("its checksum is wrong"), get_graph_filename(index))
        graphs.append(graph)
    return graphs


def create_damage_error(reason: str, member_name: str | None = None) -> InputError:
    """Return the error that refuses a bundle for `reason`, naming the zip member if given."""
    return InputError(
        Message("the model is damaged: {reason}", reason=reason), location=member_name
    )


def _decode_json[T](manifest_json: bytes, record_type: type[T]) -> T:
    try:
        return msgspec.json.decode(manifest_json, type=record_type)
    except (ValueError, RecursionError) as error:
        raise create_damage_error(str(error), MANIFEST_FILE) from error


def _infer_evidence(manifest: Manifest) -> EvidenceLevel | None:
    """Return the evidence that a version 1 manifest's other keys imply, or None if unknown.

    Version 1 has no manifest checksum, so a contradiction is the only sign of an edit.
    """
    if manifest.format_version != 1 or manifest.evidence == "simulated":
        return None
    for variant in manifest.variants:
        if variant.sha256 in _RELEASED_GRAPH_EVIDENCE:
            return _RELEASED_GRAPH_EVIDENCE[variant.sha256]
    is_simulated = (
        manifest.provenance.get("source") == "simulation"
        or "auc_on_fresh_simulated_patients" in manifest.metrics
        or any(limit.startswith(_SIMULATED_LIMIT) for limit in manifest.limits)
        or any(map(_SIMULATED_POPULATION.search, (manifest.population, *manifest.limits)))
    )
    return "simulated" if is_simulated else None
