"""Support: how many training patients had each unusual presentation.

The signs that define each presentation, and `MIN_SUPPORT`, are assumptions.
"""

from collections.abc import Mapping
from typing import Final

import numpy as np

from ingest.core.message import Message
from ingest.schema.catalogue import LIMB_FIELDS
from ingest.schema.columns import Column, get_column
from ingest.schema.consistency import COMA_LEVEL
from models.inference.graph_inputs import build_input_matrix
from models.scales.atypical_signs import (
    COMA_GCS,
    PatientMask,
    detect_low_glucose,
    detect_no_marked_weakness,
    detect_posterior_signs,
    detect_reduced_consciousness,
)
from models.scales.definitions import SCALES

MIN_SUPPORT: Final = 30
"""The fewest training patients with a presentation for which a bundle gives a probability."""

PRESENTATION_LABELS: Final = {
    "subarachnoid": Message("subarachnoid hemorrhage"),
    "posterior": Message("posterior-circulation stroke"),
    "hypoglycemia": Message("hypoglycemia"),
    "coma": Message("coma"),
}


def find_presentations(columns: Mapping[str, Column]) -> dict[str, PatientMask]:
    """Return, for each key of `PRESENTATION_LABELS`, a mask of the patients who may have it."""
    return _find_presentations(columns, detect_no_marked_weakness(columns))


def count_support(columns: Mapping[str, Column]) -> dict[str, int]:
    """Return `Manifest.support` for the training patients in `columns`, one row for each.

    A presentation defined by the absence of weakness is counted only where a limb was examined.
    """
    has_limb_score = ~np.isnan(build_input_matrix(columns, LIMB_FIELDS)).all(axis=1)
    masks = _find_presentations(columns, detect_no_marked_weakness(columns) & has_limb_score)
    return {name: int(mask.sum()) for name, mask in masks.items()}


def _find_presentations(
    columns: Mapping[str, Column], no_weakness: PatientMask
) -> dict[str, PatientMask]:
    return {
        "subarachnoid": no_weakness & (get_column(columns, "headache") == 1),
        "posterior": detect_posterior_signs(columns)
        | (no_weakness & detect_reduced_consciousness(columns)),
        "hypoglycemia": detect_low_glucose(columns),
        "coma": (get_column(columns, "consciousness") == COMA_LEVEL)
        | (SCALES["gcs"].score_columns(columns).high <= COMA_GCS),
    }
