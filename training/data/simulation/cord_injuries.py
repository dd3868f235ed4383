"""Simulate cervical cord injuries. With no public follow-up data, every parameter is assumed.

The assumptions follow the clinical pattern. Muscles above the lesion are strong. After a complete
injury only the first one or two below it recover; after an incomplete one all do, the legs most.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ingest.schema.catalogue import KEY_MUSCLES, SIDES, UPPER_MYOTOMES
from models.inference.probability import Float64Array
from models.prognosis.motor_scores import MAX_GRADE
from training.data.key_muscles import FOLLOW_UP_COLUMNS

_FIRST_WEAK_SEGMENT_PROBABILITIES = (0.35, 0.3, 0.2, 0.1, 0.05)  # C5 to T1
_COMPLETE_PROBABILITY = 0.3
_CONVERSION_PROBABILITY = 0.2  # From a complete to an incomplete injury.


def simulate_muscles(patient_count: int, seed: int) -> pd.DataFrame:
    """Return `patient_count` simulated patients, with early and six-month key-muscle grades."""
    rng = np.random.default_rng(seed)
    per_patient, per_side = (patient_count, 1), (patient_count, len(SIDES))
    segments = np.arange(len(KEY_MUSCLES)) // len(SIDES)
    is_leg = segments >= len(UPPER_MYOTOMES)
    first_weak = rng.choice(len(UPPER_MYOTOMES), per_patient, p=_FIRST_WEAK_SEGMENT_PROBABILITIES)
    depth = segments - first_weak + _tile_sides(rng.binomial(1, 0.2, per_side))
    proximity = np.where(depth < 0, 9, np.exp(-np.abs(depth) / 1.1) * ~is_leg)

    is_complete = rng.random(per_patient) < _COMPLETE_PROBABILITY
    spared = rng.normal(2.9, 1.3, per_patient) + _tile_sides(rng.normal(0, 0.5, per_side))
    spared = np.where(is_complete, -2, spared + is_leg * rng.normal(0.7, 0.7, per_patient))
    early = np.maximum(spared, 4 * proximity - 1.5) + rng.normal(0, 0.45, depth.shape)

    stays_complete = is_complete & (rng.random(per_patient) > _CONVERSION_PROBABILITY)
    gain = np.where(stays_complete, 0, rng.gamma(4, np.where(is_complete, 0.7, 0.45)))
    late = early + gain + proximity * rng.gamma(4, 0.6, per_patient)
    late += rng.normal(0, 0.4, depth.shape)
    grades = np.clip(np.hstack([early, late]).round(), 0, MAX_GRADE).astype(int)
    return pd.DataFrame(grades, columns=[*KEY_MUSCLES, *FOLLOW_UP_COLUMNS]).assign(simulated=True)


def _tile_sides(values: ArrayLike) -> Float64Array:
    """Expand `values` [patients, sides] to [patients, muscles]."""
    return np.tile(values, len(KEY_MUSCLES) // len(SIDES))
