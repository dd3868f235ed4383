"""Clinical labels for model inputs: both arms are "Arm", and any pressure "Blood pressure"."""

from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS, GCS_PARTS, POSTERIOR_SIGNS
from models.manifest import ModelInput

_FIELDS_BY_FINDING = {
    Message("Arm"): ("arm_left", "arm_right", "grip"),
    Message("Leg"): ("leg_left", "leg_right"),
    Message("Language and commands"): ("language", "commands", "questions"),
    Message("Neglect"): ("neglect", "unaware_of_weakness", "unaware_of_arm"),
    Message("Consciousness"): ("consciousness",),
    Message("GCS"): ("gcs", *GCS_PARTS),
    Message("Atrial fibrillation"): ("atrial_fibrillation",),
    Message("Irregular rhythm"): ("irregular_rhythm",),
    Message("Posterior signs"): ("ataxia", *POSTERIOR_SIGNS),
    Message("Change in NIHSS"): ("nihss_change",),
    Message("Glucose"): ("glucose_mg_dl", "glucose_mmol_l"),
}
_FINDING_BY_FIELD = {
    name: finding for finding, names in _FIELDS_BY_FINDING.items() for name in names
}
_PRESSURE = Message("Blood pressure")
_FINDING_BY_SIGNAL = {
    "sbp": _PRESSURE,
    "dbp": _PRESSURE,
    "map": _PRESSURE,
    "heart_rate": FIELDS["heart_rate"].label,
    "spo2": FIELDS["spo2"].label,
    "resp_rate": FIELDS["resp_rate"].label,
    "etco2": Message("EtCO2"),
}


def get_source_signal(name: str) -> str | None:
    """Return the monitor signal that the column `name` holds or summarises, or None."""
    return next(
        (signal for signal in _FINDING_BY_SIGNAL if signal in (name, name.rpartition("_")[0])), None
    )


def get_input_label(item: ModelInput) -> str:
    """Return the label of `item`, preferring the catalogue's, which is translatable."""
    field = FIELDS.get(get_source_signal(item.name) or item.name)
    if field and item.name in (field.name, f"{field.name}_mean"):
        return field.label
    if item.name == "nihss_change":
        return _FINDING_BY_FIELD[item.name]
    return item.label or item.name


def get_finding_label(item: ModelInput) -> str:
    """Return the label that `item` shares with the other inputs of the same finding."""
    signal = get_source_signal(item.name)
    return (
        _FINDING_BY_SIGNAL[signal]
        if signal
        else _FINDING_BY_FIELD.get(item.name) or get_input_label(item)
    )
