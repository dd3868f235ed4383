"""Collects Valhalla's expansion towards each hospital into one road network."""

from array import array
from collections.abc import Sequence
from typing import Final

import msgspec
import numpy as np
import shapely
from numpy.typing import NDArray

from models.region.projection import Projection
from models.region.road_index import MAX_PIECE_METRES
from models.region.road_network import FRACTION_STEPS, UNREACHABLE, RoadNetwork
from training.region.engine import ExpandedEdge
from training.region.geometry import (
    Geometries,
    project_lines,
    simplify_lines,
    to_polylines,
    to_shapely_lines,
)

MIN_GAP_METRES: Final = 150
"""A road that reaches no hospital is off the map only if further than this from one that does."""
_SHAPE_TOLERANCE_METRES: Final = 0.5
_UNREACHABLE_COST: Final = 1e12
_FALLBACK_METRES_PER_SECOND: Final = 30 / 3.6


class _LineString(msgspec.Struct, gc=False):
    coordinates: tuple[tuple[float, float], ...]


class NetworkCollector:
    """Accumulates expansions. A slot is twice a segment's index, plus its direction."""

    def __init__(self, projection: Projection) -> None:
        self._projection = projection
        self._decoder = msgspec.json.Decoder(_LineString)
        self._slots_by_edge_id: dict[int, int] = {}
        self._unpaired_slots: dict[int, int] = {}
        self._coordinates = array("d")
        self._point_counts: list[int] = []
        self._seconds_by_hospital: list[NDArray[np.uint16]] = []
        self._extra_forward_costs: list[NDArray[np.float32]] = []
        self._traversal_seconds = np.empty(0)

    def add_expansion(self, edges: Sequence[ExpandedEdge]) -> None:
        """Record the `edges` that lead to the next hospital."""
        known = self._slots_by_edge_id
        for edge in edges:
            if edge.properties.edge_id not in known:
                known[edge.properties.edge_id] = self._assign_slot(edge.geometry)
        properties = [edge.properties for edge in edges]
        slots = np.array([known[edge.edge_id] for edge in properties], dtype=int)
        next_slots = np.array([known.get(edge.pred_edge_id, -1) for edge in properties], dtype=int)
        # The last entry stays NaN, and stands for the end of the drive.
        seconds = np.full(2 * len(self._point_counts) + 1, np.nan)
        seconds[slots] = [edge.duration for edge in properties]
        # The step to the next edge includes a turn, so its minimum is nearest to the edge's own.
        steps = np.full(len(seconds) - 1, np.nan)
        steps[slots] = np.maximum(seconds[slots] - seconds[next_slots], 0)
        previous = self._traversal_seconds
        steps[: len(previous)] = np.fmin(steps[: len(previous)], previous)
        self._traversal_seconds = steps
        self._seconds_by_hospital.append(np.fmin(seconds[:-1], UNREACHABLE).astype(np.uint16))
        costs = np.full(len(steps), _UNREACHABLE_COST, dtype=np.float32)
        costs[slots] = [edge.cost for edge in properties]
        costs[self._seconds_by_hospital[-1] == UNREACHABLE] = _UNREACHABLE_COST
        self._extra_forward_costs.append(costs[0::2] - costs[1::2])

    def create_network(self) -> RoadNetwork:
        """Return the network of all the recorded expansions, in the order they were added."""
        lines = project_lines(self._projection, self._coordinates, self._point_counts)
        shape = (len(lines), 2, len(self._seconds_by_hospital))
        seconds = np.full((2 * len(lines), shape[2]), UNREACHABLE, dtype=np.uint16)
        for hospital_index, column in enumerate(self._seconds_by_hospital):
            seconds[: len(column), hospital_index] = column
        seconds = seconds.reshape(shape)
        traversal = self._traversal_seconds.reshape(-1, 2)
        # Every drive may end within a hospital's own segment. Its two directions then add up to it.
        to_hospital = seconds.sum(axis=1, dtype=np.int32).min(axis=1)
        estimate = shapely.length(lines) / _FALLBACK_METRES_PER_SECOND
        estimate = np.where(to_hospital < UNREACHABLE, to_hospital, estimate)
        traversal = np.where(np.isnan(traversal), estimate[:, None], traversal)
        # Neighbouring segments have similar times, so a spatial order compresses well.
        x, y = shapely.bounds(lines)[:, :2].T
        order = np.lexsort((x, y // 200))
        return RoadNetwork(
            to_polylines(_prepare_lines(lines[order])),
            seconds[order],
            np.minimum(traversal[order], UNREACHABLE).astype(np.uint16),
            self._compute_forward_from(traversal)[order],
        )

    def _compute_forward_from(self, traversal: NDArray[np.float64]) -> NDArray[np.uint8]:
        """Return where on each segment the costs of its two directions cross, by hospital."""
        forward_from = np.zeros((len(traversal), len(self._extra_forward_costs)), dtype=np.uint8)
        for hospital_index, extra_costs in enumerate(self._extra_forward_costs):
            forward, backward = traversal[: len(extra_costs)].T  # An edge costs about its seconds.
            fractions = (extra_costs + backward) / np.maximum(forward + backward, 1)
            steps = np.clip(np.rint(fractions * FRACTION_STEPS), 0, FRACTION_STEPS + 1)
            forward_from[: len(extra_costs), hospital_index] = steps
        return forward_from

    def _assign_slot(self, geometry: msgspec.Raw) -> int:
        """Return the free direction of the segment with this shape, or add a segment."""
        against_travel = self._decoder.decode(geometry).coordinates
        if (slot := self._unpaired_slots.pop(hash(against_travel), None)) is not None:
            return slot + 1
        points = against_travel[::-1]
        slot = self._unpaired_slots[hash(points)] = 2 * len(self._point_counts)
        self._point_counts.append(len(points))
        for point in points:
            self._coordinates.extend(point)
        return slot


def add_disconnected_roads(network: RoadNetwork, public_roads: Geometries) -> RoadNetwork:
    """Return `network` with the `public_roads` far from it, as segments that reach no hospital.

    A position on an island is then off the map, instead of on the nearest road across the water.
    """
    connected = to_shapely_lines(network.segments)
    # Most roads are in the network: testing one point of each first avoids most line distances.
    tree = shapely.STRtree(connected)
    first_points = shapely.get_point(public_roads, 0)
    near_indices = tree.query_nearest(first_points, MIN_GAP_METRES, all_matches=False)[0]
    distant = np.delete(public_roads, near_indices)
    distant = np.delete(distant, tree.query(distant, "dwithin", MIN_GAP_METRES)[0])
    return RoadNetwork(
        to_polylines(np.concatenate([connected, _prepare_lines(distant)])),
        np.pad(network.seconds, [(0, len(distant)), (0, 0), (0, 0)], constant_values=UNREACHABLE),
        np.pad(network.traversal_seconds, [(0, len(distant)), (0, 0)]),
        np.pad(network.forward_from, [(0, len(distant)), (0, 0)]),
    )


def _prepare_lines(lines: Geometries) -> Geometries:
    """Return `lines` simplified, and divided into pieces short enough for `RoadIndex`."""
    return simplify_lines(lines, _SHAPE_TOLERANCE_METRES, MAX_PIECE_METRES)
