"""The page that lists each published target beside the value that the simulation reaches."""

from typing import Final

from training.data.simulation.fitting import FIT_SEED, TargetEvaluator
from training.data.simulation.parameters import Offsets, SimulationParameters
from training.data.simulation.targets import Target, TargetTable, TargetTables

CONFLICT_TOLERANCES: Final = 2
_PATIENTS_PER_SYNDROME: Final = 10_000
_INTRODUCTION: Final = """\
# The simulation against published figures

`python -m training.commands.fit_simulation` generates this page. It lists every target of the
[triage model's simulation](triage.md#the-simulation) beside the value reached in
{patient_count:,} fresh patients of each syndrome. Agreement with a fitted table shows consistency,
not accuracy.

A residual is the difference in units of the target's tolerance, which is an assumption. Beyond
{limit} it is marked as a **conflict**: the studies disagree, or the simulation cannot represent
them together. `intracerebral` excludes subarachnoid hemorrhage; `other` is TIA or mimic. The mean
of a comparison is a proportion, and quartiles are interpolated between integers.
"""


def format_fit_report(
    parameters: SimulationParameters, targets: TargetTables, offsets: Offsets
) -> str:
    """Return the Markdown page for the simulation with `offsets` applied to `parameters`."""
    lines = [_INTRODUCTION.format(patient_count=_PATIENTS_PER_SYNDROME, limit=CONFLICT_TOLERANCES)]
    for title, held_out in (("Held out of the fit", True), ("Fitted", False)):
        tables = [table for table in targets.tables if table.held_out == held_out]
        evaluator = TargetEvaluator(
            parameters, targets, tables, _PATIENTS_PER_SYNDROME, FIT_SEED + 1
        )
        residuals = abs(evaluator.compute_residuals(offsets))
        lines += [
            f"## {title}\n",
            f"{len(residuals)} targets: {(residuals <= 1).sum()} within one tolerance, and"
            f" {(residuals > CONFLICT_TOLERANCES).sum()} in conflict.\n",
        ]
        statistics = iter(evaluator.compute_statistics(offsets))
        for table in tables:
            rows = [_format_row(target, next(statistics)) for target in table.targets]
            lines += [_format_header(table), *rows, ""]
    return "\n".join(lines)


def _format_header(table: TargetTable) -> str:
    case_mix = f" Weighted to the `{table.case_mix}` case mix." if table.case_mix else ""
    return (
        f"### {table.name}\n\nSource ({table.status}): {table.source}.{case_mix}\n\n"
        "| Statistic | Target | Reached | Residual |\n|---|---|---|---|"
    )


def _format_row(target: Target, reached: float) -> str:
    if target.statistic == "share":
        label = f"share of {target.group} in {target.reference}"
    else:
        statistic = "AUC" if target.statistic == "auc" else target.statistic.replace("_", " ")
        label = f"{statistic} of `{target.variable}` in {target.group}"
        label += f" against {target.reference}" if target.reference else ""
    label += f", where `{target.where}`" if target.where else ""
    residual = target.compute_residual(reached)
    flag = " **conflict**" if abs(residual) > CONFLICT_TOLERANCES else ""
    decimals = 2 if abs(target.value) < 1 or target.statistic.endswith("_ratio") else 1
    return f"| {label} | {target.value:g} | {reached:.{decimals}f} | {residual:+z.1f}{flag} |"
