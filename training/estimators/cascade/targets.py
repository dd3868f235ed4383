"""Derives each stage's binary target from the diagnoses."""

from collections.abc import Collection
from typing import Final

import numpy as np

from training.arrays import BoolArray, LabelArray
from training.data.diagnoses import ANY_ISCHEMIC, ISCHEMIC, ISCHEMIC_SUBTYPES

type StageTargets = dict[str, tuple[BoolArray, LabelArray]]
"""For each stage: a mask of the rows that it applies to, and a 0/1 target for every row."""

MIN_EVENTS: Final = 10


def build_stage_targets(diagnosis: LabelArray) -> StageTargets:
    """Return the targets of the stages that have `MIN_EVENTS` rows of each class in `diagnosis`."""
    is_ischemic, is_hemorrhage = np.isin(diagnosis, ANY_ISCHEMIC), diagnosis == "hemorrhage"
    classes = {
        "stroke": (is_ischemic | is_hemorrhage, diagnosis == "other"),
        "ischemic": (is_ischemic, is_hemorrhage),
        "hemorrhage": (is_hemorrhage, is_ischemic),
        "lvo": (diagnosis == "lvo", diagnosis == "ischemic_no_lvo"),
    }
    return {
        stage: (positive | negative, positive.astype(np.intp))
        for stage, (positive, negative) in classes.items()
        if min(positive.sum(), negative.sum(), is_ischemic.sum()) >= MIN_EVENTS
    }


def get_classes(stages: Collection[str]) -> tuple[str, ...]:
    """Return the diagnoses that a cascade of `stages` distinguishes, in output order."""
    return (
        *(ISCHEMIC_SUBTYPES if "lvo" in stages else (ISCHEMIC,)),
        *(("hemorrhage",) if "hemorrhage" in stages else ()),
        *(("other",) if "stroke" in stages else ()),
    )
