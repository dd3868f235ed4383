"""The report section that specifies a model, from its manifest alone."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

from models.estimate import STAGE_LABELS
from models.inference.input_labels import get_input_label
from models.manifest import DerivedColumn, Manifest, ModelInput
from training.estimators.cascade.stages import DEFAULT_LEARNERS
from training.report.document import (
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_unit,
)

_RULE_DESCRIPTIONS: Final = {
    "first": "the first that is known",
    "worse": "the highest; at least {at_least:g} while one is missing",
    "min": "the lowest",
    "sum": "the sum",
    "present": "1 if any is {at_least:g} or more, 0 if all are less",
    "madrid_direct": "the Madrid-DIRECT total",
    "race": "the RACE total",
}


def build_specification_section(manifest: Manifest) -> ReportSection:
    """Return the outputs, inputs, derived inputs and stages of the model of `manifest`."""
    input_rows = [
        [item.name, str(get_input_label(item)), _describe_coding(item), _describe_range(item)]
        for item in manifest.inputs
    ]
    derived_rows = [
        [step.name, _describe_rule(step), ", ".join(step.sources)] for step in manifest.derived
    ]
    tables = (
        ReportTable(["Item", "Value"], list(_iter_properties(manifest))),
        ReportTable(
            ["Stage", "Learner", "Parameters", "Inputs"],
            list(_iter_stage_rows(manifest.provenance.get("stages"))),
            "Stages",
        ),
        ReportTable(
            ["Input", "Meaning", "Coding", "Fitted range"], input_rows, "Inputs", collapsed=True
        ),
        ReportTable(["Input", "Rule", "From"], derived_rows, "Derived inputs", collapsed=True),
    )
    blocks: list[ReportBlock] = [
        "The bundle is the full specification: its ONNX graphs hold every fitted weight and the "
        "handling of missing inputs, and ictus predict reproduces its probabilities.",
        *(table for table in tables if table.rows),
    ]
    return ReportSection(ReportTopic.DEVELOPMENT, "Model specification", blocks)


def _iter_properties(manifest: Manifest) -> Iterator[tuple[str, str]]:
    yield "Model", f"{manifest.name} {manifest.version}"
    yield "Probabilities of", ", ".join(manifest.classes)
    for variant in manifest.variants:
        for need in variant.needs:
            count = "all" if need.at_least is None else f"at least {need.at_least}"
            yield f"Needs ({variant.name})", f"{count} of: {', '.join(need.columns)}"
    if threshold := manifest.threshold:
        yield "Decision threshold", f"P({threshold.target}) of {threshold.probability:.2f}"
    if manifest.case_mix:
        proportions = (f"{name} {value:.0%}" for name, value in manifest.case_mix.items())
        yield "Calibrated to", ", ".join(proportions)
    if recalibration := manifest.recalibration:
        offsets = ", ".join(f"{offset:z.3f}" for offset in recalibration.offsets)
        yield "Recalibration", f"softmax({recalibration.slope:.3f} × log p + ({offsets}))"
    for key, title in (("ictus", "Ictus"), ("scikit_learn", "scikit-learn"), ("seed", "Seed")):
        if key in manifest.provenance:
            yield title, str(manifest.provenance[key])


def _iter_stage_rows(stages: Any) -> Iterator[list[str]]:
    """Yield a row for each stage in a manifest's free-form `provenance["stages"]`."""
    for name, settings in stages.items() if isinstance(stages, Mapping) else ():
        if isinstance(settings, Mapping):
            parameters = dict(settings.get("parameters") or {})
            parameters |= {"SMOTE": "yes"} if settings.get("smote") else {}
            yield [
                str(STAGE_LABELS.get(name, name)),
                str(settings.get("learner") or f"monotone {DEFAULT_LEARNERS.get(name, 'default')}"),
                ", ".join(f"{key} {value}" for key, value in parameters.items()) or "default",
                ", ".join(settings.get("inputs") or ()) or "default",
            ]


def _describe_coding(item: ModelInput) -> str:
    if item.kind == "text":
        return f"text, {len(item.levels)} levels"
    if item.levels:
        return ", ".join(f"{code} {level}" for code, level in enumerate(item.levels))
    return {"flag": "0 no, 1 yes", "level": "score"}.get(
        item.kind, format_unit(item.unit) or "number"
    )


def _describe_range(item: ModelInput) -> str:
    return "" if item.low is None or item.high is None else f"{item.low:g} to {item.high:g}"


def _describe_rule(step: DerivedColumn) -> str:
    return _RULE_DESCRIPTIONS[step.rule].format(at_least=step.at_least)
