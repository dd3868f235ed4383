"""Words the examinations of an episode, their scores, and the change between them. No Qt."""

from collections.abc import Mapping, Sequence
from typing import Final

from app.handover.findings import (
    Finding,
    derive_coarse_findings,
    describe_answer,
    format_inline_label,
    has_findings_examined,
    has_normal_limbs,
    list_findings,
    list_unexamined_limbs,
)
from app.handover.phrasing import build_sentence, format_spoken_time, join_sentences, join_with_and
from app.i18n import localise, tr
from ingest.schema.catalogue import FIELDS, GCS_PARTS
from ingest.schema.field import UNTESTABLE, FieldValue, Form
from models.scales.atypical_signs import NORMAL_GCS, detect_low_glucose
from models.scales.score import ScaleScore
from models.triage.examinations import ExaminationResult
from models.triage.findings import accumulate_answers, summarize_findings
from models.triage.new_deficits import describe_side_change
from models.triage.result import TriageResult

_REPORTED_SCALES: Final = ("madrid_direct", "race", "nihss", "gcs")
_SPOKEN_SCALES: Final = ("race", "nihss", "gcs")
_RECORDED_DEFICIT_TOTALS: Final = ("madrid_direct", "race", "nihss")


def select_spoken_examinations(triage: TriageResult) -> list[ExaminationResult]:
    """Return in time order the first, the routing and the latest examination that have answers.

    Any other is included if it is the only one with some abnormal finding, such as a coma that
    has passed, or if it has the last answer to an item and that answer is a change.
    """
    answered = [examination for examination in triage.examinations if examination.answers]
    if not answered:
        return []
    numbers = {answered[0].number, answered[-1].number, triage.routing_examination.number}
    if change := triage.change:
        numbers |= {change.earlier.number, change.later.number}
    for examination in answered:
        if _has_worse_finding(examination, [item for item in answered if item.number in numbers]):
            numbers.add(examination.number)
    known: dict[str, FieldValue] = {}
    for index, examination in enumerate(answered):
        repeated = {name for item in answered[index + 1 :] for name in item.answers}
        if any(
            name not in repeated and value != known.get(name, value)
            for name, value in examination.answers.items()
        ):
            numbers.add(examination.number)
        if examination.number in numbers:
            known |= examination.answers
    return [examination for examination in answered if examination.number in numbers]


def _has_worse_finding(examination: ExaminationResult, spoken: Sequence[ExaminationResult]) -> bool:
    """Return whether a finding, the GCS or a recorded total is worse than in all of `spoken`."""
    answers, others = examination.answers, [item.answers for item in spoken]
    if examination.scales["gcs"].max < min(item.scales["gcs"].max for item in spoken):
        return True
    if any(
        examination.scales[name].min > max(item.scales[name].min for item in spoken)
        for name in answers.keys() & _RECORDED_DEFICIT_TOTALS
    ):
        return True
    return any(
        isinstance(value := answers[name], int)
        and all(not isinstance(other := form.get(name), int) or other < value for form in others)
        for finding in list_findings(answers)
        for name in finding.field_names
    )


def describe_findings(answers: Form) -> str:
    """Return a phrase with the abnormal findings in `answers`; it calls nothing else normal."""
    if not has_findings_examined(answers):
        return tr("findings not recorded")
    text = join_with_and(finding.text for finding in list_findings(answers))
    gaps = [tr("{item} not examined", item=limb) for limb in list_unexamined_limbs(answers)]
    gaps += (
        phrase
        for name, value in answers.items()
        if value == UNTESTABLE and (phrase := describe_answer(name, value))
    )
    if text and has_normal_limbs(answers):
        text = tr("{findings}, no limb weakness", findings=text)
    text = text or tr("no deficit in the items examined")
    return f"{text} ({', '.join(gaps)})" if gaps else text


