"""Draws fictional patients for drills. The ranges are teaching assumptions, not epidemiology."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Final, NamedTuple

from app.i18n import localise, tr
from app.pages.teaching.attempt_log import Attempt
from app.pages.teaching.lesson import (
    FindingValue,
    Lesson,
    LessonReading,
    LessonStage,
    LessonTexts,
    TimeField,
    generate_lesson_id,
)
from app.pages.teaching.library import load_bundled_lessons
from ingest.core.message import Message
from ingest.schema.catalogue import POSTERIOR_SIGNS, SIDES
from ingest.schema.episode_fields import ANTICOAGULANT_BRANDS
from models.triage.destination import DestinationKind

DRILL_ID_PREFIX: Final = "drill-"

type _Choices = Mapping[str, Sequence[FindingValue]]


class DrillKind(NamedTuple):
    """A kind of patient. `choices` lists each abnormal field's values.

    The keys `arm` and `leg` stand for the limbs of the weak side, which is one of `sides`.
    `destinations` are the accepted answers; if it is empty, the protocol's destination is.
    """

    diagnosis: str
    learning_point: Message
    choices: _Choices
    sides: Sequence[str] = SIDES
    systolic_range: tuple[int, int] = (128, 174)
    destinations: tuple[DestinationKind, ...] = ()


_DENSE: _Choices = {"arm": (3, 4), "leg": (3, 4), "face": (1, 2), "gaze": (0, 1, 1, 2, 2)}
_MILD: _Choices = {"arm": (1, 2), "leg": (0, 1, 2), "face": (0, 1, 2)}
_APHASIC: _Choices = {**_DENSE, "commands": (1, 2), "language": (2,)}
_NORMAL: Final[dict[str, FindingValue]] = {
    **dict.fromkeys(("arm_left", "arm_right", "leg_left", "leg_right", "face", "gaze"), 0),
    **dict.fromkeys(("consciousness", "commands", "language", "dysarthria", "ataxia"), 0),
    **dict.fromkeys(("visual", "sensory"), 0),
    **dict.fromkeys(("unaware_of_weakness", "unaware_of_arm", *POSTERIOR_SIGNS), False),
    **dict.fromkeys(("headache", "vomiting", "seizure", "anticoagulant"), False),
}

DRILL_KINDS: Final = {
    "left_occlusion": DrillKind(
        "lvo",
        Message("Dense weakness with aphasia suggests a large-vessel occlusion."),
        _APHASIC,
        ("right",),
    ),
    "right_occlusion": DrillKind(
        "lvo",
        Message("With left-sided weakness, ask the two recognition questions."),
        {**_DENSE, "unaware_of_weakness": (True,), "unaware_of_arm": (False, True)},
        ("left",),
    ),
    "anticoagulated": DrillKind(
        "lvo",
        Message("Tell the hospital which anticoagulant, and when it was last taken."),
        {**_APHASIC, "anticoagulant": (True,), "anticoagulant_drug": (*ANTICOAGULANT_BRANDS,)},
        ("right",),
    ),
    "hemorrhage": DrillKind(
        "hemorrhage",
        Message("Headache, vomiting and a very high pressure point to a bleed."),
        {**_DENSE, "headache": (True,), "vomiting": (True, False), "consciousness": (0, 1)},
        systolic_range=(220, 244),
    ),
    "lacunar": DrillKind(
        "ischemic_no_lvo",
        Message("Weakness with no cortical sign suggests a small deep infarct."),
        {**_MILD, "arm": (1, 2, 3), "dysarthria": (0, 1)},
    ),
    "hypoglycemia": DrillKind(
        "other",
        Message("Correct a low glucose, measure it again, then examine again."),
        {**_MILD, "arm": (2, 3), "commands": (0, 1), "glucose_mg_dl": range(25, 50)},
        destinations=("stroke_unit", "nearest_hospital"),
    ),
    "seizure": DrillKind(
        "other",
        Message("Todd's paresis cannot be proved on scene: report the seizure."),
        {**_MILD, "seizure": (True,), "consciousness": (0, 1)},
    ),
    "basilar": DrillKind(
        "lvo",
        Message("With a negative scale, check alertness, speech and the posterior signs."),
        {
            **dict.fromkeys(("vertigo", "gait_ataxia"), (True,)),
            **dict.fromkeys(("diplopia", "dysphagia", "vomiting"), (False, True)),
            **dict.fromkeys(("ataxia", "dysarthria"), (1, 2)),
            **dict.fromkeys(("arm_left", "arm_right", "consciousness"), (1,)),
        },
        destinations=("thrombectomy_centre",),
    ),
    "worsening": DrillKind(
        "lvo", Message("Examine again whenever the patient changes, and route again."), _MILD
    ),
}
_RECENT_ATTEMPT_COUNT = 3
_UNSEEN_WEIGHT, _PASSED_WEIGHT, _FAILED_WEIGHT = 2.0, 1.0, 8.0


def compute_kind_weights(attempts: Sequence[Attempt]) -> dict[str, float]:
    """Return each kind's sampling weight from one trainee's `attempts`, oldest first.

    It rises from 1 to 8 with the share of the kind's last three attempts that had an error.
    """
    bundled_kinds = {lesson.id: lesson.kind for lesson in load_bundled_lessons()}
    weights = dict.fromkeys(DRILL_KINDS, _UNSEEN_WEIGHT)
    for kind in DRILL_KINDS:
        recent = [
            _PASSED_WEIGHT if _is_faultless(attempt) else _FAILED_WEIGHT
            for attempt in attempts
            if (attempt.kind or bundled_kinds.get(attempt.case_id)) == kind
        ][-_RECENT_ATTEMPT_COUNT:]
        if recent:
            weights[kind] = sum(recent) / len(recent)
    return weights


def _is_faultless(attempt: Attempt) -> bool:
    return attempt.destination_right and attempt.passed is not False and not attempt.findings_wrong


def draw_drill(attempts: Sequence[Attempt], random: Random) -> Lesson:
    """Return a new patient, more often of a kind that went wrong in the trainee's `attempts`."""
    weights = compute_kind_weights(attempts)
    return generate_drill(random.choices([*weights], [*weights.values()])[0], random)


