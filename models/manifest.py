"""The schema of a bundle's manifest.json."""

from typing import Annotated, Any, Final, Literal

from msgspec import Meta, Struct, field

from ingest.features import WINDOW_MINUTES
from ingest.schema.catalogue import DIAGNOSES

FORMAT_VERSION: Final = 2
MANIFEST_FILE: Final = "manifest.json"
CHECKSUM_FILE: Final = "manifest.sha256"

type ModelTask = Literal["triage", "binary", "ordinal", "muscles"]
type EvidenceLevel = Literal["simulated", "published", "patients"]
type InputKind = Literal["number", "level", "flag", "category", "text"]
type DerivationRule = Literal["first", "worse", "min", "sum", "present", "madrid_direct", "race"]
type Proportion = Annotated[float, Meta(ge=0, le=1)]
type PatientCount = Annotated[int, Meta(ge=0)]


class ManifestRecord(Struct, frozen=True):
    """The base class of the manifest's records. Copy one with `msgspec.structs.replace`."""


class ModelInput(ManifestRecord, frozen=True):
    """A value that a form or a table supplies.

    A `category` or `text` is encoded as its index in `levels`. Text is compared by its lower-case
    letters and digits only. An unlisted value is missing or, with `other_level`, `len(levels)`.
    """

    name: str
    label: str = ""
    kind: InputKind = "number"
    unit: str = ""
    low: float | None = None
    """With `high`, the range that the model was fitted on."""
    high: float | None = None
    levels: tuple[str, ...] = ()
    other_level: bool = False
    reference: float | None = None
    """The baseline value for explanations. With None, the baseline is a missing value."""
    typical: tuple[float, ...] = ()
    """Equally likely values (quantiles), which `ask_next` evaluates."""


class DerivedColumn(ManifestRecord, frozen=True):
    """A column computed from inputs or from earlier derived columns.

    `first` takes the first known source; `min` and `sum` need them all. `worse` is the highest, but
    no less than `at_least` while a source is missing. `present` is 1 if any source reaches
    `at_least`, and 0 if all are known to be below it. `madrid_direct` and `race` are that
    scale's total, from sources that have the catalogue's names.
    """

    name: str
    rule: DerivationRule
    sources: Annotated[tuple[str, ...], Meta(min_length=1)]
    at_least: float = 1


class Need(ManifestRecord, frozen=True):
    """A requirement that `at_least` of `columns` are not missing; all of them if None."""

    columns: tuple[str, ...]
    at_least: int | None = None


class Variant(ManifestRecord, frozen=True):
    """One graph. It applies to a patient who meets all its needs; the last that applies is used."""

    name: str
    columns: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The inputs and derived columns that make up the graph's `X`, in order."""
    needs: tuple[Need, ...] = ()
    label: str = ""
    uncertainty_threshold: float | None = None
    """A prediction is uncertain when the graph's `uncertainty` is above this."""
    sha256: str = ""


class DecisionThreshold(ManifestRecord, frozen=True):
    """A prediction is uncertain when the interval of `target` includes `probability`."""

    target: str
    probability: Proportion


class Recalibration(ManifestRecord, frozen=True):
    """Probabilities become softmax(slope x log p + offsets), with an offset for each class."""

    offsets: tuple[float, ...]
    slope: Annotated[float, Meta(ge=0)] = 1.0


class KnownAnswer(ManifestRecord, frozen=True):
    """A synthetic patient's inputs, and a variant's output when the bundle was written."""

    variant: str
    inputs: dict[str, float]
    probabilities: tuple[float, ...]


class IntervalEstimate(ManifestRecord, frozen=True):
    """A point estimate and its 95% confidence interval."""

    value: float
    low: float
    high: float


class ScaleComparison(ManifestRecord, frozen=True, kw_only=True):
    """Net benefit for LVO of the model and of one scale, on the patients that both can classify.

    `scale` is a key of `models.scales.definitions.SCALES`, positive from `cut_off`; the two flags
    are those of `models.triage.protocol.ScaleRule`. Each net benefit tuple has one value for each
    of `LocalValidation.thresholds`.
    """

    scale: str
    cut_off: int
    lvo_count: PatientCount
    no_lvo_count: PatientCount
    model_net_benefit: tuple[float, ...]
    scale_net_benefit: tuple[float, ...]
    bands_start_above_180: bool = False
    cortical_items_add_up: bool = False


