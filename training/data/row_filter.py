"""Noisy Bloom filters that reveal whether many rows were in a table, but not any single row.

A filter has one hash function. A row of the table matches it with probability `RECALL`, and any
other combination of values with probability `FALSE_POSITIVE_RATE`. A match is therefore weak
evidence about one row, and enumerating candidate rows returns an eighth of the candidates.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Final

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.inference.probability import Float64Array
from training.arrays import IndexArray

type Hashes = NDArray[np.uint64]
type CellHashes = Mapping[str, Hashes]

RECALL: Final = 0.75
FALSE_POSITIVE_RATE: Final = 0.125
_MIN_Z_SCORE: Final = 4.5
_MAX_COINCIDENCE_RATE: Final = 0.3
_COINCIDENCE_MARGIN: Final = 1.25  # Other patients may be more typical than the table's own.
_MIN_EXCESS_SURPRISAL_BITS: Final = 1
_MIN_BIT_COUNT: Final = 1024


class RowFilter(msgspec.Struct, frozen=True):
    """A filter over the values of `columns`."""

    columns: tuple[str, ...]
    bits: bytes
    coincidence_rate: float
    """Upper estimate of the probability that a new patient equals an inserted row by chance."""
    recall: float
    """The fraction of the table's rows that were inserted."""


def hash_cells(name: str, values: Float64Array | Sequence[str]) -> Hashes:
    """Return a hash of each cell of column `name`; numbers are compared as float32."""
    if isinstance(values, np.ndarray):
        values = np.nan_to_num(values + 0.0, nan=np.inf).astype(np.float32)  # One zero, one NaN.
    codes, distinct = pd.factorize(pd.Series(values))
    texts = (value if isinstance(value, str) else float(value).hex() for value in distinct)
    digests = b"".join(hashlib.sha256(f"{name}\0{text}".encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, dtype="<u8")[codes]


def compute_surprisal(hashes: Hashes) -> Float64Array:
    """Return -log2 of the relative frequency of each element's value."""
    return -np.log2(_count_occurrences(hashes) / len(hashes))


def combine_hashes(cells: CellHashes, columns: Sequence[str]) -> Hashes:
    """Return each row's key: the sum modulo 2**64 of its cell hashes in `columns`."""
    return np.asarray(np.sum([cells[name] for name in columns], axis=0, dtype=np.uint64))


def build_filter(
    cells: CellHashes, columns: Sequence[str], patients: IndexArray, min_coincidence_rate: float = 0
) -> RowFilter | None:
    """Return a filter over `columns`, or None if they vary too little to identify rows.

    `patients` numbers each row's patient, so that a repeated row is not counted as a coincidence.
    """
    all_keys = combine_hashes(cells, columns)
    is_first = ~pd.DataFrame({"key": all_keys, "patient": patients}).duplicated().to_numpy()
    keys = all_keys[is_first]
    # Rows of common values could be guessed, and new patients would repeat them.
    surprisal = np.sum([compute_surprisal(cells[name][is_first]) for name in columns], axis=0)
    is_rare = surprisal >= math.log2(len(keys)) + _MIN_EXCESS_SURPRISAL_BITS
    # Good-Turing: a new row repeats the table as often as a row of the table repeats the others.
    repeat_count = int((is_rare & (_count_occurrences(keys) > 1)).sum())
    upper_count = _COINCIDENCE_MARGIN * repeat_count + 2 * math.sqrt(2 * repeat_count)
    coincidence_rate = max(upper_count / len(keys), min_coincidence_rate)
    if is_rare.mean() < 0.5 or coincidence_rate > _MAX_COINCIDENCE_RATE:
        return None
    # The seed depends on every row and is not stored: the noise is reproducible, yet secret.
    rare_keys = np.unique(keys[is_rare])
    rng = np.random.default_rng(int.from_bytes(hashlib.sha256(rare_keys.tobytes()).digest()))
    inserted = rng.permutation(rare_keys)[: round(RECALL * len(rare_keys))]
    bit_count = 8 * math.ceil(max(len(inserted) / FALSE_POSITIVE_RATE, _MIN_BIT_COUNT) / 8)
    bits = np.zeros(bit_count, dtype=bool)
    bits[inserted % np.uint64(bit_count)] = True
    padding_count = round(FALSE_POSITIVE_RATE * bit_count) - int(bits.sum())
    bits[rng.permutation(np.flatnonzero(~bits))[:padding_count]] = True
    return RowFilter(
        columns=tuple(columns),
        bits=np.packbits(bits).tobytes(),
        coincidence_rate=round(coincidence_rate, 4),
        recall=round(RECALL * float(is_rare.mean()), 3),
    )


def estimate_shared_rows(filters: Sequence[RowFilter], cells: CellHashes) -> int:
    """Return about how many rows of `cells` were in the table that `filters` were built from.

    The result is 0 unless the matches exceed chance, in one filter or in all of them together.
    """
    counts = [_count_matches(row_filter, cells) for row_filter in filters]
    if not any(map(_exceeds_chance, (*([count] for count in counts), counts))):
        return 0
    # An edited column leaves only some filters intact. The highest single estimate is biased
    # upwards by noise, so pool the best-matching filters that maximise the z-score.
    ranked = sorted(counts, key=lambda count: -count.excess)
    intact = max((ranked[: size + 1] for size in range(len(ranked))), key=_compute_z_score)
    excess = sum(count.excess for count in intact)
    return round(excess / sum(count.excess_per_shared_row for count in intact))


class _MatchCount(msgspec.Struct, frozen=True):
    excess: float
    noise_variance: float
    coincidence_variance: float
    excess_per_shared_row: float


def _exceeds_chance(counts: Sequence[_MatchCount]) -> bool:
    return bool(counts) and _compute_z_score(counts) > _MIN_Z_SCORE


def _compute_z_score(counts: Sequence[_MatchCount]) -> float:
    # The filters' false positives are independent; their coincidences need not be.
    variance = sum(count.noise_variance for count in counts)
    variance += sum(math.sqrt(count.coincidence_variance) for count in counts) ** 2
    excess = sum(count.excess for count in counts) - 1  # 1 corrects for binomial skew.
    return excess / math.sqrt(variance) if variance else 0.0


def _count_matches(row_filter: RowFilter, cells: CellHashes) -> _MatchCount:
    keys = np.unique(combine_hashes(cells, row_filter.columns))
    bits = np.unpackbits(np.frombuffer(row_filter.bits, dtype=np.uint8))
    match_count = int(bits[keys % np.uint64(len(bits))].sum())
    coincidence = RECALL * row_filter.coincidence_rate * (1 - FALSE_POSITIVE_RATE)
    return _MatchCount(
        excess=match_count - len(keys) * (FALSE_POSITIVE_RATE + coincidence),
        noise_variance=len(keys) * FALSE_POSITIVE_RATE * (1 - FALSE_POSITIVE_RATE),
        coincidence_variance=len(keys) * coincidence * (1 - coincidence),
        excess_per_shared_row=row_filter.recall * (1 - FALSE_POSITIVE_RATE) - coincidence,
    )


def _count_occurrences(hashes: Hashes) -> IndexArray:
    codes = pd.factorize(hashes)[0]
    return np.bincount(codes)[codes]
