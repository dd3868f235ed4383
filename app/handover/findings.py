"""Describes examination answers in clinical words, in the active language. No Qt.

Every phrase is for use in mid-sentence, and none needs the patient's gender in Spanish.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

from app.i18n import localise, tr
from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS, SIDES
from ingest.schema.field import UNTESTABLE, FieldValue, Form


class Finding(NamedTuple):
    """An abnormal finding: its `text`, its source fields, and the text for when it is absent."""

    text: str
    field_names: tuple[str, ...]
    absent_text: str


# One phrase for each level from 0, or for False and True. The order is that of speech.
# fmt: off
_SIGN_PHRASES: Final = {
    "hemiparesis": (Message("no hemiparesis"), Message("hemiparesis")),
    "language": (Message("no aphasia"), Message("mild aphasia"), Message("severe aphasia"),
                 Message("global aphasia or mutism")),
    "aphasia": (Message("no aphasia"), Message("aphasia")),
    "commands": (Message("obeys commands"), Message("obeys one of two commands"),
                 Message("does not obey commands")),
    "gaze": (Message("normal gaze"), Message("partial gaze palsy"),
             Message("forced gaze deviation")),
    "neglect": (Message("no neglect"), Message("extinction"), Message("profound neglect")),
    "unaware_of_weakness": (Message("aware of the weakness"), Message("anosognosia")),
    "unaware_of_arm": (Message("recognises the arm"), Message("does not recognise the arm")),
    "visual": (Message("full visual fields"), Message("partial hemianopia"),
               Message("complete hemianopia"), Message("bilateral visual loss")),
    "face": (Message("symmetric face"), Message("mild facial palsy"), Message("facial palsy"),
             Message("complete facial palsy")),
    "dysarthria": (Message("no dysarthria"), Message("dysarthria"), Message("severe dysarthria")),
    "questions": (Message("knows month and age"), Message("partial disorientation"),
                  Message("disorientation")),
    "sensory": (Message("normal sensation"), Message("partial sensory loss"),
                Message("severe sensory loss")),
    "grip": (Message("normal grip"), Message("weak grip"), Message("absent grip")),
    "ataxia": (Message("no limb ataxia"), Message("ataxia in one limb"),
               Message("ataxia in two limbs")),
    "vertigo": (Message("no vertigo"), Message("vertigo")),
    "diplopia": (Message("no diplopia"), Message("diplopia")),
    "dysphagia": (Message("no dysphagia"), Message("dysphagia")),
    "gait_ataxia": (Message("no gait ataxia"), Message("gait ataxia")),
}
_HISTORY_PHRASES: Final = {
    "headache": (Message("no headache"), Message("headache")),
    "vomiting": (Message("no vomiting"), Message("vomiting")),
    "seizure": (Message("no seizure"), Message("seizure at onset")),
    "anticoagulant": (Message("no anticoagulant"), Message("on an anticoagulant")),
    "antiplatelet": (Message("no antiplatelet"), Message("on an antiplatelet")),
    "recent_surgery": (Message("no recent surgery"), Message("recent surgery")),
    "recent_bleeding": (Message("no recent bleeding"), Message("recent bleeding")),
    "recent_head_injury": (Message("no recent head injury"), Message("recent head injury")),
    "prior_stroke": (Message("no previous stroke"), Message("previous stroke")),
    "atrial_fibrillation": (Message("no atrial fibrillation"), Message("atrial fibrillation")),
    "hypertension": (Message("no known hypertension"), Message("known hypertension")),
    "diabetes": (Message("no diabetes"), Message("diabetes")),
    "severe_dementia": (Message("no moderate or severe dementia"),
                        Message("moderate or severe dementia")),
    "terminal_illness": (Message("no severe irreversible illness"),
                         Message("severe irreversible illness")),
}
_PHRASES: Final = {
    "consciousness": (Message("fully alert"), Message("drowsiness"), Message("stupor"),
                      Message("coma")),
    **_SIGN_PHRASES,
    **_HISTORY_PHRASES,
}
_LIMB_NAMES: Final = {
    "arm_left": Message("left arm"), "arm_right": Message("right arm"),
    "leg_left": Message("left leg"), "leg_right": Message("right leg"),
}
# Mild paresis, paresis, severe paresis and plegia.
_HEMIPARESIS_PHRASES: Final = {
    "left": (Message("mild left hemiparesis"), Message("left hemiparesis"),
             Message("severe left hemiparesis"), Message("left hemiplegia")),
    "right": (Message("mild right hemiparesis"), Message("right hemiparesis"),
              Message("severe right hemiparesis"), Message("right hemiplegia")),
}
_TETRAPARESIS_PHRASES: Final = (
    Message("mild tetraparesis"), Message("tetraparesis"), Message("severe tetraparesis"),
    Message("tetraplegia"),
)
# fmt: on
HISTORY_FLAGS: Final = tuple(_HISTORY_PHRASES)
"""The history flags that `describe_answer` words, most urgent first."""

_UNASSESSABLE_IN_COMA: Final = ("language", "commands", "questions", "dysarthria", "sensory")


def describe_answer(name: str, value: FieldValue) -> str | None:
    """Return the answer `value` of the field `name` in clinical words, normal or not.

    Examples are "right arm paralysis", "recognises the arm" and "no headache". Returns None for a
    field that has no such wording, such as a number.
    """
    if name not in _PHRASES and name not in _LIMB_NAMES:
        return None
    if value == UNTESTABLE:
        return tr("{item} untestable", item=format_inline_label(FIELDS[name].label))
    if not isinstance(value, int | float):
        return None
    if name in _LIMB_NAMES:
        return _describe_limb(name, int(value))
    return localise(_PHRASES[name][int(value)])


def list_findings(answers: Form, *, include_redundant: bool = False) -> list[Finding]:
    """Return the abnormal findings in `answers`, gravest first, with limbs joined by side.

    Unless `include_redundant`, a finding that a graver one explains is left out, such as failed
    commands in severe aphasia.
    """
    findings = [*_iter_signs(answers, "consciousness"), *_iter_weakness(answers)]
    redundant = () if include_redundant else _find_redundant_signs(answers)
    findings += _iter_signs(answers, *(name for name in _SIGN_PHRASES if name not in redundant))
    return findings


def list_unexamined_limbs(answers: Form) -> list[str]:
    """Return the unanswered limbs of a weak side, whose omission would suggest a monoparesis."""
    return [
        localise(_LIMB_NAMES[name])
        for names in map(_get_limb_fields, SIDES)
        if any(_get_level(answers, name) for name in names)
        for name in names
        if name not in answers
    ]


def has_normal_limbs(answers: Form) -> bool:
    """Return whether all four limbs in `answers` were examined and score 0."""
    return all(answers.get(name) == 0 for name in _LIMB_NAMES)


def has_findings_examined(answers: Form) -> bool:
    """Return whether `answers` holds any item that `list_findings` reads."""
    return not answers.keys().isdisjoint(("consciousness", *_LIMB_NAMES, *_SIGN_PHRASES))


def derive_coarse_findings(answers: Form) -> dict[str, bool]:
    """Return `hemiparesis` and `aphasia`, where the items in `answers` determine them."""
    findings = {}
    if any(_grade_hemiparesis(answers, side) is not None for side in SIDES):
        findings["hemiparesis"] = True
    elif all(isinstance(answers.get(name), int) for name in _LIMB_NAMES):
        findings["hemiparesis"] = False
    if "language" in answers:
        findings["aphasia"] = bool(answers["language"])
    return findings


def format_inline_label(text: str) -> str:
    """Translate the label `text` for use in mid-sentence. An abbreviation keeps its capitals."""
    text = localise(text)
    return text[:1].lower() + text[1:] if text.partition(" ")[0][1:].islower() else text


def _get_level(answers: Form, name: str) -> int:
    """Return the score of the item `name`: 0 if it is normal, unanswered or untestable."""
    value = answers.get(name)
    return int(value) if isinstance(value, int | float) else 0


def _get_limb_fields(side: str) -> tuple[str, str]:
    return f"arm_{side}", f"leg_{side}"


def _iter_signs(answers: Form, *names: str) -> Iterator[Finding]:
    for name in names:
        if level := _get_level(answers, name):
            yield Finding(localise(_PHRASES[name][level]), (name,), localise(_PHRASES[name][0]))


def _find_redundant_signs(answers: Form) -> set[str]:
    redundant: set[str] = set()
    if _get_level(answers, "consciousness") == 3:
        redundant.update(_UNASSESSABLE_IN_COMA)
    if _get_level(answers, "language"):
        redundant.update(("aphasia", "questions"))
    if _get_level(answers, "language") >= 2:
        redundant.update(("commands", "dysarthria"))
    if any(_get_level(answers, name) for name in _LIMB_NAMES):
        redundant.update(("hemiparesis", "grip"))
    if any((_grade_hemiparesis(answers, side) or 0) >= 2 for side in SIDES):
        redundant.add("face")
        if _get_level(answers, "dysarthria") == 1:
            redundant.add("dysarthria")
    if _get_level(answers, "unaware_of_weakness"):
        redundant.add("unaware_of_arm")
    return redundant


def _grade_hemiparesis(answers: Form, side: str) -> int | None:
    """Return an index into the hemiparesis phrases, or None unless both limbs of `side` are weak.

    Plegia needs one limb without movement and the other unable to resist gravity: an assumption.
    """
    lower, higher = sorted(_get_level(answers, name) for name in _get_limb_fields(side))
    if not lower:
        return None
    return 3 if lower >= 3 and higher == 4 else min(higher, 3) - 1


def _iter_weakness(answers: Form) -> Iterator[Finding]:
    grades = {side: _grade_hemiparesis(answers, side) for side in SIDES}
    if (grade := grades["left"]) is not None and grade == grades["right"]:
        yield Finding(localise(_TETRAPARESIS_PHRASES[grade]), (*_LIMB_NAMES,), tr("no weakness"))
        return
    for side in sorted(
        SIDES, key=lambda s: -sum(_get_level(answers, n) for n in _get_limb_fields(s))
    ):
        names = _get_limb_fields(side)
        if (grade := grades[side]) is not None:
            absent = (
                tr("no left-sided weakness") if side == "left" else tr("no right-sided weakness")
            )
            yield Finding(localise(_HEMIPARESIS_PHRASES[side][grade]), names, absent)
            continue
        for name in names:
            if level := _get_level(answers, name):
                yield Finding(_describe_limb(name, level), (name,), _describe_limb(name, 0))


def _describe_limb(name: str, level: int) -> str:
    limb = _LIMB_NAMES[name]
    return localise(
        (
            Message("no {limb} weakness", limb=limb),
            Message("{limb} drift", limb=limb),
            Message("{limb} weakness", limb=limb),
            Message("severe {limb} weakness", limb=limb),
            Message("{limb} paralysis", limb=limb),
        )[level]
    )
