"""Simulated example tables for the two prognosis recipes. They demonstrate the method only."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# (alive, dead) from Table 2 of "Predicting Discharge Mortality after Acute Ischemic Stroke Using
# Balanced Data": means and standard deviations, then prevalences. The limits are assumptions.
_MEASUREMENTS = {
    "age": ((67.91, 81.29), (17.05, 9.45), (18, 102)),
    "nihss": ((12.16, 18.24), (7.20, 5.93), (0, 42)),
    "sbp": ((151.03, 147.32), (28.20, 30.96), (70, 260)),
    "glucose_mg_dl": ((131.72, 164.82), (48.14, 74.66), (50, 600)),
    "platelets": ((224.99, 181.47), (75.63, 54.86), (30, 700)),
    "hematocrit": ((39.60, 38.66), (5.33, 5.37), (20, 60)),
}
_HISTORY = {
    "hypertension": (0.6667, 0.8235),
    "diabetes": (0.1667, 0.2059),
    "atrial_fibrillation": (0.3013, 0.5588),
    "myocardial_infarction": (0.1218, 0.3824),
    "heart_failure": (0.0321, 0.2647),
}


def simulate_discharge(patient_count: int, seed: int) -> pd.DataFrame:
    """Return `patient_count` simulated patients with discharge mortality, drawn with `seed`.

    Assumption: the variables are independent given the outcome.
    """
    rng = np.random.default_rng(seed)
    dead = (rng.random(patient_count) < 34 / 190).astype(int)
    measurements = {
        name: _clip_and_round(rng.normal(np.take(means, dead), np.take(deviations, dead)), *limits)
        for name, (means, deviations, limits) in _MEASUREMENTS.items()
    }
    history = {
        name: rng.random(patient_count) < np.take(prevalences, dead)
        for name, prevalences in _HISTORY.items()
    }
    outcome = np.take(["alive", "dead"], dead)
    return pd.DataFrame({**measurements, **history, "death_discharge": outcome, "simulated": True})


def simulate_thrombectomy(patient_count: int, seed: int) -> pd.DataFrame:
    """Return `patient_count` simulated thrombectomy patients at three time points.

    Only the outcome rates (36.8% independent, 18.6% dead) and the directions of the effects are the
    study's. Every effect size is an assumption.
    """
    rng = np.random.default_rng(seed)
    table = _simulate_admission(patient_count, rng)
    table |= _simulate_treatment(patient_count, rng)
    growth = rng.gamma(2, 7, patient_count) * (5 - table["tici_post"]) / 2
    volume = table["core_ml"] + growth + 25 * table["adverse_event_post"]
    table["infarct_ml_24h"] = _clip_and_round(volume, 0, 500)
    table["aspects_24h"] = _clip_and_round(
        10 - volume / 18 + rng.normal(0, 1, patient_count), 0, 10
    )
    latent_risk = (
        0.06 * table["age"] + 0.09 * table["nihss"] + 0.6 * table["prior_mrs"] + 0.035 * volume
        - 0.3 * table["tici_post"] + 0.4 * table["diabetes"] + rng.logistic(size=patient_count)
    )  # fmt: skip
    good = latent_risk <= np.quantile(latent_risk, 0.368)
    alive = latent_risk <= np.quantile(latent_risk, 1 - 0.186)
    return pd.DataFrame(table).assign(
        outcome_90d=np.where(good, "good", "poor"),
        death_90d=np.where(alive, "alive", "dead"),
        simulated=True,
    )


def _simulate_admission(
    patient_count: int, rng: np.random.Generator
) -> dict[str, NDArray[np.generic]]:
    severity, collaterals = rng.normal(size=(2, patient_count))
    core = np.exp(2.8 + 0.5 * severity - 0.4 * collaterals + rng.normal(0, 0.4, patient_count))
    age = _clip_and_round(rng.normal(73, 12, patient_count), 25, 99)
    return {
        "age": age,
        "sex": rng.choice(["female", "male"], patient_count),
        "prior_mrs": rng.binomial(2, age / 300),
        "nihss": _clip_and_round(15 + 4 * severity + rng.normal(0, 4, patient_count), 1, 40),
        "atrial_fibrillation": rng.random(patient_count) < age / 170,
        "diabetes": rng.random(patient_count) < 0.22,
        "onset_minutes": _clip_and_round(rng.lognormal(4.9, 0.6, patient_count), 20, 1440),
        "occlusion": rng.choice(["ica", "m1", "m2"], patient_count, p=[0.25, 0.55, 0.2]),
        "aspects": _clip_and_round(10 - core / 14 + rng.normal(0, 0.9, patient_count), 0, 10),
        "core_ml": _clip_and_round(core, 0, 300),
        "tan_score": _clip_and_round(1.8 + 0.8 * collaterals, 0, 3),
        "hir": np.clip(0.4 - 0.12 * collaterals + rng.normal(0, 0.1, patient_count), 0, 1).round(2),
        "cbv_index": (0.7 + 0.08 * collaterals + rng.normal(0, 0.07, patient_count)).round(2),
    }


def _simulate_treatment(
    patient_count: int, rng: np.random.Generator
) -> dict[str, NDArray[np.generic]]:
    passes = np.minimum(rng.geometric(0.5, patient_count), 8)
    return {
        "tici_post": rng.binomial(4, 0.93 - 0.06 * passes),
        "passes_post": passes,
        "device_post": rng.choice(["aspiration", "stent_retriever", "both"], patient_count),
        "procedure_minutes_post": _clip_and_round(rng.normal(22 + 14 * passes, 10), 8, 240),
        "adverse_event_post": rng.random(patient_count) < 0.04 + 0.02 * passes,
    }


def _clip_and_round(values: NDArray[np.float64], low: float, high: float) -> NDArray[np.float64]:
    return np.asarray(np.clip(values, low, high).round())
