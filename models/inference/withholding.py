"""The rules that withhold a patient's probabilities, shared by every interface."""

from collections.abc import Mapping
from typing import Final

import numpy as np

from ingest.core.message import Message
from ingest.schema.catalogue import EXAMINATION_FIELDS, GLUCOSE_FIELDS, LIMB_FIELDS, SIDES
from ingest.schema.columns import Column, count_rows, get_column, get_untestable_column_name
from models.inference.support import MIN_SUPPORT, PRESENTATION_LABELS
from models.manifest import Manifest
from models.scales.atypical_signs import PatientMask

UNSCORED_SIDE_REASON: Final = Message("No probabilities until both sides' limbs are scored.")

_NON_LIMB_FINDINGS: Final = tuple(EXAMINATION_FIELDS.difference(LIMB_FIELDS))


def list_unsupported_presentations(manifest: Manifest) -> dict[str, Message]:
    """Return the reason for withholding, for each presentation that the bundle does not support.

    The keys are those of `PRESENTATION_LABELS`. A prognosis bundle withholds nothing.
    """
    if manifest.task != "triage":
        return {}
    reasons = {name: _get_reason(manifest, name) for name in PRESENTATION_LABELS}
    return {name: reason for name, reason in reasons.items() if reason}


def find_withheld_rows(
    manifest: Manifest, presentations: Mapping[str, PatientMask]
) -> dict[Message, PatientMask]:
    """Return a mask of patients for each reason for withholding, from `find_presentations`."""
    reasons = list_unsupported_presentations(manifest)
    return {reason: presentations[name] for name, reason in reasons.items()}


def find_unscored_side_rows(manifest: Manifest, columns: Mapping[str, Column]) -> PatientMask:
    """Return a mask of the patients whose limbs were scored on the unaffected side only.

    "Left only" records both right limbs as normal, and a model would read that as evidence against
    a stroke. One normal limb with no other finding is the same case. A recorded NIHSS total covers
    both sides.
    """
    mask = np.zeros(count_rows(columns), dtype=np.bool_)
    if not any(item.name in LIMB_FIELDS for item in manifest.inputs):
        return mask
    for side, other_side in (SIDES, SIDES[::-1]):
        arm, leg = get_column(columns, f"arm_{side}"), get_column(columns, f"leg_{side}")
        candidates = (np.fmax(arm, leg) == 0) & ~_is_any_known(
            columns, (f"arm_{other_side}", f"leg_{other_side}", "nihss")
        )
        if candidates.any():
            mask |= candidates & ((arm == leg) | ~_is_any_known(columns, _NON_LIMB_FINDINGS))
    return mask


def _is_any_known(columns: Mapping[str, Column], names: tuple[str, ...]) -> PatientMask:
    """Return a mask of the patients with a value, or "untestable", in any of the named fields."""
    mask = np.zeros(count_rows(columns), dtype=np.bool_)
    for name in names:
        if name in columns:
            mask |= ~np.isnan(columns[name])
        if get_untestable_column_name(name) in columns:
            mask |= columns[get_untestable_column_name(name)] == 1
    return mask


def _get_reason(manifest: Manifest, presentation: str) -> Message | None:
    cause, count = PRESENTATION_LABELS[presentation], manifest.support.get(presentation)
    if count is None:
        return Message(
            "This may be {cause}, and the model does not record whether it was fitted on it.",
            cause=cause,
        )
    if count == 0:
        return Message("This may be {cause}, which the model was not fitted on.", cause=cause)
    if count < MIN_SUPPORT:
        return Message(
            "This may be {cause}, and the model was fitted on too few such patients "
            "({count}; it needs {minimum}).",
            cause=cause,
            count=count,
            minimum=MIN_SUPPORT,
        )
    input_names = (item.name for item in manifest.inputs)
    if presentation == "hypoglycemia" and set(GLUCOSE_FIELDS).isdisjoint(input_names):
        return Message("This may be {cause}, and the model does not read glucose.", cause=cause)
    return None
