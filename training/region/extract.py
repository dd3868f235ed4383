"""Reads the lines and names of an OpenStreetMap extract. Valhalla reads its roads for routing."""

import datetime as dt
import shutil
from array import array
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

import osmium
import osmium.filter
import osmium.osm

from ingest.core.archive import MEGABYTE, make_too_large_error, make_unreadable_error
from ingest.core.errors import InputError
from ingest.core.text import strip_invisible_characters
from models.region.base_map import LineClass
from models.region.places import Place, PlaceKind
from training.region.engine import EXTRACT_NAME

MAX_EXTRACT_BYTES: Final = 4096 * MEGABYTE
STREET_RANK: Final = 5
_LANDMARK_RANK: Final = 6
_MAX_NAME_LENGTH: Final = 120
_FORMATS: Final = {".pbf": "pbf", ".osm": "osm", ".xml": "osm", ".gz": "osm.gz", ".bz2": "osm.bz2"}
_ROAD_CLASSES: Final = {
    "motorway": LineClass.MOTORWAY,
    **dict.fromkeys(["trunk", "primary"], LineClass.PRIMARY),
    **dict.fromkeys(["secondary", "tertiary"], LineClass.SECONDARY),
    **dict.fromkeys(["residential", "unclassified", "living_street", "road"], LineClass.MINOR),
    **dict.fromkeys(["service", "track", "pedestrian"], LineClass.SERVICE),
}
_SETTLEMENT_RANKS: Final = {
    "city": 0,
    "town": 1,
    "village": 2,
    **dict.fromkeys(["suburb", "borough", "quarter"], 3),
    **dict.fromkeys(["hamlet", "neighbourhood", "isolated_dwelling", "farm"], 4),
}
_LANDMARK_VALUES: Final = {
    "amenity": {
        "hospital", "clinic", "nursing_home", "social_facility", "school", "university",
        "townhall", "bus_station", "fire_station", "police", "prison", "marketplace",
    },
    "railway": {"station", "halt"},
    "aeroway": {"aerodrome", "terminal"},
    "leisure": {"stadium", "sports_centre"},
    "tourism": {"hotel", "camp_site"},
    "shop": {"mall"},
    "place": {"square", "locality"},
}  # fmt: skip
_ALIAS_KEYS: Final = ("ref", "alt_name", "short_name", "official_name", "name:es", "name:en")
_ACCESS_KEYS: Final = ("motorcar", "motor_vehicle", "vehicle", "access")


@dataclass
class ExtractFeatures:
    """What the base map and the place index need from an extract.

    Attributes:
        coordinates: The longitude and latitude of each point of each line, flattened.
        is_public_road: For each line, whether it is a road that is open to cars.
        places: One for each named node or way, so a street has many.
    """

    source_date: dt.date | None = None
    coordinates: array[float] = field(default_factory=lambda: array("d"))
    point_counts: list[int] = field(default_factory=list)
    line_classes: list[LineClass] = field(default_factory=list)
    is_public_road: list[bool] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)


def stage_extract(path: Path, directory: Path) -> None:
    """Copy the extract at `path` into `directory`, as the sorted PBF file that Valhalla needs.

    Raises:
        InputError: It is missing, too large, or not OpenStreetMap XML or PBF.
    """
    file_format = _FORMATS.get(path.suffix.lower())
    if file_format is None:
        raise InputError("is not an OpenStreetMap extract: expected .osm.pbf or .osm", path)
    copy_name = EXTRACT_NAME if file_format == "pbf" else f"source.{file_format}"
    try:
        if path.stat().st_size > MAX_EXTRACT_BYTES:
            raise make_too_large_error(path, MAX_EXTRACT_BYTES)
        shutil.copyfile(path, directory / copy_name)
    except OSError as error:
        raise make_unreadable_error(path, error) from error
    if copy_name != EXTRACT_NAME:
        # Overpass and editors write XML in any order; the merging reader sorts it.
        with _read_in_directory(directory), osmium.SimpleWriter(EXTRACT_NAME) as writer:
            reader = osmium.MergeInputReader()
            reader.add_file(copy_name)
            reader.apply(writer)


