"""The updated bundle: its graphs, and the evidence, support and provenance that it may claim."""

from typing import Any, Final

from msgspec.structs import replace

from ingest.schema.catalogue import GLUCOSE_FIELDS
from ingest.tables.table import Table
from models.bundle import Bundle
from models.manifest import EvidenceLevel, Manifest
from training.artifacts import BundleContents
from training.estimators.revision.export import export_revision
from training.export.describe import update_typical_values
from training.options import TrainingOptions, compute_bundle_version, get_evidence
from training.provenance import ORIGINAL_EVIDENCE_KEY, fingerprint_rows, get_recalibrations
from training.tasks.triage.revision import export_revised_cascade
from training.tasks.update.strategies import Strategy, UpdateProblem, fit_method

_OUTCOME: Final = "The hospital's final diagnosis."
_UNKNOWN_STATUS: Final = "the odds of LVO among ischemic strokes, for lack of LVO labels"


def build_updated_bundle(
    base: Bundle, problem: UpdateProblem, strategy: Strategy, table: Table, options: TrainingOptions
) -> BundleContents:
    """Fit `strategy` on all rows of `problem`, which come from `table`, and return its bundle."""
    model, dataset = fit_method(problem, strategy), problem.dataset
    if model.layer is None:
        return BundleContents(base.manifest, base.graphs)
    evidence = get_evidence(table)
    population = options.describe_population(evidence, dataset.patient_count)
    provenance = options.build_provenance(dataset.patient_count) | {"strategy": strategy}
    version = compute_bundle_version(provenance | {"base": base.manifest.variants[0].sha256})
    if model.cascade:
        contents = export_revised_cascade(
            model.cascade, model.layer, dataset, name="", version="", evidence=evidence
        )
    else:
        contents = BundleContents(*export_revision(base, model.layer, dataset.columns))
    manifest = contents.manifest
    provenance |= fingerprint_rows(manifest, table)
    fields: dict[str, Any] = {
        "title": "Stroke triage cascade, refitted",
        "outcome": _OUTCOME,
        "population": population,
        "limits": (),
        "support": dataset.count_support(),
        "provenance": provenance,
    }
    if not model.cascade:
        fields = _describe_revision(base.manifest, problem, strategy, evidence, population)
        fields["provenance"] = {
            ORIGINAL_EVIDENCE_KEY: base.manifest.evidence,
            **base.manifest.provenance,
            "recalibrations": [*get_recalibrations(base.manifest), provenance],
        }
    case_mix = model.predict_proba(problem).mean(axis=0).round(4).tolist()
    manifest = replace(
        manifest,
        name=options.name or base.manifest.name,
        version=f"{base.manifest.version.partition('+')[0]}+u{version}",
        case_mix=dict(zip(manifest.classes, case_mix, strict=True)),
        inputs=update_typical_values(manifest.inputs, dataset.columns),
        threshold=base.manifest.threshold,
        **fields,
    )
    return BundleContents(manifest, contents.graphs)


def list_unchanged_parts(problem: UpdateProblem) -> list[str]:
    """Return a phrase for each part of the model that the labels of `problem` cannot update."""
    parts = [_UNKNOWN_STATUS] if problem.membership.sum(axis=0).max() > 1 else []
    return parts + [
        f"the probability of {name}, which no patient had"
        for name, row in zip(problem.classes, problem.membership, strict=True)
        if not row.any()
    ]


def _describe_revision(
    base: Manifest,
    problem: UpdateProblem,
    strategy: Strategy,
    table_evidence: EvidenceLevel,
    population: str,
) -> dict[str, Any]:
    """Return the manifest fields of a recalibration or revision of `base`."""
    evidence, support, limits = base.evidence, dict(base.support), list(base.limits)
    fields: dict[str, Any] = {}
    if table_evidence == "simulated":
        evidence = "simulated"
    elif strategy == "revise" and problem.covers_every_class:
        evidence = "patients"
    local_support = problem.dataset.count_support()
    if evidence == "patients" != base.evidence:
        # Simulated patients no longer count, since their answers would not be flagged as assumed.
        support = local_support
        fields["population"] = population
        limits = [f"Revised from a {base.evidence} model, and rests on it for rare findings."]
    elif strategy == "revise":
        if not any(item.name in GLUCOSE_FIELDS for item in base.inputs):
            support["hypoglycemia"] = 0  # The earlier patients taught it nothing about glucose.
        if table_evidence == base.evidence == evidence == "patients":
            support = {name: support.get(name, 0) + count for name, count in local_support.items()}
        limits.append(f"Revised on: {population}")
    else:
        limits.append(f"Recalibrated, not refitted, on: {population}")
    limits += [f"This update left unchanged {part}." for part in list_unchanged_parts(problem)]
    return fields | {"evidence": evidence, "support": support, "limits": tuple(limits)}
