"""The descriptive manifest fields of a retrained triage bundle: provenance and limitations."""

from typing import Any, Final

from models.manifest import EvidenceLevel
from training.artifacts import to_json_value
from training.data.leakage import LEAKAGE_AUC, compute_univariate_auc
from training.options import TrainingOptions, compute_bundle_version
from training.tasks.triage.development import CascadeDevelopment
from training.tasks.triage.recipes import CASCADE_LEARNER, TriageRecipe

_UNTRAINED_WARNINGS: Final = {
    "lvo": "The table has no LVO labels, so the LVO stage was not trained: this model gives no "
    "probability of a large-vessel occlusion and cannot guide the destination.",
    "hemorrhage": "The table has no hemorrhages, so this model assumes that there is no bleed.",
    "other": "The table has too few TIAs and mimics, so this model assumes a stroke.",
}


def build_manifest_fields(
    development: CascadeDevelopment,
    recipe: TriageRecipe,
    options: TrainingOptions,
    *,
    evidence: EvidenceLevel,
    train_count: int,
    test_count: int,
) -> dict[str, Any]:
    """Return the keyword arguments of `export_cascade`. The counts are numbers of patients."""
    provenance = options.build_provenance(train_count + test_count) | {
        "recipe": recipe.name,
        "training_patients": train_count,
        "test_patients": test_count,
        "stages": {
            result.task.stage: result.task.to_stage_settings(result.selected)
            for result in development.stage_results
        },
        "prior": development.prior,
        "hard_gate": recipe.hard_gate,
    }
    provenance = to_json_value(provenance)
    return {
        "name": options.name or "triage-retrained",
        "version": compute_bundle_version(provenance),
        "evidence": evidence,
        "title": "Stroke triage cascade, retrained",
        "outcome": "The hospital's final diagnosis.",
        "population": options.describe_population(evidence, train_count + test_count),
        "limits": (
            *list_untrained_warnings(development),
            *list_leakage_warnings(development),
            *_list_method_limits(development, recipe, evidence),
        ),
        "provenance": provenance,
    }


def list_untrained_warnings(development: CascadeDevelopment) -> list[str]:
    """Return a warning for each diagnosis that the cascade of `development` does not predict."""
    classes = development.cascade.classes_
    return [warning for name, warning in _UNTRAINED_WARNINGS.items() if name not in classes]


def list_leakage_warnings(development: CascadeDevelopment) -> list[str]:
    """Return one warning if any selected input alone reaches `LEAKAGE_AUC`, else none."""
    names = []
    for result in development.stage_results:
        dataset = result.task.dataset
        for index in result.selected.feature_indices or ():
            auc = compute_univariate_auc(dataset.X[:, index], is_number=True, y=dataset.y)
            if auc >= LEAKAGE_AUC:
                names.append(result.task.feature_names[index])
    if not names:
        return []
    return [
        "These inputs alone all but give the diagnosis; check that they were recorded before it "
        f"was known: {', '.join(dict.fromkeys(names))}."
    ]


def _list_method_limits(
    development: CascadeDevelopment, recipe: TriageRecipe, evidence: EvidenceLevel
) -> list[str]:
    limits = []
    if evidence == "simulated":
        limits.append("Fitted on simulated patients: its figures are not accuracy.")
    limits.append(
        "Tested on patients from the same table as it was fitted on, and not yet at another time "
        "or place."
    )
    if development.cascade.combiner_.hard_gate:
        limits.append(
            "With the hard gate, an LVO probability of zero is a rule and not a finding: it is "
            "given to some patients who have an LVO."
        )
    if recipe.inputs == "replace":
        limits.append(
            "Its inputs are the best of many subsets, which makes its probabilities too bold when "
            "patients are few."
        )
    unconstrained_stages = [
        result.task.stage
        for result in development.stage_results
        if result.selected.learner != CASCADE_LEARNER
    ]
    if unconstrained_stages:
        limits.append(
            "These stages do not use the cascade's own monotone learner, so a worse finding may "
            f"move them the wrong way: {', '.join(unconstrained_stages)}."
        )
    return limits