def generate_drill(kind_name: str, random: Random) -> Lesson:
    """Return a new patient of the kind `kind_name`, with texts in the active language."""
    kind = DRILL_KINDS[kind_name]
    side, age = random.choice(kind.sides), random.randint(45, 85)
    sex = random.choice(("female", "male"))
    findings: dict[str, bool | int | float | str] = {
        **_NORMAL,
        "age": age,
        "sex": sex,
        "prior_mrs": random.randint(0, 2),
        "glucose_mg_dl": random.randint(85, 190),
    }
    findings |= _draw_findings(kind.choices, side, random)
    if findings["language"]:  # Recognition cannot be tested in severe aphasia.
        del findings["unaware_of_weakness"], findings["unaware_of_arm"]
    minutes_ago: dict[TimeField, float] = {"last_known_well": 5 * random.randint(5, 36)}
    if findings["anticoagulant"]:
        minutes_ago["anticoagulant_last_dose"] = 60 * random.randint(4, 12)
    texts = LessonTexts(
        title=tr("Woman, {age}", age=age) if sex == "female" else tr("Man, {age}", age=age),
        vignette=tr("A relative called about a possible stroke, and is there to answer questions."),
        learning_point=localise(kind.learning_point),
    )
    return Lesson(
        id=DRILL_ID_PREFIX + generate_lesson_id(),
        fictional=True,
        texts={"en": texts},
        hour=random.randint(10, 22),
        findings=findings,
        minutes_ago=minutes_ago,
        readings=_draw_readings(kind, random),
        diagnosis=kind.diagnosis,
        destinations=kind.destinations,
        hides_findings=True,
        stages=_draw_stages(kind_name, side, random),
        kind=kind_name,
    )


def _draw_findings(choices: _Choices, side: str, random: Random) -> dict[str, FindingValue]:
    return {
        f"{name}_{side}" if name in ("arm", "leg") else name: random.choice(values)
        for name, values in choices.items()
    }


def _draw_readings(kind: DrillKind, random: Random) -> tuple[LessonReading, ...]:
    systolic, heart_rate = random.randint(*kind.systolic_range), random.randint(62, 104)
    return tuple(
        LessonReading(
            minutes_ago,
            {
                "sbp": systolic + random.randint(0, 4),
                "dbp": round(0.55 * systolic) + random.randint(-3, 3),
                "heart_rate": heart_rate + random.randint(-3, 3),
                "spo2": random.randint(95, 99),
            },
        )
        for minutes_ago in (3, 0)
    )


def _draw_stages(kind_name: str, side: str, random: Random) -> tuple[LessonStage, ...]:
    text = tr("The patient looks different.")
    if kind_name == "hypoglycemia":
        changes = _draw_findings(
            dict.fromkeys(("arm", "leg", "face", "commands"), (0,)), side, random
        )
        changes["glucose_mg_dl"] = random.randint(95, 160)
        return (LessonStage("glucose_given_at", 8, {"en": text}, changes),)
    if kind_name == "worsening":
        changes = _draw_findings({**_DENSE, "gaze": (1, 2)}, side, random)
        return (LessonStage("departure", random.randint(3, 9), {"en": text}, changes),)
    return ()
