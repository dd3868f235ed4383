"""Writes region files."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from ingest.core.archive import MEGABYTE
from ingest.core.atomic_write import replace_atomically
from ingest.core.errors import InputError
from models.region.base_map import MapLayer
from models.region.encoding import (
    CHECKSUMS_NAME,
    MANIFEST_NAME,
    PLACES_NAME,
    encode_array,
    encode_polylines,
)
from models.region.manifest import RegionManifest
from models.region.paths import MAX_REGION_BYTES
from models.region.places import Place
from models.region.reader import load_region
from models.region.road_network import RoadNetwork


@dataclass(frozen=True)
class RegionContents:
    """Everything that a region file stores."""

    manifest: RegionManifest
    network: RoadNetwork
    layers: Sequence[MapLayer]
    places: Sequence[Place]


def write_region(contents: RegionContents, path: Path) -> None:
    """Write `contents` to `path`, which changes only if the tablet's reader accepts the file.

    Raises:
        InputError: The contents exceed `MAX_REGION_BYTES`.
    """
    members = _encode_members(contents)
    if sum(map(len, members.values())) > MAX_REGION_BYTES:
        raise InputError(
            f"the region exceeds {MAX_REGION_BYTES // MEGABYTE} MB uncompressed; "
            "use a smaller extract or fewer hospitals"
        )
    with replace_atomically(path) as temporary_path:
        with zipfile.ZipFile(temporary_path, "w") as archive:
            for name, data in members.items():
                # `ZipInfo` has a fixed date, so equal contents give equal files.
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        load_region(temporary_path)


def _encode_members(contents: RegionContents) -> dict[str, bytes]:
    network = contents.network
    members = {
        MANIFEST_NAME: msgspec.json.format(msgspec.json.encode(contents.manifest)),
        PLACES_NAME: msgspec.json.encode(contents.places),
        **encode_polylines("roads", network.segments),
        "roads/seconds": encode_array(network.seconds, np.uint16),
        "roads/traversal_seconds": encode_array(network.traversal_seconds, np.uint16),
        "roads/forward_from": encode_array(network.forward_from, np.uint8),
    }
    for level, layer in enumerate(contents.layers):
        members |= encode_polylines(f"map/{level}", layer.lines)
        members[f"map/{level}/line_keys"] = encode_array(layer.line_keys, np.int32)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
    return members | {CHECKSUMS_NAME: msgspec.json.encode(checksums)}
