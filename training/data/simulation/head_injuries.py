"""Simulate head injuries with a seven-level GOSE, only to demonstrate the ordinal task.

The outcome's distribution and the ten concise predictors follow Tables 1 and 2 of Bhattacharyay et
al. (2022), level by level. The predictors' independence given the outcome is an assumption, as is
every parameter of the other predictors.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from models.inference.probability import Float64Array
from training.arrays import IndexArray, LabelArray

GOSE_LEVELS = (1, 3, 4, 5, 6, 7, 8)  # 3 stands for 2 or 3.
_PATIENT_COUNTS = np.array([318, 262, 120, 227, 200, 206, 217])
_STANDARD_NORMAL_IQR = 1.349

# (medians by level, interquartile ranges by level, clipping limits, decimals)
_MEASUREMENTS = {
    "age": ((66, 55, 48, 44, 41, 48, 41), (26, 32, 32, 25, 26, 34, 37), (16, 95), 0),
    "glucose_mmol_l": (
        (8.8, 8.0, 7.6, 7.8, 7.7, 7.3, 7.1), (3.7, 3.3, 2.8, 3.0, 2.2, 2.2, 1.8), (3, 25), 1,
    ),
    "hb_g_dl": ((13, 13, 14, 13, 14, 13, 14), (3, 3, 2, 2, 3, 3, 2), (5, 19), 1),
}  # fmt: skip
_CATEGORY_COUNTS = {
    "gcs_motor": {
        1: (152, 104, 35, 63, 46, 47, 37), 2: (17, 20, 4, 6, 3, 2, 2), 3: (14, 12, 8, 11, 8, 4, 6),
        4: (27, 23, 8, 20, 21, 8, 7), 5: (52, 47, 24, 50, 46, 44, 42),
        6: (42, 50, 38, 71, 71, 99, 118),
    },
    "marshall": {
        1: (8, 11, 5, 17, 25, 24, 28), 2: (56, 84, 54, 92, 100, 103, 103),
        3: (42, 17, 10, 14, 9, 6, 10), 4: (7, 1, 1, 4, 1, 1, 1), 6: (133, 94, 26, 68, 30, 42, 28),
    },
}  # fmt: skip
_ONE_PUPIL_PERCENT = np.array([10.5, 12.3, 6.3, 9.3, 2.6, 4.1, 4.4])
_NO_PUPIL_PERCENT = np.array([28.5, 13.0, 7.2, 6.5, 4.2, 8.2, 2.4])
_FLAG_PERCENT = {
    "hypoxia": (18.9, 12.6, 11.7, 15.4, 16.5, 7.8, 7.4),
    "hypotension": (17.6, 19.5, 17.5, 14.1, 11.0, 7.3, 6.0),
    "tsah": (90.2, 84.2, 76.0, 76.9, 63.9, 71.4, 63.1),
    "edh": (12.7, 15.3, 21.9, 23.6, 19.3, 23.9, 23.5),
}
# The number of the paper's patients in whom each group of columns was recorded.
_RECORDED_COUNTS = {
    ("gcs_motor",): 1509,
    ("pupils_reactive",): 1465,
    ("marshall", "tsah", "edh"): 1255,
    ("glucose_mmol_l",): 1062,
    ("hb_g_dl",): 1140,
}
_INJURIES = ("Skull fracture", "Contusion, frontal", "Facial fracture", "Scalp wound")


def simulate_gose(patient_count: int, seed: int) -> pd.DataFrame:
    """Return `patient_count` simulated patients, with the outcome in the column `gose`."""
    rng, total = np.random.default_rng(seed), _PATIENT_COUNTS.sum()
    levels = rng.choice(len(GOSE_LEVELS), patient_count, p=_PATIENT_COUNTS / total)
    frame = pd.DataFrame(_draw_concise_predictors(levels, rng))
    for names, recorded_count in _RECORDED_COUNTS.items():
        frame.loc[rng.random(patient_count) > recorded_count / total, list(names)] = np.nan
    others = _draw_other_predictors(levels, frame["age"].to_numpy(), rng)
    return frame.assign(**others, gose=np.take(GOSE_LEVELS, levels), simulated=True)


def _draw_concise_predictors(
    levels: IndexArray, rng: np.random.Generator
) -> dict[str, Float64Array]:
    columns: dict[str, LabelArray] = {}
    for name, (medians, iqrs, limits, decimals) in _MEASUREMENTS.items():
        values = rng.normal(np.take(medians, levels), np.take(iqrs, levels) / _STANDARD_NORMAL_IQR)
        columns[name] = np.clip(values, *limits).round(decimals)
    for name, counts in _CATEGORY_COUNTS.items():
        columns[name] = np.take(list(counts), _draw_categories(list(counts.values()), levels, rng))
    both_pupils_percent = 100 - _ONE_PUPIL_PERCENT - _NO_PUPIL_PERCENT
    pupil_weights = [_NO_PUPIL_PERCENT, _ONE_PUPIL_PERCENT, both_pupils_percent]
    columns["pupils_reactive"] = _draw_categories(pupil_weights, levels, rng)
    for name, percent in _FLAG_PERCENT.items():
        columns[name] = 100 * rng.random(len(levels)) < np.take(percent, levels)
    return {name: values.astype(np.float64) for name, values in columns.items()}


def _draw_categories(
    weights: ArrayLike, levels: IndexArray, rng: np.random.Generator
) -> IndexArray:
    """Draw a category index for each of `levels`, from `weights` [categories, outcome levels]."""
    cumulative = np.cumsum(weights, axis=0)[:, levels]
    return np.asarray((cumulative < cumulative[-1] * rng.random(len(levels))).sum(axis=0))


def _draw_other_predictors(
    levels: IndexArray, age: Float64Array, rng: np.random.Generator
) -> dict[str, LabelArray]:
    count = len(levels)
    severity = -0.3 * levels + rng.normal(size=(3, count))
    injuries = np.take(_INJURIES, np.digitize(-severity[2], [0, 1, 2])).astype(object)
    unique_rows = np.flatnonzero(rng.random(count) < 0.1)
    injuries[unique_rows] = [f"Fell from ladder {row}, found by a neighbour" for row in unique_rows]
    return {
        "sex": np.where(rng.random(count) < 0.264, "female", "male"),
        "nfl_pg_ml": np.exp(4.5 + severity[0]).round(1),
        "gfap_ng_ml": np.where(rng.random(count) < 0.2, np.nan, np.exp(3 + severity[1]).round(2)),
        "employment": np.where(age > 65, "retired", rng.choice(["working", "none"], count)),
        "education": rng.choice(["primary", "secondary", "university"], count),
        "sodium_mmol_l": rng.normal(140, 4, count).round(),
        "injury_description": injuries,
    }
