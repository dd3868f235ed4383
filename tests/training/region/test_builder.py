import json
from contextlib import chdir

import numpy as np
import pytest
from lxml import html
from msgspec import structs

from app.cli import main as run_ictus
from app.storage.model_registry import load_active_region
from ingest.core.errors import InputError
from models.region.manifest import RegionHospital
from models.region.reader import load_region
from models.triage.protocol import TravelLimits
from tests.training.region.conftest import (
    HOSPITALS,
    PROJECTION,
    add_grid,
    to_degrees,
    write_protocol,
)
from training.cli import main
from training.region.coverage import NO_HOSPITAL, RegionCoverage, RouteVerdict
from training.region.engine import create_matrix_request
from training.region.hospitals import check_connectivity, snap_hospitals
from training.region.osm_writer import InventedMap
from training.region.report import list_warnings

CENTRE = next(iter(HOSPITALS))


def query_valhalla_minutes(built, point, names):
    destinations = [to_degrees(*HOSPITALS[name][1]) for name in names]
    with chdir(built.engine.directory):
        reply = built.engine.create_actor().matrix(
            create_matrix_request(to_degrees(*point), destinations)
        )
    return [cell["time"] / 60 for cell in json.loads(reply)["sources_to_targets"][0]]


@pytest.mark.parametrize(
    "point",
    [(730, 410), (30_900, 1190), (8030, 24), (8030, -5), (8002, -300), (5000, 1450), (0, 30)],
)
def test_lookup_agrees_with_valhallas_own_query(built, point):
    minutes = built.region.look_up(*to_degrees(*point)).minutes
    expected = query_valhalla_minutes(built, point, [CENTRE, "Unit"])
    assert [minutes[CENTRE], minutes["Unit"]] == pytest.approx(expected, rel=0.02, abs=0.2)


def test_heading_selects_the_carriageway_and_the_bridge(built):
    def get_minutes(heading):
        return built.region.look_up(*to_degrees(8001, 12), heading).minutes[CENTRE]

    for heading, point in ((270, (8020, 0)), (90, (8020, 20)), (180, (8000, 40))):
        expected = query_valhalla_minutes(built, point, [CENTRE])[0]
        assert get_minutes(heading) == pytest.approx(expected, abs=0.2)
    assert get_minutes(90) > get_minutes(270) + 20


def test_vehicle_heading_away_on_a_two_way_road_turns_round(built):
    towards, away = (built.region.look_up(*to_degrees(3000, 1400), h).minutes for h in (270, 90))
    assert away[CENTRE] == pytest.approx(towards[CENTRE] + 1)


def test_separate_networks_reach_only_their_own_hospitals(built):
    assert built.region.look_up(*to_degrees(500, 20_400)).minutes.keys() == {"Island"}
    assert built.region.look_up(*to_degrees(500, 400)).minutes.keys() == {CENTRE, "Unit"}
    assert built.region.get_transfer_minutes("Island", CENTRE) is None
    assert f"No road leads from Island to {CENTRE}, Unit." in list_warnings(built.contents)


def test_disconnected_road_is_off_the_map_although_a_connected_one_is_near(built):
    assert built.region.look_up(*to_degrees(400, -590)) is None
    assert built.region.look_up(*to_degrees(400, -250)).road_distance_metres == pytest.approx(
        250, abs=1
    )


def test_transfer_time_agrees_with_valhalla(built):
    (expected,) = query_valhalla_minutes(built, HOSPITALS["Unit"][1], [CENTRE])
    assert built.region.get_transfer_minutes("Unit", CENTRE) == pytest.approx(expected, abs=0.2)


def test_names_and_road_numbers_are_indexed(built):
    (street,) = built.region.search_places("canada avila")
    assert (street.name, street.locality) == ("Camino de la Cañada", "Ávila Nueva")
    assert built.region.look_up(street.latitude, street.longitude).road_distance_metres < 1
    assert built.region.search_places("a7")[0].name == "A-7"


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        (to_degrees(-450, 600), "Lost is 450 m from the nearest connected road"),
        (to_degrees(400, -600), "Lost is 600 m from the nearest connected road"),
        ((45.0, 5.0), "Lost is outside the extract"),
        (to_degrees(0, 0)[::-1], "seem to be swapped"),
    ],
)
def test_hospital_off_the_road_network_is_refused(built, position, expected):
    with pytest.raises(InputError, match=expected):
        snap_hospitals(built.engine, [RegionHospital("Lost", *position)])


def test_hospital_on_a_fragment_of_the_network_is_refused(built, monkeypatch):
    # The island's grid has 16 streets of 1.4 km.
    monkeypatch.setattr("training.region.hospitals.MIN_NETWORK_METRES", 25_000)
    with pytest.raises(InputError, match=r"network: Island can be reached from only 22\.4 km"):
        check_connectivity(built.contents.network, built.contents.manifest.hospitals, 1e6)


