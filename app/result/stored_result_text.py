"""Formats a stored case: its list entry, its answers and the result that was displayed."""

from collections.abc import Iterable, Iterator, Mapping

from app.formatting import (
    format_answer,
    format_destination_kind,
    format_level,
    format_number,
    format_percent,
    format_uncertainty,
)
from app.handover.phrasing import truncate_text
from app.handover.vitals import format_vitals
from app.i18n import localise, tr
from app.result.prediction_panel import format_diagnosis
from app.storage.case_summary import CaseSummary
from ingest.cases.deidentify import TOP_CODED_AGE
from ingest.cases.result import ShownResult, ShownScale
from ingest.cases.state import CaseState
from ingest.cases.stored_text import StoredText, restore_text
from ingest.schema.catalogue import EXAMINATION_FIELDS, FIELDS, GLUCOSE_FIELDS
from models.estimate import EVIDENCE_LABELS
from models.scales.definitions import SCALES
from models.scales.score import ScaleScore, ScoreItem
from models.triage.alert import Severity

_MAX_TEXT_LENGTH = 40
_SEVERITY_ORDER: tuple[Severity, ...] = ("critical", "warning", "info")


def format_case_title(summary: CaseSummary) -> str:
    """Return one line with the start time, sex, age and identifier in `summary`."""
    started_text = (
        tr("De-identified") if summary.deidentified else f"{summary.started_at:%Y-%m-%d %H:%M}"
    )
    age = "" if summary.age is None else tr("{age} years", age=format_number(summary.age))
    if summary.deidentified and summary.age == TOP_CODED_AGE:
        age = tr("90 or over")
    identity = truncate_text(
        summary.patient_id or (summary.id[:6] if summary.deidentified else ""), _MAX_TEXT_LENGTH
    )
    fictional = tr("Fictional") if summary.fictional else ""
    return _join_parts(
        started_text, fictional, format_level(FIELDS["sex"], summary.sex), age, identity
    )


def format_case_outcome(summary: CaseSummary) -> str:
    """Return one line with the destination, hospital and final diagnosis in `summary`."""
    destination = format_destination_kind(summary.decided_kind) or tr("No decision recorded")
    diagnosis = format_level(FIELDS["diagnosis"], summary.diagnosis) or tr("No diagnosis yet")
    hospital = truncate_text(summary.hospital or "", _MAX_TEXT_LENGTH)
    return _join_parts(destination, hospital, diagnosis)


def describe_missing_result(state: CaseState) -> str:
    """Return why `state` has no stored result to display, or "" if it has one."""
    if state.is_result_redacted:
        return tr("The result is left out of this copy: it used a recording that was removed.")
    return tr("No result was shown.") if state.result_event is None or state.setup is None else ""


def describe_destination(result: ShownResult) -> Iterator[str]:
    """Yield the destination of `result`, then its reasons, route comparisons and hospitals."""
    destination = result.destination
    yield _join_parts(format_destination_kind(destination.kind), destination.hospital or "")
    yield from _localise_texts((*destination.reasons, *destination.open_items))
    yield from _localise_texts(route.summary for route in result.routes)
    yield from (
        _join_parts(hospital.name, hospital.phone or "") for hospital in destination.hospitals
    )


def describe_routing_scale(result: ShownResult) -> Iterator[str]:
    """Yield the routing scale's total, or one line for each of several examinations."""
    names = dict.fromkeys((result.scale_name or "", "race", "nihss"))
    if not result.examinations:
        yield from describe_scales(
            {n: s for n, s in result.scales.items() if n == result.scale_name}
        )
    for examination in result.examinations:
        status = ""
        if not examination.valid:
            status = tr("Not valid for routing: low glucose.")
        elif examination.number == result.routing_examination:
            status = tr("Used for the destination")
        scales = {name: examination.scales[name] for name in names if name in examination.scales}
        title = tr("Examination {number}", number=examination.number)
        yield _join_parts(title, *describe_scales(scales), status)


def list_scale_items(result: ShownResult) -> list[ScoreItem]:
    """Return the routing scale's sum; empty for a result that release 0.1.0 stored."""
    return [
        ScoreItem(restore_text(item.label), item.min, item.max, item.number)
        for item in result.scale_items
    ]


