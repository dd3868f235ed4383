"""The stored record of one result, as the result panel showed it.

Field names are the stored format. Add a field with a default, so that earlier records still
decode. Any other change raises `RESULT_VERSION` and needs a step in `ingest.cases.migration`.
"""

from typing import Annotated, Final, Literal

import msgspec

from ingest.cases.stored_text import StoredText

RESULT_VERSION: Final = 2

Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Record(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class ShownHospital(_Record, frozen=True):
    """A hospital that the protocol named for the destination."""

    name: str
    phone: str | None = None


class ShownDestination(_Record, frozen=True):
    """The protocol's advice. `kind` is a key of `models.triage.destination.DESTINATION_LABELS`."""

    kind: str
    reasons: tuple[StoredText, ...] = ()
    hospitals: tuple[ShownHospital, ...] = ()
    open_items: tuple[StoredText, ...] = ()
    hospital: str | None = None


class ShownScale(_Record, frozen=True):
    """A scale's range in points, and its verdict (None if undecided or without a cut-off)."""

    min: int | None = None
    max: int | None = None
    positive: bool | None = None


class ShownScaleItem(_Record, frozen=True):
    """One term of a scale's sum, in points. `number` is an NIHSS item's, such as `5a`."""

    label: StoredText
    min: int
    max: int
    number: str = ""


class ShownExamination(_Record, frozen=True):
    """One examination's scales and probability of LVO. The case's state has its time and items."""

    number: int
    scales: dict[str, ShownScale] = {}
    valid: bool = True
    lvo_probability: Probability | None = None


class ShownRoute(_Record, frozen=True):
    """One comparison of direct transport with nearest-first."""

    summary: StoredText
    better: str | None = None


class ShownAlert(_Record, frozen=True):
    """An alert on the findings. `code` identifies the rule that raised it."""

    code: str = msgspec.field(name="name")
    text: StoredText
    severity: Literal["critical", "warning", "info"] = "warning"


class ShownModel(_Record, frozen=True):
    """The identity of the bundle that gave the estimate."""

    name: str
    version: str
    evidence: str


class ShownProtocol(_Record, frozen=True):
    """The identity of the protocol that gave the destination."""

    name: str
    version: str = ""


class ShownResult(msgspec.Struct, frozen=True, kw_only=True):
    """One result. A figure that was withheld from the screen is absent.

    `lvo_threshold` is the model's operating point, which the audit needs after the model has
    been replaced. `advice` holds the For, Against and Ask next lines in the language that was on
    screen. `model_problem` says why no model was in use, and `incomplete_reason` which
    finding the model was waiting for.

    `scales` and the model's figures describe examination `routing_examination`. `scale_items` is
    the sum of `scale_name`, the protocol's scale. `examinations` is empty if there was only one.
    """

    version: Literal[2] = RESULT_VERSION
    destination: ShownDestination
    routes: tuple[ShownRoute, ...] = ()
    scales: dict[str, ShownScale] = {}
    scale_name: str = ""
    scale_items: tuple[ShownScaleItem, ...] = ()
    examinations: tuple[ShownExamination, ...] = ()
    routing_examination: int = 1
    alerts: tuple[ShownAlert, ...] = ()
    warnings: tuple[StoredText, ...] = ()
    probabilities: dict[str, Probability] = {}
    intervals: dict[str, tuple[float, float]] = {}
    stages: dict[str, float] = {}
    uncertain: bool = False
    withheld: bool = False
    withheld_reasons: tuple[StoredText, ...] = ()
    incomplete_reason: StoredText = ""
    advice: tuple[StoredText, ...] = ()
    model_problem: StoredText = ""
    lvo_threshold: float | None = None
    model: ShownModel | None = None
    protocol: ShownProtocol | None = None

    def list_texts(self) -> list[StoredText]:
        """Return every text in the record."""
        return [
            *self.destination.reasons,
            *self.destination.open_items,
            *(route.summary for route in self.routes),
            *(item.label for item in self.scale_items),
            *(alert.text for alert in self.alerts),
            *self.warnings,
            *self.withheld_reasons,
            self.incomplete_reason,
            *self.advice,
            self.model_problem,
        ]
