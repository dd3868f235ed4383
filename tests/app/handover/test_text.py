import re
from dataclasses import replace

import pytest

from app.handover.text import Handover, build_radio_text
from app.i18n import set_language
from ingest.cases.case import Case
from ingest.cases.events import Answered, ExaminationStarted, ReadingsTyped
from ingest.core.message import Message
from models.triage.alert import Alert
from tests.app.handover.episodes import (
    LEFT_HEMISPHERE,
    NORMAL,
    at,
    build_handover,
    make_basilar_case,
    make_comatose_case,
    make_crowded_case,
    make_episode,
    make_hemorrhage_case,
    make_hypoglycemic_case,
    make_improving_case,
    make_typical_case,
    make_wake_up_case,
)
from tests.app.handover.readers import build_fhir_resources, filter_by_code


def speak(case, language="en", **options):
    set_language(language)
    return build_radio_text(build_handover(case, **options))


def test_a_typical_case_in_both_languages():
    assert speak(make_typical_case(), unit_name="UVI 12") == (
        "Stroke code, this is UVI 12. 72-year-old woman, right hemiplegia, severe aphasia and "
        "forced gaze deviation, last seen well at 09:14. Madrid-DIRECT 4, positive; RACE 9. "
        "Pressure 152/84. Glucose 110 mg/dL. No anticoagulants. Baseline mRS 0. "
        "Destination: Hospital del Río, thrombectomy centre. Expected arrival at 10:35."
    )
    assert speak(make_typical_case(), "es") == (
        "Código Ictus. Mujer de 72 años, hemiplejia derecha, afasia grave y desviación de la "
        "mirada, vista bien a las 09:14. Madrid-DIRECT 4, positiva; RACE 9. Tensión 152/84. "
        "Glucemia 110 mg/dL. Sin anticoagulantes. Rankin previo 0. "
        "Destino: Hospital del Río, centro de trombectomía. Llegada prevista a las 10:35."
    )


def make_anticoagulated_case():
    return make_typical_case(
        anticoagulant=True,
        anticoagulant_drug="apixaban",
        anticoagulant_last_dose=at(-120),
        atrial_fibrillation=True,
    )


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize(
    "case_factory",
    [
        make_typical_case,
        make_anticoagulated_case,
        make_improving_case,
        make_hypoglycemic_case,
        make_basilar_case,
        make_comatose_case,
    ],
)
def test_a_typical_handover_has_at_most_70_words(case_factory, language):
    assert len(speak(case_factory(), language, with_model=True, unit_name="UVI 12").split()) <= 70


def test_an_improvement_gives_both_examinations():
    assert (
        "At 10:05: right hemiplegia, severe aphasia and forced gaze deviation. "
        "Madrid-DIRECT 4, positive; RACE 9. Improved at 10:11: mild facial palsy; rest resolved. "
        "Madrid-DIRECT 0, negative; RACE 1."
    ) in speak(make_improving_case())


def test_a_finding_that_came_and_went_is_spoken():
    case = make_episode(
        LEFT_HEMISPHERE,
        ExaminationStarted({"consciousness": 2}, at=at(8)),
        ExaminationStarted(LEFT_HEMISPHERE, at=at(11)),
    )
    assert "At 10:08: stupor; rest not examined again. At 10:11: fully alert" in speak(case)


def test_a_hypoglycemic_examination_gets_no_score():
    text = speak(make_hypoglycemic_case())
    assert text.startswith("Stroke code. Hypoglycemia: 42 mg/dL at 10:02, 130 mg/dL at 10:11.")
    assert "Examined during hypoglycemia." in text
    assert "Treatment given: glucose at 10:06." in text
    assert "Madrid-DIRECT" not in text
    text = speak(make_hypoglycemic_case(ExaminationStarted(LEFT_HEMISPHERE, at=at(14))))
    assert "At 10:14, glucose corrected: deficit unchanged. Madrid-DIRECT 4, positive" in text


