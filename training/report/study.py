"""Report sections on the study: eligibility, reference standard, patient flow and Table 1."""

from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np

from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import Column, Columns, get_column, with_both_glucose_units
from models.scales.definitions import score_scales
from training.arrays import MIN_CELL_COUNT, BoolArray
from training.data.cohort_summary import StudyDescription
from training.data.dataset import Dataset
from training.data.diagnoses import ISCHEMIC
from training.report.document import (
    Caution,
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_percentage,
    format_unit,
)
from training.report.small_counts import (
    CountRange,
    hide_small_cells,
    hide_small_counts,
    hide_small_steps,
    widen_complement,
)

_TABLE_ONE_FIELDS: Final = (
    "age", "sex", "atrial_fibrillation", "hypertension", "diabetes", "prior_stroke",
    "anticoagulant", "on_waking", "headache", "vomiting", "seizure", "sbp", "dbp",
    "heart_rate", "spo2", "glucose_mg_dl", "temperature_c", "hemiparesis", "aphasia",
    "nihss", "gcs", "race", "madrid_direct",
)  # fmt: skip
_TOTALS: Final = ("nihss", "gcs", "race", "madrid_direct")
_DIAGNOSIS_TITLES: Final = {
    **{str(name): str(label) for name, label in FIELDS["diagnosis"].levels.items()},
    ISCHEMIC: "Ischemic, LVO not known",
}
_MAX_CLASS_COLUMNS: Final = 8
# With fewer values, a quartile could be one of the four most extreme patients.
_MIN_QUARTILE_COUNT: Final = 4 * MIN_CELL_COUNT


def build_study_sections(dataset: Dataset, samples: Mapping[str, BoolArray]) -> list[ReportSection]:
    """Return the sections on eligibility, reference standard, flow and baseline characteristics.

    `samples` holds a row mask of `dataset` for each sample, such as training and test.
    """
    study = dataset.cohort_summary.study if dataset.cohort_summary else StudyDescription()
    return [
        _build_eligibility_section(dataset, study),
        _build_reference_section(dataset, study),
        _build_flow_section(dataset, samples),
        _build_characteristics_section(dataset, samples),
    ]


def _format_statement(title: str, key: str, text: str) -> ReportBlock:
    if text.strip():
        return f"{title}, as stated by the service: {text}"
    return Caution(
        f"{title}: not stated. The service can give it as {key} under [study] in the mapping "
        "file of ictus-train cohort."
    )


def _build_eligibility_section(dataset: Dataset, study: StudyDescription) -> ReportSection:
    rule = "Every row of the table was analysed, except those counted under Patient flow."
    if dataset.cohort_summary:
        rule = (
            "A visit entered the table if it had a patient id, one consistent diagnosis, and at "
            f"least one prehospital finding or reading. Duplicate records were merged. {rule}"
        )
    blocks = (
        _format_statement("Setting", "setting", study.setting),
        _format_statement("Eligibility criteria", "eligibility", study.eligibility),
        f"{rule} A missing input alone excluded no row from the table.",
    )
    return ReportSection(ReportTopic.METHODS, "Eligibility", blocks)


def _build_reference_section(dataset: Dataset, study: StudyDescription) -> ReportSection:
    column = f"the column {dataset.label_column}" if dataset.label_column else "the table's label"
    text = (
        f"The outcome is {column}, as recorded. Ictus cannot verify how it was established, nor "
        "whether its assessors were blind to the inputs."
    )
    if ISCHEMIC in set(dataset.y.tolist()):
        text += " An ischemic stroke of unknown LVO status is in no figure for LVO."
    blocks = (
        _format_statement("Reference standard", "reference_standard", study.reference_standard),
        text,
    )
    return ReportSection(ReportTopic.METHODS, "Reference standard", blocks)


def _build_flow_section(dataset: Dataset, samples: Mapping[str, BoolArray]) -> ReportSection:
    summary = dataset.cohort_summary
    table_steps = dataset.flow or (
        ("In the table", dataset.table_row_count),
        ("Left out: no label, or not selected", dataset.table_row_count - len(dataset)),
    )
    visit_steps = summary.visit_flow if summary else ()
    counts = [*hide_small_steps(visit_steps, table_steps[1:]), *hide_small_steps(table_steps)]
    titles = (title for title, _ in (*visit_steps, *table_steps))
    steps: list[tuple[str, object]] = [
        *zip(titles, counts, strict=True),
        ("Analysed", len(dataset)),
    ]
    if dataset.patient_count < len(dataset):
        steps.append(("Patients among these", dataset.patient_count))
    blocks: list[ReportBlock] = [ReportTable(["Step", "Records"], steps)]
    if summary is None:
        blocks.append(
            "The flow starts at the table, which has no summary from ictus-train cohort beside "
            "it. Records that were removed before then are not counted."
        )
    elif summary.linkage_flow:
        blocks.append(ReportTable(["Step", "Records"], summary.linkage_flow, "Linked records"))
    classes = _split_rows_by_class(dataset)
    cells = hide_small_cells(
        [[int((rows & mask).sum()) for mask in samples.values()] for rows in classes.values()]
    )
    class_rows = [[title, *row] for title, row in zip(classes, cells, strict=True)]
    blocks.append(ReportTable(["Class", *samples], class_rows, "Rows analysed"))
    return ReportSection(ReportTopic.PARTICIPANTS, "Patient flow", blocks)


