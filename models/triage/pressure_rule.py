"""The note that says when a scale's verdict depends on which systolic reading is scored."""

import numpy as np

from ingest.core.message import Message
from ingest.features import Observation
from models.scales.definitions import select_scale_columns
from models.triage.examinations import ExaminationResult
from models.triage.protocol import TriageProtocol


def describe_pressure_effect(
    observation: Observation, examination: ExaminationResult, protocol: TriageProtocol
) -> Message | None:
    """Return a note with both readings if another systolic reading would reverse the verdict.

    `observation` is the whole episode, and `examination` is the one that routes.
    """
    scale, score = protocol.scales[protocol.scale.name], examination.scales[protocol.scale.name]
    readings = observation.readings.get("sbp")
    if "sbp" not in scale.items or score.positive is None or not readings or len(readings) < 2:
        return None
    columns = examination.observation.columns
    # `np.unique` would import `numpy.ma`, which delays the first result by 8 ms.
    sorted_values = np.sort(readings.values.astype(np.float64))
    distinct_values = sorted_values[np.append(True, sorted_values[1:] != sorted_values[:-1])]
    rows = {
        name: values.repeat(len(distinct_values))
        for name, values in select_scale_columns(columns).items()
    }
    verdicts = scale.score_columns(rows | {"sbp": distinct_values}).verdict
    reversing_values = distinct_values[verdicts == (not score.positive)]
    if not len(reversing_values):
        return None
    reversing = np.flatnonzero(np.isin(readings.values, reversing_values))
    values = {
        "scale": score.label,
        "used": float(columns["sbp"][0]),
        "other": float(readings.values[reversing[-1]]),
    }
    if reversing[-1] >= len(examination.observation.readings["sbp"]):
        return Message(
            "{scale} uses systolic {used:.0f}, from before treatment, not {other:.0f}.", **values
        )
    if score.positive:
        return Message(
            "{scale} turned positive through pressure alone: systolic {other:.0f}, then "
            "{used:.0f}.",
            **values,
        )
    return Message(
        "{scale} turned negative through pressure alone: systolic {other:.0f}, then {used:.0f}.",
        **values,
    )
