"""Paired differences between a new triage model and its baselines, on held-out patients."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from models.inference.probability import EPSILON, Float64Array
from models.manifest import Manifest
from models.triage.protocol import TriageProtocol
from training.arrays import BoolArray
from training.data.dataset import Dataset
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.discrimination import WeightedAuc
from training.metrics.performance import BinaryPredictions
from training.metrics.sample_size import MAX_PRACTICAL_COUNT, count_further_patients
from training.report.document import ReportBlock, ReportTable
from training.tasks.external_validation.class_predictions import (
    get_class_threshold,
    select_primary_class,
    split_predictions_by_class,
)
from training.tasks.external_validation.scale_comparison import (
    find_uncomputable_scales,
    format_per_100,
    score_routing_scales,
)

CURRENT_MODEL_KEY: Final = "model_in_use"
SCALE_KEY: Final = "scale"


@dataclass(frozen=True, kw_only=True)
class RoutingDifference:
    """The new model minus a baseline, per 100 patients. The field names are keys in metrics.json.

    The right hospital is a thrombectomy centre with LVO, and the nearest stroke unit without.
    """

    right_hospital: ConfidenceInterval
    wrong_hospital: ConfidenceInterval
    lvo_missed: ConfidenceInterval
    needless_bypass: ConfidenceInterval
    net_benefit: ConfidenceInterval
    """LVOs sent directly, less needless bypasses weighted by the odds of the threshold."""
    further_patients: int | None
    """From `count_further_patients`, for `right_hospital`."""


@dataclass(frozen=True, kw_only=True)
class BaselineDifference:
    """The new model minus one baseline. The field names are keys in metrics.json."""

    title: str
    patients: int
    auc: ConfidenceInterval | None
    log_loss: ConfidenceInterval | None
    """Negative if the new model is better. None for a scale, which gives no probabilities."""
    routing: RoutingDifference | None
    """None without LVO labels."""


def compute_log_losses(probabilities: Float64Array, compatible: BoolArray) -> Float64Array:
    """Return each row's log loss, for `probabilities` [..., rows, classes].

    `compatible` [rows, classes] marks the classes that each label allows. Classes that no label
    allows are conditioned away: a registry of strokes says nothing of how common mimics are.
    """
    likelihood = (probabilities * compatible).sum(axis=-1) / np.maximum(
        probabilities @ compatible.any(axis=0), EPSILON
    )
    return np.asarray(-np.log(np.maximum(likelihood, EPSILON)))


class PairedComparison:
    """Compares held-out `probabilities` [repeats, rows, classes] of `dataset` with baselines.

    A row with NaN is in no figure. Each figure is a mean over the repeats, and a bootstrap
    resample draws a patient with all of their predictions.
    """

    def __init__(
        self,
        manifest: Manifest,
        dataset: Dataset,
        probabilities: Float64Array,
        bootstrap: Bootstrap,
        protocol: TriageProtocol,
    ) -> None:
        self._dataset, self._probabilities = dataset, probabilities
        self._bootstrap, self._protocol = bootstrap, protocol
        self._compatible = dataset.match_classes(manifest.classes)
        by_class = split_predictions_by_class(manifest, dataset, probabilities[0], bootstrap)
        preferred = (select_primary_class(manifest), "hemorrhage", *manifest.classes)
        measurable = [n for n in preferred if n in by_class and by_class[n].is_measurable]
        self.target = (measurable or preferred)[0]
        self._predictions = by_class[self.target]
        self._class_index = manifest.classes.index(self.target)
        self._routes = self.target == "lvo"
        self.threshold = protocol.model.lead_from_probability or get_class_threshold(
            manifest, "lvo"
        )

    def compare_all(
        self, baselines: Mapping[str, tuple[str, Float64Array]]
    ) -> dict[str, BaselineDifference]:
        """Return the differences from `baselines`, and from the protocol's scale if computable.

        `baselines` maps a key to a title and probabilities [repeats, rows, classes].
        """
        differences = {key: self._compare_model(*each) for key, each in baselines.items()}
        differences[SCALE_KEY] = self._compare_scale()
        return {key: each for key, each in differences.items() if each}

    def measure(self, probabilities: Float64Array) -> dict[str, float]:
        """Return the log loss and the target's AUC of `probabilities`, on the compared rows."""
        rows, is_scored = self._predictions.row_mask, ~np.isnan(self._probabilities[0, :, 0])
        weights = np.ones((1, int(rows.sum())))
        aucs = self._compute_mean_auc(rows, probabilities[:, :, self._class_index], weights)
        losses = compute_log_losses(probabilities, self._compatible)[:, is_scored]
        return {"log_loss": float(losses.mean()), "auc": float(aucs[0])}

    def _compare_model(self, title: str, baseline: Float64Array) -> BaselineDifference | None:
        changes = compute_log_losses(self._probabilities, self._compatible) - compute_log_losses(
            baseline, self._compatible
        )
        is_paired = ~np.isnan(changes[0])
        rows, scores = is_paired & self._predictions.row_mask, baseline[:, :, self._class_index]
        if not self._predictions.select_rows(rows[self._predictions.row_mask]).is_measurable:
            return None
        return BaselineDifference(
            title=title,
            patients=self._dataset.count_patients(is_paired),
            auc=self._compare_auc(rows, scores),
            log_loss=self._compute_means(is_paired, changes.mean(axis=0)[is_paired, None])[0],
            routing=self._compare_routing(rows, scores >= self.threshold) if self._routes else None,
        )

    def _compare_scale(self) -> BaselineDifference | None:
        if not (self._routes and self._predictions.is_measurable):
            return None
        columns, rule = self._dataset.columns, self._protocol.scale
        lvo: BinaryPredictions = self._predictions
        selected = {rule.name: score_routing_scales(columns, lvo.row_mask, rule)[rule.name]}
        if find_uncomputable_scales(lvo, selected, columns):
            return None
        scale = score_routing_scales(columns, np.ones_like(lvo.row_mask), rule)[rule.name]
        rows = lvo.row_mask & ~np.isnan(scale.verdict)
        return BaselineDifference(
            title=f"{self._protocol.scales[rule.name].label}, from {scale.cut_off:g}",
            patients=self._dataset.count_patients(rows),
            auc=self._compare_auc(rows, (scale.low + scale.high)[None] / 2),
            log_loss=None,
            routing=self._compare_routing(rows, scale.verdict[None] == 1),
        )

    def _compare_auc(self, rows: BoolArray, scores: Float64Array) -> ConfidenceInterval:
        own_scores = self._probabilities[:, :, self._class_index]
        return self._bootstrap.select_rows(rows).compute_interval(
            lambda weights: (
                self._compute_mean_auc(rows, own_scores, weights)
                - self._compute_mean_auc(rows, scores, weights)
            )
        )

    def _compute_mean_auc(
        self, rows: BoolArray, scores: Float64Array, weights: Float64Array
    ) -> Float64Array:
        y_true = self._compatible[rows, self._class_index]
        return np.asarray(np.mean([WeightedAuc(y_true, s[rows])(weights) for s in scores], axis=0))

    def _compare_routing(self, rows: BoolArray, bypasses: BoolArray) -> RoutingDifference:
        own_bypasses = self._probabilities[:, :, self._class_index] >= self.threshold
        extra = 100 * (own_bypasses.mean(axis=0) - bypasses.mean(axis=0))[rows]
        has_lvo = self._compatible[rows, self._class_index]
        missed, needless = -extra * has_lvo, extra * ~has_lvo
        benefit = -missed - needless * self.threshold / (1 - self.threshold)
        effects = [-missed - needless, missed + needless, missed, needless, benefit]
        right, wrong, lvo_missed, needless_bypass, net_benefit = self._compute_means(
            rows, np.column_stack(effects)
        )
        return RoutingDifference(
            right_hospital=right,
            wrong_hospital=wrong,
            lvo_missed=lvo_missed,
            needless_bypass=needless_bypass,
            net_benefit=net_benefit,
            further_patients=count_further_patients(right, self._dataset.count_patients(rows)),
        )

    def _compute_means(self, rows: BoolArray, values: Float64Array) -> list[ConfidenceInterval]:
        return self._bootstrap.select_rows(rows).compute_intervals(
            lambda weights: weights @ values / weights.sum(axis=1, keepdims=True)
        )


