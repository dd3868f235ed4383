"""Cross-field validation: values that are individually valid but contradict each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.core.times import to_utc
from ingest.schema.catalogue import (
    FIELDS,
    GCS_PARTS,
    MG_DL_PER_MMOL_L,
    NIHSS_ITEMS,
    TREATMENT_FIELDS,
)
from ingest.schema.columns import (
    Column,
    encode_form,
    encode_forms,
    get_column,
    get_untestable_column_name,
)
from ingest.schema.field import Form

TIME_FIELDS = tuple(name for name, field in FIELDS.items() if field.kind == "time")

COMA_LEVEL = 3
COMA_SCORES = {"sensory": 2, "language": 3}
"""The NIHSS items that the NINDS instructions fix for a patient in a coma (item 1a of 3)."""
_COMA_MIN_NIHSS = COMA_LEVEL + sum(COMA_SCORES.values())

# Rounding to a whole mmol/L moves a glucose by up to 9 mg/dL.
_GLUCOSE_TOLERANCE_MG_DL = 10
_GLUCOSE_TOLERANCE_FRACTION = 0.02
# An earlier last dose may be that of a discontinued drug. An assumption.
RECENT_DOSE_SECONDS = 48 * 3600

# Pairs of (earlier, later). A form may be completed afterwards, so a treatment or the departure
# may follow `assessed_at`; a first responder's treatment may precede `on_scene_at`.
_EPISODE_TIME_ORDER = (
    ("on_scene_at", "assessed_at"),
    ("on_scene_at", "departed_at"),
    ("on_scene_at", "pre_alert_at"),
    ("on_scene_at", "arrived_at"),
    ("departed_at", "arrived_at"),
    ("pre_alert_at", "arrived_at"),
    *((treatment, "arrived_at") for treatment in TREATMENT_FIELDS),
    ("anticoagulant_last_dose", "assessed_at"),
)
_TIME_ORDER = (
    ("last_known_well", "found_at", Message("found_at is before last_known_well")),
    ("last_known_well", "assessed_at", Message("last_known_well is after assessed_at")),
    ("found_at", "assessed_at", Message("found_at is after assessed_at")),
    *(
        (earlier, later, Message("{earlier} is after {later}", earlier=earlier, later=later))
        for earlier, later in _EPISODE_TIME_ORDER
    ),
)


@dataclass(frozen=True)
class FieldConflict:
    """A contradiction: its `cause`, the `fields` that it invalidates and a mask of its `rows`."""

    cause: Message
    fields: tuple[str, ...]
    rows: NDArray[np.bool_]
    is_convention: bool = False
    """The answers are possible, and only break a scoring convention that registries may not use."""


def find_form_conflicts(form: Form) -> list[FieldConflict]:
    """Return the contradictions in `form`."""
    return find_conflicts(encode_form(form) | _encode_times([form]))


def list_conflicts_by_form(forms: Sequence[Form]) -> list[list[FieldConflict]]:
    """Return the contradictions in each of `forms`. A conflict's `rows` is a mask of `forms`."""
    conflicts_by_form: list[list[FieldConflict]] = [[] for _ in forms]
    for conflict in find_conflicts(encode_forms(forms) | _encode_times(forms)):
        for index in np.flatnonzero(conflict.rows):
            conflicts_by_form[index].append(conflict)
    return conflicts_by_form


def _encode_times(forms: Sequence[Form]) -> dict[str, Column]:
    """Return each time field that some of `forms` has, in POSIX seconds."""
    return {
        name: np.array(
            [
                to_utc(time).timestamp() if isinstance(time := form.get(name), datetime) else np.nan
                for form in forms
            ]
        )
        for name in set[str]().union(*forms).intersection(TIME_FIELDS)
    }


def find_conflicts(columns: Mapping[str, Column]) -> list[FieldConflict]:
    """Return the contradictions in any row of `columns`. Time columns hold POSIX seconds."""
    candidates = (
        *_find_time_order_conflicts(columns),
        *find_coma_conflicts(columns),
        *_find_coma_total_conflicts(columns),
        *_find_total_conflicts(columns),
        *_find_vitals_conflicts(columns),
        *_find_anticoagulant_conflicts(columns),
    )
    return [conflict for conflict in candidates if conflict.rows.any()]


def get_item_values(columns: Mapping[str, Column], name: str) -> Column:
    """Return the column `name`, with the score that coma implies where it was not assessed."""
    values = get_column(columns, name)
    if name not in COMA_SCORES:
        return values
    is_implied = np.isnan(values) & (get_column(columns, "consciousness") == COMA_LEVEL)
    return np.where(is_implied, COMA_SCORES[name], values)


