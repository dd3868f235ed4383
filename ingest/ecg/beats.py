"""Beat detection with SleepECG's Pan-Tompkins detector (doi:10.21105/joss.05411).

Importing `sleepecg` loads SciPy and an HTTP client, which the tablet build excludes. Only its
compiled detector is loaded, and the band-pass filter is applied with NumPy. That module is private
and may change in any release, so it must pass a self-test before use. A test compares the result
with `sleepecg.detect_heartbeats`.
"""

from functools import cache, lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

type SignalArray = NDArray[np.float64]

QRS_BAND_HZ = (5.0, 30.0)
MIN_RATE_HZ = 100
MIN_SECONDS = 3
_INTEGRATION_SECONDS = 0.15
# The self-test signal: each beat's sample index and amplitude. The small beat is found only by
# search-back, and the tall, slow wave after each beat must be ignored.
_SELF_TEST_RATE = 250
_SELF_TEST_BEATS = {
    125: 1.0, 330: 1.0, 520: 1.1, 735: 0.9, 935: 1.0, 1140: 1.0, 1335: 1.0, 1540: 1.0, 1740: 1.0,
    1945: 0.4, 2150: 1.0, 2290: 1.0, 2570: 1.2, 2680: 1.0, 2900: 1.0,
}  # fmt: skip


class DetectorError(Exception):
    """SleepECG's detector is missing, or differs from the one that the score was fitted with."""


def detect_beats(ecg: SignalArray, rate: float) -> NDArray[np.intp]:
    """Return the sample index of each beat in `ecg`, sampled at `rate` Hz.

    Noise also produces detections, so the caller must check their quality.
    """
    return detect_beats_in_filtered(apply_band_pass(ecg, rate, QRS_BAND_HZ)[0], rate)


def detect_beats_in_filtered(filtered: SignalArray, rate: float) -> NDArray[np.intp]:
    """As `detect_beats`, for an ECG already filtered to `QRS_BAND_HZ`."""
    # The compiled code checks no bounds, and reads the first two seconds to set its thresholds.
    if rate < MIN_RATE_HZ or len(filtered) < MIN_SECONDS * rate or not np.ptp(filtered) > 1e-6:
        return np.empty(0, np.intp)
    return _run_detector(_load_verified_detector(), filtered, rate)


def _run_detector(detector: ModuleType, filtered: SignalArray, rate: float) -> NDArray[np.intp]:
    # One second of zero padding enlarges the detector's beat buffer, which a 5 Hz tremor would
    # overflow.
    filtered = np.concatenate([filtered, np.zeros(int(rate))])
    slope = np.correlate(filtered, [-1.0, -2.0, 0.0, 2.0, 1.0], mode="same")
    energy = detector._squared_moving_integration(slope, int(_INTEGRATION_SECONDS * rate))
    return np.flatnonzero(detector._thresholding(filtered, energy, rate))


def apply_band_pass(
    ecg: SignalArray, rate: float, *bands: tuple[float, float]
) -> list[SignalArray]:
    """Return `ecg` filtered to each of `bands` (Hz) by a zero-phase second-order Butterworth."""
    padding = int(rate)
    size = 1 << (len(ecg) + 2 * padding).bit_length()  # The FFT is fastest at a power of two.
    padded = np.full(size, ecg[-1])
    padded[:padding], padded[padding : padding + len(ecg)] = ecg[0], ecg
    spectrum = np.fft.rfft(padded)
    filtered = (np.fft.irfft(spectrum * _compute_filter_gain(size, rate, band)) for band in bands)
    return [signal[padding : padding + len(ecg)] for signal in filtered]


@lru_cache(maxsize=16)
def _compute_filter_gain(size: int, rate: float, band: tuple[float, float]) -> SignalArray:
    low, high = np.tan(np.pi * np.array(band) / rate)
    warped = np.tan(np.pi * np.fft.rfftfreq(size))
    numerator = (warped * (high - low)) ** 4
    gain: SignalArray = numerator / (numerator + (warped**2 - low * high) ** 4)
    return gain


@cache
def _load_verified_detector() -> ModuleType:
    since_beat = (
        np.arange(max(_SELF_TEST_BEATS) + _SELF_TEST_RATE)[:, None] - [*_SELF_TEST_BEATS]
    ) / _SELF_TEST_RATE
    waves = np.exp(-((since_beat / 0.015) ** 2)) + np.exp(-(((since_beat - 0.28) / 0.05) ** 2))
    (filtered,) = apply_band_pass(
        waves @ [*_SELF_TEST_BEATS.values()], _SELF_TEST_RATE, QRS_BAND_HZ
    )
    try:
        detector = _load_compiled_detector()
        beats = _run_detector(detector, filtered, _SELF_TEST_RATE)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise DetectorError(f"SleepECG's beat detector cannot be run: {error}") from error
    if beats.tolist() != [*_SELF_TEST_BEATS]:
        raise DetectorError("SleepECG's beat detector failed its self-test")
    return detector


def _load_compiled_detector() -> ModuleType:
    package = find_spec("sleepecg")
    directories = package.submodule_search_locations if package else None
    spec = PathFinder.find_spec("_heartbeat_detection", directories or [])
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("sleepecg's compiled beat detector is not installed")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
