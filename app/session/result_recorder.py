"""Records in each case the displayed result, and the model and protocol that produced it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from app.formatting import list_cautions, list_open_items
from ingest.cases.case import Case
from ingest.cases.events import (
    PositionMeasured,
    RecordingAttached,
    RecordingDetached,
    ResultShown,
    SetupUsed,
    TwelveLeadsDetached,
    Undone,
)
from ingest.cases.result import (
    ShownAlert,
    ShownDestination,
    ShownExamination,
    ShownHospital,
    ShownModel,
    ShownProtocol,
    ShownResult,
    ShownRoute,
    ShownScale,
    ShownScaleItem,
)
from ingest.cases.stored_text import StoredMessage, StoredText, store_text
from ingest.core.times import compute_minutes_between
from models.bundle import Bundle
from models.scales.score import ScaleScore
from models.triage.examinations import ExaminationResult
from models.triage.protocol import TriageProtocol
from models.triage.result import TriageResult


def record_result(
    case: Case,
    triage: TriageResult,
    bundle: Bundle | None,
    protocol: TriageProtocol,
    *,
    advice: tuple[str, ...] = (),
    model_problem: str = "",
) -> None:
    """Add the result to `case` if it differs from the last one. An empty case stays empty.

    `advice` is the panel's For, Against and Ask next lines. `model_problem` is its text on why
    `bundle` is None.
    """
    if not case.events:
        return
    state, recorded_at = case.get_state(), triage.observation.assessed_at
    # A result just before the last event must not be taken for a clock that was set back.
    if -1 < compute_minutes_between(state.at, recorded_at) < 0:
        recorded_at = state.at
    result = _build_shown_result(triage, advice, model_problem)
    setup = SetupUsed(
        _describe_bundle(bundle), protocol.name, _serialize_protocol(protocol), at=recorded_at
    )
    is_new_setup = (
        state.setup is None or msgspec.structs.replace(state.setup, at=recorded_at) != setup
    )
    if is_new_setup:
        case.add_event(setup)
    if is_new_setup or _should_record(case, result, state.result_event):
        case.add_event(ResultShown(result, at=recorded_at))


def _build_shown_result(
    triage: TriageResult, advice: tuple[str, ...], model_problem: str
) -> ShownResult:
    """Return the record of what the result panel shows for `triage`."""
    destination, estimate, model = triage.destination, triage.estimate, triage.model
    threshold = model.threshold if model else None
    serial_examinations = triage.examinations if len(triage.examinations) > 1 else ()
    return ShownResult(
        destination=ShownDestination(
            destination.kind,
            reasons=tuple(map(store_text, destination.reasons)),
            hospitals=tuple(
                ShownHospital(hospital.name, hospital.phone)
                for hospital in triage.protocol.hospitals  # Their rank changes on the way.
                if hospital in destination.hospitals
            ),
            hospital=destination.hospital.name if destination.hospital else None,
            open_items=tuple(map(store_text, list_open_items(triage))),
        ),
        routes=tuple(
            ShownRoute(store_text(route.summary), route.better) for route in triage.routes
        ),
        scales=_build_shown_scales(triage.scales),
        scale_name=triage.protocol.scale.name,
        scale_items=tuple(
            ShownScaleItem(store_text(item.label), item.min, item.max, item.number)
            for item in triage.score.items
        ),
        examinations=tuple(map(_build_shown_examination, serial_examinations)),
        routing_examination=triage.routing_examination.number,
        alerts=tuple(
            ShownAlert(alert.code, store_text(alert.text), alert.severity)
            for alert in triage.alerts
        ),
        warnings=tuple(map(store_text, list_cautions(triage))),
        probabilities=estimate.probabilities or {},
        intervals=estimate.intervals or {},
        stages=estimate.stages,
        uncertain=estimate.uncertain,
        withheld=estimate.withheld,
        withheld_reasons=tuple(map(store_text, estimate.withheld_reasons)),
        incomplete_reason=store_text(estimate.incomplete_reason or ""),
        advice=advice,
        model_problem=store_text(model_problem),
        lvo_threshold=threshold.probability if threshold and threshold.target == "lvo" else None,
        model=ShownModel(model.name, model.version, model.evidence) if model else None,
        protocol=ShownProtocol(triage.protocol.name, triage.protocol.version),
    )


def _build_shown_scales(scales: Mapping[str, ScaleScore]) -> dict[str, ShownScale]:
    return {name: ShownScale(item.min, item.max, item.positive) for name, item in scales.items()}


def _build_shown_examination(examination: ExaminationResult) -> ShownExamination:
    return ShownExamination(
        examination.number,
        _build_shown_scales(examination.scales),
        examination.valid,
        (examination.estimate.probabilities or {}).get("lvo"),
    )


def _should_record(case: Case, result: ShownResult, previous: ResultShown | None) -> bool:
    other_events = (
        item for item in reversed(case.events) if not isinstance(item, PositionMeasured)
    )
    last_event = next(other_events, None)
    # An export redacts the results of a removed recording, so an equal one is recorded again.
    attachment_events = RecordingAttached | RecordingDetached | TwelveLeadsDetached | Undone
    if previous is None or isinstance(last_event, attachment_events):
        return True
    if isinstance(last_event, ResultShown):
        # A text that only counts minutes would make an idle case grow without limit.
        return _strip_text_values(result) != _strip_text_values(previous.result)
    return result != previous.result


def _strip_text_values(result: ShownResult) -> ShownResult:
    return msgspec.structs.replace(
        result,
        alerts=tuple(
            ShownAlert(alert.code, _get_template(alert.text), alert.severity)
            for alert in result.alerts
        ),
        warnings=tuple(map(_get_template, result.warnings)),
    )


def _get_template(text: StoredText) -> str:
    return text.template if isinstance(text, StoredMessage) else text


def _describe_bundle(bundle: Bundle | None) -> dict[str, str] | None:
    if bundle is None:
        return None
    manifest = bundle.manifest
    return {"name": manifest.name, "version": manifest.version, "evidence": manifest.evidence}


@lru_cache(maxsize=2)
def _serialize_protocol(protocol: TriageProtocol) -> dict[str, Any]:
    content: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(protocol))
    return content
