"""History flags extracted from a table's notes."""

import numpy as np

from ingest.parsing.notes.flags import NOTE_FIELDS, extract_note_flags
from ingest.schema.columns import Columns
from ingest.tables.sheet import FactorizedColumn


def fill_history_from_notes(columns: Columns, notes: FactorizedColumn) -> Columns:
    """Return `columns` with each missing history flag extracted from its row of `notes`."""
    flags = list(map(extract_note_flags, notes.get_distinct_texts()))
    history: Columns = {}
    for name in NOTE_FIELDS:
        extracted = np.array([row_flags.get(name) for row_flags in flags], dtype=float)
        if not np.isnan(extracted).all():
            extracted = notes.expand_to_rows(extracted)
            provided = columns.get(name, extracted)
            history[name] = np.where(np.isnan(provided), extracted, provided)
    return columns | history