def list_stored_alerts(result: ShownResult) -> list[tuple[Severity, str]]:
    """Return the severity and translated text of each alert, the most severe first."""
    return [
        (severity, localise(restore_text(alert.text)))
        for severity in _SEVERITY_ORDER
        for alert in result.alerts
        if alert.severity == severity
    ]


def format_model_evidence(state: CaseState) -> str:
    """Return the evidence level of the model that `state` recorded, or "" if it has none."""
    model = state.setup.model if state.setup else None
    return localise(EVIDENCE_LABELS.get((model or {}).get("evidence", ""), ""))


def describe_model_output(result: ShownResult, *, has_model: bool) -> Iterator[str]:
    """Yield the caveats, estimate and advice of `result`. `has_model`: a model was in use."""
    yield from _localise_texts(result.warnings)
    yield from _describe_estimate(result, has_model=has_model)
    yield from filter(None, _localise_texts((*result.advice, result.model_problem)))


def describe_setup(state: CaseState) -> Iterator[str]:
    """Yield the names of the model and the protocol that `state` recorded."""
    if state.setup is None:
        return
    if model := state.setup.model:
        yield tr("Model: {name} {version}", name=model.get("name"), version=model.get("version"))
    yield tr("Protocol: {name}", name=state.setup.protocol_name)


def _localise_texts(texts: Iterable[StoredText]) -> Iterator[str]:
    return (localise(restore_text(text)) for text in texts)


def describe_scales(scales: Mapping[str, ShownScale]) -> Iterator[str]:
    """Yield the total and the verdict of each scale in `scales` that has a score."""
    for name, stored in scales.items():
        if name in SCALES and stored.min is not None and stored.max is not None:
            scale = SCALES[name]
            cut_off = scale.cut_off if stored.positive is None else 0
            score = ScaleScore(scale.label, stored.min, stored.max, stored.positive, cut_off)
            yield localise(score.summary)


def _describe_estimate(result: ShownResult, *, has_model: bool) -> Iterator[str]:
    if result.withheld:
        yield tr("No probabilities: for this patient they would mislead.")
        yield from _localise_texts(
            reason for reason in result.withheld_reasons if reason not in result.warnings
        )
    elif result.incomplete_reason:
        yield from _localise_texts([result.incomplete_reason])
    elif not result.probabilities:
        placeholder = tr("Too little to go on yet. The probabilities appear as you examine.")
        yield placeholder if has_model else tr("No model is in use.")
    # The panel leads with LVO, or with the first class of a model fitted without it.
    names = sorted(result.probabilities, key=lambda name: name != "lvo")
    for index, name in enumerate(names):
        line = f"{format_diagnosis(name)}: {format_percent(result.probabilities[name])}"
        uncertainty = format_uncertainty(result.intervals.get(name), uncertain=result.uncertain)
        yield line if index else _join_parts(line, uncertainty)


def describe_answers(state: CaseState) -> Iterator[str]:
    """Yield a line for each answer and note suggestion, the vitals and the decision's reason."""
    observation = state.observe()
    form, is_serial = observation.form, len(observation.examinations) > 1
    omitted_names = {"assessed_at", *GLUCOSE_FIELDS, *(EXAMINATION_FIELDS if is_serial else ())}
    for name, field in FIELDS.items():
        if name in form and name not in omitted_names:
            yield f"{localise(field.label)}: {format_answer(field, form[name], state.at)}"
    for examination in observation.examinations if is_serial else ():
        answers = (
            f"{localise(FIELDS[name].label)}: {format_answer(FIELDS[name], value, state.at)}"
            for name, value in examination.answers.items()
        )
        yield _join_parts(tr("Examination {number}", number=examination.number), *answers)
    for name, flag in state.from_notes.items():
        if name not in form:
            answer = (
                f"{localise(FIELDS[name].label)}: {format_answer(FIELDS[name], flag, state.at)}"
            )
            yield tr("Suggested by the notes, not confirmed: {answer}", answer=answer)
    yield f"{tr('Vitals')}: {format_vitals(observation)}"
    if state.decision and state.decision.reason:
        yield f"{tr('Reason for the decision')}: {state.decision.reason}"


def _join_parts(*parts: str) -> str:
    return "  ·  ".join(filter(None, parts))
