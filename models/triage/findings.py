"""The clinical picture that the alerts read, from items, coarse findings and recorded totals.

The criteria are assumptions; docs/reference/protocols.md lists them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Final

from ingest.schema.catalogue import GCS_PARTS, LIMB_FIELDS, NIHSS_ITEMS, POSTERIOR_SIGNS, SIDES
from ingest.schema.columns import encode_form
from ingest.schema.consistency import COMA_LEVEL
from ingest.schema.field import UNTESTABLE, FieldValue, Form
from models.scales.atypical_signs import (
    COMA_GCS,
    detect_no_marked_weakness,
    detect_reduced_consciousness,
)
from models.scales.definitions import SCALES

_CONSCIOUSNESS_FIELDS: Final = ("consciousness", "gcs", *GCS_PARTS)
_BLIND: Final = 3
_DRIFT: Final = 1
_DROWSY: Final = 1
_EYES_OPEN_TO_SOUND: Final = 3
# The points assumed for a GCS part without a score: if it is untestable, and if it is unanswered.
_ASSUMED_GCS_POINTS: Final = {"gcs_eye": (2, 4), "gcs_verbal": (2, 2), "gcs_motor": (4, 6)}

# A new answer to any field on the left makes the earlier answers on the right obsolete.
_SUPERSEDED_FIELDS: Final = (
    (_CONSCIOUSNESS_FIELDS, _CONSCIOUSNESS_FIELDS),
    (LIMB_FIELDS, ("hemiparesis", "race", "madrid_direct")),
    (("hemiparesis", "race", "madrid_direct"), LIMB_FIELDS),
    (("language",), ("aphasia",)),
    (("aphasia",), ("language",)),
    (NIHSS_ITEMS, ("nihss",)),
)


@dataclass(frozen=True)
class Findings:
    """A summary of one examination. An unexamined sign is not present."""

    is_comatose: bool
    max_gcs: int
    has_reduced_consciousness: bool
    has_focal_weakness: bool
    has_marked_weakness: bool
    has_unexplained_consciousness: bool
    """Reduced consciousness that a one-sided hemispheric syndrome does not explain."""
    has_unexplained_bilateral_weakness: bool
    unexplained_posterior_signs: tuple[str, ...]
    """The field names of the posterior signs that such a syndrome does not explain."""


def accumulate_answers(examinations: Iterable[Form]) -> Iterator[Form]:
    """Yield, after each of `examinations`, the last known answer to every item.

    A partial re-examination therefore neither hides nor invents a finding. In particular, a coma
    holds until an examination of consciousness shows a recovery or scores the coma again.
    """
    known: dict[str, FieldValue] = {}
    for answers in examinations:
        obsolete = {
            name
            for new_fields, old_fields in _SUPERSEDED_FIELDS
            if not answers.keys().isdisjoint(new_fields)
            for name in old_fields
        }
        new_answers = answers
        if not obsolete.isdisjoint(_CONSCIOUSNESS_FIELDS) and _leaves_coma_open(known, answers):
            obsolete.difference_update(_CONSCIOUSNESS_FIELDS)
            merged = summarize_findings({**known, **answers})
            if summarize_findings(known).max_gcs <= COMA_GCS < merged.max_gcs:
                # Parts that contradict the earlier total would replace it with an open range.
                new_answers = {n: value for n, value in answers.items() if n not in GCS_PARTS}
        known = {name: value for name, value in known.items() if name not in obsolete}
        known |= new_answers
        yield known


def _leaves_coma_open(known: Form, answers: Form) -> bool:
    """Return whether `known` shows a coma that `answers` neither confirm nor rule out."""
    if not (known and summarize_findings(known).is_comatose):
        return False
    level, eyes = answers.get("consciousness"), answers.get("gcs_eye")
    has_recovered = (
        (isinstance(level, int) and level <= _DROWSY)
        or (isinstance(eyes, int) and eyes >= _EYES_OPEN_TO_SOUND)
        or SCALES["gcs"].score_columns(encode_form(answers)).low[0] > COMA_GCS
    )
    return not (has_recovered or summarize_findings(answers).is_comatose)


def has_coma_in_gcs_parts(answers: Form) -> bool:
    """Return whether the scored GCS parts in `answers` show a coma, as eyes 1 and motor 3 do.

    The total must be at most `COMA_GCS` with `_ASSUMED_GCS_POINTS` for the other parts. A recorded
    `gcs` total overrides the parts.
    """
    scores = {name: value for name in GCS_PARTS if isinstance(value := answers.get(name), int)}
    if not scores or "gcs" in answers:
        return False
    total = sum(
        scores.get(name, untestable if answers.get(name) == UNTESTABLE else unanswered)
        for name, (untestable, unanswered) in _ASSUMED_GCS_POINTS.items()
    )
    return total <= COMA_GCS


def summarize_series(examinations: Sequence[Form]) -> Iterator[Findings]:
    """Yield the findings after each of `examinations`, read with the last known answers.

    A sign that was not examined again does not become unexplained because the weakness that
    explained it has resolved: it may have resolved too.
    """
    had_marked_weakness = False  # When consciousness was last examined.
    for answers, known in zip(examinations, accumulate_answers(examinations), strict=True):
        findings = summarize_findings(known)
        signs = tuple(name for name in findings.unexplained_posterior_signs if name in answers)
        findings = replace(findings, unexplained_posterior_signs=signs)
        if answers.keys().isdisjoint(_CONSCIOUSNESS_FIELDS):
            is_reduced = findings.has_reduced_consciousness and not had_marked_weakness
            findings = replace(
                findings, has_reduced_consciousness=is_reduced, has_unexplained_consciousness=False
            )
        else:
            had_marked_weakness = findings.has_marked_weakness
        yield findings


def summarize_findings(answers: Form) -> Findings:
    """Return the findings in one examination's `answers`."""
    return _summarize_answers(frozenset(answers.items()))


