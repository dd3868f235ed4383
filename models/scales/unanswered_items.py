"""The unanswered items that a scale's verdict depends on, and how to ask for them."""

from dataclasses import replace

import numpy as np

from ingest.core.message import Message
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS, LIMB_FIELDS, POSTERIOR_SIGNS
from ingest.schema.field import Field, Form
from models.scales.definitions import StrokeScale, select_scale_columns

SPEECH_ITEMS = ("language", "dysarthria")
_FIELDS_WITHOUT_WEAKNESS = {
    "unaware_of_weakness": replace(
        FIELDS["unaware_of_weakness"],
        label=Message("Unaware of the deficit"),
        hint=Message("Ask: do you notice anything wrong?"),
    ),
    "unaware_of_arm": replace(
        FIELDS["unaware_of_arm"], hint=Message("Show each arm and ask: whose arm is this?")
    ),
}


def get_worded_field(name: str, form: Form) -> Field:
    """Return the field `name`, with a label and a hint that fit the findings in `form`.

    The recognition questions mention a weak limb unless all four limbs were scored as normal.
    """
    if name in _FIELDS_WITHOUT_WEAKNESS and all(form.get(limb) == 0 for limb in LIMB_FIELDS):
        return _FIELDS_WITHOUT_WEAKNESS[name]
    return FIELDS[name]


def find_unchecked_items(form: Form) -> list[str]:
    """Return the fields that `form` lacks for the check after a negative scale.

    The scales miss a posterior stroke, so the check asks for alertness, speech and the posterior
    signs, until they are examined or `posterior_check_skipped` is set. A GCS covers alertness, and
    one abnormal answer covers its group. A patient who is hard to rouse cannot be asked.
    """
    if form.get("posterior_check_skipped") or form.get("consciousness") in (2, 3):
        return []
    names = ["consciousness"] if form.keys().isdisjoint(("consciousness", "gcs", "gcs_eye")) else []
    if not any(form.get(name) for name in (*SPEECH_ITEMS, "aphasia")):
        answered = {*form, "language"} if "aphasia" in form else form.keys()
        names += (name for name in SPEECH_ITEMS if name not in answered)
    if not any(form.get(name) for name in POSTERIOR_SIGNS):
        names += (name for name in POSTERIOR_SIGNS if name not in form)
    return names


def find_deciding_items(scale: StrokeScale, observation: Observation) -> list[str]:
    """Return the names of the unanswered items that `scale` needs for a verdict, in its order.

    The list is empty once the scale has a verdict. An item is omitted if no answer to it narrows
    the range of totals, unless that is true of every unanswered item.
    """
    answered = observation.form.keys() | observation.latest.keys()
    names = [name for name in scale.items if name not in answered]
    # Row 0 is the patient. Each item then has two rows: its lowest answer and its highest.
    row_count = 1 + 2 * len(names)
    patient = select_scale_columns(observation.columns)
    columns = {name: values.repeat(row_count) for name, values in patient.items()}
    for index, name in enumerate(names):
        columns[name] = np.full(row_count, np.nan)
        columns[name][1 + 2 * index : 3 + 2 * index] = FIELDS[name].bounds
    totals = scale.score_columns(columns)
    if not np.isnan(totals.verdict[0]):
        return []
    is_narrower = (totals.low[1:] != totals.low[0]) | (totals.high[1:] != totals.high[0])
    is_relevant = is_narrower.reshape(-1, 2).any(axis=1)
    return [name for name, relevant in zip(names, is_relevant, strict=True) if relevant] or names
