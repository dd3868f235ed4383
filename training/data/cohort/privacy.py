"""Pseudonymisation of patient ids, and privacy checks on the extra columns that are kept."""

import hashlib
import hmac
import re
import secrets
from collections import Counter
from pathlib import Path
from typing import Final

from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.core.paths import get_data_directory
from ingest.core.text import read_text, truncate_for_message
from ingest.parsing.scalars import is_number, parse_number
from ingest.schema.field import FieldValue
from ingest.tables.table import Table

KEY_FILE: Final = "cohort.key"
MIN_KEY_LENGTH: Final = 32
MIN_PATIENTS_PER_VALUE: Final = 5
"""A text value shared by fewer patients could identify one."""

_DATE_PATTERN = re.compile(r"\d+[/.-]\w+[/.-]\d+|\d{1,2} (?:de )?[^\W\d]+ (?:de )?\d{4}")
_MAX_MEASUREMENT = 9_999  # Larger numbers may be record numbers, postcodes or serial dates.
_HASH_DIGITS = 20


class Pseudonymizer:
    """Hashes ids with HMAC-SHA-256, so that they cannot be enumerated without the key.

    The key is read from `path`; if the file does not exist, it is created and `is_new` is True.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_new = not path.exists()
        if self.is_new:
            key = secrets.token_hex(MIN_KEY_LENGTH)
            write_atomically(path, f"{key}\n".encode(), owner_only=True)
        self._key = read_text(path).strip().encode()
        if len(self._key) < MIN_KEY_LENGTH:
            raise InputError(f"a key needs at least {MIN_KEY_LENGTH} random characters", path)

    def hash_id(self, patient_id: str) -> str:
        """Return the pseudonym of `patient_id`."""
        digest = hmac.new(self._key, patient_id.encode(), hashlib.sha256).hexdigest()
        # The prefix stops a spreadsheet from reading a digest such as 12e45 as a number.
        return f"p{digest[:_HASH_DIGITS]}"


def get_default_key_path(table_path: Path) -> Path:
    """Return the key's path in the user's data directory.

    Raises `InputError` if `table_path` is in that directory, where both could be shared together.
    """
    if get_data_directory().resolve() == table_path.resolve().parent:
        cause = (
            "the hash key is kept in this folder; write the table to another, or give --key-file"
        )
        raise InputError(cause, table_path)
    return get_data_directory() / KEY_FILE


def read_non_identifying_values(table: Table, name: str) -> list[FieldValue | None]:
    """Return the values of column `name`, with None for empty cells and rare texts.

    Raises `InputError` if the column holds dates or numbers long enough to be identifiers.
    """
    table.reject_spreadsheet_errors(name)
    texts = table.get_texts(name).tolist()
    for text in set(texts):
        is_long = is_number(text) and abs(parse_number(text)) > _MAX_MEASUREMENT
        if is_long or _DATE_PATTERN.search(text):
            cause = "holds dates or long numbers that could name a patient, so it cannot be kept"
            raise InputError(
                cause, table.source, f"column {truncate_for_message(table.headers[name])}"
            )
    if table.is_numeric(name):
        numbers = table.parse_numbers(name).tolist()
        return [number if text else None for text, number in zip(texts, numbers, strict=True)]
    ids = table.get_texts(table.find_id_column() or "id")
    patient_counts = Counter(text for text, _ in set(zip(texts, ids, strict=True)))
    if rare_count := sum(
        bool(text) and patient_counts[text] < MIN_PATIENTS_PER_VALUE for text in texts
    ):
        table.warnings.append(
            f"column {truncate_for_message(table.headers[name])}: {rare_count} cells were emptied, "
            f"as fewer than {MIN_PATIENTS_PER_VALUE} patients share their text"
        )
    return [text if patient_counts[text] >= MIN_PATIENTS_PER_VALUE else None for text in texts]
