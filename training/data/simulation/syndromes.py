"""Fully recorded patients of one syndrome. The constants here are assumptions.

The sequence of random draws does not depend on the syndrome's values, so the optimiser can compare
two sets of values with common random numbers.
"""

from typing import Final

import numpy as np
from scipy.special import ndtri

from ingest.ecg.rhythm import IRREGULAR_THRESHOLD
from ingest.schema.columns import Column, Columns
from training.data.simulation.examination import (
    draw_examination,
    draw_latent_scores,
    draw_nihss_change,
)
from training.data.simulation.parameters import SyndromeValues
from training.data.simulation.vitals import draw_vital_levels

# Each flag's latent correlation with the patient's severity and with their age.
_FLAG_CORRELATIONS: Final = {
    "female": (0, 0.15),
    "on_waking": (0, 0),
    "headache": (0, -0.15),
    "vomiting": (0.25, 0),
    "seizure": (0.15, 0),
    "atrial_fibrillation": (0.1, 0.35),
    "prior_stroke": (0, 0.15),
    "diabetes": (0, 0.1),
    "vertigo": (0, 0),
    "diplopia": (0.15, 0),
    "dysphagia": (0.5, 0),
    "gait_ataxia": (0.15, 0),
}
_AGE_RANGE: Final = (18, 104)
# The years from a patient's age to this one are log-normal, which gives a long tail of the young.
_AGE_ORIGIN: Final = 110
# Fibrillation may be paroxysmal, and premature beats are irregular too.
_IRREGULAR_WITH_AF: Final = 0.65
_IRREGULAR_WITHOUT_AF: Final = 0.1


def draw_syndrome(values: SyndromeValues, count: int, rng: np.random.Generator) -> Columns:
    """Return `count` patients of the syndrome with these `values`.

    The columns are form fields, `nihss_change` and `irregular_rhythm`. Each vital sign is the
    patient's own level, without the noise of a reading.
    """
    severity, age_score = rng.standard_normal((2, count))
    history = _draw_history(values, severity, age_score, rng)
    scores = draw_latent_scores(values, severity, history["prior_stroke"] == 1, rng)
    examination = draw_examination(scores, rng)
    is_irregular = rng.random(count) < np.where(
        history["atrial_fibrillation"], _IRREGULAR_WITH_AF, _IRREGULAR_WITHOUT_AF
    )
    margin = np.where(is_irregular, 1, -1) * rng.beta(4, 1.5, count)
    return {
        **history,
        **examination,
        **draw_vital_levels(values, examination["consciousness"] > 0, rng),
        "nihss_change": draw_nihss_change(scores, examination, values["trend"], rng),
        "irregular_rhythm": (IRREGULAR_THRESHOLD * (1 + margin)).round(2),
    }


def _draw_history(
    values: SyndromeValues, severity: Column, age_score: Column, rng: np.random.Generator
) -> Columns:
    count = len(severity)
    flags: Columns = {}
    for name, (with_severity, with_age) in _FLAG_CORRELATIONS.items():
        residual = rng.normal(0, np.sqrt(1 - with_severity**2 - with_age**2), count)
        score = ndtri(values[name]) + with_severity * severity + with_age * age_score + residual
        flags[name] = 1.0 * (score > 0)
    anticoagulant = rng.random(count) < np.where(
        flags["atrial_fibrillation"],
        values["anticoagulant_with_af"],
        values["anticoagulant_without_af"],
    )
    sex = 1 - flags.pop("female")
    return {
        "age": _compute_age(values, age_score),
        "sex": sex,
        "anticoagulant": 1.0 * anticoagulant,
    } | flags


def _compute_age(values: SyndromeValues, age_score: Column) -> Column:
    mean = _AGE_ORIGIN - values["age"]
    log_sd = np.sqrt(np.log1p((values["age_sd"] / mean) ** 2))
    age = _AGE_ORIGIN - mean * np.exp(-log_sd * age_score - log_sd**2 / 2)
    youngest, oldest = _AGE_RANGE
    # Reflection at the lower limit avoids a point mass there.
    return np.asarray(np.minimum(youngest + np.abs(age - youngest), oldest).round())
