"""The rule set that raises alerts. No alert recommends a drug or judges thrombolysis."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Final, get_args

from ingest.core.message import Message
from ingest.core.times import compute_minutes_between
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS, GCS_PARTS, LIMB_FIELDS
from ingest.schema.field import Form
from models.inference.support import PRESENTATION_LABELS
from models.inference.uncertainty_rules import IMPROVEMENT_REASON, POSSIBLE_STROKE_REASON
from models.scales.atypical_signs import COMA_GCS
from models.scales.score import ScaleScore
from models.scales.unanswered_items import SPEECH_ITEMS
from models.triage.alert import Alert, AlertCode, Severity, join_labels
from models.triage.clocks import Clocks
from models.triage.examination_change import ExaminationChange
from models.triage.examinations import ExaminationResult, compute_deductions
from models.triage.findings import (
    Findings,
    accumulate_answers,
    summarize_findings,
    summarize_series,
)
from models.triage.vital_alerts import (
    find_severe_pressure,
    iter_glucose_alerts,
    iter_monitor_alerts,
)

SURE_PROBABILITY: Final = 0.5
"""The model contradicts a scale only if its whole interval for LVO is on the other side of this."""
_MIN_HEMORRHAGE_SIGNS: Final = 2
_MIN_WEAKNESS_TOTALS: Final = {"madrid_direct": 2, "race": 4, "nihss": 10}
"""Gaze and the cortical item give RACE at most 3. The other two thresholds are assumptions."""
_WEAKNESS_FIELDS: Final = (*LIMB_FIELDS, "hemiparesis", *_MIN_WEAKNESS_TOTALS)
_HEMORRHAGE_CODES: Final = ("hemorrhage_suspected", "subarachnoid_suspected")
_ALERTS_BY_PRESENTATION: Final = {
    "subarachnoid": _HEMORRHAGE_CODES,
    "posterior": ("basilar_suspected", "hypoglycemia", *_HEMORRHAGE_CODES),
    "hypoglycemia": ("hypoglycemia",),
    "coma": ("airway",),
}
_POSTERIOR_SIGN_LABELS: Final = {
    "vertigo": Message("vertigo"),
    "diplopia": Message("diplopia"),
    "dysphagia": Message("dysphagia"),
    "gait_ataxia": Message("gait ataxia"),
    "ataxia": Message("limb ataxia"),
    "visual": Message("blindness"),
}


def list_alerts(
    observation: Observation,
    examinations: Sequence[ExaminationResult],
    *,
    routing: ExaminationResult,
    score: ScaleScore,
    is_destination_advised: bool,
    unchecked_items: Sequence[str],
    change: ExaminationChange | None,
    clocks: Clocks,
) -> tuple[Alert, ...]:
    """Return the episode's alerts, the most severe first, with at most one for each code.

    `score` is `routing`'s result on the protocol's scale. `unchecked_items` are the fields that the
    check after a negative scale still lacks.
    """
    severe_pressure = find_severe_pressure(observation)
    started = [item for item in examinations if item.answers]
    has_valid_examination = bool(started) and started[-1].valid
    suspicions = list(_iter_suspicions(observation.form, examinations, bool(severe_pressure)))
    alerts = [
        *suspicions,
        *_iter_airway_alerts(examinations),
        *iter_glucose_alerts(observation, has_valid_examination),
        *iter_monitor_alerts(observation),
        *_iter_history_alerts(observation),
        *_iter_window_alerts(clocks),
        *_iter_model_alerts(routing, score),
    ]
    if severe_pressure:
        text = Message("Severe hypertension: peak {pressure}.", pressure=severe_pressure)
        alerts.append(Alert("severe_hypertension", "critical", text))
    if is_destination_advised and not observation.glucose_readings:
        alerts.append(Alert("glucose_missing", "warning", Message("Glucose not measured.")))
    if not any(alert.code == "basilar_suspected" for alert in suspicions):
        alerts.extend(_iter_posterior_check_alerts(unchecked_items))
    if change:
        severity: Severity = "warning" if change.direction == "worsened" else "info"
        alerts.append(Alert(change.direction, severity, change.text))
    severities, codes = get_args(Severity), get_args(AlertCode)
    return tuple(sorted(alerts, key=lambda a: (severities.index(a.severity), codes.index(a.code))))


def contradicts_alert(caveat: str, alerts: Sequence[Alert]) -> bool:
    """Return whether the model's `caveat` contradicts one of `alerts`.

    It does if it suggests a TIA or mimic despite a suspected diagnosis, or an improvement despite
    `worsened`.
    """
    if caveat == IMPROVEMENT_REASON:
        return any(alert.code == "worsened" for alert in alerts)
    return caveat == POSSIBLE_STROKE_REASON and any(
        alert.code in (*_HEMORRHAGE_CODES, "basilar_suspected") for alert in alerts
    )


def repeats_alert(caveat: str, alerts: Sequence[Alert]) -> bool:
    """Return whether the model's `caveat` names a presentation that one of `alerts` explains."""
    cause = caveat.values.get("cause") if isinstance(caveat, Message) else None
    return any(
        cause == PRESENTATION_LABELS[presentation] and alert.code in codes
        for presentation, codes in _ALERTS_BY_PRESENTATION.items()
        for alert in alerts
    )


