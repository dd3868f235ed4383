"""Detection of a deficit that an earlier examination did not show. The criteria are assumptions."""

from typing import Final

from ingest.core.message import Message
from ingest.schema.catalogue import GCS_PARTS, LIMB_FIELDS, SIDES
from ingest.schema.field import Form

_TOTAL_FIELDS: Final = frozenset({"gcs", *GCS_PARTS, "madrid_direct", "race", "nihss"})
_COORDINATION_SIGNS: Final = ("ataxia", "gait_ataxia")
_COOPERATION_SIGNS: Final = (
    *_COORDINATION_SIGNS, "dysarthria", "vertigo", "diplopia", "unaware_of_weakness",
    "unaware_of_arm",
)  # fmt: skip
# Tuples of (fields, minimum level, signs): a field at that level makes the signs unobservable.
_MASKING_DEFICITS: Final = (
    (LIMB_FIELDS, 3, _COORDINATION_SIGNS),
    (("consciousness", "language", "commands"), 2, _COOPERATION_SIGNS),
)


def list_new_deficits(earlier: Form, later: Form) -> tuple[str, ...]:
    """Return the fields that are normal in `earlier` and abnormal in `later`.

    A sign that a graver deficit masked in `earlier`, such as ataxia in a plegia, is not new.
    """
    return tuple(
        name
        for name in later
        if earlier.get(name) == 0
        and name not in _TOTAL_FIELDS
        and _get_max_level(later, name)
        and not any(
            name in signs and _get_max_level(earlier, *fields) >= level
            for fields, level, signs in _MASKING_DEFICITS
        )
    )


def describe_side_change(earlier: Form, later: Form) -> Message | None:
    """Return a sentence if the weaker side in `later` is opposite to that in `earlier`, or None."""
    for old_side, new_side in (SIDES, SIDES[::-1]):
        old_limbs, new_limbs = ((f"arm_{side}", f"leg_{side}") for side in (old_side, new_side))
        before, after = _get_max_level(earlier, *new_limbs), _get_max_level(later, *new_limbs)
        if (
            before < after
            and before < _get_max_level(earlier, *old_limbs)
            and after > _get_max_level(later, *old_limbs)
            # Weakness that was already bilateral changes side only if both sides were examined.
            and not (before and later.keys().isdisjoint(old_limbs))
        ):
            if new_side == "left":
                return Message("Weakness now on the left, earlier on the right: check the side.")
            return Message("Weakness now on the right, earlier on the left: check the side.")
    return None


def _get_max_level(answers: Form, *names: str) -> int:
    """Return the highest score of `names` in `answers`; an unscored item counts as 0."""
    return max(value if isinstance(value := answers.get(name), int) else 0 for name in names)
