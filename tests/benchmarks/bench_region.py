"""Benchmarks of region files: their build, their accuracy and speed against Valhalla, their growth.

Hospitals and scenes are drawn from the extract's own roads, so they owe nothing to the region file.
"""

import json
import os
import time
from contextlib import chdir
from itertools import product

import numpy as np

from models.region.base_map import DETAIL_LEVELS, LineClass
from models.region.manifest import RegionHospital
from models.region.projection import Projection
from models.region.reader import load_region
from training.region.builder import build_region
from training.region.engine import RoutingEngine, create_matrix_request
from training.region.extract import read_features, stage_extract
from training.region.osm_writer import InventedMap
from training.region.writer import write_region

EXTRACTS = {
    "Leipzig": ("leipzig_germany.osm.pbf", 15),
    "Liechtenstein": ("liechtenstein-latest.osm.pbf", 4),
    "Andorra": ("andorra.osm.pbf", 4),
}
SCENE_COUNT = 400
SCENE_SCATTER_METRES = 40
MADRID_NODE_COUNT = 1_500_000


def run_benchmarks(bench):
    for name, (file_name, hospital_count) in EXTRACTS.items():
        measure_extract(bench, name, bench.data_directory / "osm" / file_name, hospital_count)
    for node_count in (25_000, 100_000, *([MADRID_NODE_COUNT] if bench.full else [])):
        measure_generated_network(bench, node_count)


def measure_extract(bench, name, extract_path, hospital_count, seed=2):
    generator, directory = np.random.default_rng(seed), bench.directory / f"{name}-features"
    directory.mkdir()
    stage_extract(extract_path, directory)
    features = read_features(directory)
    points = np.reshape(features.coordinates, (-1, 2))[:, ::-1]
    classes = np.repeat(features.line_classes, features.point_counts)
    is_public = np.repeat(features.is_public_road, features.point_counts)
    is_main_road = np.isin(classes, [LineClass.SECONDARY, LineClass.PRIMARY]) & is_public
    hospitals = generator.choice(points[is_main_road], hospital_count, replace=False).tolist()
    is_target = name == "Leipzig"
    region = measure_build(
        bench, name, extract_path, hospitals,
        max_seconds=120 if is_target else None, max_megabytes=10 if is_target else None,
    )  # fmt: skip
    scenes = [
        Projection(*point).unproject(*generator.normal(0, SCENE_SCATTER_METRES, 2).tolist())
        for point in generator.choice(points[is_public], SCENE_COUNT).tolist()
    ]
    with chdir(bench.directory / name):
        actor = RoutingEngine(bench.directory / name).create_actor()
        measure_accuracy(bench, name, region, actor, scenes, generator)
        measure_lookup(bench, name, region, actor, scenes[:10])


def measure_build(bench, name, extract_path, positions, max_seconds=None, max_megabytes=None):
    directory = bench.directory / name
    directory.mkdir()
    hospitals = [RegionHospital(f"H{index}", *position) for index, position in enumerate(positions)]
    path, size = directory / "built.ictusregion", f"{name}, {len(hospitals)} hospitals"
    start_times = os.times()
    seconds = bench.time_call(
        lambda: write_region(build_region(extract_path, hospitals, directory, name=name), path), 1
    )
    cpu_seconds = sum(os.times()[:4]) - sum(start_times[:4])
    bench.record_result("Build a region", "Python", size, seconds, limit=max_seconds)
    bench.record_result("Build a region, CPU", "Python", size, cpu_seconds)
    megabytes = path.stat().st_size / 1e6
    bench.record_result("Region file", "Python", size, megabytes, limit=max_megabytes, unit="MB")
    seconds = bench.time_call(lambda: load_region(path), 1)
    bench.record_result("Load a region", "Python", size, seconds)
    region = load_region(path)
    seconds = max(
        bench.time_call(lambda scale=scale: list_visible_features(region.base_map, scale))
        for scale in (min(level.max_metres_per_pixel, 500) for level in DETAIL_LEVELS)
    )
    bench.record_result("List a view's tiles and labels", "Python", size, seconds, limit=0.016)
    return region


