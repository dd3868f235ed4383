"""The problems that stop a cohort run. They are collected, so that one run reports them all."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ingest.core.errors import InputError


@dataclass(frozen=True)
class CohortProblem:
    """An error, and what a draft mapping can offer for it."""

    error: InputError
    header: str = ""
    """The header of the column that needs a mapping; empty if a mapping cannot help."""
    target: str = ""
    """The proposed entry for `header` under `[columns]`."""
    codes_key: str = ""
    """The table under `[codes]` that `codes` belong in."""
    codes: tuple[str, ...] = ()
    """The column's values whose meaning the user must give."""
    hint: str = ""
    """A comment for the draft."""


class CohortProblemsError(InputError):
    """Every problem of a run. As an `InputError`, it describes the last."""

    def __init__(self, problems: Sequence[CohortProblem], unused_headers: Sequence[str]) -> None:
        last = problems[-1].error
        super().__init__(last.cause, last.source, last.location)
        self.problems = tuple(problems)
        self.unused_headers = tuple(unused_headers)


class ProblemCollector:
    """Collects problems, keeping the first for each column of each table."""

    def __init__(self) -> None:
        self._problems: dict[object, CohortProblem] = {}

    def add(self, problem: CohortProblem, table_key: object = None) -> None:
        """Record `problem`, which was found in the table that `table_key` identifies."""
        key = (table_key, problem.header) if problem.header else str(problem.error)
        self._problems.setdefault(key, problem)

    @contextmanager
    def catch_errors(self) -> Generator[None]:
        """Record an `InputError` that the block raises, and continue after the block."""
        try:
            yield
        except InputError as error:
            self.add(CohortProblem(error))

    def raise_if_any(self, unused_headers: Sequence[str] = ()) -> None:
        """Raise `CohortProblemsError` with `unused_headers`, for a draft, if there is a problem."""
        if self._problems:
            raise CohortProblemsError(list(self._problems.values()), unused_headers)
