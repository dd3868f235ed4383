"""Runs the Valhalla routing engine: builds its graph, and queries it."""

import copy
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import msgspec
import valhalla

from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError

ENGINE_NAME: Final = f"Valhalla {valhalla.__version__}"
MAX_DRIVE_MINUTES: Final = 480
EXTRACT_NAME: Final = "extract.osm.pbf"
_CONFIG_NAME: Final = "valhalla.json"
_TILE_DIRECTORY_NAME: Final = "tiles"

type Coordinates = tuple[float, float]
"""Latitude and longitude, in degrees."""


class EdgeProperties(msgspec.Struct, gc=False):
    """An edge's identifiers, and the seconds and cost from its far end to the destination."""

    edge_id: int
    pred_edge_id: int
    duration: float
    cost: float


class ExpandedEdge(msgspec.Struct, gc=False):
    """A directed edge. `geometry` is a GeoJSON line that runs against the direction of travel."""

    geometry: msgspec.Raw
    properties: EdgeProperties


class _Expansion(msgspec.Struct):
    features: list[ExpandedEdge]


@dataclass(frozen=True)
class RoutingEngine:
    """Valhalla's graph in `directory`, queried with its default car profile.

    Valhalla is given only relative ASCII paths, because it opens files through the narrow-character
    API, which cannot name every directory on Windows.
    """

    directory: Path

    def build_graph(self) -> None:
        """Build the graph from the file `EXTRACT_NAME` in `directory`.

        Raises:
            InputError: Valhalla failed; the message quotes its error.
        """
        (self.directory / _TILE_DIRECTORY_NAME).mkdir()
        write_atomically(self.directory / _CONFIG_NAME, json.dumps(_create_config()).encode())
        # The launcher requires its program on PATH, which an inactive environment does not give.
        search_path = os.pathsep.join([str(valhalla.PYVALHALLA_DIR / "bin"), *os.get_exec_path()])
        launcher = [sys.executable, "-m", "valhalla", "valhalla_build_tiles"]
        process = subprocess.run(
            [*launcher, "-c", _CONFIG_NAME, EXTRACT_NAME],
            cwd=self.directory,
            env=os.environ | {"PATH": search_path, "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if process.returncode:
            # The launcher's last line repeats the command; Valhalla's own error precedes it.
            lines = process.stderr.strip().splitlines() or [f"exit status {process.returncode}"]
            cause = lines[-2:][0].strip().removeprefix("what():").strip()
            raise InputError(f"Valhalla could not build a road graph: {cause}")

    def find_road_points(self, position: Coordinates) -> list[Coordinates]:
        """Return the points on roads at which Valhalla may end a drive to `position`.

        They include the nearest point of the connected network, however far away it is.
        """
        request = {"locations": [_to_location(position)]}
        edges = json.loads(self._query("locate", request))[0]["edges"] or []
        return [(edge["correlated_lat"], edge["correlated_lon"]) for edge in edges]

    def expand_towards(self, destination: Coordinates) -> list[ExpandedEdge]:
        """Return every directed edge within `MAX_DRIVE_MINUTES` of `destination`."""
        request = {
            "action": "isochrone",
            "reverse": True,
            "dedupe": True,
            "generalize": 0,  # Simplified shapes would snap a position to the wrong road.
            "locations": [_to_location(destination)],
            "contours": [{"time": MAX_DRIVE_MINUTES}],
            "expansion_properties": list(EdgeProperties.__struct_fields__),
        }
        return msgspec.json.decode(self._query("expansion", request), type=_Expansion).features

    def create_actor(self) -> Any:
        """Return a `valhalla.Actor`, which must be used with `directory` as working directory."""
        return valhalla.Actor(_CONFIG_NAME)

    def _query(self, action: str, request: dict[str, Any]) -> str:
        # A second expansion on one actor crashes pyvalhalla 3.9, so each query has its own.
        with chdir(self.directory):
            try:
                query = getattr(self.create_actor(), action)
                return str(query(json.dumps(request | {"costing": "auto"})))
            except valhalla.ValhallaError as error:
                raise InputError(f"Valhalla's {action} query failed: {error}") from error


def create_matrix_request(origin: Coordinates, destinations: Sequence[Coordinates]) -> str:
    """Return the JSON request for Valhalla's own times from `origin` to `destinations`."""
    targets = [_to_location(destination) for destination in destinations]
    return json.dumps({"sources": [_to_location(origin)], "targets": targets, "costing": "auto"})


def _to_location(position: Coordinates) -> dict[str, float]:
    return {"lat": position[0], "lon": position[1]}


def _create_config() -> dict[str, Any]:
    config: dict[str, Any] = copy.deepcopy(valhalla.get_config(tile_extract="", tile_dir=""))
    del config["statsd"]  # It would send metrics to a socket.
    for key in ("tile_extract", "traffic_extract", "admin", "landmarks", "timezone"):
        del config["mjolnir"][key]
    for key in ("transit_dir", "transit_feeds_dir"):
        del config["mjolnir"][key]
    config["additional_data"] = {}
    config["mjolnir"]["tile_dir"] = _TILE_DIRECTORY_NAME
    config["service_limits"]["isochrone"]["max_time_contour"] = MAX_DRIVE_MINUTES
    return config
