"""Simulated patients as one table, or as a service's forms, monitor exports and outcomes."""

import json
from pathlib import Path
from typing import Final

import numpy as np
import pandas as pd

from ingest.core.atomic_write import write_atomically
from ingest.parsing.field_names import SIMULATED_COLUMN
from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import Column
from ingest.schema.signals import VITALS
from ingest.tables.csv_writer import write_csv
from training.data.simulation.lifepak import write_trend_export
from training.data.simulation.patients import SimulatedPatients

# Arbitrary times, far enough apart for no two patients' recordings to overlap.
_FIRST_CASE_TIME: Final = np.datetime64("2025-01-01T08:00:00")
_CASE_INTERVAL: Final = np.timedelta64(97, "m")


def to_frame(patients: SimulatedPatients) -> pd.DataFrame:
    """Return one row per patient: fields in catalogue order, the label, then monitor features."""
    count, recorded = len(patients.diagnosis), patients.recorded
    return pd.DataFrame(
        {
            "id": [f"SIM{number:06}" for number in range(1, count + 1)],
            SIMULATED_COLUMN: "true",
            **{name: _to_cells(name, recorded[name]) for name in FIELDS if name in recorded},
            "diagnosis": patients.diagnosis,
            **{name: values for name, values in recorded.items() if name not in FIELDS},
        }
    )


def _to_cells(name: str, values: Column) -> Column | pd.Categorical[str]:
    field = FIELDS[name]
    if field.kind not in ("flag", "category"):
        return values
    labels = ["false", "true"] if field.kind == "flag" else list(map(str, field.levels))
    return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), pd.Index(labels))


def write_service_files(patients: SimulatedPatients, directory: Path) -> None:
    """Write forms.csv, outcomes.csv, forms/ID.json and exports/ID/ID_TrendData.xml.

    `directory` must not already contain `exports`.
    """
    table = to_frame(patients)
    times = _FIRST_CASE_TIME + _CASE_INTERVAL * np.arange(len(table))
    forms = table[[name for name in table if name in (SIMULATED_COLUMN, *FIELDS)]].drop(
        columns="diagnosis"
    )
    forms.insert(2, "assessed_at", times.astype(str))
    forms.loc[patients.is_monitored, [name for name in forms if name in VITALS]] = np.nan
    outcomes = table[["id", SIMULATED_COLUMN, "diagnosis"]].assign(
        date=times.astype("M8[D]").astype(str)
    )
    write_csv(forms, directory / "forms.csv")
    write_csv(outcomes, directory / "outcomes.csv")
    (directory / "exports").mkdir()
    for row, form in enumerate(forms.to_dict("records")):
        answers = {name: _as_json(value) for name, value in form.items() if not pd.isna(value)}
        text = json.dumps(answers, indent=2) + "\n"
        write_atomically(directory / "forms" / f"{form['id']}.json", text.encode())
        if patients.is_monitored[row]:
            readings = {signal: values[row] for signal, values in patients.readings.items()}
            write_trend_export(directory / "exports", form["id"], times[row], readings)


def _as_json(value: object) -> object:
    if isinstance(value, float):
        return int(value)
    return value == "true" if value in ("true", "false") else value
