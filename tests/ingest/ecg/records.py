"""Loads the real ECG records and evaluates the rhythm score. To print the metrics, run

python -m tests.ingest.ecg.records DATA_DIRECTORY
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ingest.ecg.beats import detect_beats
from ingest.ecg.rhythm import IRREGULAR_THRESHOLD, compute_beat_mark_features, compute_rhythm_score
from ingest.ecg.strips import add_rhythm_scores, compute_strip_features
from ingest.recording import Recording, TwelveLeadEcg, Waveform, WaveformSegment
from ingest.schema.signals import LEADS

RATE = 300
START = np.datetime64("2024-03-14T10:00", "ms")


def load_strips(data, held_out):
    """Return each record's label and millivolts. Even numbers are held out; odd are for tuning."""
    directory = data / "ecg-rhythm"
    with (directory / "REFERENCE.csv").open(encoding="utf-8") as file:
        labels = [row for row in csv.reader(file) if (int(row[0][1:]) % 2 == 0) == held_out]
    return [(label, _load_millivolts(directory / f"{name}.mat")[0]) for name, label in labels]


def load_twelve_leads(data, pattern="*"):
    for path in sorted((data / "ecg-12-lead").glob(f"{pattern}.mat")):
        yield TwelveLeadEcg(START, 500, dict(zip(LEADS, _load_millivolts(path), strict=True)))


def _load_millivolts(path):
    return (loadmat(path)["val"] / 1000).astype(np.float32)


def score_lead(samples, rate=RATE):
    wave = Waveform("II", "mV", (WaveformSegment(START, rate, samples),), millivolts_per_unit=1)
    return compute_rhythm_score(add_rhythm_scores(Recording(waveforms={"II": wave})))


def score_twelve_lead(ecg):
    return compute_rhythm_score(add_rhythm_scores(Recording(twelve_leads=(ecg,))))


def score_beat_marks(samples):
    """Score the detector's beats as if they were a monitor's beat marks."""
    beats = detect_beats(samples.astype(float), RATE)
    return compute_rhythm_score(
        Recording(beats=START + (beats * 1000 // RATE).astype("timedelta64[ms]"))
    )


def score_at_125_hz(samples):
    times = np.arange(0, len(samples) - 1, RATE / 125)
    return score_lead(np.interp(times, np.arange(len(samples)), samples).astype(np.float32), 125)


def compute_metrics(records, score):
    labels = np.array([label for label, _ in records])
    scores = np.array([score(samples) for _, samples in records], float)
    is_af_or_normal = np.isin(labels, ["A", "N"])
    is_scored = is_af_or_normal & ~np.isnan(scores)
    flagged = {label: np.mean(scores[labels == label] >= IRREGULAR_THRESHOLD) for label in "ANO~"}
    auc = roc_auc_score(labels[is_scored] == "A", scores[is_scored])
    low, high = _bootstrap_auc_interval(
        scores[is_scored & (labels == "A")], scores[is_scored & (labels == "N")]
    )
    return {
        "auc": auc,
        "low": low,
        "high": high,
        "scored": is_scored.sum() / is_af_or_normal.sum(),
    } | flagged


def _bootstrap_auc_interval(af, normal):
    """Return the 95% bootstrap interval of the AUC."""
    resample = np.random.default_rng(0).choice
    aucs = [
        np.mean(resample(af, len(af))[:, None] > resample(normal, len(normal))) for _ in range(2000)
    ]
    return np.quantile(aucs, [0.025, 0.975])


def fit_weights(records):
    """Return the fitted weights for an ECG and for beat marks."""
    ecg_rows = [
        (compute_strip_features(samples, RATE), label)
        for label, samples in records
        if label in "AN"
    ]
    beat_mark_rows = [
        (_compute_beat_mark_features(samples), label) for label, samples in records if label in "AN"
    ]
    return _fit(ecg_rows), _fit(beat_mark_rows)


def _compute_beat_mark_features(samples):
    return compute_beat_mark_features(np.diff(detect_beats(samples.astype(float), RATE)) / RATE)


def _fit(rows):
    features, labels = zip(
        *((features, label == "A") for features, label in rows if features), strict=True
    )
    model = LogisticRegression(C=30, tol=1e-8, max_iter=1000).fit(features, labels)
    return [*model.intercept_, *model.coef_[0]]


def _print_report(data):
    held_out = load_strips(data, held_out=True)
    print(
        "held out:",
        {label: sum(record_label == label for record_label, _ in held_out) for label in "ANO~"},
    )
    for name, score in {
        "whole record": score_lead,
        "at 125 Hz": score_at_125_hz,
        "last 10 s": lambda samples: score_lead(samples[-10 * RATE :]),
        "beat marks": score_beat_marks,
    }.items():
        print(
            name, {key: round(float(x), 3) for key, x in compute_metrics(held_out, score).items()}
        )
    for pattern in ("JS*", "[EH]*"):
        scores = np.array(
            [score_twelve_lead(ecg) for ecg in load_twelve_leads(data, pattern)], float
        )
        flagged, unscored = (scores >= IRREGULAR_THRESHOLD).sum(), np.isnan(scores).sum()
        print(f"12-leads {pattern}: {flagged} of {len(scores)} flagged, {unscored} unscored")


if __name__ == "__main__":
    _print_report(Path(sys.argv[1]))
