"""A check that a triage bundle responds to the rapid examination that crews perform."""

from typing import Final

import numpy as np

from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import Columns
from models.bundle import Bundle
from models.manifest import Manifest

MIN_LVO_INCREASE: Final = 0.05
"""The least rise in the probability of LVO from RACE 0 to RACE 9. It is an assumption."""
_MIN_CHANGE_WITHOUT_LVO: Final = 0.001
# Rows: RACE 0, RACE 9 with right weakness and aphasia, RACE 9 with left weakness and agnosia.
_RAPID_EXAMINATIONS: Final = {
    "face": (0, 3, 3),
    "gaze": (0, 2, 2),
    "arm_left": (0, 0, 4),
    "leg_left": (0, 0, 4),
    "arm_right": (0, 4, 0),
    "leg_right": (0, 4, 0),
    "commands": (0, 2, 0),
    "unaware_of_weakness": (0, 0, 1),
    "unaware_of_arm": (0, 0, 1),
}
_ROW_COUNT: Final = 3


def check_examination_use(bundle: Bundle) -> Message | None:
    """Return a warning if a triage bundle scores RACE 0 and RACE 9 alike, and otherwise None.

    It runs the graphs, so it also finds a model that lists a finding and gives it no weight.
    """
    manifest = bundle.manifest
    if manifest.task != "triage":
        return None
    probabilities = bundle.predict_raw(_build_probe_columns(manifest)).probabilities
    if np.isnan(probabilities).any():
        return Message(
            "This model ignores the examination that RACE scores: it gives no probability from it."
        )
    changes = probabilities[1:] - probabilities[0]
    if "lvo" in manifest.classes:
        is_responsive = changes[:, manifest.classes.index("lvo")].max() >= MIN_LVO_INCREASE
    else:
        is_responsive = np.abs(changes).max() >= _MIN_CHANGE_WITHOUT_LVO
    if is_responsive:
        return None
    return Message(
        "This model ignores the examination: RACE 0 and RACE 9 get nearly the same probabilities."
    )


def _build_probe_columns(manifest: Manifest) -> Columns:
    """Return the rapid examinations, with each input outside the examination at its median."""
    columns = {
        item.name: np.full(_ROW_COUNT, sorted(item.typical)[len(item.typical) // 2], np.float64)
        for item in manifest.inputs
        if item.typical
        and not (item.name in FIELDS and FIELDS[item.name].group in ("nihss", "findings"))
    }
    return columns | {name: np.array(row, np.float64) for name, row in _RAPID_EXAMINATIONS.items()}
