import json
import math
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec import structs

from app.storage.model_registry import validate_file
from ingest.core.errors import InputError
from models.region.base_map import DETAIL_LEVELS, LineClass
from models.region.encoding import decode_array, decode_polylines, encode_array
from models.region.hospital_check import check_hospitals
from models.region.paths import DEMO_POSITIONS, DEMO_PROTOCOL_PATH, DEMO_REGION_PATH
from models.region.places import Place, PlaceIndex
from models.region.projection import Projection, measure_distance_metres
from models.region.reader import load_region
from models.region.road_index import RoadIndex
from models.triage.protocol import load_protocol

VERSION_1_SAMPLE = Path(__file__).parent / "samples" / "version-1.ictusregion"


@pytest.fixture(scope="module")
def region():
    return load_region(DEMO_REGION_PATH)


@pytest.fixture(scope="module")
def members():
    with zipfile.ZipFile(DEMO_REGION_PATH) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def road_geometry(members):
    segments = decode_polylines("roads", members)
    starts = segments.list_piece_starts()
    return RoadIndex(segments), segments.points[starts], segments.points[starts + 1]


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def test_version_1_sample_opens():
    sample = load_region(VERSION_1_SAMPLE)
    # Valhalla's own query gives 35 seconds.
    assert sample.look_up(39.9982, -19.9976).minutes == {"Sample": pytest.approx(35 / 60, abs=0.1)}
    assert sample.search_places("sample")[0].name == "Sampleton"


def test_demo_region_matches_its_protocol_and_covers_its_scenes(region):
    check = check_hospitals(region.manifest, load_protocol(DEMO_PROTOCOL_PATH).hospitals)
    assert check.problems == ()
    for position in DEMO_POSITIONS.values():
        assert region.look_up(*position).minutes.keys() == check.matching_names


def test_invented_map_is_not_credited_to_openstreetmap(region):
    assert "OpenStreetMap" not in region.manifest.attribution


def test_demo_region_cannot_be_installed():
    with pytest.raises(InputError, match="is the demo region"):
        validate_file(DEMO_REGION_PATH)


def test_moved_renamed_and_unlocated_hospitals_do_not_match(region):
    first, second, third, *others = load_protocol(DEMO_PROTOCOL_PATH).hospitals
    hospitals = [
        structs.replace(first, latitude=first.latitude + 0.001),
        structs.replace(second, name="Renamed"),
        structs.replace(third, latitude=None, longitude=None),
        *others,
    ]
    check = check_hospitals(region.manifest, hospitals)
    assert check.matching_names == {hospital.name for hospital in others}
    assert len(check.problems) == 4
    assert "111 m" in check.problems[0]


@pytest.mark.parametrize(
    "position",
    [(0, 0), (40.4, -3.7), (40.05, -20.33), (90, 180), (math.nan, -20), (40, math.inf), (40, 340)],
)
def test_position_away_from_the_roads_is_off_the_map(region, position):
    assert region.look_up(*position) is None
    assert region.look_up(*position, heading_degrees=10) is None


@given(st.integers(0, 5000), st.floats(-1200, 1200), st.floats(-1200, 1200))
def test_index_finds_the_same_distance_as_a_full_scan(road_geometry, piece, east, south):
    index, starts, ends = road_geometry
    position = starts[piece] + np.array([east, south])
    vectors = ends - starts
    fractions = ((position - starts) * vectors).sum(axis=1) / (vectors**2).sum(axis=1)
    nearest = starts + fractions.clip(0, 1)[:, None] * vectors
    expected = np.linalg.norm(nearest - position, axis=1).min()
    point = index.find_nearest(complex(*position))
    actual = point.distance_metres if point else 1000
    assert actual == pytest.approx(min(expected, 1000), abs=0.05)


def test_distance_across_the_antimeridian():
    assert measure_distance_metres((60, 179.995), (60, -179.995)) == pytest.approx(556, abs=1)


@given(arrays(np.uint16, st.tuples(st.integers(0, 5), st.just(2), st.just(3))))
def test_array_encoding_round_trips(array):
    decoded = decode_array(encode_array(array, np.uint16), np.uint16, 2, 3)
    np.testing.assert_array_equal(decoded, array)


def test_change_to_any_member_is_detected(members, tmp_path):
    for name, data in members.items():
        changed = data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]
        with pytest.raises(InputError, match="damaged"):
            load_region(write_members(tmp_path / "a.ictusregion", members | {name: changed}))


def test_newer_truncated_and_foreign_files_are_refused(members, tmp_path):
    path = tmp_path / "a.ictusregion"
    newer = members | {"manifest.json": json.dumps({"format_version": 2})}
    with pytest.raises(InputError, match="needs a newer Ictus"):
        load_region(write_members(path, newer))
    with pytest.raises(InputError, match="is not a region file"):
        load_region(write_members(path, {"manifest.json": "{}"}))
    path.write_bytes(DEMO_REGION_PATH.read_bytes()[:50_000])
    with pytest.raises(InputError, match="cut short"):
        load_region(path)


@pytest.mark.parametrize("level", range(len(DETAIL_LEVELS)))
def test_every_tile_is_listed_wherever_its_lines_are(region, level):
    base_map = region.base_map
    keys = base_map.list_tiles(level, -1e6, -1e6, 1e6, 1e6)
    classes = {line_class for key in keys for line_class in base_map.get_tile(key)}
    assert LineClass.MOTORWAY in classes
    assert (LineClass.MINOR in classes) == (level < 3)
    for key in keys:
        points = np.concatenate([lines.points for lines in base_map.get_tile(key).values()])
        for x, y in (points.min(axis=0), points.max(axis=0)):
            assert key in base_map.list_tiles(level, x, y, x, y)


def test_labels_suit_the_scale(region):
    base_map = region.base_map
    assert [label.text for label in base_map.list_labels(500, *base_map.extent)] == ["Villademo"]
    assert "street" in {label.kind for label in base_map.list_labels(2, *base_map.extent)}


PLACES = [
    Place("Móstoles", "", "settlement", 40.32, -3.86, 1),
    Place("Avenida de Móstoles", "Alcorcón", "street", 40.34, -3.83, 5),
    Place("Calle Mayor", "Alcorcón", "street", 40.35, -3.82, 5),
    Place("Calle Mayor", "Móstoles", "street", 40.32, -3.87, 5),
    Place("Karl-Liebknecht-Straße", "Leipzig", "street", 40.0, -3.0, 5),
    Place("Plaza de España", "Madrid", "street", 40.42, -3.71, 5),
    Place("Autovía del Norte", "", "street", 40.6, -3.6, 5, "A-1"),
    Place("A-10", "", "street", 40.6, -3.6, 5),
]


@pytest.mark.parametrize(
    ("query", "expected_indices"),
    [
        ("MOSTOLES", [0, 1, 3]),
        ("mayor alcorcon", [2]),
        ("C/ Mayor, 12", [3, 2]),
        ("avda. mostoles", [1]),
        ("pza espana", [5]),
        ("liebknecht strasse", [4]),
        ("knecht", [4]),
        ("a1", [6]),
        ("12", []),
        (" .*| ", []),
    ],
)
def test_search_accepts_names_as_people_type_them(query, expected_indices):
    index = PlaceIndex(PLACES, Projection(40.4, -3.7))
    assert index.search(query, near=(40.32, -3.87)) == [PLACES[i] for i in expected_indices]
