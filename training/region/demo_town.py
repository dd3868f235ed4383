"""Generates the invented town of the demo region."""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import count, pairwise, product
from typing import Final, NamedTuple

import numpy as np

from models.region.projection import Projection
from training.region.osm_writer import InventedMap, Point

DEMO_PROJECTION: Final = Projection(40.0, -20.0)
_BLOCK_METRES: Final = 170
_STREET_TYPES: Final = ("Calle", "Paseo", "Travesía", "Camino")
_STREET_SUBJECTS: Final = (
    "del Álamo", "de la Acacia", "del Olivo", "de la Encina", "del Castaño", "del Almendro",
    "del Jazmín", "del Romero", "de la Cigüeña", "del Ruiseñor", "del Halcón", "de la Alondra",
    "del Molino", "de la Fuente", "de la Estación", "del Mercado", "de la Muralla", "del Río",
    "del Sol", "de la Luna", "del Océano", "de la Montaña", "del Otoño", "de la Primavera",
)  # fmt: skip


class _Settlement(NamedTuple):
    name: str
    kind: str
    centre: complex
    radius_blocks: int
    rotation_degrees: float

    def get_junction(self, column: int, row: int) -> complex:
        """Return a junction of the street grid, which is bent so that it looks unplanned."""
        bend = complex(math.sin(row / 2.7) + math.sin(column / 1.3) / 3, math.sin(column / 3.1))
        rotation = cmath.rect(1, math.radians(self.rotation_degrees))
        return self.centre + (complex(column, row) + 0.45 * bend) * _BLOCK_METRES * rotation

    def get_gate(self, towards: complex) -> complex:
        """Return the end of a main street that is nearest to `towards`."""
        size = self.radius_blocks
        ends = ((size, 0), (-size, 0), (0, size), (0, -size))
        return min((self.get_junction(*end) for end in ends), key=lambda end: abs(end - towards))


_SETTLEMENTS: Final = (
    _Settlement("Villademo", "city", 0j, 17, 12),
    _Settlement("Los Ejemplos", "suburb", -9400 + 800j, 7, -20),
    _Settlement("Puerto Ficticio", "town", 9000 + 9000j, 8, 35),
    _Settlement("Valdeprueba", "village", -17_900 - 11_900j, 4, 5),
    _Settlement("San Simulado", "town", -26_000 - 15_500j, 8, -15),
    _Settlement("Peñainventada", "village", -31_900 - 20_950j, 3, 25),
    _Settlement("Torremuestra", "village", -6000 - 12_000j, 4, 40),
    _Settlement("Fuentensayo", "village", -22_000 + 3000j, 4, 10),
    _Settlement("Aldea del Boceto", "village", 8000 - 8000j, 3, -30),
    _Settlement("Río Supuesto", "village", -7000 + 10_000j, 3, 15),
)
# The indices of two settlements, and the class of the road between them.
_ROADS: Final = (
    (0, 1, "motorway"), (0, 2, "motorway"), (1, 3, "primary"), (3, 4, "primary"),
    (4, 5, "tertiary"), (0, 6, "secondary"), (6, 3, "tertiary"), (1, 7, "secondary"),
    (7, 4, "tertiary"), (0, 8, "secondary"), (8, 6, "tertiary"), (8, 2, "tertiary"),
    (0, 9, "secondary"), (9, 2, "tertiary"), (9, 7, "tertiary"),
)  # fmt: skip
_SPEED_LIMITS: Final = {"motorway": "100", "primary": "70", "secondary": "60", "tertiary": "50"}


def generate_demo_town() -> InventedMap:
    """Return the roads, river, railway and names of the demo region. It is deterministic."""
    town, generator = InventedMap(DEMO_PROJECTION), np.random.default_rng(0)
    for settlement in _SETTLEMENTS:
        _add_streets(town, settlement, generator)
        town.add_node(_to_point(settlement.centre), place=settlement.kind, name=settlement.name)
    for number, (first_index, second_index, highway) in zip(count(1), _ROADS):
        first, second = _SETTLEMENTS[first_index], _SETTLEMENTS[second_index]
        ends = first.get_gate(second.centre), second.get_gate(first.centre)
        points = _create_curve(ends, generator, 0.03 if highway == "motorway" else 0.07)
        tags = {"ref": f"VD-{number}", "maxspeed": _SPEED_LIMITS[highway], "oneway": "no"}
        town.add_way(points, highway=highway, **tags)
    river = (-35_000 - 17_000j, -21_000 - 7000j, -12_000 - 4000j, -3000 + 4000j, 7000 + 13_000j)
    town.add_way(_create_curve(river, generator, 0.12), waterway="river")
    railway = (-26_000 - 17_500j, -6000 - 10_500j, 3300 - 1500j, 10_500 + 7500j)
    town.add_way(_create_curve(railway, generator, 0.02), railway="rail")
    town.add_node((2700, -900), railway="station", name="Estación de Villademo")
    town.add_node((-9100, 500), amenity="nursing_home", name="Residencia Los Ejemplos")
    return town


def _add_streets(
    town: InventedMap, settlement: _Settlement, generator: np.random.Generator
) -> None:
    size = settlement.radius_blocks
    names = _iter_street_names()
    for index, is_row in product(range(-size + 1, size), (True, False)):
        half_length = round(math.sqrt(size**2 - index**2))
        if index:
            half_length = max(1, half_length - int(generator.integers(3)))
        steps = range(-half_length, half_length + 1)
        cells = [(step, index) if is_row else (index, step) for step in steps]
        points = [_to_point(settlement.get_junction(*cell)) for cell in cells]
        if index % 6 == 0:
            town.add_way(points, highway="tertiary" if index else "primary", name=next(names))
            continue
        # A missing block breaks the grid's regularity.
        gap, name = int(generator.integers(1, len(points))), next(names)
        for part in (points[:gap], points[gap:]) if size > 4 else (points,):
            if len(part) > 1:
                town.add_way(part, highway="residential", name=name)


def _iter_street_names() -> Iterator[str]:
    return (f"{kind} {subject}" for kind, subject in product(_STREET_TYPES, _STREET_SUBJECTS))


def _create_curve(
    waypoints: Sequence[complex], generator: np.random.Generator, sinuosity: float
) -> list[Point]:
    """Return a line through `waypoints` that strays by about `sinuosity` of each leg's length."""
    points = [waypoints[0]]
    for start, end in pairwise(waypoints):
        fractions = np.linspace(0, 1, int(abs(end - start) / 150) + 2)[1:]
        sideways = sum(
            generator.normal(0, sinuosity / wave**1.3) * np.sin(np.pi * wave * fractions)
            for wave in (1, 2, 3, 5, 9)
        )
        points += (start + (end - start) * (fractions + 1j * sideways)).tolist()
    return [_to_point(point) for point in points]


def _to_point(position: complex) -> Point:
    return position.real, position.imag
