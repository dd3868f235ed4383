"""`update` on a table of coarse findings that the model in use does not read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from ingest.tables.table import Table
from models.manifest import Manifest
from models.triage.protocol import TriageProtocol
from training.artifacts import MODEL_FILE, TrainingOutputs
from training.jobs import JobRunner
from training.metrics.bootstrap import ConfidenceInterval
from training.options import TrainingOptions
from training.report.document import Caution, ReportSection, ReportTopic
from training.tasks.external_validation.class_predictions import select_primary_class
from training.tasks.external_validation.paired_comparison import SCALE_KEY, BaselineDifference
from training.tasks.triage.recipes import RECIPES
from training.tasks.triage.training import train_triage
from training.tasks.update.report import VERDICT_TITLES
from training.tasks.update.verdict import Verdict


def refit_on_coarse_table(
    base: Manifest,
    table: Table,
    options: TrainingOptions,
    runner: JobRunner,
    *,
    protocol: TriageProtocol,
    unread_fields: list[str],
) -> TrainingOutputs:
    """Return the outputs of `ictus-train triage` on `table`, with a verdict on replacing `base`.

    `unread_fields` are the table's coarse findings. `base` does not read them, so it can be
    neither revised nor compared on this table.
    """
    outputs = train_triage(table, RECIPES["default"], options, runner, protocol)
    verdict = _decide_verdict(base, outputs)
    caution = (
        f"The examination is recorded as {', '.join(unread_fields)}, which the model in use does "
        "not read. A new model was fitted, and the two could not be compared."
    )
    title, reasons = VERDICT_TITLES[verdict.decision], " ".join(verdict.reasons)
    section = ReportSection(ReportTopic.SUMMARY, title, [reasons, Caution(caution)])
    return replace(
        outputs,
        report=replace(outputs.report, sections=[section, *outputs.report.sections]),
        metrics={
            "verdict": verdict.decision,
            "strategy": "refit",
            "reasons": verdict.reasons,
            "further_patients": verdict.further_patients,
            **outputs.metrics,
            "patients": outputs.bundles[MODEL_FILE].manifest.provenance["patients"],
        },
        summary=[f"{title}. {reasons}", "Strategy: refit", *outputs.summary],
        warnings=[caution, *outputs.warnings],
    )


def _decide_verdict(base: Manifest, outputs: TrainingOutputs) -> Verdict:
    """Return `install` only over a simulated `base`, if the new model passed its held-out test."""
    manifest, metrics = outputs.bundles[MODEL_FILE].manifest, outputs.metrics
    auc = cast("Mapping[str, ConfidenceInterval]", metrics["auc"])[select_primary_class(manifest)]
    scale = cast("Mapping[str, BaselineDifference]", metrics["differences"]).get(SCALE_KEY)
    objections = {
        "The model in use was not fitted on simulated patients, and this table cannot show that "
        "the new one is better.": base.evidence != "simulated",
        "The new model predicts fewer diagnoses than the model in use.": (
            len(manifest.classes) < len(base.classes)
        ),
        "The new model ignores the examination.": metrics["ignores_examination"],
        "The new model is not shown to be better than chance.": not auc.low > 0.5,
        "The new model chooses the hospital clearly less well than the protocol's scale.": (
            scale and scale.routing and scale.routing.net_benefit.high < 0
        ),
    }
    if reasons := [reason for reason, applies in objections.items() if applies]:
        return Verdict("keep", reasons, None)
    reason = (
        "The new model discriminates among your held-out patients, and the model in use rests on "
        "a simulation."
    )
    return Verdict("install", [reason])
