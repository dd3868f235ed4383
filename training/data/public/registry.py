"""The tables that `ictus-train dataset` can write. Each is imported only when asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PublicCohort:
    """Real patients. `reader` is the "module:function" that reads the publisher's file."""

    summary: str
    reader: str


@dataclass(frozen=True)
class SimulatedExample:
    """Simulated patients. `simulator` is a "module:function" of a patient count and a seed."""

    summary: str
    simulator: str
    patient_count: int


DATASETS: dict[str, PublicCohort | SimulatedExample] = {
    "ist": PublicCohort(
        "International Stroke Trial, in the triage form's terms",
        "training.data.public.ist:read_ist",
    ),
    "ist-before-ct": PublicCohort(
        "the same, only patients examined before any scan",
        "training.data.public.ist:read_ist_before_ct",
    ),
    "ist-columns": PublicCohort(
        "International Stroke Trial, its own baseline and 14-day columns",
        "training.data.public.ist:read_ist_columns",
    ),
    "soop": PublicCohort(
        "ischemic strokes with a discharge mRS", "training.data.public.soop:read_soop"
    ),
    "discharge-example": SimulatedExample(
        "simulated, for the six-variable recipe",
        "training.data.simulation.stroke_outcomes:simulate_discharge",
        600,
    ),
    "thrombectomy-example": SimulatedExample(
        "simulated, for the thrombectomy recipe",
        "training.data.simulation.stroke_outcomes:simulate_thrombectomy",
        600,
    ),
    "gose-example": SimulatedExample(
        "simulated head injuries with a GOSE",
        "training.data.simulation.head_injuries:simulate_gose",
        1500,
    ),
    "muscles-example": SimulatedExample(
        "simulated cord injuries", "training.data.simulation.cord_injuries:simulate_muscles", 400
    ),
}