def list_visible_features(base_map, metres_per_pixel):
    view = [pixels * metres_per_pixel for pixels in (-512, -384, 512, 384)]
    keys = base_map.list_tiles(base_map.select_level(metres_per_pixel), *view)
    return [base_map.get_tile(key) for key in keys], base_map.list_labels(metres_per_pixel, *view)


def query_minutes(actor, scene, hospitals):
    request = create_matrix_request(scene, [(item.latitude, item.longitude) for item in hospitals])
    (row,) = json.loads(actor.matrix(request))["sources_to_targets"]
    return [np.nan if cell["time"] is None else cell["time"] / 60 for cell in row]


def measure_accuracy(bench, name, region, actor, scenes, generator):
    pairs = []
    for scene in scenes:
        hospitals = generator.choice(region.manifest.hospitals, 3, replace=False)
        drives = region.look_up(*scene)
        minutes = [(drives.minutes if drives else {}).get(item.name, np.nan) for item in hospitals]
        pairs += zip(minutes, query_minutes(actor, scene, hospitals), strict=True)
    actual, expected = np.array(pairs).T
    is_compared = ~np.isnan(actual) & (expected > 0)
    errors = np.abs(actual - expected)[is_compared]
    percentages, size = 100 * errors / expected[is_compared], f"{name}, {len(errors):,} drives"
    for feature, value, limit, unit in (
        ("Error, median", np.median(percentages), 2, "%"),
        ("Error, 90th percentile", np.percentile(percentages, 90), 6, "%"),
        ("Error, 99th percentile", np.percentile(errors, 99), 3, "min"),
        ("Only Valhalla has a time", np.sum(np.isnan(actual) & (expected > 0)), None, "drives"),
        ("Only Ictus has a time", np.sum(~np.isnan(actual) & np.isnan(expected)), None, "drives"),
    ):
        bench.record_result(feature, "Python", size, value, limit=limit, unit=unit)


def measure_lookup(bench, name, region, actor, scenes):
    def time_scenes(action):
        start = time.process_time()
        for scene in scenes:
            action(scene)
        return (time.process_time() - start) / len(scenes)

    hospitals = region.manifest.hospitals
    bench.record_result(
        "Look up a position, CPU",
        "Python",
        f"{name}, {len(hospitals)} hospitals",
        np.median([time_scenes(lambda scene: region.look_up(*scene)) for _ in range(20)]),
        baseline_name="Valhalla's matrix query",
        baseline=time_scenes(lambda scene: query_minutes(actor, scene, hospitals)),
        min_speedup=100,
    )


def measure_generated_network(bench, node_count, hospital_count=30):
    """Build a jittered street grid with 3 nodes for each junction, much like a real city's."""
    side, generator = round((node_count / 3) ** 0.5), np.random.default_rng(3)
    town = InventedMap(Projection(40.4, -3.7))
    junctions = np.indices((side, side)).T * 120.0 + generator.normal(0, 15, (side, side, 2))
    for grid, index in product((junctions, junctions.swapaxes(0, 1)), range(side)):
        points = np.repeat(grid[index], 2, axis=0)[:-1]
        points[1::2] = (grid[index, 1:] + grid[index, :-1]) / 2
        points[1::2] += generator.normal(0, 5, (side - 1, 2))
        highway = "residential" if index % 8 else "secondary" if index % 32 else "primary"
        for start in range(0, len(points) - 1, 16):
            name = f"Street {generator.integers(node_count)}"
            town.add_way(points[start : start + 17].tolist(), highway=highway, name=name)
    extract_path = bench.directory / f"{node_count}.osm.pbf"
    town.write(extract_path)
    sites = generator.choice(junctions.reshape(-1, 2), hospital_count, replace=False).tolist()
    positions = [town.projection.unproject(*site) for site in sites]
    del town
    measure_build(bench, f"{node_count:,} generated nodes", extract_path, positions)
