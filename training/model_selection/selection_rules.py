"""Named rules that select one candidate from cross-validated scores."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from models.inference.probability import Float64Array


class CandidateScores:
    """The candidates' scores, higher being better, and their sampling errors.

    `get_replicates(index)` returns one candidate's score in each bootstrap resample. It must use
    the same resamples for every candidate, and is called only if a rule needs an error.
    """

    def __init__(self, values: ArrayLike, get_replicates: Callable[[int], Float64Array]) -> None:
        self.values = np.asarray(values, dtype=np.float64)
        self._get_replicates = cache(get_replicates)
        self._paired_errors: dict[tuple[int, int], float] = {}

    @classmethod
    def from_replicates(cls, values: ArrayLike, replicates: Float64Array) -> Self:
        """Return the scores for precomputed `replicates` of shape [resamples, candidates]."""
        return cls(values, lambda index: replicates[:, index])

    @property
    def best_index(self) -> int:
        """The index of the highest score; the first, if several are equal."""
        return int(self.values.argmax())

    def take(self, indices: Sequence[int]) -> CandidateScores:
        """Return the scores of the candidates at `indices`."""
        return CandidateScores(
            self.values[list(indices)], lambda index: self._get_replicates(indices[index])
        )

    def with_values(self, values: Float64Array) -> Self:
        """Return scores with other `values` and the same standard errors."""
        scores = copy(self)
        scores.values = values
        return scores

    def compute_standard_error(self, index: int) -> float:
        """Return the bootstrap standard error of the score at `index`."""
        return float(np.nanstd(self._get_replicates(index)))

    def compute_paired_error(self, first: int, second: int) -> float:
        """Return the bootstrap standard error of the difference between two candidates' scores."""
        if (first, second) not in self._paired_errors:
            differences = self._get_replicates(first) - self._get_replicates(second)
            self._paired_errors[first, second] = float(np.nanstd(differences))
        return self._paired_errors[first, second]


class SelectionRule(Protocol):
    """A policy for the winner of a comparison."""

    def select(self, scores: CandidateScores) -> int:
        """Return the index of the selected candidate."""


@dataclass(frozen=True)
class HighestScore:
    """Selects the candidate with the highest score; the first, if several are equal."""

    def select(self, scores: CandidateScores) -> int:
        """Return the index of the selected candidate."""
        return scores.best_index


@dataclass(frozen=True, kw_only=True)
class KeepFirstUnlessBeaten:
    """Selects the first candidate, the default, unless the best one's gain exceeds both limits."""

    standard_errors: float = 0.0
    """The limit in paired standard errors of the gain."""
    margin: float = 0.0
    """The limit in units of the score."""

    def select(self, scores: CandidateScores) -> int:
        """Return the index of the selected candidate."""
        best = scores.best_index
        if not scores.values[best] > scores.values[0] + self.margin:
            return 0
        if not self.standard_errors:
            return best
        limit = self.standard_errors * scores.compute_paired_error(best, 0)
        return 0 if scores.values[best] - scores.values[0] <= limit else best


@dataclass(frozen=True, kw_only=True)
class SimplestWithinStandardError:
    """Selects the simplest candidate whose score is within one standard error of the best."""

    paired: bool
    """Whether the error is that of each difference from the best, or of the best score itself."""
    complexities: Sequence[Any] | None = None
    """A sort key for each candidate, lowest being simplest; None takes them in the order given.
    Of equally complex candidates, the one with the higher score is selected."""

    def select(self, scores: CandidateScores) -> int:
        """Return the index of the selected candidate."""
        complexities, values = self.complexities or range(len(scores.values)), scores.values
        return min(self.list_tied(scores), key=lambda index: (complexities[index], -values[index]))

    def list_tied(self, scores: CandidateScores) -> list[int]:
        """Return the indices of the candidates within one standard error of the best, in order."""
        best, values = scores.best_index, scores.values
        indices = range(len(values))
        if self.paired:
            errors = [scores.compute_paired_error(best, index) for index in indices]
        else:
            errors = [scores.compute_standard_error(best)] * len(values)
        tied = [index for index in indices if values[index] >= values[best] - errors[index]]
        return tied or [best]