def find_coma_conflicts(columns: Mapping[str, Column]) -> Iterator[FieldConflict]:
    """Yield a conflict for each item that some row in a coma scores below `COMA_SCORES`."""
    is_coma = get_column(columns, "consciousness") == COMA_LEVEL
    causes = {
        "sensory": Message("in a coma (consciousness 3), NIHSS scores sensory as 2, severe loss"),
        "language": Message("in a coma (consciousness 3), NIHSS scores language as 3, mute"),
    }
    for name, score in COMA_SCORES.items():
        if (rows := is_coma & (get_column(columns, name) < score)).any():
            yield FieldConflict(causes[name], ("consciousness", name), rows, is_convention=True)


def _find_coma_total_conflicts(columns: Mapping[str, Column]) -> Iterator[FieldConflict]:
    is_coma = get_column(columns, "consciousness") == COMA_LEVEL
    if (rows := is_coma & (get_column(columns, "nihss") < _COMA_MIN_NIHSS)).any():
        cause = Message("in a coma (consciousness 3), the nihss total is at least 8")
        yield FieldConflict(cause, ("consciousness", "nihss"), rows, is_convention=True)


def _find_time_order_conflicts(columns: Mapping[str, Column]) -> Iterator[FieldConflict]:
    for earlier, later, cause in _TIME_ORDER:
        if earlier in columns and later in columns:
            field_names = tuple(name for name in (earlier, later) if name != "assessed_at")
            # Allow 60 s: a time typed to the minute may be compared with one that has seconds.
            yield FieldConflict(cause, field_names, columns[earlier] - columns[later] >= 60)


def _find_total_conflicts(columns: Mapping[str, Column]) -> Iterator[FieldConflict]:
    for total, parts, cause in (
        ("nihss", NIHSS_ITEMS, Message("the nihss total does not agree with its items")),
        ("gcs", GCS_PARTS, Message("the gcs total does not agree with its parts")),
    ):
        if total in columns:
            minimum, maximum = _compute_total_bounds(columns, parts, len(columns[total]))
            yield FieldConflict(
                cause, (total,), (columns[total] < minimum) | (columns[total] > maximum)
            )


def _compute_total_bounds(
    columns: Mapping[str, Column], parts: Sequence[str], row_count: int
) -> tuple[Column, Column]:
    minimum, maximum = np.zeros(row_count), np.zeros(row_count)
    for name in parts:
        low, high = FIELDS[name].bounds
        scores = get_column(columns, name)
        # An untestable NIHSS item scores 0. Conventions for an untestable GCS part vary.
        is_untestable_item = (
            name in NIHSS_ITEMS and columns.get(get_untestable_column_name(name), 0) == 1
        )
        minimum += np.fmax(scores, low)
        maximum += np.where(is_untestable_item, 0, np.fmin(scores, high))
    return minimum, maximum


def _find_anticoagulant_conflicts(columns: Mapping[str, Column]) -> Iterator[FieldConflict]:
    if "anticoagulant" in columns and "anticoagulant_drug" in columns:
        yield FieldConflict(
            Message("anticoagulant is no, but anticoagulant_drug names one"),
            ("anticoagulant", "anticoagulant_drug"),
            (columns["anticoagulant"] == 0) & ~np.isnan(columns["anticoagulant_drug"]),
        )
    if columns.keys() >= {"anticoagulant", "anticoagulant_last_dose"}:
        seconds = get_column(columns, "assessed_at") - columns["anticoagulant_last_dose"]
        is_recent = ~np.isnan(columns["anticoagulant_last_dose"]) & ~(seconds > RECENT_DOSE_SECONDS)
        yield FieldConflict(
            Message(
                "anticoagulant is no, but anticoagulant_last_dose is not over 48 hours before "
                "assessed_at"
            ),
            ("anticoagulant", "anticoagulant_last_dose"),
            (columns["anticoagulant"] == 0) & is_recent,
        )


def _find_vitals_conflicts(columns: Mapping[str, Column]) -> Iterator[FieldConflict]:
    if "sbp" in columns and "dbp" in columns:
        cause = Message("the diastolic pressure (dbp) is not below the systolic (sbp)")
        yield FieldConflict(cause, ("sbp", "dbp"), columns["dbp"] >= columns["sbp"])
    if "glucose_mg_dl" in columns and "glucose_mmol_l" in columns:
        mg_dl = columns["glucose_mg_dl"]
        difference = np.abs(mg_dl - columns["glucose_mmol_l"] * MG_DL_PER_MMOL_L)
        yield FieldConflict(
            Message("glucose_mg_dl and glucose_mmol_l disagree"),
            ("glucose_mg_dl", "glucose_mmol_l"),
            difference > _GLUCOSE_TOLERANCE_MG_DL + _GLUCOSE_TOLERANCE_FRACTION * mg_dl,
        )
