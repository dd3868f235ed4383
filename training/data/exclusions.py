"""Reports the columns that were excluded from training, and the table's warnings."""

import logging
from collections.abc import Mapping, Sequence
from typing import Final

from ingest.tables.table import Table

logger = logging.getLogger(__name__)

_MAX_LOGGED_NAMES: Final = 12


def group_by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the columns for each reason, given the `reasons` by column."""
    columns: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        columns.setdefault(reason, []).append(name)
    return columns


def log_excluded_columns(columns: Mapping[str, Sequence[str]]) -> None:
    """Log one warning for each reason in `columns`. Long lists are truncated."""
    for reason, names in columns.items():
        omitted_count = len(names) - _MAX_LOGGED_NAMES
        suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
        logger.warning(f"Left out, as {reason}: {', '.join(names[:_MAX_LOGGED_NAMES])}{suffix}")


def get_table_warnings(table: Table) -> list[str]:
    """Return the warnings of `table`, except for unused columns, which training reports itself."""
    return [warning for warning in table.warnings if "were not used" not in warning]
