"""The plain-text output of `ictus triage`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Final

from app.formatting import format_drive_minutes, format_duration, format_percent_value
from ingest.core.times import to_naive_local_time
from ingest.schema.catalogue import FIELDS
from models.estimate import EVIDENCE_LABELS
from models.scales.score import ScaleScore
from models.triage.result import TriageResult

_SEVERITY_MARKERS: Final = {"critical": "!!", "warning": "!", "info": "i"}


def format_result(result: TriageResult, radio_text: str) -> str:
    """Return `result` as paragraphs in the order of the window's panel, then `radio_text`."""
    paragraphs = (
        _format_destination(result),
        _format_sum(result),
        (f"{_SEVERITY_MARKERS[alert.severity]:<3}{alert.text}" for alert in result.alerts),
        _format_trend(result),
        _format_clocks(result),
        _format_probabilities(result),
        _format_scales(result),
        ["Handover", radio_text],
        ["Not a certified medical device. The physician decides."],
    )
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def _format_destination(result: TriageResult) -> Iterator[str]:
    destination = result.destination
    yield f"{destination.label.upper()}  (protocol: {result.protocol.name})"
    yield from (f"  {reason}" for reason in destination.reasons)
    options = {option.hospital.name: option for option in result.ranking.options}
    for hospital in destination.hospitals:
        is_headline = hospital is destination.hospital
        option = result.transport.option if is_headline else options[hospital.name]
        parts = [hospital.name, hospital.phone]
        if option and option.minutes is not None and option.arrival:
            drive = format_drive_minutes(option.minutes, option.minutes_range)
            parts.append(f"{drive}, arrival {_format_time(option.arrival)}")
        marker = "> " if is_headline and len(destination.hospitals) > 1 else "  "
        yield marker + "  ".join(filter(None, parts))
    if phone := result.protocol.coordinating_centre_phone:
        yield f"  Coordinating centre  {phone}"
    yield from (f"  Second opinion: {route.summary}" for route in result.routes)


def _format_sum(result: TriageResult) -> Iterator[str]:
    if not result.routing_examination.valid:
        yield "Not valid for routing:"
    yield f"{result.score.summary}: {_format_items(result.score)}"
    if result.open_items:
        yield f"Ask next: {', '.join(FIELDS[name].label for name in result.open_items)}"


def _format_items(score: ScaleScore) -> str:
    text = ", ".join(item.text for item in score.items) or "recorded total"
    return text.replace("\N{MINUS SIGN}", "-")  # A Windows code page cannot encode the sign.


def _format_trend(result: TriageResult) -> Iterator[str]:
    if len(result.examinations) < 2:
        return
    for item in result.examinations:
        names = dict.fromkeys((result.protocol.scale.name, "race", "nihss"))
        scores = (item.scales[name] for name in names)
        parts = [f"{score.label} {score.total_text}" for score in scores]
        if lvo := (item.estimate.probabilities or {}).get("lvo"):
            parts.append(f"model LVO {format_percent_value(lvo)} %")
        if not item.valid:
            parts.append("invalid: before the glucose was corrected")
        elif item is result.routing_examination:
            parts.append("routes")
        yield f"Examination {item.number} at {_format_time(item.assessed_at)}: {', '.join(parts)}"


def _format_clocks(result: TriageResult) -> Iterator[str]:
    clocks = result.clocks
    if clocks.on_scene_minutes is not None:
        label = "over the target" if clocks.is_over_target else "target"
        target = f"{label} {clocks.on_scene_target_minutes:g}"
        yield f"On scene {clocks.on_scene_minutes:.0f} min ({target})"
    if clocks.expected_arrival:
        label = "Arrived" if "arrived_at" in result.observation.form else "Expected arrival"
        yield f"{label} {_format_time(clocks.expected_arrival)}"
    for window in clocks.windows:
        line = f"{window.hours:g} h window: {_format_time_left(window.minutes_left)}"
        if window.minutes_left >= 0 and window.minutes_left_at_arrival is not None:
            line += f"; at arrival, {_format_time_left(window.minutes_left_at_arrival)}"
        yield line


def _format_time(time: datetime) -> str:
    return f"{to_naive_local_time(time):%H:%M}"


def _format_time_left(minutes: float) -> str:
    return "closed" if minutes < 0 else f"{format_duration(minutes)} left"


def _format_probabilities(result: TriageResult) -> Iterator[str]:
    estimate = result.estimate
    labels = {str(level): label for level, label in FIELDS["diagnosis"].levels.items()}
    if len(result.examinations) > 1:
        yield f"Model, on examination {result.routing_examination.number}"
    if estimate.withheld:
        yield "No probabilities: for this patient they would mislead."
        yield from (f"  {reason}" for reason in estimate.withheld_reasons)
        return
    if estimate.probabilities is None:
        yield (
            estimate.incomplete_reason
            or "Too little to go on for probabilities: examine the patient."
        )
    for name, probability in (estimate.probabilities or {}).items():
        line = f"{labels.get(name, name):<30}{format_percent_value(probability):>3} %"
        if estimate.intervals:
            low, high = estimate.intervals[name]
            line += f"  ({low * 100:.0f}-{high * 100:.0f})"
        yield line
    if estimate.probabilities and estimate.uncertain:
        yield "The model is uncertain about this patient."
        yield from (text for text in estimate.uncertain_reasons if text not in result.warnings)
    if model := result.model:
        yield f"{EVIDENCE_LABELS[model.evidence]} ({model.name} {model.version})."


def _format_scales(result: TriageResult) -> Iterator[str]:
    for name, score in result.scales.items():
        if name == "nihss" and score.min and score.items:
            scored = ", ".join(item.text for item in score.items if item.min)
            yield f"{score.summary}: {scored}"
        else:
            yield score.summary
    observation = result.routing_examination.observation
    if "sbp" in observation.latest:
        _, sbp = observation.latest["sbp"]
        age_minutes = observation.get_reading_age_minutes("sbp")
        yield f"Systolic pressure used: {sbp:g} mmHg, {age_minutes:.0f} min old"
