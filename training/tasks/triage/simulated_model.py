"""The bundled triage model: the default cascade, fitted on simulated patients."""

from ingest.core.message import Message
from ingest.core.version import VERSION
from models.inference.support import count_support
from training.artifacts import BundleContents
from training.data.simulation.parameters import read_parameters
from training.data.simulation.patients import SimulatedPatients, simulate_patients
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.export import export_cascade
from training.estimators.cascade.settings import CascadeSettings, StageSettings
from training.metrics.discrimination import compute_auc

_TEST_PATIENT_COUNT = 20_000
# More trees add load time and no accuracy.
_BOOSTING = StageSettings(parameters={"max_iter": 100})
_LIMITS = (
    Message("It has not been validated for LVO on real patients."),
    Message("Many of the simulation's figures are assumptions that no clinician has reviewed."),
    Message(
        "Its answers for coma, posterior-circulation stroke and subarachnoid hemorrhage rest"
        " mostly on assumptions."
    ),
    Message("No bedside finding rules out a hemorrhage."),
    Message("Breathing rate, glucose and the monitor's trends carry no weight."),
)


def fit_simulated_model(patients: SimulatedPatients, seed: int) -> BundleContents:
    """Fit the default cascade on `patients` with `seed`, and return its bundle.

    The prediction intervals reflect the size of the published cohorts behind the simulation's
    parameters, not the number of simulated patients.
    """
    settings = CascadeSettings(
        stroke=_BOOSTING,
        lvo=_BOOSTING,
        fold_count=3,
        effective_patient_count=read_parameters().cohort_size,
    )
    cascade = CascadeClassifier(settings, seed).fit(patients.columns, patients.diagnosis)
    test_patients = simulate_patients(_TEST_PATIENT_COUNT, seed + 1)
    aucs = {
        name: round(compute_auc(test_patients.diagnosis == name, probability), 3)
        for name, probability in zip(
            cascade.classes_, cascade.predict_proba(test_patients.columns).T, strict=True
        )
    }
    manifest, graphs = export_cascade(
        cascade,
        name="triage",
        version=VERSION,
        evidence="simulated",
        title=Message("Stroke triage cascade"),
        outcome=Message("The diagnosis in hospital, after vessel imaging"),
        population=Message("Adults with a stroke code, simulated from published figures."),
        limits=_LIMITS,
        support=count_support(patients.columns),
        credit="Some odds ratios are from the International Stroke Trial"
        " (Sandercock, Niewada and Czlonkowska 2011, doi:10.7488/ds/104, ODC-By).",
        provenance={"source": "simulation", "patients": len(patients.diagnosis), "seed": seed},
        metrics={"auc_on_fresh_simulated_patients": aucs},
    )
    return BundleContents(manifest, graphs)
