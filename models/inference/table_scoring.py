"""The results table and warnings for a scored table, shared by `ictus predict` and Python."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.schema.columns import Columns, get_column
from ingest.tables.table import Table
from models.inference.prediction import NO_VARIANT, Prediction
from models.manifest import Manifest

DECIMALS: Final = 8


@dataclass(frozen=True)
class ScoredTable:
    """One result for each row of a table, and the warnings about the table and its results."""

    frame: pd.DataFrame
    warnings: tuple[str, ...]


def build_scored_table(
    manifest: Manifest,
    table: Table,
    columns: Columns,
    prediction: Prediction,
    out_of_range: Mapping[str, NDArray[np.bool_]],
    *,
    details: bool,
) -> ScoredTable:
    """Return the results of `prediction` for `table`, whose encoded inputs are `columns`.

    `out_of_range` holds the masks of `Bundle.find_out_of_range_rows`; such a row is uncertain if
    its variant reads the input. `details` adds intervals, flags and reasons to the probabilities.
    """
    _report_ignored_data(manifest, table, columns)
    masks = _select_used_out_of_range_rows(manifest, out_of_range, prediction)
    uncertain = np.any([prediction.uncertain, *masks.values()], axis=0)
    prediction = replace(prediction, uncertain=uncertain)
    results = _build_probability_columns(table, manifest, prediction)
    if details:
        results |= _build_detail_columns(manifest, prediction)
    warnings = (
        *table.warnings,
        *_check_absent_inputs(manifest, columns, prediction),
        *_list_prediction_warnings(manifest, prediction, masks, details),
    )
    return ScoredTable(pd.DataFrame(results, copy=False), tuple(map(str, warnings)))


def _report_ignored_data(manifest: Manifest, table: Table, columns: Columns) -> None:
    """Add warnings to `table` for the columns and values that the model ignores."""
    names = [item.name for item in manifest.inputs]
    table.report_unused(used=(*names, manifest.label), expected=names)
    for item in manifest.inputs:
        if item.kind == "category" and item.name in table:
            unseen = set(table.get_texts(item.name)[np.isnan(columns[item.name])]) - {""}
            if unseen:
                table.warnings.append(
                    f"column {item.name}: {len(unseen)} values that the model never saw, "
                    f"such as '{truncate_for_message(min(unseen))}', count as missing"
                )


def _build_probability_columns(
    table: Table, manifest: Manifest, prediction: Prediction
) -> dict[str, object]:
    id_column = table.find_id_column()
    ids = table.get_texts(id_column) if id_column else _generate_row_ids(table)
    probabilities = _build_class_columns("p", manifest, prediction.probabilities)
    return {"id": pd.Series(ids, dtype=ids.dtype)} | probabilities


def _generate_row_ids(table: Table) -> NDArray[np.intp]:
    """Return ids from 1, and warn if an empty row misaligns the output with `table`."""
    if (skipped_indices := np.flatnonzero(np.diff(table.row_numbers) > 1)).size:
        empty_row_number = table.row_numbers[skipped_indices[0]] + 1
        table.warnings.append(
            f"row {empty_row_number} is empty and gets no result, so later rows "
            "move up; add an id column to keep patients and results together"
        )
    return np.arange(1, len(table) + 1)


def _build_class_columns(
    prefix: str, manifest: Manifest, values: NDArray[np.float64]
) -> dict[str, object]:
    rounded = values.round(DECIMALS).T
    return {f"{prefix}_{name}": rounded[index] for index, name in enumerate(manifest.classes)}


def _build_detail_columns(manifest: Manifest, prediction: Prediction) -> dict[str, object]:
    details: dict[str, object] = {}
    if manifest.interval_level or not np.isnan(prediction.low).all():
        details |= _build_class_columns("low", manifest, prediction.low)
        details |= _build_class_columns("high", manifest, prediction.high)
    names = np.array([*(variant.name for variant in manifest.variants), ""], dtype=object)
    details |= {"uncertain": prediction.uncertain, "variant": names[prediction.variant]}
    if manifest.task == "triage":
        details["withheld"] = _join_reasons(prediction.withheld_reasons, len(prediction.variant))
        details["uncertain_reasons"] = _join_reasons(
            prediction.uncertain_reasons, len(prediction.variant)
        )
    return details


def _join_reasons(
    reasons: Mapping[Message, NDArray[np.bool_]], row_count: int
) -> NDArray[np.object_]:
    """Return each row's `reasons` as one string, empty if there are none."""
    texts = np.full(row_count, "", dtype=object)
    for reason, rows in reasons.items():
        codes, distinct = pd.factorize(texts[rows])
        joined = [f"{text} {reason}".lstrip() for text in distinct]
        texts[rows] = np.array(joined, dtype=object)[codes]
    return texts


def _select_used_out_of_range_rows(
    manifest: Manifest, out_of_range: Mapping[str, NDArray[np.bool_]], prediction: Prediction
) -> dict[str, NDArray[np.bool_]]:
    """Return, by input, a mask of the rows whose variant read a value outside the fitted range."""
    masks = {}
    for name, rows in out_of_range.items():
        variant_indices = [
            index
            for index, variant in enumerate(manifest.variants)
            if any(item.name == name for item in manifest.get_variant_inputs(variant))
        ]
        if (mask := rows & np.isin(prediction.variant, variant_indices)).any():
            masks[name] = mask
    return masks


def _check_absent_inputs(
    manifest: Manifest, columns: Columns, prediction: Prediction
) -> Iterator[str]:
    """Yield a warning for inputs that no row has, except for triage, which accepts any subset."""
    if manifest.task == "triage":
        return
    used_variants = (
        variant for index, variant in enumerate(manifest.variants) if index in prediction.variant
    )
    names = dict.fromkeys(
        item.name for variant in used_variants for item in manifest.get_variant_inputs(variant)
    )
    if absent := [name for name in names if np.isnan(get_column(columns, name)).all()]:
        yield f"the model reads these columns, but no row gives them: {', '.join(absent)}"


def _list_prediction_warnings(
    manifest: Manifest,
    prediction: Prediction,
    out_of_range: dict[str, NDArray[np.bool_]],
    details: bool,
) -> Iterator[str]:
    is_scored = prediction.variant != NO_VARIANT
    is_incomplete = ~is_scored & ~prediction.withheld

    def format_row_count(rows: NDArray[np.bool_]) -> str:
        return f"{np.count_nonzero(rows):,} of {len(rows):,} rows"

    for reason, rows in prediction.withheld_reasons.items():
        count_text = format_row_count(rows)
        yield f"probabilities are withheld in {count_text}, whose cells are empty: {reason}"
    if is_incomplete.any():
        yield f"too little to go on in {format_row_count(is_incomplete)}; their cells are empty"
    if is_incomplete.all():
        inputs = manifest.get_variant_inputs(manifest.variants[0])
        yield f"this model reads: {', '.join(item.name for item in inputs)}"
    if (uncertain := prediction.uncertain & is_scored).any():
        marker = "the column uncertain" if details else "--details"
        yield f"the model is uncertain in {format_row_count(uncertain)}; {marker} marks them"
    if out_of_range:
        rows = np.any(list(out_of_range.values()), axis=0)
        names = ", ".join(out_of_range)
        yield f"values beyond what the model was fitted on in {format_row_count(rows)}: {names}"
    if manifest.untrained:
        yield f"this model was not taught, and does not rule out: {', '.join(manifest.untrained)}"
