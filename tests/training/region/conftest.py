"""A small invented network with the features that mislead a nearest-road lookup."""

import io
from contextlib import redirect_stderr
from itertools import product
from types import SimpleNamespace

import pytest

from models.region.projection import Projection
from models.region.reader import load_region
from models.triage.protocol import load_protocol
from training.region.builder import build_region
from training.region.engine import RoutingEngine
from training.region.hospitals import list_located_hospitals
from training.region.osm_writer import InventedMap
from training.region.writer import write_region

PROJECTION = Projection(40.0, -20.0)
HOSPITALS = {
    "Centre <b>$x$": ("thrombectomy_centre", (0, 110)),
    "Unit": ("stroke_unit", (30_000, 110)),
    "Island": ("general", (0, 20_110)),
}


def to_degrees(x, y):
    return PROJECTION.unproject(float(x), float(y))


def add_grid(town, left, top, size=8):
    steps = range(0, 200 * size, 200)
    for offset, is_row in product(steps, (True, False)):
        cells = [(step, offset) if is_row else (offset, step) for step in steps]
        town.add_way([(left + x, top + y) for x, y in cells], highway="residential")


def generate_network():
    town = InventedMap(PROJECTION)
    for left, top in ((0, 0), (30_000, 0), (0, 20_000)):
        add_grid(town, left, top)
    # A dual carriageway with no junction for 28 km, and a local road that bridges it.
    eastbound = [(1400, 200), (2000, 20), (29_000, 20), (30_000, 200)]
    westbound = [(30_000, 0), (29_000, 0), (2000, 0), (1400, 0)]
    for points in (eastbound, westbound):
        town.add_way(points, highway="motorway", oneway="yes", maxspeed="120", ref="A-7")
    local_road = [(1400, 1400), (8000, 1400), (8000, -600)]
    town.add_way(local_road, highway="tertiary", maxspeed="30", name="Camino de la Cañada")
    town.add_way([(0, -600), (900, -600)], highway="residential", name="Islet Road")
    town.add_way([(0, 1400), (0, 3000)], highway="construction", construction="primary")
    town.add_way([(600, 1400), (600, 1600)], highway="unsurfaced", maxspeed="fast", name=" ")
    town.add_way([(0, 0)], highway="residential")
    town.add_node((700, 700), place="town", name="Ávila Nueva")
    return town


def write_protocol(path, hospitals, extra_text=""):
    text = 'format_version = 2\nname = "Test"\n[scale]\nname = "race"\n'
    for name, (kind, point) in hospitals.items():
        text += f'[[hospitals]]\nname = "{name}"\nkind = "{kind}"\n'
        if point:
            text += "latitude = {}\nlongitude = {}\n".format(*to_degrees(*point))
    path.write_text(text + extra_text, encoding="utf-8")
    return path


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("región de prueba")
    extract_path = directory / "mi ciudad.osm"
    generate_network().write(extract_path)
    # As Overpass writes a clipped area: ways before nodes, and a way that lacks a node.
    head, way_start, ways = extract_path.read_text(encoding="utf-8").partition("  <way ")
    head, node_start, nodes = head.partition("  <node ")
    clipped = '<way id="999"><nd ref="1"/><nd ref="99999"/><tag k="waterway" v="river"/></way>'
    body = way_start + ways.replace("</osm>", clipped) + node_start + nodes
    extract_path.write_text(f"{head}{body}</osm>", encoding="utf-8")
    protocol = load_protocol(write_protocol(directory / "protocol.toml", HOSPITALS))
    work_directory, path = directory / "work", directory / "test.ictusregion"
    work_directory.mkdir()
    with redirect_stderr(io.StringIO()):
        hospitals = list_located_hospitals(protocol)
        contents = build_region(extract_path, hospitals, work_directory, name="Test")
    write_region(contents, path)
    return SimpleNamespace(
        contents=contents,
        protocol=protocol,
        path=path,
        region=load_region(path),
        engine=RoutingEngine(work_directory),
    )