class LocalValidation(ManifestRecord, frozen=True, kw_only=True):
    """The bundle's LVO performance on a service's real patients, none of whom it was fitted on.

    It covers only patients whose probability is not withheld. `models.triage.lead_rule` judges it.
    """

    population: str
    lvo_count: PatientCount
    no_lvo_count: PatientCount
    calibration_slope: IntervalEstimate
    observed_over_expected: IntervalEstimate
    thresholds: tuple[Proportion, ...]
    """The threshold probabilities of the decision curves, in ascending order."""
    comparisons: tuple[ScaleComparison, ...]
    is_cross_validated: bool = False
    """True if these patients also fitted the bundle, and each was scored by a fit without them."""

    def __post_init__(self) -> None:
        if list(self.thresholds) != sorted(set(self.thresholds)):
            raise ValueError("thresholds must be in ascending order")
        for comparison in self.comparisons:
            lengths = {len(comparison.model_net_benefit), len(comparison.scale_net_benefit)}
            if lengths != {len(self.thresholds)}:
                raise ValueError(f"{comparison.scale} needs one net benefit for each threshold")


class Manifest(ManifestRecord, frozen=True, kw_only=True):
    """A bundle's metadata: everything except its graphs."""

    format_version: int = 0
    name: str
    version: str
    task: ModelTask
    evidence: EvidenceLevel
    classes: Annotated[tuple[str, ...], Meta(min_length=2)]
    inputs: tuple[ModelInput, ...]
    variants: Annotated[tuple[Variant, ...], Meta(min_length=1)]
    derived: tuple[DerivedColumn, ...] = ()
    title: str = ""
    label: str = ""
    """The table column that the model was fitted to."""
    outcome: str = ""
    population: str = ""
    limits: tuple[str, ...] = ()
    credit: str = ""
    untrained: tuple[str, ...] = ()
    """Diagnoses that the training table lacked. They are not among `classes`."""
    case_mix: dict[str, Proportion] = field(default_factory=dict)
    """Each class's proportion in the population that the probabilities are calibrated to."""
    threshold: DecisionThreshold | None = None
    interval_level: Proportion | None = None
    recalibration: Recalibration | None = None
    feature_window_minutes: float = 10
    provenance: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    known_answers: tuple[KnownAnswer, ...] = ()
    support: dict[str, PatientCount] = field(default_factory=dict)
    """Training patients per unusual presentation, from `models.inference.support.count_support`."""
    local_validation: LocalValidation | None = None

    def __post_init__(self) -> None:
        if inconsistency := self._find_inconsistency():
            raise ValueError(inconsistency)

    def _find_inconsistency(self) -> str | None:
        defined = {item.name for item in self.inputs}
        for derived in self.derived:
            if unknown := set(derived.sources) - defined:
                return f"{derived.name} is derived from unknown columns: {sorted(unknown)}"
            defined.add(derived.name)
        for variant in self.variants:
            used = set(variant.columns).union(*(need.columns for need in variant.needs))
            if unknown := used - defined:
                return f"variant {variant.name} uses unknown columns: {sorted(unknown)}"
        if len(set(self.classes)) < len(self.classes):
            return "a class is listed twice"
        if self.task == "triage" and not set(self.classes) <= {*DIAGNOSES, "ischemic"}:
            return "a triage model's classes must be diagnoses"
        if self.feature_window_minutes != WINDOW_MINUTES:
            return f"its features need a window other than {WINDOW_MINUTES} minutes"
        if len({variant.name for variant in self.variants}) < len(self.variants):
            return "a variant is listed twice"
        if self.threshold and self.threshold.target not in self.classes:
            return "the threshold is for an unknown class"
        if self.recalibration and len(self.recalibration.offsets) != len(self.classes):
            return "the recalibration needs one offset for each class"
        if self.case_mix and set(self.case_mix) != set(self.classes):
            return "the case mix needs one share for each class"
        return None

    def get_variant_inputs(self, variant: Variant) -> tuple[ModelInput, ...]:
        """Return the inputs that `variant` reads, directly or through derived columns."""
        used = set(variant.columns)
        for derived in reversed(self.derived):
            if derived.name in used:
                used.update(derived.sources)
        return tuple(item for item in self.inputs if item.name in used)


def get_graph_filename(variant_index: int) -> str:
    """Return the zip member name of the graph of the variant at `variant_index`."""
    return f"variant-{variant_index + 1}.onnx"
