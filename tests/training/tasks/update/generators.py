"""Made-up services whose patients differ from the simulation. Every coefficient is arbitrary."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from ingest.schema.catalogue import FIELDS
from training.data.simulation.patients import simulate_patients

CLASSES = np.array(["lvo", "ischemic_no_lvo", "hemorrhage", "other"])
SIGNS = ("gaze", "face", "commands", "language", "neglect", "dysarthria", "consciousness")
FLAG_RATES = {
    "atrial_fibrillation": 0.25,
    "anticoagulant": 0.15,
    "headache": 0.15,
    "vomiting": 0.1,
    "seizure": 0.08,
    "diabetes": 0.25,
    "prior_stroke": 0.2,
    "on_waking": 0.2,
}


def draw_findings(count, rng):
    """Findings come first and the diagnosis second: the reverse of the simulation's order."""
    severity, is_left = rng.normal(size=count), rng.random(count) < 0.5

    def draw_level(name, shift):
        latent = 0.6 * severity + 0.8 * rng.normal(size=count) + shift
        top = FIELDS[name].bounds[1]
        return np.clip(np.ceil(latent * top / 1.8), 0, top) + 0.0

    frame = pd.DataFrame({name: draw_level(name, -0.3) for name in SIGNS})
    frame["consciousness"] = np.minimum(draw_level("consciousness", -1), 2)
    for limb in ("arm", "leg"):
        weakness = draw_level("arm_left", 0.5)
        frame[f"{limb}_left"], frame[f"{limb}_right"] = weakness * is_left, weakness * ~is_left
    for name in ("unaware_of_weakness", "unaware_of_arm"):
        frame[name] = (rng.random(count) < expit(severity - 2)) * 1.0
    for name, rate in FLAG_RATES.items():
        frame[name] = (rng.random(count) < rate) * 1.0
    sbp = rng.normal(155, 27, count).clip(95, 250)
    return frame.assign(
        age=rng.normal(72, 12, count).clip(20, 99).round(),
        sbp=sbp.round(),
        dbp=(0.4 * sbp + rng.normal(24, 8, count).clip(5, 45)).round(),
        heart_rate=rng.normal(82, 16, count).clip(40, 160).round(),
        spo2=rng.normal(96, 2, count).clip(85, 100).round(),
        glucose_mg_dl=rng.lognormal(4.85, 0.25, count).clip(70, 390).round(),
    )


def draw_diagnoses(frame, scores, rng):
    """Add diagnoses from the class `scores`, and blank 5% of the findings."""
    cumulative = softmax(np.column_stack(scores), axis=1).cumsum(axis=1)
    indices = (rng.random((len(frame), 1)) > cumulative[:, :-1]).sum(axis=1)
    is_blank = pd.DataFrame(rng.random(frame.shape) < 0.05, columns=frame.columns)
    is_blank[frame.filter(regex="^(arm|leg)_").columns] = False
    return frame.mask(is_blank).assign(diagnosis=CLASSES[indices])


def generate_linear(count, seed):
    rng = np.random.default_rng([seed, 11])
    x = draw_findings(count, rng)
    arm, leg = x.arm_left + x.arm_right, x.leg_left + x.leg_right
    age, pressure, pulse = (x.age - 72) / 12, (x.sbp - 155) / 27, (x.heart_rate - 82) / 16
    lvo = -2.6 + 1.1 * x.gaze + 0.45 * arm + 0.7 * x.neglect + 0.4 * x.language
    lvo += 1.3 * x.atrial_fibrillation + 0.4 * pulse - 0.3 * pressure - 0.6 * x.diabetes
    hemorrhage = -2.4 + 0.9 * pressure + 1.2 * x.headache + 1.1 * x.vomiting + 0.2 * leg
    hemorrhage += 0.7 * x.consciousness + 0.9 * x.anticoagulant
    other = 0.1 - 0.6 * age + 1.8 * x.seizure - 0.5 * x.face - 0.25 * arm + 0.7 * x.prior_stroke
    return draw_diagnoses(x, [lvo, 0 * arm, hemorrhage, other], rng)


def generate_interactions(count, seed):
    rng = np.random.default_rng([seed, 12])
    x = draw_findings(count, rng)
    arm = x.arm_left + x.arm_right
    is_cortical = (x.gaze > 0) | (x.neglect > 0) | (x.language > 1)
    lvo = -2.4 + 2.8 * (is_cortical & (arm >= 2)) + 1.8 * x.atrial_fibrillation * (x.age > 70)
    lvo += 0.5 * x.gaze * x.commands
    hemorrhage = -2.2 + 2.2 * ((x.sbp > 175) & (arm >= 1)) + 1.5 * x.anticoagulant * (x.age > 75)
    hemorrhage += 2.0 * x.headache * (x.vomiting + x.consciousness > 0)
    other = -1.3 + 2.0 * ((arm == 0) & (x.face == 0)) + 2.2 * x.seizure + 1.5 * (x.age < 55)
    return draw_diagnoses(x, [lvo, 0 * arm, hemorrhage, other], rng)


def generate_near_bundled(count, seed):
    """The simulation's patients, with a quarter of the mimics removed and pressure 8 higher."""
    patients, rng = simulate_patients(2 * count, seed + 1000), np.random.default_rng([seed, 13])
    recorded = {name: values for name, values in patients.recorded.items() if name in FIELDS}
    frame = pd.DataFrame(recorded).round().assign(diagnosis=patients.diagnosis)
    frame["sbp"] = np.minimum(frame["sbp"] + 8, FIELDS["sbp"].bounds[1])
    is_kept = (frame["diagnosis"] != "other") | (rng.random(len(frame)) < 0.75)
    return frame[is_kept].head(count).reset_index(drop=True).drop(columns="sex")


GENERATORS = {
    "linear": generate_linear,
    "interactions": generate_interactions,
    "near the bundled model": generate_near_bundled,
}
