"""Reading forms (tables and JSON files) and outcome tables into visit records."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ingest.core.errors import InputError
from ingest.core.text import read_text
from ingest.forms import parse_json_answers
from ingest.outcomes import LVO_COLUMNS, STROKE_TYPE_COLUMNS, read_diagnoses, read_outcomes
from ingest.parsing.field_names import (
    SIMULATED_COLUMN,
    describe_misspelling,
    find_field_name,
    normalize_name,
)
from ingest.parsing.notes.symbols import Symbol
from ingest.parsing.notes.tokens import tokenize
from ingest.parsing.patient_ids import normalize_patient_id
from ingest.parsing.scalars import parse_flag
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import FieldValue, Form
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables import build_table_from_records, read_table
from ingest.tables.table import Table
from ingest.tables.visits import (
    DATE_COLUMNS,
    TIME_OF_DAY_COLUMNS,
    Visit,
    find_first_column,
    read_visits,
)
from training.data.cohort.blood_pressure import split_blood_pressures
from training.data.cohort.coding_checks import CodingChecker
from training.data.cohort.mapping import (
    EXPORT_LINKS,
    IGNORE,
    NOTES_PREFIX,
    TREATMENTS,
    ColumnMapping,
)
from training.data.cohort.privacy import read_non_identifying_values
from training.data.cohort.problems import CohortProblem, ProblemCollector
from training.data.cohort.records import CohortLog, RecordSource, VisitRecord

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_NOTE_COLUMNS = frozenset(
    {"antecedentes", "antecedentespersonales", "tratamiento", "tratamientohabitual", "medicacion"}
    | {"enfermeria", "notasenfermeria", "history", "medicalhistory", "treatment", "medication"}
    | {"nursingnotes"}
)
_WORD_BOUNDARY = re.compile(r"[_.-]+|(?<=[a-z])(?=[A-Z])")
_GENERIC_SYMBOLS = (Symbol.SECTION, Symbol.NUMBER, Symbol.UNKNOWN)
_JOINING_COLUMNS = (*DATE_COLUMNS, *TIME_OF_DAY_COLUMNS, *STROKE_TYPE_COLUMNS, *LVO_COLUMNS)


def find_files(paths: Iterable[Path], suffixes: Sequence[str]) -> Iterator[Path]:
    """Yield each file in `paths` and, from each directory, the files with one of `suffixes`.

    Directories are searched recursively. Raises `InputError` if a path yields no file.
    """
    for path in paths:
        if not path.exists():
            raise InputError("there is no such file or folder", path)
        found = [path] if path.is_file() else sorted(filter(_is_visible, path.rglob("*")))
        found = [file for file in found if file == path or file.suffix.lower() in suffixes]
        if not found:
            raise InputError(f"holds no file that ends in {', '.join(suffixes)}", path)
        yield from found


def _is_visible(path: Path) -> bool:
    """Return whether `path` is a file other than a dotfile or an Excel lock file."""
    return not path.name.startswith(("~$", ".")) and path.is_file()


class CohortTableReader:
    """Reads tables with one `mapping` and records their problems in one `log`.

    If `has_outcomes`, diagnoses in the forms are ignored. `tables` and `patient_ids` accumulate
    what has been read, and `problems` what must stop the run.
    """

    def __init__(self, mapping: ColumnMapping, log: CohortLog, has_outcomes: bool) -> None:
        self._has_outcomes = has_outcomes
        self._mapping = mapping
        self._log = log
        self._checkers: dict[Table, CodingChecker] = {}
        self._unknown_diagnosis_counts: Counter[tuple[str, str]] = Counter()
        self.problems = ProblemCollector()
        self.unused_headers: list[str] = []
        self.tables: list[Table] = []
        self.patient_ids: set[str] = set()

    def read_forms(self, paths: Sequence[Path]) -> list[VisitRecord]:
        """Return one record per form in the files and directories `paths`."""
        files = self._find_files(paths, (*TABLE_SUFFIXES, ".json"))
        json_paths = [path for path in files if path.suffix.lower() == ".json"]
        records = []
        with self.problems.catch_errors():
            records += self._read_json_forms(json_paths)
        for path in (path for path in files if path.suffix.lower() != ".json"):
            with self.problems.catch_errors():
                table = self._read_table(path, is_form_table=True)
                records += self._read_form_table(table, _list_sources("form", table))
        return records

    def read_outcomes(self, paths: Sequence[Path]) -> list[VisitRecord]:
        """Return one record, with diagnosis and treatments, per row of the tables in `paths`."""
        records = []
        for path in self._find_files(paths, TABLE_SUFFIXES):
            with self.problems.catch_errors():
                records += self._read_outcome_table(self._read_table(path, is_form_table=False))
        return records

    def _find_files(self, paths: Sequence[Path], suffixes: Sequence[str]) -> list[Path]:
        files: list[Path] = []
        for path in paths:
            with self.problems.catch_errors():
                files += find_files([path], suffixes)
        return files

    def _read_table(self, path: Path, is_form_table: bool) -> Table:
        renames, order = self._mapping.get_renames(is_form_table), self._mapping.date_order
        return read_table(path, renames=renames, date_order=order, recode=self._recode_table)

    def _recode_table(self, table: Table) -> None:
        """Check the raw cells of `table` and apply the mapping. Cell errors are then collected."""
        table.cell_errors = []
        checker = self._checkers[table] = CodingChecker(table, self._mapping)
        self._add_problems(table, checker.check_study_columns())
        self._mapping.apply_codes(table)
        self._add_problems(table, checker.check_one_based_codes())
        split_blood_pressures(table)

    def _add_problems(self, table: Table, problems: Iterable[CohortProblem]) -> None:
        for problem in problems:
            self.problems.add(problem, table)

    def _read_visits(self, table: Table) -> list[Visit] | None:
        """Return each row's visit, or None after recording a problem with the ids or dates."""
        has_id = False
        with self.problems.catch_errors():
            self._mapping.require_one_id(table)
            has_id = True
        if has_id:
            with self.problems.catch_errors():
                return read_visits(table)
        # The run will stop; any date order lets the other columns be checked first.
        table.date_order = table.date_order or "day_first"
        return None

    def _read_outcome_table(self, table: Table) -> list[VisitRecord]:
        rows: Iterable[tuple[Visit, str | None]]
        if self._read_visits(table) is None:
            rows = ((Visit(""), diagnosis) for diagnosis in read_diagnoses(table))
        else:
            rows = ((outcome.visit, outcome.diagnosis) for outcome in read_outcomes(table))
        records = [
            VisitRecord(visit, source, diagnoses=[diagnosis])
            for (visit, diagnosis), source in zip(
                rows, _list_sources("outcome", table), strict=True
            )
        ]
        self._finish_table(table, records, used=())
        unused_fields = FIELDS.keys() - {"id", "assessed_at", "arrived_at", "diagnosis"}
        if headers := [table.headers[name] for name in table.names if name in unused_fields]:
            self._log.warnings.append(
                f"{table.source}: the hospital's own findings were not used: {', '.join(headers)}"
            )
        return self._exclude_invalid_dates(table, records)

    def _read_json_forms(self, paths: Sequence[Path]) -> list[VisitRecord]:
        answers_by_path: dict[Path, dict[str, object]] = {}
        mapped = set(map(normalize_name, self._mapping.columns))
        for path in paths:
            try:
                answers_by_path[path] = _normalize_keys(parse_json_answers(read_text(path)), mapped)
            except InputError as error:
                self._log.read_counts["form"] += 1
                detail = str(InputError(error.cause, location=error.location))
                self._log.record_exclusion(
                    RecordSource("form", path), "the file cannot be read", detail
                )
        if not answers_by_path:
            return []
        files = list(answers_by_path)
        table = build_table_from_records(
            list(answers_by_path.values()),
            files[0].parent,
            renames=self._mapping.get_renames(is_form_table=True),
            date_order=self._mapping.date_order,
            recode=self._recode_table,
        )
        return self._read_form_table(
            table, [RecordSource("form", files[row - 1]) for row in table.row_numbers]
        )

    def _read_form_table(self, table: Table, sources: Sequence[RecordSource]) -> list[VisitRecord]:
        if self._has_outcomes:
            _drop_diagnoses(table)
        self._add_problems(table, self._checkers[table].check_missing_codes())
        # First: an invalid time in another field would empty assessed_at.
        visits = self._read_visits(table) or [Visit("")] * len(table)
        rows = zip(visits, sources, table.to_forms(), read_diagnoses(table), strict=True)
        records = [
            VisitRecord(visit, source, _extract_findings(form), [diagnosis])
            for visit, source, form, diagnosis in rows
        ]
        used = [*_add_notes(table, records), *_add_links(table, records)]
        for name in table.names:
            if name in TABLE_FIELDS and name not in FIELDS:
                for record, value in _iter_non_empty(records, table.parse_values(name)):
                    record.table_features[name] = float(str(value))
        self._finish_table(table, records, used)
        return self._exclude_invalid_dates(table, records)

    def _exclude_invalid_dates(
        self, table: Table, records: Sequence[VisitRecord]
    ) -> list[VisitRecord]:
        """Drop records with an invalid date, which would match any visit of the same patient."""
        names = filter(
            None, (table.find_column("assessed_at"), find_first_column(table, DATE_COLUMNS))
        )
        headers = {table.headers[name] for name in names}
        invalid_rows = {error.row for error in table.cell_errors or () if error.column in headers}
        valid_records = []
        for row, record in zip(table.row_numbers.tolist(), records, strict=True):
            if record.visit.start is None and row in invalid_rows:
                self._log.record_exclusion(record.source, "its date cannot be used")
            else:
                valid_records.append(record)
        return valid_records

    def _finish_table(
        self, table: Table, records: Sequence[VisitRecord], used: Iterable[str]
    ) -> None:
        """Read the columns common to forms and outcomes, then log unused columns and errors."""
        if SIMULATED_COLUMN in table:
            # An invalid flag must stop the run, not mean "real".
            cell_errors, table.cell_errors = table.cell_errors, None
            with self.problems.catch_errors():
                for record, flag in zip(records, table.parse_flags(SIMULATED_COLUMN), strict=True):
                    record.is_simulated = bool(flag == 1)
            table.cell_errors = cell_errors
        kept = _add_extra_columns(table, records, self._mapping.keep, self.problems)
        ignored = (name for name in table.names if name.startswith(f"{IGNORE}: "))
        self._check_unused_columns(table, (*_JOINING_COLUMNS, *used, *kept, *ignored))
        checker = self._checkers.pop(table)
        by_row = dict(zip(table.row_numbers.tolist(), records, strict=True))
        self._add_problems(table, checker.check_diagnoses(by_row, self._unknown_diagnosis_counts))
        self._add_problems(table, checker.check_invalid_columns(by_row))
        for error in table.cell_errors or ():
            source = by_row[error.row].source
            self._log.record_emptied_cell(source, error.column, "not a usable value", error.cause)
        self._log.warnings += [f"{table.source}: {warning}" for warning in table.warnings]
        self._log.read_counts[records[0].source.kind] += len(records)
        self.tables.append(table)
        self.patient_ids |= {record.visit.patient_key for record in records}

    def _check_unused_columns(self, table: Table, used: Iterable[str]) -> None:
        """Record the columns of `table` that nothing reads, and a problem for each misspelt one."""
        absent = {normalize_name(name): name for name in TABLE_FIELDS if name not in table}
        for name in table.report_unused(used, expected=()):
            header = table.headers[name]
            self.unused_headers.append(header)
            if find_field_name(name) is None and (cause := describe_misspelling(name, absent)):
                error = InputError(cause, table.source, "header")
                self.problems.add(CohortProblem(error, header, hint=cause), table)


