"""Examinations, from an ordinal probit model of each deficit.

A deficit has a latent score that is positive when the deficit is present. An examiner observes it
with noise, and cuts it into an item's levels. The GCS comes from the same scores as the NIHSS.
Every constant here is an assumption, and none depends on the diagnosis.
"""

from typing import Final

import numpy as np
from scipy.special import ndtri

from ingest.schema.catalogue import LIMB_FIELDS, NIHSS_ITEMS
from ingest.schema.columns import Column, Columns
from ingest.schema.consistency import COMA_LEVEL, COMA_SCORES
from training.arrays import BoolArray
from training.data.simulation.parameters import SyndromeValues

_LIMBS: Final = ("arm", "leg")
# The latent score at which each level above 0 begins.
_THRESHOLDS: Final = {
    "consciousness": (0, 0.9, 1.4),
    "questions": (0, 0.45),
    "commands": (0, 0.55),
    "gaze": (0, 0.7),
    "visual": (0, 0.4),
    "face": (0, 0.6, 2.3),
    **dict.fromkeys(LIMB_FIELDS, (0, 0.55, 1.0, 1.7)),
    "ataxia": (0, 0.6),
    "sensory": (0, 1.1),
    "language": (0, 0.65, 1.4),
    "dysarthria": (0, 1.3),
    "neglect": (0, 0.75),
}
_COMA_ITEMS: Final = COMA_SCORES | {"questions": 2, "commands": 2, "dysarthria": 2, "ataxia": 0}
_ARM_LEG_CORRELATION: Final = 0.7
# How much lower the scores of aphasia and neglect are with a lesion in the other hemisphere.
_CROSSED_APHASIA: Final = 2.8
_CROSSED_NEGLECT: Final = 1.2
_OLD_DEFICIT_PROBABILITY: Final = 0.4  # Given an earlier stroke.
_EXAMINER_SD: Final = 0.2
_MISSCORE_PROBABILITY: Final = 0.02  # For each item: one level too high or too low.
_TREND_SD: Final = 0.25
_ABSENT: Final = -9.0


def draw_latent_scores(
    values: SyndromeValues, severity: Column, prior_stroke: BoolArray, rng: np.random.Generator
) -> Columns:
    """Return each NIHSS item's latent score, for patients of the syndrome with these `values`.

    `severity` is each patient's standard normal severity. Some patients with `prior_stroke` keep
    an old deficit, on either side.
    """
    count, coupling = len(severity), values["coupling"]

    def draw_score(name: str, residual: Column | None = None, spread: str = "spread") -> Column:
        residual = rng.standard_normal(count) if residual is None else residual
        deviation = coupling * severity + np.sqrt(1 - coupling**2) * residual
        return np.asarray(values[spread] * (ndtri(values[name]) + values["severity"] + deviation))

    is_dominant = rng.random(count) < values["dominant"]
    is_bilateral = rng.random(count) < values["bilateral"]
    scores = {
        name: draw_score(name)
        for name in ("gaze", "visual", "face", "ataxia", "sensory", "dysarthria")
    }
    consciousness = draw_score("not_alert", spread="consciousness_spread")
    aphasia = draw_score("aphasia") - _CROSSED_APHASIA * ~is_dominant
    confusion = draw_score("confusion")
    scores |= {
        "consciousness": consciousness,
        "language": np.maximum(aphasia, 1.5 * (consciousness - 0.6)),
        "questions": np.maximum.reduce([aphasia - 0.25, confusion, consciousness + 0.05]),
        "commands": np.maximum.reduce([aphasia - 0.55, confusion - 0.8, consciousness - 0.45]),
        "neglect": draw_score("neglect") - _CROSSED_NEGLECT * is_dominant,
        "blindness": np.where(is_bilateral, scores["visual"], _ABSENT),
    }
    # A stuporous patient holds up no limb, whatever the lesion.
    unresponsive = 1.5 * (consciousness - 0.8)
    shared = np.sqrt(_ARM_LEG_CORRELATION) * rng.standard_normal(count)
    asymmetry = np.abs(rng.normal(0, 0.5, count))
    for limb in _LIMBS:
        residual = shared + np.sqrt(1 - _ARM_LEG_CORRELATION) * rng.standard_normal(count)
        affected = draw_score(limb, residual)
        spared = np.where(is_bilateral, affected - asymmetry, _ABSENT)
        for side, is_affected in (("right", is_dominant), ("left", ~is_dominant)):
            focal = np.where(is_affected, affected, spared)
            scores[f"{limb}_{side}"] = np.maximum(focal, unresponsive)
    return scores | _draw_old_deficits(scores, prior_stroke, rng)


