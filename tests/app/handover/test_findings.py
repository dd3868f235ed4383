import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formatting import format_answer
from app.handover.examinations import describe_finding_changes, describe_findings
from app.handover.findings import describe_answer
from app.i18n import set_language
from ingest.schema.catalogue import FIELDS, NIHSS_ITEMS
from tests.app.handover.episodes import LEFT_HEMISPHERE, NORMAL, at


@pytest.mark.parametrize(
    ("answers", "english", "spanish"),
    [
        ({"arm_right": 4, "leg_right": 4}, "right hemiplegia", "hemiplejia derecha"),
        ({"arm_left": 3, "leg_left": 1}, "severe left hemiparesis", "hemiparesia izquierda grave"),
        ({"arm_left": 1, "leg_left": 0}, "left arm drift", "claudicación de brazo izquierdo"),
        (
            dict.fromkeys(("arm_left", "arm_right", "leg_left", "leg_right"), 4),
            "tetraplegia",
            "tetraplejia",
        ),
        (
            {"arm_right": 4},
            "right arm paralysis (right leg not examined)",
            "plejia de brazo derecho (pierna derecha sin explorar)",
        ),
        (
            {"face": 2, "sensory": 1},
            "facial palsy and partial sensory loss",
            "paresia facial e hipoestesia",
        ),
        (
            {"neglect": 1, "visual": 2},
            "extinction and complete hemianopia",
            "extinción y hemianopsia completa",
        ),
        ({"consciousness": 3, "language": 3, "sensory": 2}, "coma", "coma"),
        ({"unaware_of_arm": True}, "does not recognise the arm", "no reconoce el brazo"),
        ({"face": 0}, "no deficit in the items examined", "sin déficit en lo explorado"),
        ({}, "findings not recorded", "exploración sin registrar"),
    ],
)
def test_findings_are_in_clinical_words(answers, english, spanish):
    assert describe_findings(answers) == english
    set_language("es")
    assert describe_findings(answers) == spanish


@pytest.mark.parametrize("language", ["en", "es"])
def test_every_nihss_level_has_its_own_phrase(language):
    set_language(language)
    phrases = [
        describe_answer(name, level) for name in NIHSS_ITEMS for level in FIELDS[name].levels
    ]
    assert all(phrases)
    assert len(set(phrases)) == len(phrases)


def test_a_normal_answer_is_not_a_double_negative():
    assert describe_answer("unaware_of_arm", False) == "recognises the arm"
    assert describe_answer("age", 70) is None


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (LEFT_HEMISPHERE, "deficit unchanged"),
        (NORMAL, "deficit resolved"),
        (LEFT_HEMISPHERE | {"gaze": 0}, "normal gaze; rest unchanged"),
        (LEFT_HEMISPHERE | {"face": 3}, "complete facial palsy; rest unchanged"),
        (NORMAL | {"language": 2}, "severe aphasia; rest resolved"),
        (NORMAL | {"arm_right": 4}, "right arm paralysis; rest resolved"),
        ({"arm_right": 4}, "no change in the items examined again"),
        ({"arm_right": 0}, "no right arm weakness; rest not examined again"),
        ({"consciousness": 1}, "drowsiness; rest not examined again"),
    ],
)
def test_a_change_is_relative_to_the_earlier_examination(later, expected):
    assert describe_finding_changes(LEFT_HEMISPHERE, later) == expected


EXAMINATIONS = st.fixed_dictionaries(
    {}, optional={name: st.sampled_from([0, 0, *FIELDS[name].levels]) for name in NIHSS_ITEMS}
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(earlier=EXAMINATIONS, later=EXAMINATIONS)
def test_nothing_is_resolved_unless_every_abnormal_item_was_examined_again(earlier, later):
    omitted = next((name for name, level in earlier.items() if level), None)
    recovered = {name: 0 for name in (*earlier, *later) if name != omitted}
    assert "resolved" not in describe_finding_changes(earlier, recovered)
    assert describe_finding_changes(earlier, later)


@pytest.mark.parametrize(
    ("value", "expected"), [("LO", "LO"), (">600", ">600 mg/dL"), (95.0, "95 mg/dL")]
)
def test_a_glucose_beyond_the_meters_range_is_formatted_as_entered(value, expected):
    assert format_answer(FIELDS["glucose_mg_dl"], value, at(0)) == expected
