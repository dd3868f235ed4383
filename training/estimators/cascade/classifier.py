"""The Madrid study's cascade as a classifier. docs/models/triage.md lists the departures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Final, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from ingest.core.errors import InputError
from ingest.schema.columns import Column, Columns, count_rows, get_column
from models.inference.graph_inputs import build_input_matrix
from models.inference.probability import Float64Array
from models.manifest import ModelInput, Need
from training.arrays import IndexArray, LabelArray
from training.estimators.cascade.augmentation import AugmentedRows, build_stage_matrix
from training.estimators.cascade.coarse_inputs import list_unrecorded_inputs
from training.estimators.cascade.combiner import StageCombiner, StageScores
from training.estimators.cascade.inputs import (
    EXAMINATION_INPUTS,
    add_derived_inputs,
    get_default_inputs,
    resolve_derivation,
)
from training.estimators.cascade.intervals import IntervalModel
from training.estimators.cascade.settings import STAGES, CascadeSettings
from training.estimators.cascade.stages import StageClassifier
from training.estimators.cascade.strata import assign_strata
from training.estimators.cascade.targets import (
    MIN_EVENTS,
    StageTargets,
    build_stage_targets,
    get_classes,
)
from training.export.describe import describe_input
from training.model_selection.splits import Split, make_folds

# A prediction requires an examination only if this fraction of the training rows had one.
_MIN_EXAMINED_FRACTION: Final = 0.9
_DEFAULT_SETTINGS: Final = CascadeSettings()


class CascadeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts the diagnosis from named input columns. `export_cascade` converts it to ONNX."""

    classes_: tuple[str, ...]
    stage_inputs_: dict[str, tuple[str, ...]]
    """The input names of each stage that the labels were sufficient to fit."""
    feature_names_: tuple[str, ...]
    """The inputs of all stages, which are the columns of the graph's `X`."""
    stage_models_: dict[str, StageClassifier]
    combiner_: StageCombiner
    interval_model_: IntervalModel
    out_of_fold_scores_: StageScores
    """Each stage's log-odds for each training row, from a model fitted without that patient."""
    out_of_fold_probabilities_: Float64Array
    """[training rows, classes] from those scores, without any hard gate."""
    case_mix_: dict[str, float]
    need_: Need
    manifest_inputs_: tuple[ModelInput, ...]
    parity_rows_: Float64Array
    """Training rows for the export's parity check. They are never stored in a bundle."""

    def __init__(self, settings: CascadeSettings = _DEFAULT_SETTINGS, seed: int = 0) -> None:
        self.settings = settings
        self.seed = seed

    def fit(
        self, X: Mapping[str, Column], y: LabelArray, *, groups: LabelArray | None = None
    ) -> Self:
        """Fit and calibrate every stage that the diagnoses `y` are sufficient for.

        `X` holds fields and features by name, with NaN for missing. `groups` is each row's
        patient; None means one row each. Raise `InputError` if no stage can be fitted.
        """
        targets, columns = build_stage_targets(y), add_derived_inputs(X)
        if not targets:
            raise InputError(
                f"too few events: the cascade needs at least {MIN_EVENTS} patients in each of two"
                " diagnoses, one of them ischemic"
            )
        all_rows = np.arange(len(y))
        patients = all_rows if groups is None else np.unique(groups, return_inverse=True)[1]
        self.classes_ = get_classes(targets)
        self.stage_inputs_ = {
            stage: self._select_inputs(stage, columns, targets) for stage in targets
        }
        self.feature_names_ = _merge_names(self.stage_inputs_.values())
        rows = AugmentedRows.from_columns(
            X,
            self.feature_names_,
            targets,
            patients,
            copy_count=self.settings.masked_copy_count,
            seed=self.seed,
        )
        self._calibrate(rows, make_folds(y, patients, self.settings.fold_count, self.seed))
        self.stage_models_ = self._fit_stages(rows, all_rows)
        self.need_ = _build_need(columns, self.feature_names_)
        self.manifest_inputs_ = _describe_sources(columns, self.feature_names_)
        self.parity_rows_ = rows.sample_rows()
        return self

    def predict_proba(self, X: Mapping[str, Column]) -> Float64Array:
        """Return probabilities [rows, `classes_`]. Unlike a bundle, it never withholds a row."""
        matrix = build_stage_matrix(X, self.feature_names_)
        strata = assign_strata(matrix, self.feature_names_)
        return self.combiner_.predict_proba(self.predict_stage_scores(matrix), strata)

    def predict_stage_scores(self, matrix: Float64Array) -> StageScores:
        """Return each stage's log-odds for `matrix`, whose columns are `feature_names_`."""
        return _predict_scores(self.stage_models_, matrix)

    def _select_inputs(
        self, stage: str, columns: Columns, targets: StageTargets
    ) -> tuple[str, ...]:
        """Return the configured inputs that vary, or else any stage's default inputs that do."""
        mask, _ = targets[stage]
        configured = self.settings.get_stage(stage).inputs
        unrecorded = () if configured else list_unrecorded_inputs(columns)
        all_defaults = _merge_names(map(get_default_inputs, STAGES))
        for names in (configured or get_default_inputs(stage, "lvo" in targets), all_defaults):
            names_by_content: dict[bytes, str] = {}
            for name in (name for name in names if name not in unrecorded):
                values = get_column(columns, name)[mask]
                known = values[~np.isnan(values)]
                if len(known) >= MIN_EVENTS and known.min() < known.max():
                    names_by_content.setdefault(np.nan_to_num(values, nan=-np.inf).tobytes(), name)
            if names_by_content:
                return tuple(names_by_content.values())
        raise InputError(f"the table has no input that the {stage} stage can learn from")

    def _fit_stages(
        self, rows: AugmentedRows, recorded_indices: IndexArray
    ) -> dict[str, StageClassifier]:
        """Fit each stage on the rows at `recorded_indices` and their masked copies."""
        train_indices, models = rows.include_copies(recorded_indices), {}
        for stage, inputs in self.stage_inputs_.items():
            mask, target = rows.targets[stage]
            indices = train_indices[mask[train_indices]]
            settings = replace(self.settings.get_stage(stage), inputs=inputs)
            models[stage] = StageClassifier(stage, settings, self.feature_names_, self.seed).fit(
                rows.X[indices], target[indices], groups=rows.patients[indices]
            )
        return models

    def _calibrate(self, rows: AugmentedRows, splits: Sequence[Split]) -> None:
        """Fit `combiner_` and `interval_model_` on the stages' out-of-fold scores."""
        scores = {stage: np.empty(len(rows.X)) for stage in self.stage_inputs_}
        sample_scores = []
        for train_indices, test_indices in splits:
            models = self._fit_stages(rows, train_indices)
            indices = rows.include_copies(test_indices)
            for stage, values in _predict_scores(models, rows.X[indices]).items():
                scores[stage][indices] = values
            sample_scores.append(_predict_scores(models, rows.sample_rows()))
        patient_count = int(rows.patients.max()) + 1
        strata = assign_strata(rows.X, self.feature_names_)
        sample_strata = assign_strata(rows.sample_rows(), self.feature_names_)
        self.combiner_ = StageCombiner.fit(
            scores,
            strata,
            rows.targets,
            self.settings,
            rows_per_patient=len(rows.X) / patient_count,
        )
        probabilities = self.combiner_.predict_proba(scores, strata, gated=False)
        self.out_of_fold_probabilities_ = probabilities[: rows.recorded_count]
        case_mix = self.out_of_fold_probabilities_.mean(axis=0)
        self.case_mix_ = dict(zip(self.classes_, case_mix.tolist(), strict=True))
        self.interval_model_ = IntervalModel.fit(
            rows.X,
            probabilities,
            [
                self.combiner_.predict_proba(each, sample_strata, gated=False)
                for each in sample_scores
            ],
            recorded_count=rows.recorded_count,
            effective_count=self.settings.effective_patient_count or patient_count,
        )
        self.out_of_fold_scores_ = {
            stage: values[: rows.recorded_count] for stage, values in scores.items()
        }


def _predict_scores(models: Mapping[str, StageClassifier], matrix: Float64Array) -> StageScores:
    return {stage: model.decision_function(matrix) for stage, model in models.items()}


def _merge_names(name_lists: Iterable[Sequence[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in name_lists for name in names))


def _build_need(columns: Columns, names: Sequence[str]) -> Need:
    """Return the inputs among `names` of which a prediction requires at least one."""
    examination = tuple(name for name in names if name in EXAMINATION_INPUTS)
    is_examined = (~np.isnan(build_input_matrix(columns, examination))).any(axis=1)
    if is_examined.sum() >= _MIN_EXAMINED_FRACTION * count_rows(columns):
        return Need(examination, 1)
    # A count of readings is known even when nothing was measured.
    return Need(tuple(name for name in names if not name.endswith("_count")) or tuple(names), 1)


def _describe_sources(columns: Columns, names: Sequence[str]) -> tuple[ModelInput, ...]:
    """Describe the fields behind `names`. A total's range includes totals summed from items."""
    totals = {"nihss": "nihss_total", "gcs": "gcs_total"}
    sources, _ = resolve_derivation(names)
    return tuple(
        describe_input(name, get_column(columns, totals.get(name, name))) for name in sources
    )
