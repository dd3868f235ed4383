from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import sleepecg

from ingest.ecg import beats
from ingest.ecg.beats import detect_beats
from ingest.ecg.rhythm import BEAT_MARK_WEIGHTS, ECG_WEIGHTS, compute_rhythm_score
from ingest.ecg.strips import add_rhythm_scores
from ingest.recording import Recording, TimeSeries, Waveform, WaveformSegment, to_timedelta
from tests.ingest.ecg import ectopy, records
from tests.ingest.ecg.records import RATE, START, score_lead

NOISE = np.random.default_rng(0).normal(size=30 * RATE)
SECONDS = np.arange(30 * RATE) / RATE


def make_beat_times(irregular, seconds=60):
    steps = np.random.default_rng(1).uniform(0.45, 1.1, 2000) if irregular else np.full(2000, 0.8)
    return steps.cumsum()[steps.cumsum() < seconds]


def make_synthetic_ecg(irregular, seconds=60):
    time = np.arange(seconds * RATE)[:, None] / RATE - make_beat_times(irregular, seconds)
    waves = np.exp(-((time / 0.015) ** 2)) + 0.2 * np.exp(-(((time - 0.25) / 0.05) ** 2))
    return (waves.sum(axis=1) + 0.02 * np.resize(NOISE, len(time))).astype(np.float32)


def test_held_out_records_meet_the_targets(real_data):
    metrics = records.compute_metrics(records.load_strips(real_data, held_out=True), score_lead)
    assert metrics["auc"] >= 0.98
    assert metrics["scored"] >= 0.9
    assert metrics["A"] >= 0.9
    assert metrics["~"] <= 0.2


def test_the_weights_come_from_the_tuning_records_alone(real_data):
    ecg, marks = records.fit_weights(records.load_strips(real_data, held_out=False))
    assert ecg == pytest.approx(ECG_WEIGHTS, abs=0.05)
    assert marks == pytest.approx(BEAT_MARK_WEIGHTS, abs=0.05)


def test_twelve_leads_without_af_or_premature_beats_are_not_flagged(real_data):
    scores = [
        records.score_twelve_lead(ecg) for ecg in records.load_twelve_leads(real_data, "[EH]*")
    ]
    assert sum(score is not None and score < 0.5 for score in scores) >= 29


def test_at_most_six_of_twenty_twelve_leads_with_premature_beats_are_flagged(real_data):
    scores = [records.score_twelve_lead(ecg) for ecg in records.load_twelve_leads(real_data, "JS*")]
    assert len(scores) == 20
    assert scores.count(None) <= 1
    assert sum(score is not None and score >= 0.5 for score in scores) <= 6


def test_beats_are_those_of_the_public_detector(real_data):
    agreed = total = 0
    for _, samples in records.load_strips(real_data, held_out=False)[:40]:
        actual = detect_beats(samples.astype(float), RATE)
        expected = sleepecg.detect_heartbeats(samples.astype(float), RATE)
        agreed += len(np.intersect1d(actual, expected))
        total += len(np.union1d(actual, expected))
    assert agreed / total > 0.95  # The filters differ in how they pad a record's ends.


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(9000),
        np.full(9000, 2.5),
        np.full(9000, np.nan),
        np.empty(0),
        NOISE,
        NOISE / 1000,
        np.sin(2 * np.pi * 50 * SECONDS),
        np.sin(2 * np.pi * 5 * SECONDS),
        np.where(SECONDS > 15, 3e38, -3e38),
    ],
    ids=["flat", "offset", "missing", "empty", "noise", "faint", "mains", "tremor", "step"],
)
def test_a_signal_that_is_not_an_ecg_has_no_score(samples):
    assert score_lead(samples.astype(np.float32)) is None