def _iter_airway_alerts(examinations: Sequence[ExaminationResult]) -> Iterator[Alert]:
    """Yield `airway` for the last known level of consciousness, whatever caused it."""
    *_, answers = accumulate_answers(item.answers for item in examinations)
    findings = summarize_findings(answers)
    if findings.max_gcs <= COMA_GCS:
        is_exact = "gcs" in answers or all(isinstance(answers.get(n), int) for n in GCS_PARTS)
        total = findings.max_gcs if is_exact else f"≤{findings.max_gcs}"
        yield Alert("airway", "critical", Message("GCS {total}: airway at risk.", total=total))
    elif findings.is_comatose:
        yield Alert("airway", "critical", Message("Coma: airway at risk."))


def _iter_suspicions(
    history: Form, examinations: Sequence[ExaminationResult], has_severe_pressure: bool
) -> Iterator[Alert]:
    """Yield the best explanation of the findings at any time in the episode.

    Hypoglycemia explains the findings of an invalid examination, but not a history that points to a
    hemorrhage; so that history is read with those findings until weakness is examined again.
    """
    valid = [item for item in examinations if item.valid and item.answers]
    is_reexamined = any(not item.answers.keys().isdisjoint(_WEAKNESS_FIELDS) for item in valid)
    counted = valid if is_reexamined else examinations
    series = list(summarize_series([item.answers for item in counted]))
    subarachnoid = [item for item in series if _is_subarachnoid_picture(history, item)]
    signs = _list_hemorrhage_signs(history, has_severe_pressure)
    if len(signs) >= _MIN_HEMORRHAGE_SIGNS and (
        any(
            (item.has_focal_weakness or item.has_reduced_consciousness) and item not in subarachnoid
            for item in series
        )
        or any(_has_recorded_weakness(item) for item in counted)
    ):
        text = Message("Suspected intracranial hemorrhage: {signs}.", signs=join_labels(signs))
        yield Alert("hemorrhage_suspected", "critical", text)
        return
    if subarachnoid:
        text = Message("Suspected subarachnoid hemorrhage.")
        yield Alert("subarachnoid_suspected", "critical", text)
    valid_series = list(summarize_series([item.answers for item in valid]))
    if signs := _list_basilar_signs(valid_series, is_consciousness_explained=bool(subarachnoid)):
        text = Message("Possible basilar occlusion: {signs}.", signs=join_labels(signs))
        yield Alert("basilar_suspected", "critical", text)


def _has_recorded_weakness(examination: ExaminationResult) -> bool:
    """Return whether a recorded total implies weakness in `examination`, which scored no limb.

    The deductions are added back to Madrid-DIRECT: a severe pressure alone cancels a hemiplegia.
    """
    answers = examination.answers
    if answers.get("hemiparesis") is False or not answers.keys().isdisjoint(LIMB_FIELDS):
        return False
    totals = {
        name: total for name in _MIN_WEAKNESS_TOTALS if isinstance(total := answers.get(name), int)
    }
    if summarize_findings(answers).is_comatose:
        totals.pop("nihss", None)  # Coma scores most items, with or without a focal weakness.
    if "madrid_direct" in totals:
        totals["madrid_direct"] += sum(compute_deductions(examination).values())
    return any(total >= _MIN_WEAKNESS_TOTALS[name] for name, total in totals.items())


