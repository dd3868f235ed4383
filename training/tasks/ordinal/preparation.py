"""Load a table with an ordered label, and select the concise predictor set."""

from collections.abc import Sequence
from dataclasses import replace

from ingest.core.errors import InputError
from ingest.schema.catalogue import FIELDS
from ingest.tables.table import Table
from models.prognosis.outcome_scale import OutcomeScale
from training.arrays import MIN_CELL_COUNT
from training.data.dataset import Dataset
from training.data.screening import ColumnSelection, load_dataset, split_names
from training.data.time_points import parse_time_point

IMPACT_PREDICTORS = (
    "age",
    "gcs_motor",
    "pupils_reactive",
    "hypoxia",
    "hypotension",
    "marshall",
    "tsah",
    "edh",
    "glucose_mmol_l",
    "glucose_mg_dl",
    "hb_g_dl",
)
MIN_PATIENT_COUNT = 50
MIN_GROUP_COUNT = 5
_BASELINE_HOURS = 24
_MIN_CATALOGUE_FIELDS = 3


def load_ordinal_dataset(
    table: Table, selection: ColumnSelection, classes: tuple[str, ...]
) -> Dataset:
    """Return the rows of `table` that have one of the ordered `classes`.

    Sparse columns and free text are kept for the token network. Columns from after the first day
    are excluded, unless `selection` names the predictors. Raises `InputError` if there are too
    few patients or groups.
    """
    late_columns = []
    if not selection.columns and not selection.stroke_form:
        late_columns = [
            name for name in table.names if parse_time_point(name).hours > _BASELINE_HOURS
        ]
    selection = replace(
        selection,
        levels=classes,
        exclude=(*selection.exclude, *late_columns),
        allows_text=True,
        max_missing_fraction=1.0,
    )
    dataset = load_dataset(table, selection)
    dataset.require_sample_size(
        classes, MIN_CELL_COUNT, MIN_GROUP_COUNT, purpose="an ordinal model"
    )
    if dataset.patient_count < MIN_PATIENT_COUNT:
        raise InputError(
            f"has {dataset.patient_count} patients with a label; {MIN_PATIENT_COUNT} are needed"
        )
    reasons = {
        name: "it dates from after the first day"
        for name in late_columns
        if name != dataset.label_column
    }
    return replace(dataset, excluded_columns=reasons | dataset.excluded_columns)


def select_concise_predictors(
    dataset: Dataset, table: Table, requested: Sequence[str], *, defaults_to_all: bool
) -> tuple[int, ...]:
    """Return the indices of the concise predictors, none of which is free text.

    They are the `requested` columns of `table`; otherwise IMPACT's predictors, the catalogue's
    fields, or every predictor. Pass `defaults_to_all` if no larger set will be compared, since
    the other columns would then never be used.
    """
    indices = {
        predictor.name: index
        for index, predictor in enumerate(dataset.predictors)
        if predictor.kind != "text"
    }
    if requested:
        name_by_column = {table.find_column(name): name for name in indices}
        columns = map(table.resolve_column, split_names(requested, table))
        names = [name_by_column.get(column, column) for column in columns]
        if invalid := next((name for name in names if name not in indices), None):
            default_reason = "it is free text, or not among the predictors"
            reason = dataset.excluded_columns.get(invalid, default_reason)
            raise InputError(f"--concise cannot take {invalid}, as {reason}", table.source)
    elif defaults_to_all:
        names = list(indices)
    elif "pupils_reactive" in indices:
        names = [name for name in IMPACT_PREDICTORS if name in indices]
    else:
        fields = [name for name in indices if name in FIELDS]
        names = fields if len(fields) >= _MIN_CATALOGUE_FIELDS else list(indices)
    return tuple(indices[name] for name in dict.fromkeys(names))


def describe_levels(scale: OutcomeScale) -> str:
    """Return the direction and the levels of `scale`, such as "in order: low; high"."""
    direction = "from worst to best" if scale.is_recognized else "in order"
    return f"{direction}: {'; '.join(scale.names)}"
