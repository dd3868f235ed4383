"""Detection of the presentations that the stroke scales miss.

Each function takes columns with one row per patient. The criteria are assumptions.
"""

from collections.abc import Mapping
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ingest.schema.catalogue import POSTERIOR_SIGNS
from ingest.schema.columns import Column, get_column, with_both_glucose_units
from ingest.schema.glucose import LOW_GLUCOSE_MG_DL, LOW_GLUCOSE_MMOL_L
from models.scales.definitions import SCALES
from models.scales.examination import BoundedExamination

COMA_GCS: Final = 8
NORMAL_GCS: Final = 15
_MAX_DROWSY_GCS: Final = 13
_SPONTANEOUS_EYE_OPENING: Final = 4
_COARSE_WEAKNESS_THRESHOLDS: Final = {"hemiparesis": 1, "madrid_direct": 2, "race": 5}

type PatientMask = NDArray[np.bool_]


def detect_low_glucose(columns: Mapping[str, Column]) -> PatientMask:
    """Return a mask of the patients whose glucose is under the hypoglycemia threshold."""
    columns = with_both_glucose_units(dict(columns))
    # The two thresholds differ by rounding; a value equal to either one is not low.
    return (get_column(columns, "glucose_mg_dl") < LOW_GLUCOSE_MG_DL) & (
        get_column(columns, "glucose_mmol_l") < LOW_GLUCOSE_MMOL_L
    )


def detect_posterior_signs(columns: Mapping[str, Column]) -> PatientMask:
    """Return a mask of those with a posterior sign, ataxia, blindness or bilateral weakness."""
    exam = BoundedExamination(columns, is_upper_bound=False)
    is_bilateral = exam.is_weak("left") & exam.is_weak("right")
    mask: PatientMask = (exam["ataxia"] >= 1) | (exam["visual"] == 3) | is_bilateral
    for name in columns.keys() & POSTERIOR_SIGNS:
        mask |= columns[name] == 1
    return mask


def detect_no_marked_weakness(columns: Mapping[str, Column]) -> PatientMask:
    """Return a mask of the patients with no limb scored worse than drift.

    Unless all four limbs were scored, `hemiparesis` or a positive recorded total counts as marked.
    """
    exam = BoundedExamination(columns, is_upper_bound=False)
    mask: PatientMask = np.maximum(exam.arm, exam.leg) <= 1
    for name in columns.keys() & _COARSE_WEAKNESS_THRESHOLDS:
        could_be_weak = np.maximum(exam.opposite.arm, exam.opposite.leg) > 1
        mask &= ~(could_be_weak & (columns[name] >= _COARSE_WEAKNESS_THRESHOLDS[name]))
    return mask


def detect_reduced_consciousness(columns: Mapping[str, Column]) -> PatientMask:
    """Return a mask of the patients who are not alert, or whose GCS is at most `COMA_GCS`.

    Without `consciousness`, eye opening decides; without that, the GCS total, unless aphasia
    could explain it.
    """
    consciousness, eyes = get_column(columns, "consciousness"), get_column(columns, "gcs_eye")
    has_aphasia = np.fmax(get_column(columns, "language"), get_column(columns, "aphasia")) >= 1
    has_low_total = (get_column(columns, "gcs") <= _MAX_DROWSY_GCS) & ~has_aphasia
    is_drowsy = np.where(np.isnan(eyes), has_low_total, eyes < _SPONTANEOUS_EYE_OPENING)
    mask: PatientMask = np.where(np.isnan(consciousness), is_drowsy, consciousness >= 1)
    return mask | (SCALES["gcs"].score_columns(columns).high <= COMA_GCS)