def _is_subarachnoid_picture(history: Form, findings: Findings) -> bool:
    return bool(
        history.get("headache")
        and not findings.has_marked_weakness
        and (
            history.get("vomiting") or history.get("seizure") or findings.has_reduced_consciousness
        )
    )


def _list_hemorrhage_signs(history: Form, has_severe_pressure: bool) -> list[Message]:
    signs = (
        (history.get("headache"), Message("headache")),
        (history.get("vomiting"), Message("vomiting")),
        (has_severe_pressure, Message("severe hypertension")),
        (history.get("anticoagulant"), Message("anticoagulant")),
    )
    return [label for is_present, label in signs if is_present]


def _list_basilar_signs(
    series: Sequence[Findings], *, is_consciousness_explained: bool
) -> list[Message]:
    signs = []
    for findings in series:
        if findings.has_unexplained_consciousness and not is_consciousness_explained:
            signs.append(Message("reduced consciousness"))
        if findings.has_unexplained_bilateral_weakness:
            signs.append(Message("bilateral weakness"))
        signs += (_POSTERIOR_SIGN_LABELS[name] for name in findings.unexplained_posterior_signs)
    return list(dict.fromkeys(signs))


def _iter_posterior_check_alerts(unchecked_items: Sequence[str]) -> Iterator[Alert]:
    missing = set(unchecked_items) - set(SPEECH_ITEMS)
    if not missing:
        return
    if "consciousness" not in missing:
        text = Message("Posterior signs not examined.")
    elif len(missing) == 1:
        text = Message("Alertness not examined.")
    else:
        text = Message("Alertness and posterior signs not examined.")
    yield Alert("posterior_check", "warning", text)


def _iter_history_alerts(observation: Observation) -> Iterator[Alert]:
    if observation.form.get("anticoagulant"):
        yield Alert("anticoagulant", "critical", _describe_anticoagulant(observation))
    if observation.form.get("seizure"):
        if observation.has_late_seizure:
            text = Message("Seizure, recorded after the first assessment.")
        else:
            text = Message("Seizure at onset.")
        yield Alert("seizure_at_onset", "warning", text)


def _describe_anticoagulant(observation: Observation) -> Message:
    """State the last dose by its age: a stored clock time would survive de-identification."""
    form = observation.form
    label = FIELDS["anticoagulant_drug"].get_level_label(form.get("anticoagulant_drug"))
    drug = label or Message("drug unknown")
    last_dose = form.get("anticoagulant_last_dose")
    if (
        not isinstance(last_dose, datetime)
        or (minutes := compute_minutes_between(last_dose, observation.assessed_at)) <= -1
    ):
        return Message("Anticoagulated: {drug}, last dose unknown.", drug=drug)
    hours = int(minutes // 60)
    if hours < 1:
        return Message("Anticoagulated: {drug}, last dose under 1 h ago.", drug=drug)
    return Message("Anticoagulated: {drug}, last dose {hours} h ago.", drug=drug, hours=hours)


def _iter_window_alerts(clocks: Clocks) -> Iterator[Alert]:
    window = next((item for item in clocks.windows if item.is_closing), None)
    if window is None:
        return
    if (window.minutes_left_at_arrival or 0) < 0:
        text = Message("The {hours:g} h window closes before arrival.", hours=float(window.hours))
    else:
        text = Message(
            "The {hours:g} h window closes within {minutes:.0f} min of arrival.",
            hours=float(window.hours),
            minutes=window.door_minutes,
        )
    yield Alert("window_closing", "warning", text)


def _iter_model_alerts(routing: ExaminationResult, score: ScaleScore) -> Iterator[Alert]:
    estimate = routing.estimate
    probabilities = estimate.probabilities or {}
    if estimate.uncertain or score.positive is None or not routing.valid:
        return
    if "lvo" not in probabilities:
        return
    low, high = (estimate.intervals or {}).get("lvo", (probabilities["lvo"],) * 2)
    leading = max(probabilities, key=probabilities.__getitem__)
    if (high < SURE_PROBABILITY and leading != "lvo") if score.positive else low > SURE_PROBABILITY:
        text = Message(
            "Model disagrees with {scale}. Most likely: {diagnosis}.",
            scale=score.label,
            diagnosis=FIELDS["diagnosis"].get_level_label(leading) or leading,
        )
        yield Alert("model_disagrees", "info", text)
