"""The International Stroke Trial, in the triage form's terms and in its own columns.

Sandercock, Niewada and Czlonkowska (2011), doi:10.7488/ds/104, ODC-By.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from ingest.tables import build_table_from_records
from ingest.tables.table import Table
from training.data.public.source_reader import read_source
from training.model_card import ModelCard

FILE_PATTERN = "[iI][sS][tT]*.csv*"
SOURCE = (
    "International Stroke Trial, 1991-1996 "
    "(Sandercock, Niewada and Czlonkowska 2011, doi:10.7488/ds/104, ODC-By)"
)
CARD = ModelCard(
    source="International Stroke Trial, 1991-1996",
    limits=(
        "Reflects 1990s care without reperfusion: no thrombolysis or thrombectomy.",
        (
            "Fitted on hospital patients thought to have an ischemic stroke, up to 48 hours "
            "after onset. Few had a hemorrhage or were in coma."
        ),
        (
            "A deficit counts as present or absent, however severe. In a drowsy or aphasic "
            "patient, an item left blank counts as one that could not be assessed."
        ),
    ),
    credit=SOURCE,
)
"""The source, limits and credit of any triage-form model fitted on the trial."""

BASELINE = (
    "AGE", "SEX", "RDELAY", "RCONSC", "RSLEEP", "RATRIAL", "RCT", "RVISINF", "RHEP24", "RASP3",
    "RSBP", *(f"RDEF{number}" for number in range(1, 9)), "STYPE", "RXASP", "RXHEP",
)  # fmt: skip
# Events dated within 14 days, and the diagnosis on the 14-day form. Discharge is left out,
# since many of its dates fall later.
DAY_14_EVENTS = ("H14", "ISC14", "NK14", "HTI14", "PE14", "DVT14", "NCB14", "TRAN14")
DAY_14_DIAGNOSIS = ("DDIAGISC", "DDIAGHA", "DDIAGUN", "DNOSTRK")
OUTCOMES = {1: "dead", 2: "dependent", 3: "not_recovered", 4: "recovered"}

_YES_NO = {"Y": 1, "N": 0}
_TRUE_FALSE = {"Y": True, "N": False}
_DEFICITS = {
    "face": "RDEF1",
    "arm_left": "RDEF2",
    "arm_right": "RDEF2",
    "leg_left": "RDEF3",
    "leg_right": "RDEF3",
    "language": "RDEF4",
    "visual": "RDEF5",
    "neglect": "RDEF6",
    "ataxia": "RDEF7",
}
_REQUIRED_COLUMNS = (
    *BASELINE,
    *DAY_14_EVENTS,
    *DAY_14_DIAGNOSIS,
    "HOSPNUM",
    "ID14",
    "SET14D",
    "OCCODE",
)


def read_ist(source: Path) -> pd.DataFrame:
    """Return one row per patient of `source`: form fields, hospital, stroke type and outcomes.

    The trial recorded a deficit as present, absent or not assessable: here 1, 0 or blank. It
    did not record the side. A limb deficit is assigned to the right with dysphasia and otherwise
    to the left, and the other side is 0, so only the worse side means anything. Brainstem or
    cerebellar signs stand in for ataxia, and visuospatial disorder for neglect.
    """
    trial = read_source(source, FILE_PATTERN, _REQUIRED_COLUMNS)
    return pd.DataFrame(
        {
            "hospital": trial["HOSPNUM"],
            "age": trial["AGE"],
            "sex": trial["SEX"].map({"F": "female", "M": "male"}),
            "on_waking": trial["RSLEEP"].map(_TRUE_FALSE),
            "atrial_fibrillation": trial["RATRIAL"].map(_TRUE_FALSE),
            "sbp": trial["RSBP"],
            "consciousness": trial["RCONSC"].map({"F": 0, "D": 1, "U": 3}),
            **_read_deficits(trial),
            "ct_done": trial["RCT"].map(_TRUE_FALSE),
            "stroke_type": _read_stroke_type(trial),
            "death_14d": _read_death_14d(trial),
            "outcome_6m": trial["OCCODE"].map(OUTCOMES),
        }
    )


def read_ist_table(source: Path) -> Table:
    """Return `read_ist(source)` as a `Table`, for rebuilding a bundled model."""
    patients = read_ist(source).astype(object)
    records = patients.where(patients.notna(), None).to_dict("records")
    return build_table_from_records(cast("list[dict[str, object]]", records), source)


def select_before_ct(patients: pd.DataFrame) -> pd.DataFrame:
    """Return the `patients` examined before CT; the trial excluded hemorrhages seen on CT."""
    return patients[patients["ct_done"].eq(False)].reset_index(drop=True)


def read_ist_before_ct(source: Path) -> pd.DataFrame:
    """Return the rows of `read_ist(source)` for patients examined before CT."""
    return select_before_ct(read_ist(source))


def read_ist_columns(source: Path) -> pd.DataFrame:
    """Return the trial's own baseline columns, its 14-day columns (`*_14d`) and the outcomes."""
    trial = read_source(source, FILE_PATTERN, _REQUIRED_COLUMNS)
    diagnosis = {code: trial[code].map(_YES_NO).astype("Int64") for code in DAY_14_DIAGNOSIS}
    day_14_columns = {**diagnosis, **{code: trial[code] for code in DAY_14_EVENTS}}
    dependency_labels = dict.fromkeys((1, 2), "dead_or_dependent") | dict.fromkeys(
        (3, 4), "independent"
    )
    return pd.DataFrame(
        {
            "hospital": trial["HOSPNUM"],
            **{code: trial[code] for code in BASELINE},
            **{f"{code}_14d": values for code, values in day_14_columns.items()},
            "death_14d": _read_death_14d(trial),
            "dependency_6m": trial["OCCODE"].map(dependency_labels),
            "outcome_6m": trial["OCCODE"].map(OUTCOMES),
        }
    )


def find_post_baseline_columns(names: Iterable[str]) -> list[str]:
    """Return the `names` not known at randomisation if they are the trial's columns, else []."""
    by_code = {name.upper(): name for name in names}
    if not {"RCONSC", "RDEF1", "RXHEP", "FDEAD", "DDEAD"} <= by_code.keys():
        return []
    return [name for code, name in by_code.items() if code not in BASELINE]


def _read_deficits(trial: pd.DataFrame) -> dict[str, pd.Series[int]]:
    deficits = {name: trial[code].map(_YES_NO).astype("Int64") for name, code in _DEFICITS.items()}
    has_dysphasia = trial["RDEF4"].eq("Y")
    for limb in ("arm", "leg"):
        deficits[f"{limb}_right"] *= has_dysphasia
        deficits[f"{limb}_left"] *= ~has_dysphasia
    return deficits


def _read_death_14d(trial: pd.DataFrame) -> pd.Series[str]:
    return trial["ID14"].map({0: "alive", 1: "dead"}).where(trial["SET14D"].eq(1))


def _read_stroke_type(trial: pd.DataFrame) -> pd.Series[str]:
    """Return the final diagnosis; missing if indeterminate or if several boxes were checked."""
    is_checked = trial[list(DAY_14_DIAGNOSIS)].eq("Y").to_numpy()
    types = np.array(["ischemic", "hemorrhage", None, "other"])[is_checked.argmax(axis=1)]
    return pd.Series(types, dtype="str").where(is_checked.sum(axis=1) == 1)
