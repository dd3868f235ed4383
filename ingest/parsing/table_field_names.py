"""Matches table headers to the fields, signals and features of `TABLE_FIELDS`."""

from typing import Final

from ingest.parsing.field_names import find_field_name, normalize_name
from ingest.schema.table_fields import TABLE_FIELDS

_NAMES_BY_KEY: Final = {normalize_name(name): name for name in TABLE_FIELDS}


def find_table_field_name(header: str) -> str | None:
    """Return the name of the field, signal or feature that `header` denotes, or None."""
    return find_field_name(header) or _NAMES_BY_KEY.get(normalize_name(header))
