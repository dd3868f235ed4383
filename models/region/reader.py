"""Reads and validates region files. A region file is a zip of JSON and integer arrays."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from ingest.core.archive import Archive, open_archive
from ingest.core.errors import InputError
from ingest.core.message import Message
from models.region.base_map import DETAIL_LEVELS, MapLayer
from models.region.encoding import (
    CHECKSUMS_NAME,
    MANIFEST_NAME,
    PLACES_NAME,
    decode_array,
    decode_polylines,
)
from models.region.manifest import FORMAT_VERSION, RegionManifest
from models.region.paths import MAX_REGION_BYTES
from models.region.places import Place
from models.region.region import Region
from models.region.road_network import RoadNetwork


class _VersionHeader(msgspec.Struct):
    format_version: int


def read_region_manifest(path: str | Path) -> RegionManifest:
    """Return the manifest of the region file at `path`, without reading its roads.

    Raises:
        InputError: The file is not a region, is too large or newer, or its manifest is damaged.
    """
    with _open_region(Path(path)) as (_, manifest):
        return manifest


def load_region(path: str | Path) -> Region:
    """Read the whole region file at `path` into memory, and verify its checksums.

    Raises:
        InputError: The file is not a region, or is damaged, too large or of a newer format.
    """
    with _open_region(Path(path)) as (archive, manifest), Path(path).open("rb") as file:
        network = _decode_network(_read_members(archive, "roads/"), len(manifest.hospitals))
        map_members = _read_members(archive, "map/")
        layers = [_decode_layer(map_members, level) for level in range(len(DETAIL_LEVELS))]
        places_json = _read_members(archive, PLACES_NAME)[PLACES_NAME]
        places = msgspec.json.decode(places_json, type=list[Place])
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return Region(manifest, network, layers, places, sha256)


@contextmanager
def _open_region(path: Path) -> Iterator[tuple[Archive, RegionManifest]]:
    """Yield the archive and its manifest, and convert decoding errors to `InputError`."""
    with open_archive(path, MAX_REGION_BYTES) as archive:
        if not {MANIFEST_NAME, CHECKSUMS_NAME, "roads/seconds"} <= archive.sizes.keys():
            raise InputError(Message("is not a region file"), path)
        try:
            header = msgspec.json.decode(archive.read(MANIFEST_NAME), type=_VersionHeader)
            if header.format_version > FORMAT_VERSION:
                cause = Message(
                    "has region format {version}, which needs a newer Ictus",
                    version=header.format_version,
                )
                raise InputError(cause, path)
            manifest_json = _read_members(archive, MANIFEST_NAME)[MANIFEST_NAME]
            yield archive, msgspec.json.decode(manifest_json, type=RegionManifest)
        except (KeyError, ValueError, RecursionError, msgspec.DecodeError) as error:
            cause = Message("the region file is damaged: {reason}", reason=str(error))
            raise InputError(cause, path) from error


def _read_members(archive: Archive, prefix: str) -> dict[str, bytes]:
    """Return the members whose names start with `prefix`. Raises `ValueError` if one changed."""
    checksums = msgspec.json.decode(archive.read(CHECKSUMS_NAME), type=dict[str, str])
    members = {name: archive.read(name) for name in archive.sizes if name.startswith(prefix)}
    for name, data in members.items():
        if hashlib.sha256(data).hexdigest() != checksums.get(name):
            raise ValueError(f"{name} does not match its checksum")
    return members


def _decode_network(members: Mapping[str, bytes], hospital_count: int) -> RoadNetwork:
    segments = decode_polylines("roads", members)
    seconds = decode_array(members["roads/seconds"], np.uint16, 2, hospital_count)
    traversal_seconds = decode_array(members["roads/traversal_seconds"], np.uint16, 2)
    forward_from = decode_array(members["roads/forward_from"], np.uint8, hospital_count)
    if not len(segments) == len(seconds) == len(traversal_seconds) == len(forward_from):
        raise ValueError("the numbers of road segments and of drive times differ")
    return RoadNetwork(segments, seconds, traversal_seconds, forward_from)


def _decode_layer(members: Mapping[str, bytes], level: int) -> MapLayer:
    lines = decode_polylines(f"map/{level}", members)
    line_keys = decode_array(members[f"map/{level}/line_keys"], np.int32, 3)
    if len(lines) != len(line_keys):
        raise ValueError(f"the numbers of lines and of line keys differ in map/{level}")
    return MapLayer(lines, line_keys)
