"""Hides small patient counts so that subtraction from a published total cannot recover them.

A hidden count is known only to lie in a range. One large count of the same total is therefore
published as the range that the total and the other cells already imply.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from training.arrays import MIN_CELL_COUNT


@dataclass(frozen=True)
class CountRange:
    """A count `value`, of which a report may reveal only that it lies from `low` to `high`."""

    value: int
    low: int
    high: int

    @classmethod
    def from_count(cls, count: int) -> Self:
        """Return `count` exactly, or as the range 1 to `MIN_CELL_COUNT - 1` if it lies in that."""
        if 0 < count < MIN_CELL_COUNT:
            return cls(count, 1, MIN_CELL_COUNT - 1)
        return cls(count, count, count)

    @property
    def is_exact(self) -> bool:
        """Whether the count may be published as it is."""
        return self.low == self.high

    def widen_range(
        self, addends: Iterable[CountRange], subtrahends: Iterable[CountRange] = ()
    ) -> Self:
        """Return this count's range, if only `self + sum(addends) - sum(subtrahends)` is known."""
        low, high = self.low, self.high
        for each in addends:
            low, high = low + each.value - each.high, high + each.value - each.low
        for each in subtrahends:
            low, high = low + each.low - each.value, high + each.high - each.value
        return type(self)(self.value, max(low, 0), high)

    def __str__(self) -> str:
        if self.is_exact:
            return f"{self.value:,}"
        if (self.low, self.high) == (1, MIN_CELL_COUNT - 1):
            return f"<{MIN_CELL_COUNT}"
        return f"{self.low:,}\u00a0to\u00a0{self.high:,}"


def widen_complement(cells: Sequence[CountRange], index: int | None = None) -> list[CountRange]:
    """Return `cells`, whose sum is published, with one of them widened to cover the hidden ones.

    That is the cell at `index`; by default, the largest exact cell.
    """
    cells = list(cells)
    exact_indices = [position for position, cell in enumerate(cells) if cell.is_exact]
    if exact_indices:
        if index is None:
            index = max(exact_indices, key=lambda position: cells[position].value)
        cells[index] = cells[index].widen_range(cells[:index] + cells[index + 1 :])
    return cells


def hide_small_counts(counts: Iterable[int]) -> list[CountRange]:
    """Return the publishable ranges of `counts`, whose sum is published."""
    return widen_complement([CountRange.from_count(int(count)) for count in counts])


def hide_small_cells(table: Sequence[Sequence[int]]) -> list[list[CountRange]]:
    """Return the publishable ranges of `table`, whose row and column sums are published."""
    largest_index = max(range(len(table)), key=lambda index: sum(table[index]))
    columns = zip(*map(hide_small_counts, table), strict=True)
    widened = (widen_complement(column, largest_index) for column in columns)
    return [list(row) for row in zip(*widened, strict=True)]


def hide_small_steps(
    steps: Sequence[tuple[str, int]], later_steps: Sequence[tuple[str, int]] = ()
) -> list[CountRange]:
    """Return the publishable ranges of the counts in `steps`, a flow whose result is published.

    A step with a reason, as in "Left out: no label", removes records, and any other adds them.
    `later_steps` remove further records before that result.
    """
    cells = [CountRange.from_count(count) for _, count in steps]
    source_indices = [index for index, (title, _) in enumerate(steps) if ": " not in title]
    if not source_indices:
        return cells
    largest_index = max(source_indices, key=lambda index: cells[index].value)
    added = [cells[index] for index in source_indices if index != largest_index]
    removed = [CountRange.from_count(n) for title, n in (*steps, *later_steps) if ": " in title]
    cells[largest_index] = cells[largest_index].widen_range(added, removed)
    return cells
