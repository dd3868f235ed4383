"""Each patient's last ten minutes on the monitor, and their summary features."""

from typing import Final

import numpy as np

from ingest.features import WINDOW_MINUTES
from ingest.schema.columns import Column, Columns
from ingest.schema.signals import PRESSURE_SIGNALS, STATISTICS, VITALS
from models.inference.probability import Float64Array
from training.arrays import BoolArray
from training.data.simulation.parameters import CuffVariability, SyndromeValues

# Minutes before the assessment: a LIFEPAK 15 logs trends every 30 s.
TREND_MINUTES: Final = np.arange(-WINDOW_MINUTES, 0.5, 0.5)
CUFF_MINUTES: Final = np.array([-9.0, -6.0, -3.0, 0.0])
# Assumptions: the standard deviation between one patient's readings, and a cuff's limits in mmHg.
_TREND_NOISE_SD: Final = {"heart_rate": 4, "spo2": 0.8, "resp_rate": 1.5}
_SBP_RANGE: Final = (55, 290)
_DBP_RANGE: Final = (25, 190)
_MIN_PULSE_PRESSURE: Final = 15


def get_reading_minutes(signal: str) -> Float64Array:
    """Return the times of the readings of `signal`, in minutes relative to the assessment."""
    return CUFF_MINUTES if signal in PRESSURE_SIGNALS else TREND_MINUTES


def draw_vital_levels(
    values: SyndromeValues, is_not_alert: BoolArray, rng: np.random.Generator
) -> Columns:
    """Return each patient's own level of each vital sign, for the syndrome with these `values`.

    The spreads, and the means that do not come from `values`, are assumptions.
    """
    count, not_alert = len(is_not_alert), is_not_alert.astype(np.float64)

    def draw_normal(mean: Column | float, sd: float, low: float, high: float) -> Column:
        return np.clip(mean + sd * rng.standard_normal(count), low, high)

    sbp = draw_normal(values["sbp"] + values["sbp_if_not_alert"] * not_alert, 28, 70, 280)
    desaturation = (rng.random(count) < values["hypoxia"]) * rng.uniform(3, 14, count)
    return {
        "sbp": sbp,
        "dbp": sbp * draw_normal(values["dbp_ratio"], 0.06, 0.35, 0.8),
        "heart_rate": draw_normal(82 + values["heart_rate_if_not_alert"] * not_alert, 18, 36, 170),
        "spo2": draw_normal(96.3 - desaturation, 2, 70, 100),
        "resp_rate": draw_normal(17, 3.5, 8, 36),
        "glucose_mg_dl": draw_normal(130, 38, 62, 400).round(),
    }


def draw_cuff_readings(
    levels: Columns, reading_count: int, cuff: CuffVariability, rng: np.random.Generator
) -> dict[str, Float64Array]:
    """Return `sbp` and `dbp` in mmHg, [patients, `reading_count`], around their `levels`."""
    count = len(levels["sbp"])
    # The multiplier's mean square is 1, so the standard deviations are those of `cuff`.
    scale = rng.lognormal(-(cuff.log_scale_sd**2), cuff.log_scale_sd, (count, 1))
    systolic, residual = scale * rng.standard_normal((2, count, reading_count))
    diastolic = cuff.correlation * systolic + np.sqrt(1 - cuff.correlation**2) * residual
    sbp = np.clip(levels["sbp"][:, None] + cuff.sbp_sd * systolic, *_SBP_RANGE).round()
    dbp = levels["dbp"][:, None] + cuff.dbp_sd * diastolic
    highest_dbp = np.minimum(sbp - _MIN_PULSE_PRESSURE, _DBP_RANGE[1])
    return {"sbp": sbp, "dbp": np.clip(dbp, _DBP_RANGE[0], highest_dbp).round()}


def draw_readings(
    levels: Columns, cuff: CuffVariability, rng: np.random.Generator
) -> dict[str, Float64Array]:
    """Return readings [patients, times] by signal; NaN before the monitor was attached."""
    count = len(levels["sbp"])
    readings = draw_cuff_readings(levels, len(CUFF_MINUTES), cuff, rng)
    sbp = readings["sbp"]
    # A reader takes an unchanged cuff reading for a repeat, so each differs from the one before.
    for later in range(1, len(CUFF_MINUTES)):
        sbp[:, later] += sbp[:, later] == sbp[:, later - 1]
    readings["map"] = ((sbp + 2 * readings["dbp"]) / 3).round()
    for name, noise_sd in _TREND_NOISE_SD.items():
        noise = rng.normal(0, noise_sd, (count, len(TREND_MINUTES)))
        readings[name] = (levels[name][:, None] + noise).round()
    started = -rng.uniform(1, 15, (count, 1))
    return {
        name: np.where(
            get_reading_minutes(name) >= started, np.clip(values, *VITALS[name].bounds), np.nan
        )
        for name, values in readings.items()
    }


def compute_window_features(signal: str, readings: Float64Array) -> Columns:
    """Return the window features of `signal` from `readings` [patients, times].

    This is a vectorised equivalent of `ingest.features.observe`; a test checks that they agree.
    """
    known = ~np.isnan(readings)
    count, rows = known.sum(axis=1), np.arange(len(readings))
    several = np.where(count > 1, 1.0, np.nan)
    ordered = np.sort(readings, axis=1)
    mean = np.nansum(readings, axis=1) / count
    deviations = np.nan_to_num(readings - mean[:, None])
    minutes = known * (
        get_reading_minutes(signal) - (known @ get_reading_minutes(signal) / count)[:, None]
    )
    values = (
        count.astype(np.float64),
        mean,
        (ordered[rows, count // 2] + ordered[rows, (count - 1) // 2]) / 2,
        ordered[:, 0],
        ordered[rows, count - 1],
        np.sqrt((deviations**2).sum(axis=1) / (several * (count - 1))),
        several * (readings[:, -1] - readings[rows, known.argmax(axis=1)]),
        (minutes * deviations).sum(axis=1) / (several * (minutes**2).sum(axis=1)),
    )
    return {
        f"{signal}_{name}": value.round(3) for name, value in zip(STATISTICS, values, strict=True)
    }