def _split_rows_by_class(dataset: Dataset) -> dict[str, BoolArray]:
    masks = {str(name): dataset.y == name for name in np.unique(dataset.y)}
    if masks.keys() <= _DIAGNOSIS_TITLES.keys():
        return {title: masks[name] for name, title in _DIAGNOSIS_TITLES.items() if name in masks}
    return masks


def _build_characteristics_section(
    dataset: Dataset, samples: Mapping[str, BoolArray]
) -> ReportSection:
    columns = _collect_characteristics(dataset)
    if not columns:
        return ReportSection(ReportTopic.PARTICIPANTS, "Characteristics", ())
    classes = _split_rows_by_class(dataset)
    groups = classes if len(classes) <= _MAX_CLASS_COLUMNS else {}
    blocks: list[ReportBlock] = [
        _build_characteristics_table(columns, groups, "Table 1. Characteristics by outcome"),
        "Cells are the median (quartiles), or the count (percentage of rows where it is known). "
        f"A median needs {_MIN_QUARTILE_COUNT} values. A scale's total is known if its items "
        "determine it or it was recorded.",
    ]
    if len(samples) > 1:
        blocks.append(_build_characteristics_table(columns, samples, "Characteristics by sample"))
    return ReportSection(ReportTopic.PARTICIPANTS, "Characteristics", blocks)


def _collect_characteristics(dataset: Dataset) -> Columns:
    """Return the columns of `_TABLE_ONE_FIELDS` that have a value, in the catalogue's coding."""
    columns = {"age": np.full(len(dataset), np.nan)} | dataset.characteristics
    # A screened table may give a field's name to a column with its own coding.
    if set(dataset.y.tolist()) <= _DIAGNOSIS_TITLES.keys() and not dataset.inputs:
        columns = with_both_glucose_units(dataset.columns | columns)
        for name, totals in score_scales(columns, _TOTALS).items():
            exact = np.where(totals.low == totals.high, totals.low, np.nan)
            recorded = get_column(columns, name)
            columns[name] = np.where(np.isnan(exact), recorded, exact)
    return {
        name: columns[name]
        for name in _TABLE_ONE_FIELDS
        if not np.isnan(get_column(columns, name)).all()
    }


def _build_characteristics_table(
    columns: Columns, groups: Mapping[str, BoolArray], caption: str
) -> ReportTable:
    """Return the table of `columns` in all rows, and in each of `groups`, which partition them."""
    row_count = len(next(iter(columns.values())))
    group_sizes = hide_small_counts(int(mask.sum()) for mask in groups.values())
    rows: list[list[object]] = [["Rows", row_count, *group_sizes, ""]]
    for name, values in columns.items():
        is_known = ~np.isnan(values)
        samples = [values[is_known], *(values[is_known & mask] for mask in groups.values())]
        if FIELDS[name].kind in ("flag", "category"):
            cells = _format_flag_counts(samples[0], samples[1:])
        else:
            cells = [_format_quartiles(name, sample) for sample in samples]
        missing = format_percentage(row_count - len(samples[0]), row_count)
        rows.append([_format_field_title(name), *cells, missing])
    return ReportTable(["Characteristic", "All", *groups, "Missing"], rows, caption)


def _format_field_title(name: str) -> str:
    field = FIELDS[name]
    if name == "sex":
        return "Male"
    unit = format_unit(field.unit)
    return str(field.label) if unit in field.label else f"{field.label}, {unit}"


def _format_flag_counts(all_values: Column, groups: Sequence[Column]) -> list[str]:
    """Return the cell of the known flags `all_values`, then that of each of their `groups`."""
    total, *counts = map(_count_flags, (all_values, *groups))
    published = widen_complement(counts) if total.is_exact else counts
    cells = []
    for values, count, shown in zip(
        (all_values, *groups), (total, *counts), (total, *published), strict=True
    ):
        percentage = format_percentage(count.value, len(values))
        if shown != count:
            cells.append(str(shown))
        else:
            cells.append(
                f"{count} ({percentage})" if count.is_exact and len(values) else percentage
            )
    return cells


def _count_flags(values: Column) -> CountRange:
    """Return the number of `values` equal to 1, in the range that `format_percentage` reveals."""
    count, size = int((values == 1).sum()), len(values)
    if 0 < size < 2 * MIN_CELL_COUNT:
        return CountRange(count, 0, 2 * MIN_CELL_COUNT - 1)
    if 0 < size - count < MIN_CELL_COUNT:
        return CountRange(count, size - MIN_CELL_COUNT + 1, size - 1)
    return CountRange.from_count(count)


def _format_quartiles(name: str, known: Column) -> str:
    if len(known) < _MIN_QUARTILE_COUNT:
        return "n/a"
    decimals = 1 if name == "temperature_c" else 0
    median, low, high = (f"{value:z.{decimals}f}" for value in np.percentile(known, [50, 25, 75]))
    return f"{median} ({low}\u00a0to\u00a0{high})"
