"""The manifest fields and report header that every prognosis task fills in the same way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ingest.core.text import normalize_key
from ingest.tables.table import Table
from models.manifest import Manifest, Variant
from training.data.dataset import Dataset
from training.model_card import ModelCard
from training.options import TrainingOptions, compute_bundle_version, get_evidence
from training.provenance import add_row_fingerprints
from training.report.document import Report, ReportSection, ReportTopic
from training.report.specification import build_specification_section


@dataclass(frozen=True)
class TrainingRunMetadata:
    """The table, options and model card of the run that produces a prognosis bundle."""

    table: Table
    options: TrainingOptions
    card: ModelCard

    def build_manifest(
        self, subject: str, patient_count: int, choices: dict[str, Any], **fields: Any
    ) -> Manifest:
        """Return the manifest of a model that predicts `subject`.

        `choices` are the results of model selection, for the provenance. `fields` are the
        manifest fields that describe the model itself.
        """
        card, evidence = self.card, get_evidence(self.table)
        options = replace(self.options, source=self.options.source or card.source)
        provenance = options.build_provenance(patient_count) | choices
        table_name = options.table_path.name.partition(".")[0]
        name = options.name or normalize_key(f"{table_name} {subject}")
        description: dict[str, Any] = {
            "name": name,
            "version": compute_bundle_version(provenance),
            "evidence": evidence,
            "title": card.title or name,
            "outcome": card.outcome or fields.get("outcome", subject),
            "population": options.describe_population(evidence, patient_count),
            "limits": (*fields.get("limits", ()), *card.limits),
            "credit": card.credit,
            "provenance": provenance,
        }
        return add_row_fingerprints(Manifest(**fields | description), self.table)


def build_dataset_manifest(
    dataset: Dataset,
    metadata: TrainingRunMetadata,
    classes: tuple[str, ...],
    variants: tuple[Variant, ...],
    choices: dict[str, Any],
    **fields: Any,
) -> Manifest:
    """Return the manifest of `variants` fitted on `dataset`, whose labels are `classes`.

    Inputs that no variant reads are omitted, except for the stroke form, whose needs refer to the
    whole examination. `choices` and `fields` are as for `TrainingRunMetadata.build_manifest`.
    """
    used_names = {name for variant in variants for name in variant.columns}
    return metadata.build_manifest(
        subject=dataset.label_column,
        patient_count=dataset.patient_count,
        choices=choices,
        classes=classes,
        variants=variants,
        inputs=tuple(item for item in dataset.inputs if dataset.derived or item.name in used_names),
        derived=dataset.derived,
        label=dataset.label_column,
        case_mix={name: round(float(np.mean(dataset.y == name)), 4) for name in classes},
        **fields,
    )


def create_report(manifest: Manifest) -> Report:
    """Return a report with the title, population, limits, credit and model of `manifest`."""
    report = Report(manifest.title, manifest.evidence, manifest.population)
    limits = [*filter(None, (*manifest.limits, manifest.credit))]
    report.add_sections(ReportSection(ReportTopic.LIMITATIONS, "As the bundle states them", limits))
    report.add_sections(build_specification_section(manifest))
    return report
