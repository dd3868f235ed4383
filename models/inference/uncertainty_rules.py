"""The rules that mark a triage prediction as uncertain whatever its LVO interval.

They are assumptions, and only ever remove confidence.
"""

from collections.abc import Mapping
from typing import Final

import numpy as np

from ingest.core.message import Message
from ingest.schema.catalogue import SIDES
from ingest.schema.columns import Column
from models.inference.prediction import Prediction
from models.inference.support import PRESENTATION_LABELS
from models.manifest import Manifest
from models.scales.atypical_signs import PatientMask
from models.scales.examination import BoundedExamination

POSSIBLE_STROKE_REASON: Final = Message(
    "TIA or mimic ranks first, but these findings cannot rule out a stroke."
)
IMPROVEMENT_REASON: Final = Message("The deficit has improved, but an occlusion may persist.")
MIN_NIHSS_CHANGE: Final = 4
"""The NIHSS points by which two examinations must differ to count as a change."""

_ASSUMED_PRESENTATION_REASONS: Final = {
    name: Message(
        "This may be {cause}, for which the model rests mostly on assumptions.", cause=label
    )
    for name, label in PRESENTATION_LABELS.items()
}


def find_uncertain_rows(
    manifest: Manifest,
    columns: Mapping[str, Column],
    presentations: Mapping[str, PatientMask],
    prediction: Prediction,
) -> dict[Message, PatientMask]:
    """Return a mask of the patients in `columns` for each reason to doubt their `prediction`.

    `presentations` comes from `find_presentations`. No published table describes those
    presentations, so a simulated model's answer for one rests on assumptions. A TIA or mimic is
    never a confident answer, since even a normal examination does not rule out a stroke. Nor
    does an improvement rule out an occlusion, so after one only LVO is a confident answer.
    """
    reasons = {}
    if manifest.evidence == "simulated":
        if (posterior := presentations["posterior"]).any():
            posterior = posterior & ~_detect_hemispheric_syndrome(columns)
            presentations = {**presentations, "posterior": posterior}
        reasons = {
            _ASSUMED_PRESENTATION_REASONS[name]: rows for name, rows in presentations.items()
        }
    leading_indices = prediction.probabilities.argmax(axis=1)
    has_improved = np.zeros(len(leading_indices), dtype=np.bool_)
    if "lvo" in manifest.classes and "nihss_change" in columns:
        has_improved = columns["nihss_change"] <= -MIN_NIHSS_CHANGE
        is_lvo_first = leading_indices == manifest.classes.index("lvo")
        reasons[IMPROVEMENT_REASON] = has_improved & ~is_lvo_first
    if "other" in manifest.classes:
        is_mimic_first = leading_indices == manifest.classes.index("other")
        reasons[POSSIBLE_STROKE_REASON] = is_mimic_first & ~has_improved
    return reasons


def _detect_hemispheric_syndrome(columns: Mapping[str, Column]) -> PatientMask:
    """Return a mask of those with hemiplegia, a cortical sign and no posterior-only sign.

    That explains dysphagia, unsteadiness and a drift on the other side.
    """
    exam = BoundedExamination(columns)
    left, right = (np.maximum(exam[f"arm_{side}"], exam[f"leg_{side}"]) for side in SIDES)
    is_hemiplegic = (np.maximum(left, right) >= 3) & (np.minimum(left, right) <= 1)
    has_cortical_sign = (exam["language"] + exam["commands"] + exam.agnosia) > 0
    has_posterior_sign = (exam["diplopia"] + exam["vertigo"] > 0) | (exam["visual"] == 3)
    mask: PatientMask = is_hemiplegic & has_cortical_sign & ~has_posterior_sign
    return mask
