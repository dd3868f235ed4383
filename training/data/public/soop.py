"""The Stroke Outcome Optimization Project (OpenNeuro ds004889, CC0)."""

from pathlib import Path

import pandas as pd

from training.data.public.source_reader import read_source

_RANKIN = "gs_rankin_6isdeath"
_REQUIRED_COLUMNS = ("sex", "age", "priorstroke", "bmi", "nihss", "etiology", _RANKIN)
_CAUSES = {
    "1": "large_artery",
    "2": "cardioembolic",
    "3": "small_vessel",
    "4": "other",
    "5": "cryptogenic",
}


def read_soop(source: Path) -> pd.DataFrame:
    """Return the ischemic strokes in `source` that have a discharge mRS. Age `89+` becomes 89."""
    participants = read_source(source, "participants.tsv", _REQUIRED_COLUMNS)
    participants = participants[participants[_RANKIN].notna()].reset_index(drop=True)
    rankin = participants[_RANKIN].astype(int)
    return pd.DataFrame(
        {
            "age": pd.to_numeric(participants["age"].astype(str).str.rstrip("+")),
            "sex": participants["sex"].map({"F": "female", "M": "male"}),
            "prior_stroke": participants["priorstroke"].map({0: False, 1: True}),
            "nihss": participants["nihss"].astype("Int64"),
            "bmi": participants["bmi"],
            "cause": participants["etiology"].str[0].map(_CAUSES),
            "mrs_discharge": rankin,
            "death_discharge": rankin.eq(6).map({False: "alive", True: "dead"}),
            "dependency_discharge": rankin.gt(2).map(
                {False: "independent", True: "dead_or_dependent"}
            ),
        }
    )