def read_features(directory: Path) -> ExtractFeatures:
    """Read the extract that `stage_extract` put in `directory`.

    Raises:
        InputError: It is damaged or holds no roads.
    """
    features = ExtractFeatures()
    key_filter = osmium.filter.KeyFilter("highway", "waterway", "natural", *_LANDMARK_VALUES)
    with _read_in_directory(directory):
        processor = osmium.FileProcessor(EXTRACT_NAME, osmium.osm.NODE | osmium.osm.WAY)
        newest = dt.datetime.fromtimestamp(0, dt.UTC)
        elements: Iterable[Any] = processor.with_locations().with_filter(key_filter)
        for element in elements:
            if element.id < 0:
                raise InputError("has negative identifiers; renumber it with `osmium renumber`")
            newest = max(newest, element.timestamp)
            _add_element(features, element)
        timestamp = processor.header.get("osmosis_replication_timestamp")
        newest = dt.datetime.fromisoformat(timestamp) if timestamp else newest
    features.source_date = newest.date() if newest.timestamp() else None
    if not any(features.is_public_road):
        raise InputError("holds no roads with coordinates")
    return features


@contextmanager
def _read_in_directory(directory: Path) -> Iterator[None]:
    """Work in `directory`, so that paths are ASCII, and convert Osmium's errors."""
    try:
        with chdir(directory):
            yield
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"is not an OpenStreetMap extract, or is damaged: {error}") from error


def _add_element(features: ExtractFeatures, element: Any) -> None:
    tags = element.tags
    line_class = _classify_line(tags) if element.is_way() else None
    naming = _classify_place(tags, element.is_way())
    if line_class is None and naming is None:
        return
    runs = _list_located_runs(element)
    for run in runs:
        if line_class is not None and len(run) > 2:
            features.coordinates.extend(run)
            features.point_counts.append(len(run) // 2)
            features.line_classes.append(line_class)
            features.is_public_road.append(line_class >= LineClass.MINOR and _is_open(tags))
    if naming and runs:
        name = strip_invisible_characters(tags.get("name") or tags["ref"])[:_MAX_NAME_LENGTH]
        aliases = " ".join(filter(None, (tags.get(key) for key in _ALIAS_KEYS)))
        run, (kind, rank) = max(runs, key=len), naming
        # The middle of the middle piece: a node may be a junction, or shared with a bridge.
        index = max(len(run) // 2 - 2, 0) // 2 * 2
        points = run[index : index + 4] if kind == "street" else run
        longitude, latitude = (sum(points[axis::2]) * 2 / len(points) for axis in (0, 1))
        if name:
            features.places.append(Place(name, "", kind, latitude, longitude, rank, aliases))


def _list_located_runs(element: Any) -> list[list[float]]:
    """Return flat coordinates, split wherever a clipped extract lacks one of a way's nodes."""
    runs: list[list[float]] = [[]]
    for node in element.nodes if element.is_way() else [element]:
        location = node.location
        if location.valid():
            runs[-1] += (location.lon, location.lat)
        else:
            runs.append([])
    return [run for run in runs if run]


def _classify_line(tags: Any) -> LineClass | None:
    if highway := tags.get("highway"):
        return _ROAD_CLASSES.get(highway.removesuffix("_link"))
    if tags.get("railway") == "rail" and "service" not in tags:
        return LineClass.RAILWAY
    if tags.get("waterway") in ("river", "canal") or tags.get("natural") in ("water", "coastline"):
        return LineClass.WATER
    return None


def _classify_place(tags: Any, is_way: bool) -> tuple[PlaceKind, int] | None:
    if is_way and tags.get("highway") not in (None, "proposed", "platform", "bus_stop"):
        has_number = "ref" in tags and _classify_line(tags) is not None
        return ("street", STREET_RANK) if tags.get("name") or has_number else None
    if not tags.get("name"):
        return None
    if tags.get("place") in _SETTLEMENT_RANKS:
        return "settlement", _SETTLEMENT_RANKS[tags["place"]]
    if any(tags.get(key) in values for key, values in _LANDMARK_VALUES.items()):
        return "landmark", _LANDMARK_RANK
    return None


def _is_open(tags: Any) -> bool:
    access = next(filter(None, (tags.get(key) for key in _ACCESS_KEYS)), "yes")
    return access in ("yes", "permissive", "designated")