def _drop_diagnoses(table: Table) -> None:
    """Remove a form table's label columns, which may hold the crew's provisional diagnosis."""
    for name in filter(
        None, map(table.find_column, ("diagnosis", *STROKE_TYPE_COLUMNS, *LVO_COLUMNS))
    ):
        table.warnings.append(f"{table.headers[name]} was not used: labels come from --outcomes")
        del table.cells[name]


def _list_sources(kind: str, table: Table) -> list[RecordSource]:
    if len(table) == 1:
        return [RecordSource(kind, table.source)]
    return [RecordSource(kind, table.source, row) for row in table.row_numbers.tolist()]


def _normalize_keys(answers: dict[str, object], mapped: set[str]) -> dict[str, object]:
    """Return `answers` keyed by field name, so that different spellings share one column."""
    named = {
        key.strip().lower()
        if normalize_name(key) in mapped
        else find_field_name(key) or key.lower(): value
        for key, value in answers.items()
    }
    if len(named) < len(answers):
        raise InputError("a field is given twice")
    return named


def _extract_findings(form: Form) -> dict[str, FieldValue]:
    return {name: value for name, value in form.items() if name not in ("id", "diagnosis")}


def _iter_non_empty(
    records: Sequence[VisitRecord], values: Iterable[FieldValue | None]
) -> Iterator[tuple[VisitRecord, FieldValue]]:
    pairs = zip(records, values, strict=True)
    return ((record, value) for record, value in pairs if value is not None and value != "")