@pytest.mark.parametrize("irregular", [False, True])
def test_polarity_gaps_and_source_do_not_change_the_verdict(irregular):
    ecg = make_synthetic_ecg(irregular)
    gapped = np.where(np.arange(len(ecg)) % (10 * RATE) < RATE, np.nan, ecg).astype(np.float32)
    marks = Recording(beats=START + (make_beat_times(irregular) * 1000).astype("timedelta64[ms]"))
    for score in (
        score_lead(ecg),
        score_lead(-ecg),
        score_lead(gapped),
        compute_rhythm_score(marks),
    ):
        assert (score >= 0.5) == irregular


@pytest.mark.parametrize("pattern", ectopy.PATTERNS)
def test_sinus_rhythm_with_ventricular_ectopy_is_not_flagged(pattern):
    rng = np.random.default_rng(7)
    strips = (ectopy.simulate_ecg(rng, pattern, seconds, 250) for seconds in (10, 60) * 5)
    flagged_count = sum((score_lead(strip, 250) or 0) >= 0.5 for strip in strips)
    # A known limit: where most beats are premature, they pass for the underlying rhythm.
    assert flagged_count <= (1 if pattern == "couplets" else 0)


@pytest.mark.parametrize("pattern", ["isolated", "frequent", "bigeminy", "trigeminy"])
def test_beat_marks_with_compensatory_pauses_are_not_flagged(pattern):
    rng = np.random.default_rng(7)
    for _ in range(5):
        times, _ = ectopy.simulate_beats(rng, pattern, 120)
        score = compute_rhythm_score(
            Recording(beats=START + (times * 1000).astype("timedelta64[ms]"))
        )
        assert score is None or score < 0.5


def test_a_poor_trace_overrules_beat_marks():
    marks = Recording(beats=START + (make_beat_times(True) * 1000).astype("timedelta64[ms]"))
    assert (
        compute_rhythm_score(replace(marks, rhythm=TimeSeries.from_unsorted([START], [np.nan])))
        is None
    )


def test_a_few_strips_that_pass_among_noisy_ones_do_not_count():
    times = START + np.arange(10) * to_timedelta(60)
    assert (
        compute_rhythm_score(
            Recording(rhythm=TimeSeries.from_unsorted(times, [np.nan] * 8 + [0.9] * 2))
        )
        is None
    )


def test_another_lead_is_the_fallback_and_later_ecg_is_not_used():
    def make_waveform(name, *minutes):
        return Waveform(
            name,
            "mV",
            (WaveformSegment(START, RATE, np.concatenate(minutes)),),
            millivolts_per_unit=1,
        )

    regular, irregular = make_synthetic_ecg(False), make_synthetic_ecg(True)
    waves = (
        make_waveform("Paddles", irregular, irregular, irregular),
        make_waveform("II", regular, 0 * regular),
    )
    recording = add_rhythm_scores(
        Recording(waveforms={waveform.channel: waveform for waveform in waves})
    )
    assert (recording.rhythm.values >= 0.5).tolist() == [False, True, True]
    assert compute_rhythm_score(recording, START + to_timedelta(59)) is None
    assert (
        compute_rhythm_score(recording, START + to_timedelta(60))
        < 0.5
        < compute_rhythm_score(recording)
    )


@pytest.mark.parametrize(
    "changed",
    [{}, {"_thresholding": lambda filtered, *_: filtered > filtered.max() / 2}],
    ids=["gone", "another answer"],
)
def test_a_changed_detector_disables_only_the_rhythm_score(monkeypatch, request, changed):
    squaring = beats._load_compiled_detector()._squared_moving_integration
    detector = SimpleNamespace(_squared_moving_integration=squaring, **changed)
    monkeypatch.setattr(beats, "_load_compiled_detector", lambda: detector)
    beats._load_verified_detector.cache_clear()
    request.addfinalizer(beats._load_verified_detector.cache_clear)
    wave = Waveform(
        "II", "mV", (WaveformSegment(START, RATE, make_synthetic_ecg(True)),), millivolts_per_unit=1
    )
    recording = add_rhythm_scores(Recording(waveforms={"II": wave}))
    assert compute_rhythm_score(recording) is None
    assert recording.waveforms == {"II": wave}
    assert "rhythm was not scored" in recording.warnings[0]
