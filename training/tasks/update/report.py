"""The sections of the `update` report that no other task has."""

from collections.abc import Mapping
from typing import Final

from training.report.document import Caution, ReportBlock, ReportSection, ReportTable, ReportTopic
from training.tasks.external_validation.paired_comparison import (
    BaselineDifference,
    PairedComparison,
    build_difference_blocks,
)
from training.tasks.update.selection import FOLD_COUNT, StrategySelection
from training.tasks.update.strategies import MIN_REFIT_PATIENTS
from training.tasks.update.verdict import Verdict

METHOD_TITLES: Final = {
    "keep": "Keep the model in use",
    "recalibrate": "Recalibrate it: one slope, and an offset for each diagnosis",
    "revise": "Revise it: a penalised layer over its outputs and the inputs",
    "refit": "Refit: a new cascade on these patients alone",
    "ridge": "Plain ridge regression (a baseline, never exported)",
    "selected": "The whole procedure, including the choice",
}
VERDICT_TITLES: Final = {
    "install": "Verdict: install the new model",
    "keep": "Verdict: keep the model in use",
}


def build_verdict_section(
    verdict: Verdict,
    differences: Mapping[str, BaselineDifference],
    comparison: PairedComparison,
    cautions: list[str],
) -> ReportSection:
    """Return the section that opens the report: `verdict`, its evidence, and any `cautions`."""
    blocks: list[ReportBlock] = [
        " ".join(verdict.reasons),
        *map(Caution, cautions),
        *build_difference_blocks(differences, comparison),
        "A newly installed model is a second opinion. The protocol's scale chooses the destination "
        "until that model has been validated on patients that did not fit it.",
    ]
    return ReportSection(ReportTopic.SUMMARY, VERDICT_TITLES[verdict.decision], blocks)


def build_strategies_section(
    selection: StrategySelection, scores: Mapping[str, Mapping[str, float]], target: str
) -> ReportSection:
    """Return each method's cross-validated `scores`, and how `selection` was made."""
    rows = [
        [
            METHOD_TITLES[name],
            values["log_loss"],
            values["auc"],
            f"{selection.fold_strategies.count(name) / len(selection.fold_strategies):.0%}"
            if name in selection.by_method and name != "ridge"
            else "",
            "yes" if name == selection.strategy else "",
        ]
        for name, values in scores.items()
    ]
    blocks: list[ReportBlock] = [
        f"Each strategy was cross-validated in {FOLD_COUNT} folds of patients, "
        f"{len(selection.cross_fitted)} times (a refit once). The lowest log loss wins, but a near "
        "tie goes to keeping the model, or else to revising it. "
        "The winner was then fitted on all patients.",
        ReportTable(["Strategy", "Log loss", f"AUC, {target}", "Folds won", "Exported"], rows),
        "The winner's own row flatters it. Every other figure in this report scores each fold with "
        "the strategy that the other folds chose, and so includes the cost of choosing.",
    ]
    if "refit" not in selection.by_method:
        blocks.append(f"A refit needs {MIN_REFIT_PATIENTS} patients with each diagnosis.")
    return ReportSection(ReportTopic.UPDATING, "The strategies", blocks)
