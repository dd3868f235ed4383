"""Reduces an extract's named elements to the entries of the place index."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final

import numpy as np
import shapely
from msgspec import structs

from models.region.places import Place
from models.region.projection import Projection
from training.region.geometry import Geometries

CLUSTER_RADIUS_METRES: Final = 1500
"""Elements of one name become one entry within this radius; a long road keeps several."""
_MAX_LOCALITY_METRES: Final = 10_000
_CITY_RANK: Final = 0
_TOWN_RANK: Final = 1
_VILLAGE_RANK: Final = 2
_SUBURB_RANK: Final = 3


def build_place_index(elements: Sequence[Place], projection: Projection) -> list[Place]:
    """Return one place for each cluster of same-named `elements`, with localities, by rank."""
    groups: defaultdict[tuple[int, str], list[Place]] = defaultdict(list)
    for element in elements:
        groups[element.rank, element.name].append(element)
    places = [
        place
        for key in sorted(groups)
        for place in _select_representatives(groups[key], projection)
    ]
    points = np.array(
        [shapely.Point(projection.project(place.latitude, place.longitude)) for place in places]
    )
    localities = _find_nearest_names(places, points, _SUBURB_RANK)
    municipalities = _find_nearest_names(places, points, _VILLAGE_RANK)
    towns = _find_nearest_names(places, points, _TOWN_RANK)
    cities = _find_nearest_names(places, points, _CITY_RANK)
    entries = []
    for place, locality, municipality, town, city in zip(
        places, localities, municipalities, towns, cities, strict=True
    ):
        if place.rank <= _SUBURB_RANK:
            locality = {_VILLAGE_RANK: town, _SUBURB_RANK: city or town}.get(place.rank, "")
        aliases = " ".join(sorted({place.aliases, municipality, town, city} - {"", locality}))
        latitude, longitude = round(place.latitude, 6), round(place.longitude, 6)
        entries.append(
            Place(place.name, locality, place.kind, latitude, longitude, place.rank, aliases)
        )
    return entries


def _select_representatives(elements: Sequence[Place], projection: Projection) -> list[Place]:
    """Cluster `elements` greedily, and return the one nearest to each cluster's centre."""
    positions = np.array(
        [complex(*projection.project(place.latitude, place.longitude)) for place in elements]
    )
    remaining, representatives = np.arange(len(elements)), []
    while len(remaining):
        is_near = np.abs(positions[remaining] - positions[remaining[0]]) <= CLUSTER_RADIUS_METRES
        members, remaining = remaining[is_near], remaining[~is_near]
        central = members[np.abs(positions[members] - positions[members].mean()).argmin()]
        aliases = " ".join(sorted({elements[int(index)].aliases for index in members})).strip()
        representatives.append(structs.replace(elements[int(central)], aliases=aliases))
    return representatives


def _find_nearest_names(places: Sequence[Place], points: Geometries, max_rank: int) -> list[str]:
    """Return, for each place, the name of the nearest settlement up to `max_rank`, or ""."""
    names = [""] * len(places)
    settlement_count = sum(place.rank <= max_rank for place in places)
    if settlement_count:
        tree = shapely.STRtree(points[:settlement_count])
        pairs = tree.query_nearest(points, _MAX_LOCALITY_METRES, all_matches=False)
        for index, settlement in pairs.T.tolist():
            names[index] = places[settlement].name
    return names
