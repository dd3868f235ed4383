"""Simulation of stroke-code patients: a mixture of syndromes, and what gets recorded."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from ingest.features import complete_columns
from ingest.schema.catalogue import FIELDS, GCS_PARTS, NIHSS_ITEMS, POSTERIOR_SIGNS
from ingest.schema.columns import Columns
from models.inference.probability import Float64Array
from training.arrays import BoolArray, LabelArray
from training.data.simulation.parameters import RecordingRates, read_offsets, read_parameters
from training.data.simulation.syndromes import draw_syndrome
from training.data.simulation.vitals import compute_window_features, draw_readings
from training.data.stroke_form import RAPID_EXAMINATION

# A separate random stream, so that training with the same seed is independent of the diagnoses.
_STREAM: Final = 1
_HISTORY_FIELDS: Final = (
    "on_waking", "headache", "vomiting", "seizure", "atrial_fibrillation", "anticoagulant",
    "prior_stroke", "diabetes",
)  # fmt: skip


@dataclass(frozen=True)
class SimulatedPatients:
    """Simulated patients' diagnoses, recorded values and monitor readings."""

    diagnosis: LabelArray
    syndrome: LabelArray
    """Each patient's key in figures.toml's `syndromes`. No output file holds it."""
    recorded: Columns
    """Fields and features, as a table would hold them."""
    readings: dict[str, Float64Array]
    """For each signal, [patients, times]. Recorded only where `is_monitored`."""
    is_monitored: BoolArray

    @property
    def columns(self) -> Columns:
        """The recorded values with the derived columns, as a model reads them."""
        return complete_columns(self.recorded)


def simulate_patients(
    patient_count: int, seed: int, with_missing: bool = True
) -> SimulatedPatients:
    """Return `patient_count` patients drawn with `seed`.

    `with_missing` blanks values at realistic rates; it does not change the patients drawn.
    """
    parameters, rng = read_parameters(), np.random.default_rng([seed, _STREAM])
    values = parameters.resolve_values(read_offsets())
    indices = rng.choice(len(values), patient_count, p=parameters.compute_weights(values))
    answers: Columns = {}
    for index, syndrome_values in enumerate(values):
        rows = np.flatnonzero(indices == index)
        for name, column in draw_syndrome(syndrome_values, len(rows), rng).items():
            answers.setdefault(name, np.empty(patient_count))[rows] = column
    readings = draw_readings(answers, parameters.cuff, rng)
    features: Columns = {}
    for signal, series in readings.items():
        answers[signal] = series[:, -1]
        features |= compute_window_features(signal, series)
    features["irregular_rhythm"] = answers.pop("irregular_rhythm")
    is_monitored = rng.random(patient_count) < (parameters.recorded.monitor if with_missing else 1)
    if with_missing:
        answers = _mask_unrecorded(answers, is_monitored, parameters.recorded, rng)
        features["irregular_rhythm"][rng.random(patient_count) >= parameters.recorded.rhythm] = (
            np.nan
        )
    features = {name: np.where(is_monitored, column, np.nan) for name, column in features.items()}
    return SimulatedPatients(
        diagnosis=np.array([each.diagnosis for each in parameters.syndromes.values()])[indices],
        syndrome=np.array([*parameters.syndromes])[indices],
        recorded=answers | features,
        readings=readings,
        is_monitored=is_monitored,
    )


def _mask_unrecorded(
    answers: Columns, is_monitored: BoolArray, recorded: RecordingRates, rng: np.random.Generator
) -> Columns:
    def draw_flags(probability: float) -> BoolArray:
        return rng.random(len(is_monitored)) < probability

    depth = rng.random(len(is_monitored))
    full = depth < recorded.full_examination
    rapid = depth < recorded.full_examination + recorded.rapid_examination
    is_recorded = {name: draw_flags(recorded.each_story_answer) for name in _HISTORY_FIELDS}
    for name in answers:
        if name in RAPID_EXAMINATION or name in (*NIHSS_ITEMS, "grip"):
            is_recorded[name] = (rapid if name in RAPID_EXAMINATION else full) & draw_flags(
                recorded.each_item
            )
        elif name in FIELDS and FIELDS[name].group == "vitals":
            is_recorded[name] = draw_flags(recorded.each_typed_vital) | (
                is_monitored & ("glucose" not in name)
            )
    is_recorded |= dict.fromkeys(GCS_PARTS, draw_flags(recorded.gcs))
    is_recorded |= dict.fromkeys(POSTERIOR_SIGNS, draw_flags(recorded.posterior_signs))
    is_recorded["nihss_change"] = draw_flags(recorded.second_examination)
    is_recorded |= {"dbp": is_recorded["sbp"], "map": is_monitored, "nihss": ~rapid}
    answers = answers | {"nihss": np.sum([answers[name] for name in NIHSS_ITEMS], axis=0)}
    return {
        name: np.where(is_recorded.get(name, True), values, np.nan)
        for name, values in answers.items()
    }
