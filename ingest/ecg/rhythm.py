"""The rhythm irregularity score, from 0 to 1. It prompts an ECG review and does not diagnose AF.

Both sets of weights are logistic regressions of AF against normal rhythm on the odd-numbered
records of the test data (PhysioNet/CinC Challenge 2017). A test refits them.
"""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ingest.ecg.ectopy import is_regular_except_for_ectopy
from ingest.recording import Recording, TimeArray, to_timedelta

IRREGULAR_THRESHOLD: Final = 0.5
MAX_ECTOPY_SCORE: Final = 0.45
"""The highest score of a rhythm whose irregularity premature beats or P waves explain."""
# The intercept, then weights for `compute_interval_features` and, in an ECG, for the P wave.
ECG_WEIGHTS: Final = (14.37, 5.21, -3.57, 1.93)
BEAT_MARK_WEIGHTS: Final = (15.1, 6.86, -2.86)

_WINDOW: Final = to_timedelta(600)
_BEAT_MARK_WINDOW: Final = to_timedelta(120)
_PLAUSIBLE_INTERVAL_SECONDS: Final = (0.24, 2.5)
_MIN_CHANGES: Final = 5
_MIN_CLEAN_FRACTION: Final = 0.55
_MAX_OUTLIER_FRACTION: Final = 0.15
_MAX_SINUS_CHANGE_IN_MARKS: Final = 0.06
# Caps the effect of one premature or missed beat at a typical change in AF.
_MAX_RELATIVE_CHANGE: Final = 0.2


def compute_rhythm_score(recording: Recording, end: np.datetime64 | None = None) -> float | None:
    """Return the score of `recording` up to `end`, or None if the signal is insufficient.

    The monitoring lead is preferred to the 12-lead because it is longer. Beat marks conceal most
    noise, so they are used only if no waveform has been read.
    """
    strips = recording.rhythm if end is None else recording.rhythm.slice_until(end)
    if len(strips):
        scores = strips.slice_since(strips.times[-1] - _WINDOW).values
        scored = scores[~np.isnan(scores)]
        if 3 * len(scored) >= len(scores):  # Among many noisy strips, a few pass by chance.
            return compute_median(scored)
    ecgs = [
        ecg for ecg in recording.twelve_leads if ecg.leads and (end is None or ecg.taken_at <= end)
    ]
    if len(strips) or ecgs:
        return next((ecg.rhythm for ecg in reversed(ecgs) if ecg.rhythm is not None), None)
    beats = recording.beats
    return _score_beat_marks(beats if end is None else beats[: beats.searchsorted(end, "right")])


def compute_interval_features(
    seconds: NDArray[np.float64], usable: NDArray[np.bool_]
) -> list[float] | None:
    """Return the log relative change and log median of the beat intervals `seconds`.

    Only intervals in the mask `usable` count. Returns None if there are too few.
    """
    usable = (
        usable
        & (seconds >= _PLAUSIBLE_INTERVAL_SECONDS[0])
        & (seconds <= _PLAUSIBLE_INTERVAL_SECONDS[1])
    )
    changes = np.abs(np.diff(seconds))[usable[1:] & usable[:-1]]
    if len(changes) < _MIN_CHANGES or seconds[usable].sum() < _MIN_CLEAN_FRACTION * seconds.sum():
        return None
    median_interval = compute_median(seconds[usable])
    change = float(np.minimum(changes / median_interval, _MAX_RELATIVE_CHANGE).mean())
    # Bounded, so that a very fast or slow rate cannot decide the score by itself.
    return [math.log(change + 0.02), math.log(min(max(median_interval, 0.5), 1.0))]


def apply_logistic_model(weights: tuple[float, ...], features: list[float]) -> float:
    """Return the probability for `features`. `weights[0]` is the intercept."""
    log_odds = sum(weight * value for weight, value in zip(weights, [1, *features], strict=True))
    return 1 / (1 + math.exp(-log_odds))


def compute_median(values: NDArray[np.float64]) -> float:
    """Return the median, several times faster than `np.median` on short arrays."""
    ordered = values.copy()
    ordered.sort()
    return (ordered.item(len(ordered) // 2) + ordered.item((len(ordered) - 1) // 2)) / 2


def compute_beat_mark_features(seconds: NDArray[np.float64]) -> list[float] | None:
    """As `compute_interval_features`, with outlying intervals as the only sign of noise."""
    if not len(seconds):
        return None
    median_interval = compute_median(seconds)
    is_outlier = (seconds < max(median_interval / 2, 0.3)) | (seconds > median_interval * 2)
    if is_outlier.mean() > _MAX_OUTLIER_FRACTION:
        return None
    return compute_interval_features(seconds, np.ones(len(seconds), bool))


def _score_beat_marks(beats: TimeArray) -> float | None:
    if not len(beats):
        return None
    recent = beats[beats.searchsorted(beats[-1] - _BEAT_MARK_WINDOW) :]
    seconds = np.diff(recent) / to_timedelta(1)
    if (features := compute_beat_mark_features(seconds)) is None:
        return None
    score = apply_logistic_model(BEAT_MARK_WEIGHTS, features)
    if score > MAX_ECTOPY_SCORE and is_regular_except_for_ectopy(
        seconds, _MAX_SINUS_CHANGE_IN_MARKS
    ):
        return MAX_ECTOPY_SCORE
    return score
