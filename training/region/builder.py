"""Builds a region's contents from an OpenStreetMap extract and a service's hospitals."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import numpy as np
import shapely

from ingest.core.errors import InputError
from ingest.core.times import get_current_time
from models.region.manifest import (
    ATTRIBUTION,
    DEMO_ATTRIBUTION,
    LICENCE,
    RegionBounds,
    RegionHospital,
    RegionManifest,
)
from models.region.projection import Projection
from models.region.road_network import RoadNetwork
from training.progress import create_progress_bar
from training.region.drive_times import NetworkCollector, add_disconnected_roads
from training.region.engine import ENGINE_NAME, RoutingEngine
from training.region.extract import ExtractFeatures, read_features, stage_extract
from training.region.geometry import project_lines
from training.region.hospitals import add_transfer_minutes, check_connectivity, snap_hospitals
from training.region.map_layers import build_map_layers
from training.region.place_index import build_place_index
from training.region.writer import RegionContents

_logger: Final = logging.getLogger(__name__)


def build_region(
    extract_path: Path,
    hospitals: Sequence[RegionHospital],
    work_directory: Path,
    *,
    name: str,
    is_demo: bool = False,
) -> RegionContents:
    """Return the region called `name`, with drive times to `hospitals`.

    Valhalla's graph is left in `work_directory`, which must be empty.

    Raises:
        InputError: The extract is unusable, or a hospital is off its road network.
    """
    engine = RoutingEngine(work_directory)
    try:
        _logger.info("Reading %s", extract_path.name)
        stage_extract(extract_path, work_directory)
        features = read_features(work_directory)
        _logger.info("Building the road graph with %s", ENGINE_NAME)
        engine.build_graph()
    except InputError as error:
        raise error.with_location(extract_path) from error
    hospitals = snap_hospitals(engine, hospitals)
    projection = _create_projection(features)
    lines = project_lines(projection, features.coordinates, features.point_counts)
    public_roads = lines[features.is_public_road]
    network = _compute_network(engine, hospitals, projection)
    check_connectivity(network, hospitals, float(shapely.length(public_roads).sum()))
    manifest = RegionManifest(
        name=name,
        built_on=get_current_time().date(),
        engine=ENGINE_NAME,
        source_name=extract_path.name,
        source_date=features.source_date,
        is_demo=is_demo,
        attribution=DEMO_ATTRIBUTION if is_demo else ATTRIBUTION,
        licence="" if is_demo else LICENCE,
        origin=(projection.origin_latitude, projection.origin_longitude),
        bounds=_compute_bounds(network, projection),
        hospitals=hospitals,
    )
    _logger.info("Building the base map and the place index")
    return RegionContents(
        add_transfer_minutes(manifest, network),
        add_disconnected_roads(network, public_roads),
        build_map_layers(lines, np.array(features.line_classes)),
        build_place_index(features.places, projection),
    )


def _create_projection(features: ExtractFeatures) -> Projection:
    longitude, latitude = np.median(np.reshape(features.coordinates, (-1, 2)), axis=0).tolist()
    return Projection(round(latitude, 3), round(longitude, 3))


def _compute_network(
    engine: RoutingEngine, hospitals: Sequence[RegionHospital], projection: Projection
) -> RoadNetwork:
    collector = NetworkCollector(projection)
    for hospital in create_progress_bar("Drive times", hospitals, unit="hospital"):
        try:
            collector.add_expansion(engine.expand_towards((hospital.latitude, hospital.longitude)))
        except InputError as error:
            raise error.with_location(location=hospital.name) from error
    return collector.create_network()


def _compute_bounds(network: RoadNetwork, projection: Projection) -> RegionBounds:
    points = network.segments.points
    north, west = projection.unproject(*points.min(axis=0).tolist())
    south, east = projection.unproject(*points.max(axis=0).tolist())
    return RegionBounds(*(round(degrees, 6) for degrees in (south, west, north, east)))
