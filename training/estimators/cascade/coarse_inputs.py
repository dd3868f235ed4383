"""The cascade's inputs for tables that record coarse findings and totals instead of items.

Each is derived from the examination's items where they are known, and is otherwise the recorded
value. A model fitted on such a table therefore responds to the tablet's examination.
"""

from collections.abc import Mapping
from typing import Final

import numpy as np

from ingest.schema.catalogue import LIMB_FIELDS
from ingest.schema.columns import Column, get_column
from models.manifest import DerivedColumn
from models.scales.definitions import SCALES
from training.estimators.cascade.targets import MIN_EVENTS

# Assumptions: drift of any limb is hemiparesis, and any score on the language item is aphasia.
COARSE_DERIVATIONS: Final = (
    DerivedColumn("weak_limb", "present", LIMB_FIELDS),
    DerivedColumn("any_hemiparesis", "first", ("weak_limb", "hemiparesis")),
    DerivedColumn("impaired_language", "present", ("language",)),
    DerivedColumn("any_aphasia", "first", ("impaired_language", "aphasia")),
    DerivedColumn("race_points", "race", (*SCALES["race"].items, "neglect", "race")),
    DerivedColumn(
        "madrid_direct_points",
        "madrid_direct",
        (*SCALES["madrid_direct"].items, "neglect", "madrid_direct"),
    ),
)
RECORDED_FIELD_BY_INPUT: Final = {
    "any_hemiparesis": "hemiparesis",
    "any_aphasia": "aphasia",
    "race_points": "race",
    "madrid_direct_points": "madrid_direct",
}
COARSE_FOCAL_INPUTS: Final = ("any_hemiparesis", "any_aphasia", "race_points")
"""Madrid-DIRECT is not among them: it falls with pressure and age, so only LVO may rise with it."""


def list_unrecorded_inputs(columns: Mapping[str, Column]) -> set[str]:
    """Return the names in `COARSE_DERIVATIONS` that a model fitted on `columns` must not use.

    Without `MIN_EVENTS` recorded values, a coarse input would only repeat the items.
    """
    return {step.name for step in COARSE_DERIVATIONS} - {
        name
        for name, field_name in RECORDED_FIELD_BY_INPUT.items()
        if np.count_nonzero(~np.isnan(get_column(columns, field_name))) >= MIN_EVENTS
    }