def _draw_old_deficits(
    scores: Columns, prior_stroke: BoolArray, rng: np.random.Generator
) -> Columns:
    count = len(prior_stroke)
    has_deficit = prior_stroke & (rng.random(count) < _OLD_DEFICIT_PROBABILITY)
    old = np.where(has_deficit, rng.normal(0.2, 0.5, count), _ABSENT)
    is_right = rng.random(count) < 0.5
    right, left = np.where(is_right, old, _ABSENT), np.where(is_right, _ABSENT, old)
    old_scores = {"face": old - 0.3, "dysarthria": old - 0.4, "language": right - 0.4}
    old_scores |= {"arm_right": right, "leg_right": right, "arm_left": left, "leg_left": left}
    return {name: np.maximum(scores[name], score) for name, score in old_scores.items()}


def draw_examination(scores: Columns, rng: np.random.Generator) -> Columns:
    """Return the NIHSS, RACE, LAMS and GCS items that one examiner records from latent `scores`."""
    items = _draw_nihss_items(scores, rng)
    count = len(items["gaze"])
    arm = np.maximum(items["arm_left"], items["arm_right"])
    is_weak = np.max([items[name] for name in LIMB_FIELDS], axis=0) > 0
    recognition = {
        name: 1.0 * (is_weak & (scores["neglect"] + rng.normal(0, 0.35, count) > threshold))
        for name, threshold in (("unaware_of_weakness", 0.15), ("unaware_of_arm", 0.75))
    }
    grip = np.clip(np.floor((arm + (rng.random(count) < 0.6)) / 2), 0, 2)
    return items | recognition | {"grip": grip} | _draw_gcs(items, scores["consciousness"], rng)


def draw_nihss_change(
    scores: Columns, examination: Columns, trend: float, rng: np.random.Generator
) -> Column:
    """Return the later NIHSS total minus the earlier one, given the mean latent change `trend`.

    `examination` is the worse of the two before examiner noise, since that one is routed on.
    """
    change = rng.normal(trend, _TREND_SD, len(scores["gaze"]))
    milder = _draw_nihss_items({name: s - np.abs(change) for name, s in scores.items()}, rng)
    difference = np.sum([examination[name] - milder[name] for name in NIHSS_ITEMS], axis=0)
    return np.asarray(np.sign(change) * difference + 0.0)  # Adding 0.0 turns -0.0 into 0.0.


def _draw_nihss_items(scores: Columns, rng: np.random.Generator) -> Columns:
    count = len(scores["gaze"])
    items: Columns = {}
    for name, thresholds in _THRESHOLDS.items():
        observed = scores[name] + rng.normal(0, _EXAMINER_SD, count)
        level = (observed > np.array(thresholds)[:, None]).sum(axis=0, dtype=np.float64)
        draw = rng.random(count)
        error = 1.0 * (draw < _MISSCORE_PROBABILITY / 2) - (draw > 1 - _MISSCORE_PROBABILITY / 2)
        items[name] = np.clip(level + error, 0, len(thresholds))
    # The NIHSS's scoring conventions.
    is_paralysed = np.max([items[name] for name in LIMB_FIELDS], axis=0) >= 3
    items["ataxia"][is_paralysed | (items["commands"] == 2)] = 0
    items["dysarthria"][items["language"] == 3] = 2
    items["visual"][scores["blindness"] > 0.4] = 3
    for name, level in _COMA_ITEMS.items():
        items[name][items["consciousness"] == COMA_LEVEL] = level
    return items


def _draw_gcs(items: Columns, consciousness_score: Column, rng: np.random.Generator) -> Columns:
    """Return the GCS parts. Aphasia lowers the verbal and motor parts of an alert patient."""
    consciousness, language = items["consciousness"], items["language"]
    eye, verbal, motor = rng.random((3, len(language))) < [[0.25], [0.5], [0.45]]
    is_coma, is_stuporous = consciousness == COMA_LEVEL, consciousness == 2
    verbal_loss = np.maximum.reduce(
        [
            language + verbal * (language >= 2),
            items["questions"] > 0,
            consciousness + is_coma * verbal,
        ]
    )
    coma_depth = np.clip(np.floor(2 + 1.5 * (consciousness_score - 1.4) + motor), 2, 5)
    motor_loss = np.select([is_coma, is_stuporous], [coma_depth, 1 + motor], items["commands"] == 2)
    return {
        "gcs_eye": 4 - consciousness + eye * np.isin(consciousness, (1, 2)),
        "gcs_verbal": 5 - verbal_loss,
        "gcs_motor": 6 - motor_loss,
    }
