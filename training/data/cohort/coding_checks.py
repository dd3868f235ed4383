"""Checks that stop a run when a table's own coding would bias the cohort."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Final

from ingest.core.errors import InputError
from ingest.core.text import truncate_for_message
from ingest.outcomes import DIAGNOSES_CONTRADICT, LVO_COLUMNS, STROKE_TYPE, STROKE_TYPE_COLUMNS
from ingest.parsing.field_names import normalize_name
from ingest.parsing.scalars import is_missing, is_number, normalize_code, parse_flag, parse_number
from ingest.parsing.values import parse_value
from ingest.schema.catalogue import FIELDS
from ingest.tables.cell_grid import CellError
from ingest.tables.table import Table
from ingest.tables.visits import find_first_column
from training.data.cohort.mapping import (
    STUDY_COLUMNS,
    TREATMENTS,
    ColumnMapping,
    find_mapped_column,
)
from training.data.cohort.problems import CohortProblem
from training.data.cohort.records import VisitRecord
from training.data.missing_codes import find_missing_codes

_LABEL_COLUMNS: Final = {
    "diagnosis": ("diagnosis",),
    "stroke_type": STROKE_TYPE_COLUMNS,
    "lvo": LVO_COLUMNS,
}
_FLAG_TARGETS: Final = ("lvo", *TREATMENTS)
_MAX_CODES: Final = dict.fromkeys(_FLAG_TARGETS, 1) | {
    name: 1 if field.kind == "flag" else len(field.levels) - 1
    for name, field in FIELDS.items()
    if field.kind == "flag" or 0 in field.levels
}
# Assumptions: more distinct unknown diagnoses than this are a coding scheme, not typing errors.
_MAX_UNKNOWN_COUNT: Final = 2
_MAX_UNKNOWN_FRACTION: Final = 0.02
# A column with more distinct values is free text, which a draft must not copy.
_MAX_DRAFT_CODES: Final = 40


class CodingChecker:
    """Finds the coding problems of one `table`. Create it before `mapping`'s codes are applied."""

    def __init__(self, table: Table, mapping: ColumnMapping) -> None:
        self._table = table
        self._mapping = mapping
        self._raw_cells = dict(table.cells)
        self._codes_keys = {find_mapped_column(table, key): key for key in mapping.codes}

    def check_study_columns(self) -> Iterator[CohortProblem]:
        """Yield a problem for each Madrid study column whose coding the mapping does not give."""
        targets = {normalize_name(header): name for header, name in STUDY_COLUMNS.items()}
        mapped = set(map(normalize_name, self._mapping.columns))
        for name in self._raw_cells:
            header = self._table.headers[name]
            values = self._list_uncoded_values(name)
            if name != targets.get(normalize_name(header)) or not values:
                continue
            is_mapped = normalize_name(header) in mapped
            if name == "madrid_direct":
                if not is_mapped and name not in self._codes_keys:
                    yield self._describe_recorded_total(name, values)
                continue
            is_self_explanatory = all(
                _is_flag(name, value) and (is_mapped or not is_number(value)) for value in values
            )
            if not is_self_explanatory:
                cause = (
                    f"the study did not publish this column's coding; to read it as {name}, give "
                    f'each value as "yes", "no" or "" under [codes.{header}], or map it to "ignore"'
                )
                yield self._build_problem(name, cause, values, target=name)

    def check_one_based_codes(self) -> Iterator[CohortProblem]:
        """Yield a problem for each column whose codes start at 1 instead of 0.

        If 1 is no and 2 is yes, each 2 would be emptied as invalid and each no read as yes.
        """
        for target, max_code in _MAX_CODES.items():
            if name := find_mapped_column(self._table, target):
                texts = Counter(self._table.get_texts(name).tolist())
                codes = {parse_number(text): n for text, n in texts.items() if is_number(text)}
                if codes.get(max_code + 1, 0) > 1 and 0 not in codes:
                    cause = (
                        f"its codes seem to run from 1 to {max_code + 1}, and Ictus's run from 0 "
                        f"to {max_code}; a mapping file can give them, under [codes.{target}]"
                    )
                    yield self._build_problem(name, cause, self._list_uncoded_values(name))

    def check_missing_codes(self) -> Iterator[CohortProblem]:
        """Yield a problem for each missing-value code that its field's range would let through.

        An age of 99 would be written as 90, where training could no longer detect it. Columns for
        which the mapping gives codes are skipped.
        """
        for name in self._table.names:
            if name not in FIELDS or FIELDS[name].kind != "number" or name in self._codes_keys:
                continue
            low, high = FIELDS[name].bounds
            counts = {
                f"{code:g}": count
                for code, count in find_missing_codes(self._table, name).items()
                if low <= code <= high and count > 1
            }
            if counts:
                code, count = next(iter(counts.items()))
                cause = (
                    f"{code} looks like a missing-value code ({count:,} rows); in a mapping file, "
                    f'under [codes.{name}], write "{code}" = "" or, if it is real, '
                    f'"{code}" = "{code}"'
                )
                yield self._build_problem(name, cause, counts)

    def check_diagnoses(
        self, records: Mapping[int, VisitRecord], run_counts: Counter[tuple[str, str]]
    ) -> Iterator[CohortProblem]:
        """Mark the `records` (by row number) whose diagnosis has a cell error.

        Yield a problem if the table has many unknown values, or if one occurs twice in the run,
        whose `run_counts` are updated. Dropping a class would skew the case mix.
        """
        max_count = max(_MAX_UNKNOWN_COUNT, _MAX_UNKNOWN_FRACTION * len(self._table))
        for target, spellings in _LABEL_COLUMNS.items():
            if not (name := find_first_column(self._table, spellings)):
                continue
            errors = self._list_cell_errors(name)
            for error in errors:
                records[error.row].has_unusable_diagnosis = True
            unknown = [error for error in errors if error.cause != DIAGNOSES_CONTRADICT]
            # The cause quotes the cell, so equal causes are equal values.
            run_counts.update((target, normalize_name(error.cause)) for error in unknown)
            for error in unknown:
                count = run_counts[target, normalize_name(error.cause)]
                if count > 1 or len(unknown) > max_count:
                    extent = (
                        f"{count:,} rows have this value"
                        if count > 1
                        else f"{len(unknown):,} rows have unknown values"
                    )
                    cause = (
                        f"{error.cause} ({extent}, and leaving them out would skew the case mix; "
                        f"a mapping file can give their meaning, under [codes.{target}])"
                    )
                    values = self._list_uncoded_values(name, unknown)
                    yield self._build_problem(name, cause, values, record=records[error.row])
                    break

    def check_invalid_columns(self, records: Mapping[int, VisitRecord]) -> Iterator[CohortProblem]:
        """Yield a problem for each column of mostly invalid cells, which has another coding."""
        for name in self._table.names:
            errors = self._list_cell_errors(name)
            valid_count = sum(map(bool, self._table.get_texts(name))) if errors else 0
            if len(errors) > max(valid_count, 1):
                cause = (
                    f"{errors[0].cause} ({len(errors)} of {len(errors) + valid_count} cells in "
                    "this column cannot be used; a mapping file can give its codes or date_order, "
                    "or ignore it)"
                )
                values = self._list_uncoded_values(name) if self._list_levels(name) else []
                yield self._build_problem(name, cause, values, record=records[errors[0].row])

    def _list_cell_errors(self, name: str) -> list[CellError]:
        header = self._table.headers[name]
        return [error for error in self._table.cell_errors or () if error.column == header]

    def _list_uncoded_values(self, name: str, errors: Sequence[CellError] = ()) -> list[str]:
        """Return the distinct cells of column `name` that no code covers; with `errors`, theirs."""
        cells = self._raw_cells.get(name, self._table.cells[name])
        texts = cells.get_distinct_texts()
        if errors:
            indices = self._table.row_numbers.searchsorted([error.row for error in errors])
            texts = [texts[code] for code in cells.codes[indices]]
        coded = set(
            map(normalize_code, self._mapping.codes.get(self._codes_keys.get(name, ""), ()))
        )
        by_key = {normalize_code(text): text for text in texts if not is_missing(text)}
        return sorted(text for key, text in by_key.items() if key not in coded)

    def _list_levels(self, name: str) -> list[str]:
        """Return the values of a coded column `name`; none for a number, a time or a text."""
        if name == find_mapped_column(self._table, STROKE_TYPE.name):
            return list(map(str, STROKE_TYPE.levels))
        is_flag = any(name == find_mapped_column(self._table, each) for each in _FLAG_TARGETS)
        if is_flag or (name in FIELDS and FIELDS[name].kind == "flag"):
            return ["yes", "no"]
        return list(map(str, FIELDS[name].levels)) if name in FIELDS else []

    def _describe_recorded_total(self, name: str, values: Iterable[str]) -> CohortProblem:
        header = self._table.headers[name]
        numbers = sorted(parse_number(value) for value in values if is_number(value))
        extent = f" (its values run from {numbers[0]:g} to {numbers[-1]:g})" if numbers else ""
        cause = (
            f"the study did not publish this column's coding{extent}; if it is the Madrid-DIRECT "
            f'total, write {header} = "{name}" under [columns], and any code for missing under '
            f"[codes.{header}]"
        )
        hint = f"check that no value is a code for missing{extent}"
        error = InputError(cause, self._table.source, f"column {header}")
        return CohortProblem(error, header, target=name, hint=hint)

    def _build_problem(
        self,
        name: str,
        cause: str,
        values: Iterable[str],
        *,
        target: str = "",
        record: VisitRecord | None = None,
    ) -> CohortProblem:
        header, codes = self._table.headers[name], tuple(values)
        source = str(record.source) if record else self._table.source
        error = InputError(cause, source, f"column {truncate_for_message(header)}")
        if not 0 < len(codes) <= _MAX_DRAFT_CODES:
            return CohortProblem(error, header, hint="correct this column, or ignore it")
        levels = ", ".join(self._list_levels(name)) or "the number itself"
        return CohortProblem(
            error,
            header,
            target=target,
            codes_key=self._codes_keys.get(name, header),
            codes=codes,
            hint=f'{levels}, or "" for missing',
        )


def _is_flag(name: str, text: str) -> bool:
    """Return whether `text` is a valid cell of the yes/no column `name`."""
    with suppress(InputError):
        _ = parse_value(FIELDS[name], text) if name in FIELDS else parse_flag(text)
        return True
    return False
