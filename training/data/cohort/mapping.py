"""The mapping file, which translates a service's column names and codes to Ictus's."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Final

import msgspec

from ingest.core.errors import InputError
from ingest.core.text import find_closest_match, normalize_key, truncate_for_message
from ingest.outcomes import LVO_COLUMNS, STROKE_TYPE_COLUMNS
from ingest.parsing.dates import DateOrder
from ingest.parsing.field_names import SIMULATED_COLUMN, find_field_name, normalize_name
from ingest.parsing.id_headers import is_id_header
from ingest.parsing.notes.flags import ANY_DRUG
from ingest.parsing.patient_ids import normalize_patient_id
from ingest.parsing.scalars import normalize_code
from ingest.parsing.table_field_names import find_table_field_name
from ingest.parsing.toml import read_toml
from ingest.schema.catalogue import FIELDS, NON_PREDICTOR_FIELDS
from ingest.schema.episode_fields import EPISODE_FIELDS
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.table import Table
from ingest.tables.visits import find_first_column
from training.data.cohort.blood_pressure import BLOOD_PRESSURE
from training.data.cohort.problems import CohortProblem, ProblemCollector
from training.data.cohort_summary import StudyDescription

VERSION: Final = 2
PLACEHOLDER: Final = "TODO"
"""The value that a draft mapping gives to a code whose meaning is unknown."""
IGNORE: Final = "ignore"
NOTES_PREFIX: Final = "notes: "
EXPORT_LINKS: Final = {
    "incident_id": ("incident_id", "incident", "id_incidente", "incidente"),
    "monitor_serial": ("monitor_serial", "serie_monitor"),
}
TREATMENTS: Final = {
    "thrombolysis": ("thrombolysis", "trombolisis", "fibrinolisis"),
    "thrombectomy": ("thrombectomy", "trombectomia"),
    "died": ("died", "exitus"),
    ANY_DRUG: (ANY_DRUG,),
}
STUDY_COLUMNS: Final = {
    "ICTUS_HEMIPARESIA": "hemiparesis",
    "ICTUS_AFASIAMOTORA": "aphasia",
    "ICTUS_PUNTUACION": "madrid_direct",
    "FARMACO": ANY_DRUG,
}
"""The columns of the Madrid study's forms whose coding is unpublished, with their targets."""
_MAX_OFFSET_MINUTES: Final = 366 * 24 * 60
_OTHER_TARGETS: Final = (
    "date", "time", "stroke_type", "lvo", SIMULATED_COLUMN, BLOOD_PRESSURE, IGNORE,
    *EXPORT_LINKS,
    *TREATMENTS,
)  # fmt: skip
_SPELLINGS: Final = {"stroke_type": STROKE_TYPE_COLUMNS, "lvo": LVO_COLUMNS, **TREATMENTS}
# An outcome table may have its own `hypertension` or `race`, so such columns can be kept.
_UNKEEPABLE_NAMES: Final = {*FIELDS, "date", "time", *EXPORT_LINKS} - {
    field.name for field in EPISODE_FIELDS if field.name not in NON_PREDICTOR_FIELDS
}

type OffsetMinutes = Annotated[float, msgspec.Meta(ge=-_MAX_OFFSET_MINUTES, le=_MAX_OFFSET_MINUTES)]