def describe_finding_changes(earlier: Form, later: Form) -> str:
    """Return a phrase with what differs in `later`, which may repeat only some of `earlier`.

    A finding counts as resolved only if its items were examined again and are normal.
    """
    # Where only one of the two has the items, they are compared as coarse findings.
    earlier, later = (
        {n: value for n, value in derive_coarse_findings(form).items() if n in other} | dict(form)
        for form, other in ((earlier, later), (later, earlier))
    )
    before, after = list_findings(earlier), list_findings(later)
    stated_fields = {name for finding in before for name in finding.field_names}
    stated_fields.update(derive_coarse_findings(earlier))
    new = [
        finding.text
        for finding in after
        if finding not in before
        and any(
            later[name] != earlier.get(name) or name not in stated_fields
            for name in finding.field_names
        )
    ]
    resolved: list[Finding] = []
    unchanged: list[Finding] = []
    unexamined: list[Finding] = []
    for finding in list_findings(earlier, include_redundant=True):
        values = {name: later.get(name, UNTESTABLE) for name in finding.field_names}
        if UNTESTABLE in values.values():
            unexamined.append(finding)
            new += (describe_answer(name, 0) or "" for name in values if values[name] == 0)
        elif finding not in before:
            if "hemiparesis" in values or "aphasia" in values:
                new += [] if any(values.values()) else [finding.absent_text]
        elif not any(values.values()):
            resolved.append(finding)
        elif finding in after:
            unchanged.append(finding)
        else:  # One limb of a side may have recovered while the other is as weak as before.
            texts = (item.text for item in after if set(item.field_names) < values.keys())
            new += [text for text in texts if text not in new]
    if not new and not resolved:
        new = [  # Only items that a graver finding makes redundant can have changed.
            phrase
            for name, value in later.items()
            if value != earlier.get(name, value) and (phrase := describe_answer(name, value))
        ]
    if not new and not resolved:
        if later.keys().isdisjoint(earlier):
            return tr("no new finding recorded")
        if unexamined or not later.keys() >= earlier.keys():
            return tr("no change in the items examined again")
        return tr("deficit unchanged") if before else tr("no change")
    if unexamined or len(resolved) <= len(unchanged):
        named = [*new, *(finding.absent_text for finding in resolved)]
        rest = tr("rest unchanged") if unchanged else ""
        rest = tr("rest not examined again") if unexamined else rest
        return "; ".join(filter(None, (join_with_and(named), rest)))
    if not new and not unchanged:
        return tr("deficit resolved")
    remaining = join_with_and([*new, *(finding.text for finding in unchanged)])
    return tr("{findings}; rest resolved", findings=remaining)


def list_score_phrases(scales: Mapping[str, ScaleScore], protocol_scale: str) -> dict[str, str]:
    """Return by name the verdict of `protocol_scale`, and other complete or positive totals."""
    score = scales[protocol_scale]
    phrases = {} if score.positive is None else {protocol_scale: _format_verdict(score)}
    if protocol_scale != "madrid_direct" and scales["madrid_direct"].is_recorded:
        phrases["madrid_direct"] = localise(scales["madrid_direct"].summary)
    for name in _SPOKEN_SCALES:
        other = scales[name]
        label = tr("GCS") if name == "gcs" else localise(other.label)
        if name != protocol_scale and other.min == other.max:
            phrases[name] = f"{label} {other.min}"
        elif name != protocol_scale and other.positive:
            phrases[name] = tr("{scale} at least {points}", scale=label, points=other.min)
    return phrases


def _describe_gcs_parts(examination: ExaminationResult) -> str:
    """Return the answered parts of an incomplete GCS, as in `GCS eyes 1, GCS motor 3`."""
    if (score := examination.scales["gcs"]).min == score.max:
        return ""
    return ", ".join(
        tr("{item} untestable", item=FIELDS[name].label)
        if value == UNTESTABLE
        else f"{localise(FIELDS[name].label)} {value}"
        for name in GCS_PARTS
        if (value := examination.answers.get(name)) is not None
    )


def list_changed_scores(
    earlier: ExaminationResult, later: ExaminationResult, protocol_scale: str
) -> list[str]:
    """Return the score phrases of `later` that differ from `earlier`; none if it is invalid."""
    if not later.valid:
        return []
    stated = list_score_phrases(earlier.scales, protocol_scale) if earlier.valid else {}
    phrases = list_score_phrases(later.scales, protocol_scale)
    old, new = earlier.scales[protocol_scale], later.scales[protocol_scale]
    if protocol_scale in stated and new.min != new.max and new.positive == old.positive:
        del phrases[protocol_scale]  # A partial examination's range adds nothing to the verdict.
    elif protocol_scale in phrases and (
        protocol_scale not in stated or _append_deductions(old) == stated[protocol_scale]
    ):
        phrases[protocol_scale] = _append_deductions(new)
    for name in (phrases.keys() & stated.keys()) - {protocol_scale}:
        score = later.scales[name]
        if score.min < earlier.scales[name].min <= score.max:
            del phrases[name]  # A lower bound under the earlier total would suggest an improvement.
    return [text for name, text in phrases.items() if text != stated.get(name)]


def _format_verdict(score: ScaleScore) -> str:
    """Return the summary of `score`, without a negative total such as `at most -1`."""
    if score.positive is False and score.lower_bound is None:
        return tr("{scale} negative", scale=score.label)
    return localise(score.summary)


def _append_deductions(score: ScaleScore) -> str:
    """Return the summary of `score`, with any deduction without which it could be positive."""
    items = [item for item in score.items if item.max < 0]
    if score.positive or score.max - sum(item.max for item in items) < (score.cut_off or 0):
        return _format_verdict(score)
    deductions = ", ".join(
        tr("{item} deducts {points}", item=format_inline_label(item.label), points=-item.max)
        for item in items
    )
    return f"{_format_verdict(score)} ({deductions})" if items else _format_verdict(score)


