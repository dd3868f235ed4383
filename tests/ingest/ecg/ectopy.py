"""Simulated sinus rhythm with premature ventricular beats."""

import numpy as np

PATTERNS = ("isolated", "frequent", "bigeminy", "trigeminy", "couplets", "interpolated")


def simulate_beats(rng, pattern, seconds):
    """Return the time of each beat, and whether it is ventricular."""
    period = rng.uniform(0.9, 1.15) if pattern == "interpolated" else rng.uniform(0.55, 1.05)
    indices = np.arange(int(seconds / period) + 3)
    respiration = rng.uniform(0, 0.04) * np.sin(indices * period * rng.uniform(1.2, 2))
    sinus_times = np.cumsum(period * (1 + respiration + rng.normal(0, 0.01, len(indices))))
    coupling = period * (0.45 if pattern == "interpolated" else rng.uniform(0.55, 0.75))
    probability = {"isolated": 0.1, "frequent": 0.4}.get(pattern, 0.2)
    beats, blocked_count = [], 0
    for index, time in enumerate(sinus_times):
        if blocked_count:  # The compensatory pause.
            blocked_count -= 1
            continue
        beats.append((time, False))
        if pattern == "bigeminy":
            is_ectopic = True
        else:
            is_ectopic = index % 3 == 0 if pattern == "trigeminy" else rng.random() < probability
        if is_ectopic:
            for count in (1, 2) if pattern == "couplets" else (1,):
                beats.append((time + count * coupling + rng.normal(0, 0.015), True))
            blocked_count = int(pattern != "interpolated")
    times, is_ventricular = map(np.array, zip(*beats, strict=True))
    return times[times < seconds], is_ventricular[times < seconds]


def simulate_ecg(rng, pattern, seconds, rate):
    """Return one lead in millivolts. Ventricular beats vary in width, height and polarity."""
    time = np.arange(int(seconds * rate)) / rate
    height, width = rng.choice([1.1, 1.1, 1.6, -1.2]), rng.uniform(0.016, 0.045)
    # Each wave is (delay in seconds, millivolts, width in seconds).
    sinus = [(-0.16, rng.uniform(0.06, 0.15), 0.03), (0, 1, 0.015), (0.25, 0.25, 0.06)]
    ventricular = [(0, height, width), (0.24, -0.25 * height, 0.07)]
    ecg = rng.normal(0, rng.uniform(0.005, 0.025), len(time))
    for beat_time, is_ventricular in zip(*simulate_beats(rng, pattern, seconds), strict=True):
        window = slice(*time.searchsorted([beat_time - 0.4, beat_time + 0.6]))
        for delay, millivolts, wave_width in ventricular if is_ventricular else sinus:
            ecg[window] += millivolts * np.exp(
                -(((time[window] - beat_time - delay) / wave_width) ** 2)
            )
    return ecg.astype(np.float32)
