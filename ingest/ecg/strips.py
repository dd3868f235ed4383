"""Splits a recording's ECG into strips, checks their quality and scores their rhythm."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.ecg.beats import (
    MIN_RATE_HZ,
    QRS_BAND_HZ,
    DetectorError,
    SignalArray,
    apply_band_pass,
    detect_beats_in_filtered,
)
from ingest.ecg.ectopy import find_premature_intervals, is_regular_except_for_ectopy
from ingest.ecg.rhythm import (
    ECG_WEIGHTS,
    MAX_ECTOPY_SCORE,
    apply_logistic_model,
    compute_interval_features,
    compute_median,
)
from ingest.recording import (
    Recording,
    SampleArray,
    TimeSeries,
    TwelveLeadEcg,
    Waveform,
    to_timedelta,
)

STRIP_SECONDS = 60
MIN_STRIP_SECONDS = 8

_P_BAND_HZ = (2.0, 15.0)
_QRS_SECONDS = (-0.12, 0.12)
_P_SECONDS = (-0.26, -0.08)
_MIN_QRS_MILLIVOLTS = 0.02
_MIN_QRS_OVER_BACKGROUND = 5
_MIN_QRS_CORRELATION = 0.8
_MAX_GAP_SECONDS = 0.04
# No AF record of the tuning set has P waves this alike.
_SINUS_P_WAVE_CORRELATION = 0.95
_MIN_P_WAVE_COUNT = 4
_MAX_SINUS_CHANGE = 0.045


class _Strip(NamedTuple):
    """A strip that passed the quality check: its features, beats and P-wave band signal."""

    features: list[float]
    beats: NDArray[np.intp]
    is_clean: NDArray[np.bool_]
    atrial: SignalArray


def add_rhythm_scores(recording: Recording) -> Recording:
    """Return `recording` with a score for each minute of monitoring ECG and for each 12-lead."""
    ecgs = (replace(ecg, rhythm=_score_twelve_lead(ecg)) for ecg in recording.twelve_leads)
    try:
        return replace(recording, rhythm=_score_monitoring(recording), twelve_leads=tuple(ecgs))
    except DetectorError:  # The vitals and waveforms are still valid.
        warning = Message(
            "The ECG's rhythm was not scored: the beat detector failed its check. Reinstall Ictus."
        )
        return replace(recording, warnings=(*recording.warnings, warning))


def score_strip(millivolts: SampleArray, rate: float) -> float | None:
    """Return the score of up to two minutes of one lead at `rate` Hz, or None if it is noisy."""
    if (strip := _analyze_strip(millivolts, rate)) is None:
        return None
    score = apply_logistic_model(ECG_WEIGHTS, strip.features)
    return MAX_ECTOPY_SCORE if score > MAX_ECTOPY_SCORE and _is_sinus_rhythm(strip, rate) else score


def compute_strip_features(millivolts: SampleArray, rate: float) -> list[float] | None:
    """Return the interval and P-wave features of a strip, or None if it is noisy."""
    strip = _analyze_strip(millivolts, rate)
    return None if strip is None else strip.features


def _is_sinus_rhythm(strip: _Strip, rate: float) -> bool:
    """Whether the beats that are not premature are regular, or have the same P wave."""
    seconds = np.diff(strip.beats) / rate
    if is_regular_except_for_ectopy(seconds, _MAX_SINUS_CHANGE):
        return True
    on_time = strip.beats[strip.is_clean & np.append(True, ~find_premature_intervals(seconds))]
    return (
        len(on_time) >= _MIN_P_WAVE_COUNT
        and _compute_p_wave_correlation(strip.atrial, on_time, rate) > _SINUS_P_WAVE_CORRELATION
    )


def _analyze_strip(millivolts: SampleArray, rate: float) -> _Strip | None:
    present = np.flatnonzero(np.isfinite(millivolts))
    if rate < MIN_RATE_HZ or len(present) < MIN_STRIP_SECONDS * rate:
        return None
    ecg = millivolts[present].astype(np.float64)
    if len(present) < len(millivolts):
        ecg = np.interp(np.arange(present[0], present[-1] + 1), present, ecg)
    qrs, atrial = apply_band_pass(ecg, rate, QRS_BAND_HZ, _P_BAND_HZ)
    if len(beats := _detect_strip_beats(qrs, rate)) < 2:
        return None
    is_clean = _find_clean_beats(qrs, beats, rate)
    missing = np.diff(beats) - np.diff(present.searchsorted(beats + present[0]))
    usable = is_clean[1:] & is_clean[:-1] & (missing <= _MAX_GAP_SECONDS * rate)
    if (features := compute_interval_features(np.diff(beats) / rate, usable)) is None:
        return None
    p_wave_feature = math.log(
        1.05 - max(_compute_p_wave_correlation(atrial, beats[is_clean], rate), 0.3)
    )
    return _Strip([*features, p_wave_feature], beats, is_clean, atrial)


def _detect_strip_beats(qrs: SignalArray, rate: float) -> NDArray[np.intp]:
    """Return the beats away from the strip's edges. A flat line, tremor or noise has none."""
    block = int(2 * rate)
    blocks = qrs[: len(qrs) // block * block].reshape(-1, block)
    upward, downward = compute_median(blocks.max(axis=1)), -compute_median(blocks.min(axis=1))
    height = max(upward, downward)
    if height < max(
        _MIN_QRS_MILLIVOLTS, _MIN_QRS_OVER_BACKGROUND * compute_median(np.abs(qrs[::7]))
    ):
        return np.empty(0, np.intp)
    # The detector finds upward peaks, and one tall artefact would raise its threshold for seconds.
    compressed = np.tanh(qrs / math.copysign(1.5 * height, upward - downward))
    beats = detect_beats_in_filtered(compressed, rate)
    return beats[(beats > 0.32 * rate) & (beats < len(qrs) - 0.2 * rate)]


def _find_clean_beats(qrs: SignalArray, beats: NDArray[np.intp], rate: float) -> NDArray[np.bool_]:
    """Return a mask of beats of typical shape and size: not artefacts or ventricular beats."""
    heights = np.abs(qrs[beats])
    median_height = compute_median(heights)
    is_correlated = (
        _correlate_with_median(_extract_beat_windows(qrs, beats, rate, _QRS_SECONDS))
        > _MIN_QRS_CORRELATION
    )
    return is_correlated & (heights > median_height / 2) & (heights < median_height * 2)


def _compute_p_wave_correlation(atrial: SignalArray, beats: NDArray[np.intp], rate: float) -> float:
    """Return the median correlation of the pre-QRS windows: near 1 in sinus rhythm, low in AF."""
    waves = _extract_beat_windows(atrial, beats, rate, _P_SECONDS)
    ramp = np.arange(waves.shape[1]) - (waves.shape[1] - 1) / 2
    return compute_median(
        _correlate_with_median(waves - np.outer(waves @ ramp / (ramp @ ramp), ramp))
    )


def _extract_beat_windows(
    signal: SignalArray, beats: NDArray[np.intp], rate: float, seconds: tuple[float, float]
) -> SignalArray:
    rows = signal[beats[:, None] + np.arange(int(seconds[0] * rate), int(seconds[1] * rate))]
    centred: SignalArray = rows - rows.mean(axis=1, keepdims=True)
    return centred


def _correlate_with_median(rows: SignalArray) -> SignalArray:
    """Return each row's correlation with the median row."""
    median_row = np.sort(rows, axis=0)[len(rows) // 2]
    norms = np.sqrt((rows * rows).sum(axis=1) * (median_row @ median_row) + 1e-18)
    correlations: SignalArray = rows @ median_row / norms
    return correlations


def _score_twelve_lead(ecg: TwelveLeadEcg) -> float | None:
    # II and V1 show the P wave best.
    for lead in sorted(ecg.leads, key=lambda lead: (lead != "II", lead != "V1")):
        samples = ecg.leads[lead][: int(STRIP_SECONDS * ecg.rate)]
        if (score := score_strip(samples, ecg.rate)) is not None:
            return score
    return None


def _score_monitoring(recording: Recording) -> TimeSeries:
    """Score lead II first, and other leads only for the minutes that have no score yet."""
    scores: dict[np.datetime64, float] = {}
    noisy_ends: list[np.datetime64] = []
    for wave in sorted(recording.waveforms.values(), key=_rank_channel):
        scored = sorted(scores)
        for end, samples, rate in _iter_strips(wave):
            if _is_near(end, scored):
                continue
            if (score := score_strip(samples, rate)) is None:
                noisy_ends.append(end)
            else:
                scores[end] = score
    scored, unscored = sorted(scores), list[np.datetime64]()
    for end in sorted(noisy_ends):
        if not _is_near(end, scored) and not _is_near(end, unscored):
            unscored.append(end)
    return TimeSeries.from_unsorted(
        [*scores, *unscored], [*scores.values()] + [np.nan] * len(unscored)
    )


def _rank_channel(wave: Waveform) -> tuple[bool, bool]:
    name = wave.channel.lower()
    return name.split()[-1:] != ["ii"], "pad" in name


def _iter_strips(wave: Waveform) -> Iterator[tuple[np.datetime64, SampleArray, float]]:
    """Yield each strip's end time, millivolts and sample rate, if `wave` is an ECG."""
    if wave.millivolts_per_unit is None:
        return
    for segment in wave.segments:
        seconds = len(segment.samples) / segment.rate
        if seconds >= MIN_STRIP_SECONDS:
            count = max(1, round(seconds / STRIP_SECONDS))
            for index, samples in enumerate(np.array_split(segment.samples, count), 1):
                end = segment.start + to_timedelta(seconds * index / count)
                yield end, samples * np.float32(wave.millivolts_per_unit), segment.rate


def _is_near(end: np.datetime64, ordered_ends: list[np.datetime64]) -> bool:
    half = to_timedelta(STRIP_SECONDS / 2)
    return bisect_left(ordered_ends, end - half) < bisect_left(ordered_ends, end + half)