def select_reported_scores(
    triage: TriageResult, examination: ExaminationResult
) -> dict[str, ScaleScore]:
    """Return by name the standard scores of `examination` that have a total or a verdict.

    The routing examination always has the protocol's score. A score of which no item was examined
    is left out, even if the pressure or the age alone decides it.
    """
    protocol = triage.protocol
    scores: dict[str, ScaleScore] = {}
    for name in dict.fromkeys((protocol.scale.name, *_REPORTED_SCALES)):
        score = examination.scales[name]
        is_examined = not examination.answers.keys().isdisjoint(protocol.scales[name].finding_items)
        if (
            score.min == score.max
            or (score.positive is not None and is_examined)
            or (name == protocol.scale.name and examination is triage.routing_examination)
        ):
            scores[name] = score
    return scores


def _describe_invalidity(examination: ExaminationResult) -> str:
    """Return a phrase that says why the invalid `examination` does not count."""
    if detect_low_glucose(examination.observation.columns)[0]:
        return tr("during hypoglycemia")
    return tr("before glucose was given")


def describe_invalid_examination(examination: ExaminationResult) -> str:
    """Return a sentence that says why the invalid `examination` does not count."""
    if not examination.answers:
        return ""
    return tr("Examined {circumstance}.", circumstance=_describe_invalidity(examination))


def describe_examination_time(examination: ExaminationResult) -> str:
    """Return the time of `examination`, with the reason if it is invalid."""
    time = format_spoken_time(examination.assessed_at, examination.observation.assessed_at)
    return time if examination.valid else f"{time}, {_describe_invalidity(examination)}"


def describe_scores(triage: TriageResult, examination: ExaminationResult) -> str:
    """Return a sentence with the scores of the first spoken `examination`, if it is valid."""
    if not examination.valid:
        return ""
    scale_name = triage.protocol.scale.name
    phrases = list_score_phrases(examination.scales, scale_name)
    if examination.scales["gcs"].min == NORMAL_GCS:
        phrases.pop("gcs", None)
    if scale_name in phrases:
        phrases[scale_name] = _append_deductions(examination.scales[scale_name])
    elif triage.score.positive is None:
        phrases = {scale_name: tr("{scale} incomplete", scale=triage.score.label), **phrases}
    return build_sentence(*phrases.values(), _describe_gcs_parts(examination), separator="; ")


def _has_only_low_gcs(answers: Form) -> bool:
    """Return whether the GCS alone shows reduced consciousness, which no finding then states."""
    return "consciousness" not in answers and summarize_findings(answers).has_reduced_consciousness


def describe_reexamination(
    triage: TriageResult, earlier: ExaminationResult, later: ExaminationResult
) -> str:
    """Return sentences with the findings and scores of `later` that differ from `earlier`."""
    time, change = describe_examination_time(later), triage.change
    if later.valid and not earlier.valid:
        time = tr("{time}, glucose corrected", time=time)
    elif change and change.later.number == later.number:
        if change.direction == "improved":
            time = tr("improved {time}", time=time)
        elif change.new_deficits or change.scale_name == "side":
            time = tr("new deficit {time}", time=time)
        else:
            time = tr("worse {time}", time=time)
    scale_name = triage.protocol.scale.name
    phrases = list_changed_scores(earlier, later, scale_name)
    is_reopened = earlier.scales[scale_name].positive is not None and triage.score.positive is None
    if is_reopened and later.valid and later is triage.routing_examination:
        phrases.insert(0, tr("{scale} incomplete", scale=triage.score.label))
    if later.valid and (parts := _describe_gcs_parts(later)) != _describe_gcs_parts(earlier):
        phrases.append(parts)
    scores = "; ".join(filter(None, phrases))
    spoken = (item for item in select_spoken_examinations(triage) if item.number < earlier.number)
    *_, last_known = accumulate_answers(item.answers for item in (*spoken, earlier))
    if not has_findings_examined(later.answers):
        return build_sentence(time, scores or tr("no new finding recorded"), separator=": ")
    if has_findings_examined(last_known):
        findings = describe_finding_changes(last_known, later.answers)
    else:
        findings = describe_findings(later.answers)
    if later.answers.get("consciousness") == 0 and _has_only_low_gcs(last_known):
        findings = f"{describe_answer('consciousness', 0)}, {findings}"
    side_change = describe_side_change(last_known, later.answers)
    if change and change.later.number == later.number:
        side_change = side_change or change.side_change
    return join_sentences(
        build_sentence(time, findings, separator=": "),
        localise(side_change) if side_change else "",
        build_sentence(scores),
    )