def test_coverage_changes_along_a_segment_as_the_lookup_does(built):
    coverage = RegionCoverage(built.contents, built.protocol)
    projection = built.region.base_map.projection
    straight_sections = [
        (index, (points[0] + points[-1]) / 2)
        for index, points in enumerate(coverage.sections)
        if np.ptp(points[:, 0]) > 250 and np.ptp(points[:, 1]) < 1
    ]
    compared = [
        (coverage.minutes[index, 0], drives.minutes[CENTRE])
        for index, middle in straight_sections
        if (drives := built.region.look_up(*projection.unproject(*middle.tolist())))
    ]
    assert len(compared) > 100
    np.testing.assert_allclose(*zip(*compared, strict=True), atol=0.02)
    assert coverage.lengths.max() < 401


def test_route_verdicts_follow_the_travel_limit(built):
    protocol = structs.replace(built.protocol, travel=TravelLimits(max_total_minutes=10))
    coverage = RegionCoverage(built.contents, protocol)
    first_points = coverage.sections.points[coverage.sections.offsets[:-1]]
    projection, verdicts = built.region.base_map.projection, coverage.compare_routes(60)
    for point, expected in (
        ((600, 600), RouteVerdict.CENTRE_IS_QUICKEST),
        ((30_600, 600), RouteVerdict.OVER_TRAVEL_LIMIT),
        ((600, 20_600), NO_HOSPITAL),
    ):
        distances = np.hypot(*(first_points - projection.project(*to_degrees(*point))).T)
        assert verdicts[distances.argmin()] == expected


def test_region_installs_and_rolls_back_with_mismatches_called_out(built, tmp_path, capsys):
    assert run_ictus(["install", str(built.path)]) == 0
    assert "The region has Unit, which the protocol does not list." in capsys.readouterr().err
    assert load_active_region().sha256 == built.region.sha256
    assert run_ictus(["install", str(write_protocol(tmp_path / "a.toml", HOSPITALS))]) == 0
    assert capsys.readouterr().err == ""
    moved = HOSPITALS | {"Unit": ("stroke_unit", (30_000, 510))}
    assert run_ictus(["install", str(write_protocol(tmp_path / "b.toml", moved))]) == 0
    assert "The protocol puts Unit 400 m from" in capsys.readouterr().err
    assert run_ictus(["rollback", "region"]) == 0
    assert load_active_region() is None


def run_region_command(directory, extract_path, hospitals):
    protocol_path = write_protocol(directory / "protocol.toml", hospitals)
    arguments = [extract_path, "--protocol", protocol_path, "--out", directory / "a b.ictusregion"]
    return main(["region", *map(str, arguments)])


def test_command_writes_the_region_and_its_report(tmp_path, capsys):
    town = InventedMap(PROJECTION)
    add_grid(town, 0, 0, size=3)
    town.write(tmp_path / "town.osm.pbf")
    hospitals = {CENTRE: HOSPITALS[CENTRE]}
    assert run_region_command(tmp_path, tmp_path / "town.osm.pbf", hospitals) == 0
    assert "Drive times: 100%" in capsys.readouterr().err
    region = load_region(tmp_path / "a b.ictusregion")
    assert region.manifest.attribution == "© OpenStreetMap contributors"
    assert region.look_up(*to_degrees(0, 110)).minutes[CENTRE] == pytest.approx(0, abs=0.05)
    page = html.fromstring((tmp_path / "a b.html").read_text(encoding="utf-8"))
    assert f"1. {CENTRE}: 100%" in page.text_content()
    assert len(page.findall(".//img")) == 2
    assert page.find(".//b") is None


@pytest.mark.parametrize(
    ("name", "content", "hospitals", "expected"),
    [
        ("a.osm.pbf", b"<html>404</html>", HOSPITALS, "is not an OpenStreetMap extract"),
        ("a.osm", b"<osm version='0.6'><node", HOSPITALS, "is damaged"),
        ("a.osm", b"<osm version='0.6'></osm>", HOSPITALS, "holds no roads"),
        ("a.shp", b"", HOSPITALS, "expected .osm.pbf or .osm"),
        ("a.osm", None, HOSPITALS, "cannot be read"),
        ("a.osm", b"", {}, "lists 0 hospitals"),
        ("a.osm", b"", {"North": ("general", None)}, "longitude are missing for North"),
    ],
)
def test_bad_input_is_named_and_keeps_the_previous_region(
    tmp_path, capsys, name, content, hospitals, expected
):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    (tmp_path / "a b.ictusregion").write_bytes(b"previous")
    assert run_region_command(tmp_path, tmp_path / name, hospitals) == 1
    assert expected in capsys.readouterr().err
    assert (tmp_path / "a b.ictusregion").read_bytes() == b"previous"
