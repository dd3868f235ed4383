"""Maps taps on the rapid examination to field values, and field values to selections. No Qt."""

from collections.abc import Sequence

from ingest.episode import ExaminationRecord
from ingest.schema.catalogue import POSTERIOR_SIGNS, SIDES, get_group_fields
from ingest.schema.field import UNTESTABLE, FieldValue, Form

type AnswerChanges = dict[str, FieldValue | None]

LIMB_FIELDS = {side: (f"arm_{side}", f"leg_{side}") for side in SIDES}
UNAFFECTED_SIDES = {"neither": set(SIDES), "left": {"right"}, "right": {"left"}, "both": set()}
SKIP_FIELD = "posterior_check_skipped"
LANGUAGE_LEVELS = {"mild_aphasia": 1, "severe_aphasia": 2, "mute": 3}
_COMA_SCORE = 3
_SUMMARY_FIELDS = frozenset(("nihss", "gcs", *(field.name for field in get_group_fields("coarse"))))


def find_unaffected_sides(form: Form) -> set[str]:
    """Return the sides whose testable limbs all score 0 in `form`."""
    return {
        side
        for side, limbs in LIMB_FIELDS.items()
        if {form.get(limb) for limb in limbs} - {UNTESTABLE} == {0}
    }


def infer_weak_side(form: Form) -> str | None:
    """Return the key of `UNAFFECTED_SIDES` that the limb scores in `form` imply, or None."""
    if unaffected := find_unaffected_sides(form):
        return next(choice for choice, sides in UNAFFECTED_SIDES.items() if sides == unaffected)
    is_bilateral = all(
        any(form.get(limb) not in (None, 0, UNTESTABLE) for limb in limbs)
        for limbs in LIMB_FIELDS.values()
    )
    return "both" if is_bilateral else None


def compute_limb_changes(choice: str | None, form: Form) -> AnswerChanges:
    """Return the limb scores to set when the weak side becomes `choice`; None withdraws it.

    Unaffected limbs score 0. Limbs of a side that is no longer unaffected are cleared.
    """
    unaffected = UNAFFECTED_SIDES[choice or "both"]
    return {
        limb: 0 if side in unaffected else None
        for side in sorted(unaffected | find_unaffected_sides(form))
        for limb in LIMB_FIELDS[side]
        if form.get(limb) != UNTESTABLE
    }


def find_speech_selection(form: Form) -> set[str]:
    """Return the speech options that `form` implies. Slurring and aphasia can coexist."""
    language, dysarthria = form.get("language"), form.get("dysarthria")
    if language == dysarthria == 0:
        return {"normal"}
    selection = {option for option, level in LANGUAGE_LEVELS.items() if level == language}
    return selection | {"slurred"} if dysarthria in (1, 2) else selection


def compute_speech_changes(option: str, form: Form) -> AnswerChanges:
    """Return the values to set for a tap on the speech `option`. A selected one is withdrawn."""
    selection = find_speech_selection(form)
    values: AnswerChanges
    if option == "normal":
        values = {"language": 0, "dysarthria": 0}
    elif option == "slurred":
        values = {"dysarthria": 1}
    else:
        values = {"language": LANGUAGE_LEVELS[option]}
    if option in selection:
        return dict.fromkeys(values)
    withdrawn: AnswerChanges = dict.fromkeys(("language", "dysarthria"))
    return withdrawn | values if "normal" in selection else values


def find_posterior_selection(form: Form) -> set[str]:
    """Return the posterior options that `form` implies: `none`, signs and `SKIP_FIELD`."""
    selection = {name for name in (*POSTERIOR_SIGNS, SKIP_FIELD) if form.get(name)}
    has_no_signs = all(form.get(name) is False for name in POSTERIOR_SIGNS)
    return selection | {"none"} if has_no_signs else selection


def compute_posterior_changes(option: str, form: Form) -> AnswerChanges:
    """Return the values to set for a tap on the posterior `option`. A selected one is withdrawn."""
    selection = find_posterior_selection(form)
    if option == "none":
        return dict.fromkeys(POSTERIOR_SIGNS, None if option in selection else False)
    replaces_none = "none" in selection and option != SKIP_FIELD
    changes: AnswerChanges = dict.fromkeys(POSTERIOR_SIGNS if replaces_none else ())
    return changes | {option: None if option in selection else True}


def collect_previous_answers(earlier: Sequence[ExaminationRecord]) -> dict[str, FieldValue]:
    """Return each item's last answer in the `earlier` examinations, which may be partial."""
    answers: dict[str, FieldValue] = {}
    for examination in earlier:
        # A recorded total describes only the examination that it belongs to.
        answers = {name: value for name, value in answers.items() if name not in _SUMMARY_FIELDS}
        answers |= examination.answers
    return answers


def _has_changed_answer(answers: Form, previous: Form) -> bool:
    """Return whether an item has different values in `answers` and `previous`."""
    return any(previous.get(name, value) != value for name, value in answers.items())


def compute_unchanged_answers(answers: Form, previous: Form) -> dict[str, FieldValue]:
    """Return the `previous` answers that No change copies into the items that `answers` lacks.

    It omits those that a new answer contradicts: recorded totals, and the normal limbs of a side
    that is now marked as weak. A new coma contradicts them all.
    """
    if answers.get("consciousness") == _COMA_SCORE != previous.get("consciousness"):
        return {}
    excluded = set(answers)
    if _has_changed_answer(answers, previous):
        excluded |= _SUMMARY_FIELDS
    weak_side = infer_weak_side(answers)
    if weak_side in LIMB_FIELDS and weak_side in find_unaffected_sides(previous):
        limbs = LIMB_FIELDS[weak_side]
        if not any(answers.get(limb) for limb in limbs):
            excluded.update(limbs)
    return {name: value for name, value in previous.items() if name not in excluded}