def test_a_suspected_hemorrhage_leads_and_keeps_its_peak_pressure():
    text = speak(make_hemorrhage_case())
    assert text.startswith("Stroke code. Suspected intracranial hemorrhage. 72-year-old man")
    assert "Severe hypertension: 228/136 at 10:02, now 165/95." in text
    assert "Madrid-DIRECT -1, negative (pressure deducts 4)" in text
    assert "Anticoagulated with apixaban, last dose at 08:00." in text
    assert "basilar" not in text
    assert [text.lower().count(word) for word in ("228", "anticoag", "headache")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        (
            make_basilar_case(),
            ["Possible basilar occlusion.", "vertigo and diplopia", "Anticoagulation unknown."],
        ),
        (
            make_comatose_case(),
            [
                "Airway at risk.",
                "GCS 5",
                "Severe hypertension: 228/110.",
                "Hyperglycemia: 480 mg/dL.",
                "onset time unknown, symptoms noticed at 09:45",
            ],
        ),
        (
            make_wake_up_case(),
            [
                "last seen well yesterday at 22:30, symptoms on waking at 09:40",
                "drug unknown, last dose unknown",
                "left leg untestable",
            ],
        ),
        (make_typical_case(on_waking=True), ["09:14, symptoms on waking at an unknown time"]),
        (make_typical_case(last_known_well=at(90)), ["onset time unknown", "impossible"]),
        (make_typical_case(last_known_well=at(-230)), ["Thrombolysis window closes at 10:40."]),
        (make_typical_case(unstable=True), ["Stroke code. Unstable patient."]),
        (make_typical_case(glucose="LO"), ["Hypoglycemia: LO."]),
        (make_typical_case(pressure=(82, 50)), ["Hypotension: 82/50."]),
        (make_typical_case(pressure=(120, 180)), ["120/180 (impossible: check it)"]),
        (make_typical_case(anticoagulant_drug="warfarin"), ["the answers conflict"]),
        (
            make_typical_case(prior_mrs=4, severe_dementia=True),
            [
                "Suspected stroke.",
                "Outside the stroke code: prior dependency (mRS 4), moderate or severe dementia.",
                "The protocol advises: nearest stroke unit.",
            ],
        ),
        (
            make_episode(NORMAL),
            [
                "no deficit in the items examined",
                "Posterior circulation not fully examined.",
                "Proposed destination: nearest stroke unit. Arrival time unknown.",
            ],
        ),
        (
            make_episode(NORMAL | {"posterior_check_skipped": True}),
            ["Posterior circulation not fully examined."],
        ),
        (
            Case([Answered({}, at=at(0))]),
            [
                "Patient of unknown age, findings not recorded, onset time unknown.",
                "Pressure not measured. Glucose not measured. Anticoagulation unknown. "
                "Destination not decided.",
            ],
        ),
    ],
)
def test_alerts_and_unknowns_are_spoken(case, phrases):
    text = speak(case)
    assert [phrase for phrase in phrases if phrase not in text] == [], text


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ({"sex": "male"}, r"Varón de 72 años, .*, visto bien a las 09:14"),
        ({"sex": None}, r"Paciente de 72 años, .*, última vez bien a las 09:14"),
        ({"last_known_well": at(-526)}, r"vista bien a la 01:14"),
        ({"last_known_well": at(-690)}, r"vista bien ayer a las 22:30"),
        ({"age": 12}, r"Niña de 12 años"),
        ({"weight_kg": 70.5}, r"peso 70,5 kg"),
    ],
)
def test_spanish_grammar(history, expected):
    assert re.search(expected, speak(make_typical_case(**history), "es"))


def test_the_radio_gets_no_identifier_phone_or_notes():
    assert not re.search("CIPA|600 000|Núñez", speak(make_crowded_case()))


def test_an_alert_without_spoken_wording_is_given_in_full():
    handover = build_handover(make_typical_case())
    triage = replace(handover.triage, alerts=(Alert("new", "critical", Message("New alert.")),))
    assert build_radio_text(Handover(triage)).startswith("Stroke code. New alert. 72-year-old")


def test_a_model_that_disagrees_is_spoken_with_its_evidence():
    triage = build_handover(make_hemorrhage_case(), with_model=True).triage
    assert "Model" not in build_radio_text(Handover(triage))
    triage = replace(triage, alerts=(Alert("model_disagrees", "info", Message("Disagrees.")),))
    expected = r"Model: hemorrhage \d+\s% \(simulated evidence, not validated\)\."
    assert re.search(expected, build_radio_text(Handover(triage)))


@pytest.mark.parametrize(
    ("typed", "expected_text", "expected_pair"),
    [
        ([("sbp", 170, 11), ("dbp", 95, 12)], "Pressure 170/95.", [170, 95]),
        ([("dbp", 95, 11), ("sbp", 170, 12)], "Pressure 170/95.", [170, 95]),
        ([("sbp", 170, 7)], "Pressure 170 systolic.", [170, None]),
        ([("dbp", 95, 11), ("sbp", 170, 30)], "Pressure 170 systolic.", [170, None]),
    ],
)
def test_typed_pressures_are_paired_only_within_the_pairing_window(
    typed, expected_text, expected_pair
):
    case = Case(make_wake_up_case().events[:1])
    for signal, value, minute in typed:
        case.add_event(ReadingsTyped({signal: value}, at=at(minute)))
    handover = build_handover(case)
    assert expected_text in build_radio_text(handover)
    parts = filter_by_code(build_fhir_resources(handover), "85354-9")[-1]["component"]
    assert [part.get("valueQuantity", {}).get("value") for part in parts] == expected_pair


@pytest.mark.parametrize("other_answers", [{}, {"unstable": True}, {"glucose_mmol_l": 2.0}])
@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"prior_mrs": 5}, "Outside the stroke code: prior dependency (mRS 5)."),
        ({"terminal_illness": True}, "Outside the stroke code: severe irreversible illness."),
        ({"last_known_well": at(-2000)}, "Last known well more than 24 hours ago."),
    ],
)
def test_radio_text_states_each_exclusion(answers, other_answers, expected):
    text = build_radio_text(
        build_handover(make_wake_up_case(**answers, **other_answers), with_model=False)
    )
    assert expected in text


def test_a_negative_verdict_does_not_stand_after_a_partial_worse_examination():
    case = make_episode(NORMAL | {"face": 1}, ExaminationStarted({"arm_left": 4}, at=at(9)))
    text = speak(case)
    assert "10:09: left arm paralysis; rest not examined again. Madrid-DIRECT incomplete." in text


def test_hypotension_is_named_after_a_severe_hypertension():
    case = make_episode(
        NORMAL, ReadingsTyped({"sbp": 82, "dbp": 50}, at=at(9)), pressure=(230, 125)
    )
    assert "Severe hypertension: 230/125 at 10:02. Hypotension: now 82/50." in speak(case)


def test_an_unchanged_examination_does_not_postpone_the_time_of_a_deterioration():
    later = (ExaminationStarted(LEFT_HEMISPHERE, at=at(minute)) for minute in (15, 40))
    text = speak(make_episode(NORMAL, *later))
    assert "Worse at 10:15" in text and "At 10:40: deficit unchanged." in text