class ColumnMapping(msgspec.Struct, frozen=True):
    """A parsed mapping file. The default accepts the catalogue's and the Madrid study's names."""

    version: Annotated[int, msgspec.Meta(ge=1)] = VERSION
    date_order: DateOrder | None = None
    keep: tuple[str, ...] = ()
    columns: dict[str, str] = {}
    codes: dict[str, dict[str, str]] = {}
    monitor_clock_offset_minutes: OffsetMinutes = 0
    """How far the monitors' clocks are ahead of the forms' clock; negative if behind."""
    monitor_clock_offsets: dict[str, OffsetMinutes] = {}
    """The offset in minutes of single monitors, by serial number. It replaces the common one."""
    study: StudyDescription = StudyDescription()

    def get_clock_offset(self, serial: str) -> timedelta:
        """Return how far the clock of the monitor with `serial` is ahead of the forms' clock."""
        offsets = {normalize_patient_id(k): v for k, v in self.monitor_clock_offsets.items()}
        key = normalize_patient_id(serial)
        return timedelta(
            minutes=offsets[key] if key and key in offsets else self.monitor_clock_offset_minutes
        )

    def find_absent_columns(self, tables: Sequence[Table]) -> Iterator[str]:
        """Yield the columns that this mapping names and none of `tables` has."""
        for name in (*self.columns, *self.codes, *self.keep):
            if not any(find_mapped_column(table, name) for table in tables):
                yield name

    def get_renames(self, is_form_table: bool) -> dict[str, str]:
        """Return new names by header. Notes and ignored columns may be several, so get a prefix.

        A form table also has `STUDY_COLUMNS`, unless this mapping uses the header or the target.
        """
        prefixes = {"notes": NOTES_PREFIX, IGNORE: f"{IGNORE}: "}
        named = set(map(normalize_name, (*self.columns, *self.columns.values(), *self.keep)))
        defaults = {
            header: name
            for header, name in STUDY_COLUMNS.items()
            if is_form_table and named.isdisjoint(map(normalize_name, (header, name)))
        }
        return defaults | {
            header: prefixes[name] + header if name in prefixes else name
            for header, name in self.columns.items()
        }

    def apply_codes(self, table: Table) -> None:
        """Replace the service's codes in `table`, in place."""
        for name, codes in self.codes.items():
            if column := find_mapped_column(table, name):
                table.recode(column, _CodeReplacer(codes))

    def require_one_id(self, table: Table) -> None:
        """Raise `InputError` unless exactly one column is the patient id.

        Next to CIPA, a column `id` may be a row number, and would join different patients.
        """
        mapped = {normalize_name(header): name for header, name in self.columns.items()}
        headers = table.headers.values()
        id_headers = [
            header
            for header in headers
            if find_field_name(header) == "id" and normalize_name(header) not in mapped
        ]
        if "id" not in table:
            id_headers = [
                header
                for header in headers
                if _is_patient_id_header(header) and normalize_name(header) not in mapped
            ]
        if len(id_headers) > 1 and "id" not in map(mapped.get, map(normalize_name, headers)):
            quoted = [truncate_for_message(header) for header in id_headers]
            raise InputError(
                f"the columns {', '.join(quoted)} could each be the patient's id; choose "
                f'in a mapping file, as in [columns] "{quoted[-1]}" = "id"',
                table.source,
            )
        # A column such as site_id may be unique by chance; only a certain header joins records.
        if "id" not in table and table.find_id_column() not in id_headers:
            cause = "needs a column with the patient's id; a mapping file can name it"
            raise InputError(cause, table.source)


def _is_patient_id_header(header: str) -> bool:
    incident_keys = map(normalize_name, EXPORT_LINKS["incident_id"])
    return is_id_header(header) and normalize_name(header) not in incident_keys


def find_mapped_column(table: Table, name: str) -> str | None:
    """Return the column with the header `name` or one of its synonyms (`lvo` finds OGV)."""
    return find_first_column(table, (name, *_SPELLINGS.get(normalize_key(name), ())))


class _CodeReplacer:
    """Replaces the listed codes, ignoring case and treating `1.0` as `1`; other cells are kept."""

    def __init__(self, codes: Mapping[str, str]) -> None:
        self._codes = {normalize_code(code): value for code, value in codes.items()}

    def __call__(self, text: str) -> str:
        return self._codes.get(normalize_code(text), text)


def load_mapping(path: Path | str | None) -> ColumnMapping:
    """Read and validate the mapping file at `path`; None gives the default mapping.

    Raises `CohortProblemsError` with every invalid entry.
    """
    if path is None:
        return ColumnMapping()
    path = Path(path)
    mapping = read_toml(path, ColumnMapping, max_version=VERSION)
    problems, columns = ProblemCollector(), {}
    for header, name in mapping.columns.items():
        with problems.catch_errors():
            columns[header] = _resolve_target(name, path, header)
    for name, codes in mapping.codes.items():
        with problems.catch_errors():
            _check_codes(codes, path, f"codes.{truncate_for_message(name)}")
    targets = {normalize_name(header): name for header, name in columns.items()}
    for name in mapping.keep:
        if (targets.get(normalize_name(name)) or find_table_field_name(name)) in _UNKEEPABLE_NAMES:
            cause = (
                f"'{truncate_for_message(name)}' is a field, id, date or note; "
                "only other columns can be kept"
            )
            problems.add(CohortProblem(InputError(cause, path, "keep")))
    problems.raise_if_any()
    return msgspec.structs.replace(mapping, columns=columns)


def _check_codes(codes: Mapping[str, str], path: Path, location: str) -> None:
    if codes.get(""):
        cause = "an empty cell is always missing, and cannot be given a value"
        raise InputError(cause, path, location)
    if open_codes := [truncate_for_message(k) for k, v in codes.items() if v == PLACEHOLDER]:
        cause = f'replace "{PLACEHOLDER}" with the meaning of {", ".join(open_codes)}'
        raise InputError(cause, path, location)


def _resolve_target(name: str, path: Path, header: str) -> str:
    if normalize_key(name) in _OTHER_TARGETS:
        return normalize_key(name)
    if field := find_table_field_name(name):
        return field
    suggestion = find_closest_match(name, (*TABLE_FIELDS, *_OTHER_TARGETS))
    hint = f"; did you mean '{suggestion}'?" if suggestion else ""
    raise InputError(
        f"'{truncate_for_message(name)}' is not a field{hint}",
        path,
        f"columns.{truncate_for_message(header)}",
    )