def format_further_patients(count: int | None) -> str:
    """Return a result of `count_further_patients` as a table cell."""
    if count is None:
        return f"over {MAX_PRACTICAL_COUNT:,}"
    return f"about {count:,}" if count else "settled"


def build_difference_blocks(
    differences: Mapping[str, BaselineDifference], comparison: PairedComparison
) -> list[ReportBlock]:
    """Return the tables of `differences`, from `comparison`: routing first, then accuracy."""
    routing_rows = [
        [
            each.title,
            *map(
                format_per_100,
                (
                    routing.right_hospital,
                    routing.wrong_hospital,
                    routing.lvo_missed,
                    routing.needless_bypass,
                ),
            ),
            format_further_patients(routing.further_patients),
        ]
        for each in differences.values()
        if (routing := each.routing)
    ]
    blocks: list[ReportBlock] = ["Without enough LVO labels, destinations cannot be compared."]
    if routing_rows:
        header = ["Compared with", "Right hospital", "Wrong hospital", "LVO missed"]
        blocks = [
            ReportTable(
                [*header, "Needless bypass", "More cases to settle it"],
                routing_rows,
                "Change per 100 patients with the new model (95% interval)",
            ),
            "The right hospital is a thrombectomy centre for a patient with LVO, and the nearest "
            f"stroke unit for any other. A model bypasses from a probability of "
            f"{comparison.threshold:.0%}. Travel times and exclusions are ignored. The number of "
            "cases assumes that the observed change is the true one.",
        ]
        if SCALE_KEY not in differences:
            blocks.append("The protocol's scale cannot be computed for enough of these patients.")
    accuracy = ReportTable(
        ["Compared with", "Patients", f"AUC, {comparison.target}", "Log loss (lower is better)"],
        [[each.title, each.patients, each.auc, each.log_loss] for each in differences.values()],
        "Change in AUC and log loss with the new model (95% interval)",
    )
    return [*blocks, accuracy]