def _add_notes(table: Table, records: Sequence[VisitRecord]) -> list[str]:
    """Append each free-text column to `notes` under its header; return the columns' names."""
    names = [
        name
        for name in table.names
        if name.startswith(NOTES_PREFIX)
        or normalize_name(name) in _NOTE_COLUMNS
        or (name != "notes" and find_field_name(name) == "notes")
    ]
    for name in names:
        heading = _to_note_heading(table.headers[name])
        for record, text in _iter_non_empty(records, table.get_texts(name)):
            earlier = record.form.get("notes", "")
            record.form["notes"] = f"{earlier}\n{heading}: {text}".strip()
    return names


def _to_note_heading(header: str) -> str:
    """Return a column's `header` as a heading for the notes parser.

    A meaningful header, such as `family_history` or `ALERGIAS`, keeps its effect on the text.
    Any other becomes "Notes", since the parser ignores lists under an unrecognised heading.
    """
    heading = _WORD_BOUNDARY.sub(" ", header)
    is_generic = all(token.symbol in _GENERIC_SYMBOLS for token in tokenize(heading))
    return "Notes" if is_generic else heading


def _add_links(table: Table, records: Sequence[VisitRecord]) -> Iterator[str]:
    for link, spellings in EXPORT_LINKS.items():
        if name := find_first_column(table, spellings):
            for record, text in _iter_non_empty(records, table.get_texts(name)):
                setattr(record, link, normalize_patient_id(str(text)))
            yield name


def _add_extra_columns(
    table: Table, records: Sequence[VisitRecord], keep: Sequence[str], problems: ProblemCollector
) -> list[str]:
    names = []
    for treatment, spellings in TREATMENTS.items():
        if name := find_first_column(table, spellings):
            names.append(name)
            for record, flag in _iter_non_empty(records, table.parse_column(name, parse_flag)):
                record.extra_columns[treatment] = flag
    for requested_name in keep:
        if (name := table.find_column(requested_name)) and name not in names:
            names.append(name)
            with problems.catch_errors():
                values = read_non_identifying_values(table, name)
                for record, value in _iter_non_empty(records, values):
                    record.extra_columns[requested_name] = value
    return names
