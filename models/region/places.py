"""The index of settlements, streets and landmarks, and its search."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Final, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ingest.core.text import fold_case_and_accents
from models.region.manifest import Latitude, Longitude
from models.region.projection import Projection

type PlaceKind = Literal["settlement", "street", "landmark"]

MAX_QUERY_LENGTH: Final = 200
_WORD: Final = re.compile(r"[^\W\d_]+|\d+")
_UNACCENTED_LETTERS: Final = str.maketrans(
    {"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "·": ""}
)
# Abbreviations that are not a prefix of their word.
_ABBREVIATIONS: Final = {
    "avda": "av",
    "ctra": "carretera",
    "pza": "pla",
    "plza": "pla",
    "gta": "glorieta",
    "sta": "santa",
    "rd": "road",
}
_OPTIONAL_WORDS: Final = frozenset(
    ["c", "calle", "de", "del", "el", "la", "las", "los", "n", "no", "km"]
)


class Place(Struct, frozen=True, array_like=True, gc=False):
    """A named point.

    Attributes:
        locality: The nearest settlement, which need not contain it, or "" if there is none.
        rank: The importance on a map, from 0 for a city.
        aliases: Other names that find it, such as a road number.
    """

    name: str
    locality: str
    kind: PlaceKind
    latitude: Latitude
    longitude: Longitude
    rank: int = 0
    aliases: str = ""


class PlaceIndex:
    """Finds `places`, which are sorted by rank, by name or by position."""

    def __init__(self, places: Sequence[Place], projection: Projection) -> None:
        self.places = places
        self._projection = projection
        x, y = projection.project(
            np.array([place.latitude for place in places]),
            np.array([place.longitude for place in places]),
        )
        self.positions: NDArray[np.complex128] = x + 1j * y
        self.ranks = np.array([place.rank for place in places])

    @cached_property
    def _search_keys(self) -> list[str]:
        """Each place's words between spaces, with "|" after those of its name."""
        return [
            f" {_normalize_words(place.name)} | "
            f"{_normalize_words(f'{place.aliases} {place.locality}')} "
            for place in self.places
        ]

    def search(
        self, query: str, limit: int = 20, near: tuple[float, float] | None = None
    ) -> list[Place]:
        """Return up to `limit` places in which every word of `query` starts a word.

        Case, accents and word order are ignored. If nothing matches, house numbers and articles
        are dropped and a word may match inside another. Exact names come first, then matches in
        the name alone, then shorter names, then places nearer to `near` (latitude, longitude).
        """
        words = _normalize_words(query[:MAX_QUERY_LENGTH]).split()
        expanded = [_ABBREVIATIONS.get(word, word) for word in words]
        required = [word for word in expanded if not word.isdigit() and word not in _OPTIONAL_WORDS]
        for terms in (
            _to_prefix_terms(words),
            _to_prefix_terms(expanded),
            _to_prefix_terms(required),
            required,
        ):
            if matches := self._find_matches(terms):
                return [self.places[index] for index in self._sort(matches, terms, near)[:limit]]
        return []

    def describe_position(self, latitude: float, longitude: float) -> str | None:
        """Return the nearest place and its locality, or None if there is none within 2 km."""
        distances = self._measure_distances((latitude, longitude))
        if not len(distances) or not distances.min() <= 2000:
            return None
        place = self.places[int(distances.argmin())]
        return ", ".join(filter(None, [place.name, place.locality]))

    def _find_matches(self, terms: list[str]) -> list[int]:
        keys = self._search_keys
        matches: Sequence[int] = range(len(keys) if terms else 0)
        for term in sorted(terms, key=len, reverse=True):
            matches = [index for index in matches if term in keys[index]]
        return list(matches)

    def _sort(
        self, matches: list[int], terms: list[str], near: tuple[float, float] | None
    ) -> list[int]:
        tie_breakers = (self.ranks if near is None else self._measure_distances(near)).tolist()
        words = sorted(term.strip() for term in terms)

        def get_sort_key(index: int) -> tuple[bool, int, bool, int, float]:
            name = self._search_keys[index].partition("|")[0]
            return (
                sorted(name.split()) != words,
                sum(term not in name for term in terms),
                self.places[index].kind != "settlement",
                name.count(" "),
                tie_breakers[index],
            )

        return sorted(matches, key=get_sort_key)

    def _measure_distances(self, position: tuple[float, float]) -> NDArray[np.float64]:
        return np.abs(self.positions - complex(*self._projection.project(*position)))


def _normalize_words(text: str) -> str:
    return " ".join(_WORD.findall(fold_case_and_accents(text).translate(_UNACCENTED_LETTERS)))


def _to_prefix_terms(words: list[str]) -> list[str]:
    """Return substrings of a search key that match the start of a word, or a whole number."""
    return [f" {word} " if word.isdigit() else f" {word}" for word in words]