@lru_cache(maxsize=32)
def _summarize_answers(items: frozenset[tuple[str, FieldValue]]) -> Findings:
    answers = dict(items)
    columns = encode_form(answers)

    def get_level(*names: str) -> float:
        values = (answers.get(name) for name in names)
        return max((value for value in values if isinstance(value, int | float)), default=0)

    weaker, stronger = sorted((get_level(f"arm_{s}", f"leg_{s}") for s in SIDES), reverse=True)
    has_cortical_sign = bool(
        get_level("language", "aphasia", "neglect", "unaware_of_weakness", "unaware_of_arm")
    )
    has_lateralizing_sign = has_cortical_sign or bool(get_level("gaze"))
    has_marked_weakness = not detect_no_marked_weakness(columns)[0]
    # A drift on the other side is common in a large hemispheric stroke.
    is_bilateral = stronger > 0 and not (stronger == _DRIFT < weaker and has_cortical_sign)
    is_hemispheric = not is_bilateral and (
        has_marked_weakness or (weaker > 0 and has_lateralizing_sign)
    )

    max_gcs = int(SCALES["gcs"].score_columns(columns).high[0])
    is_comatose = (
        get_level("consciousness") == COMA_LEVEL
        or max_gcs <= COMA_GCS
        or has_coma_in_gcs_parts(answers)
    )
    has_reduced_consciousness = is_comatose or bool(detect_reduced_consciousness(columns)[0])
    # Coma makes language and neglect untestable, so only the gaze can place it in one hemisphere.
    explains_consciousness = is_hemispheric and (not is_comatose or bool(get_level("gaze")))

    signs = [name for name in (*POSTERIOR_SIGNS, "ataxia") if get_level(name)]
    if get_level("visual") == _BLIND:
        signs.append("visual")
    explained_signs = {"dysphagia", "gait_ataxia", "ataxia"} if is_hemispheric else set()
    if is_hemispheric and has_cortical_sign:
        explained_signs.add("vertigo")
    return Findings(
        is_comatose=is_comatose,
        max_gcs=max_gcs,
        has_reduced_consciousness=has_reduced_consciousness,
        has_focal_weakness=has_marked_weakness or bool(weaker or get_level("face", "grip")),
        has_marked_weakness=has_marked_weakness,
        has_unexplained_consciousness=has_reduced_consciousness and not explains_consciousness,
        has_unexplained_bilateral_weakness=is_bilateral,
        unexplained_posterior_signs=tuple(name for name in signs if name not in explained_signs),
    )
