"""The notes are synthetic and model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.parsing.notes.flags import (
    extract_drug_flags,
    extract_note_flags,
    find_pending_suggestions,
    find_suggestions,
)
from ingest.schema.catalogue import FIELDS

AF, DRUG, STROKE, DIABETES = "atrial_fibrillation", "anticoagulant", "prior_stroke", "diabetes"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no FA", {AF: False}),
        ("niega Sintrom", {DRUG: False}),
        ("FA crónica en tratamiento con Sintrom", {AF: True, DRUG: True}),
        ("FIBRILACIÓN AURICULAR. ICTUS PREVIO.", {AF: True, STROKE: True}),
        ("ACxFA, DM2, toma apixabán 5 mg", {AF: True, DIABETES: True, DRUG: True}),
        ("FA no anticoagulada", {AF: True, DRUG: False}),
        ("FA sin anticoagular", {AF: True, DRUG: False}),
        ("no FA ni ictus previos", {AF: False, STROKE: False}),
        ("No toma anticoagulantes", {DRUG: False}),
        ("No está en tratamiento con Sintrom", {DRUG: False}),
        ("Sin antecedentes de ictus", {STROKE: False}),
        ("Sin antecedentes de FA", {AF: False}),
        ("niega HTA, FA ni diabetes", {AF: False, DIABETES: False}),
        ("No alergias, HTA, FA", {AF: True}),
        ("No fuma. FA", {AF: True}),
        ("Niega Sintrom, FA crónica", {DRUG: False, AF: True}),
        ("no FA, toma Sintrom", {AF: False, DRUG: True}),
        ("no FA pero toma Sintrom", {AF: False, DRUG: True}),
        ("no responde y toma Sintrom", {DRUG: True}),
        ("FA: no; Sintrom: sí", {AF: False, DRUG: True}),
        ("FA (-)", {AF: False}),
        ("AP: HTA, ictus, DM", {STROKE: True, DIABETES: True}),
        ("ictus isquémico en 2019", {STROKE: True}),
        ("ACV hace 3 años", {STROKE: True}),
        ("Su esposa refiere que toma Sintrom", {DRUG: True}),
        ("Known AF, on warfarin", {AF: True, DRUG: True}),
        ("AF, not anticoagulated", {AF: True, DRUG: False}),
        ("Denies diabetes, AF or previous stroke", {DIABETES: False, AF: False, STROKE: False}),
        ("no history of stroke", {STROKE: False}),
        ("no AF or anticoagulants", {AF: False, DRUG: False}),
        ("doesn't take blood thinners", {DRUG: False}),
        ("No AF but takes apixaban", {AF: False, DRUG: True}),
        ("non-diabetic, stroke 2 years ago", {DIABETES: False, STROKE: True}),
        ("non-valvular AF", {AF: True}),
        ("FA no valvular", {AF: True}),
        ("sin anticoagulación, con FA crónica", {DRUG: False, AF: True}),
        ("niega Sintrom, FA", {DRUG: False}),
        ("Sin tto. anticoagulante", {DRUG: False}),
        ("No antec. de FA", {AF: False}),
        ("Sin AP de FA", {AF: False}),
        ("No se objetiva FA", {AF: False}),
        ("No sigue tratamiento con Sintrom", {DRUG: False}),
        ("Nunca ha estado en tratamiento con Sintrom", {DRUG: False}),
        ("Anticoagulantes: ninguno", {DRUG: False}),
        ("Sintrom no toma", {DRUG: False}),
        ("HTA: sí DM: no FA: sí", {DIABETES: False, AF: True}),
        ("DM- HTA+ FA-", {DIABETES: False, AF: False}),
        ("Alergias: no conocidas, anticoagulado", {DRUG: True}),
        ("No HTA, FA paroxística, Sintrom", {AF: True, DRUG: True}),
        ("No HTA, no DL, DM", {DIABETES: True}),
        ("Sin alergias toma Sintrom", {DRUG: True}),
        ("Alergia a penicilina, FA, toma Sintrom", {AF: True, DRUG: True}),
        ("Antecedentes familiares: HTA, DM, AP: FA", {AF: True}),
    ],
)
def test_notes_state_or_deny(text, expected):
    assert extract_note_flags(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Activado código ictus, inicio hace 2 horas",
        "ictus hace 2 horas",
        "parálisis facial, afasia, familia presente",
        "posible FA",
        "¿FA?",
        "Sintrom?",
        "no sabe si toma Sintrom",
        "Sintrom suspendido",
        "FA no conocida",
        "sin tratamiento de FA",
        "madre con ictus previo",
        "AF: sin interés",
        "AF de ictus",
        "anticoagulante lúpico",
        "family history of stroke",
        "unknown if on warfarin",
        "allergic to heparin",
        "toma Sintrom. No toma Sintrom",
        "takes aspirin and clopidogrel",
        "Niega HTA, DM y FA",
        "Sin antecedentes de HTA, diabetes mellitus, FA paroxística",
        "No HTA, DM, DL",
        "niega alergias y anticoagulantes",
        "no se ha podido confirmar FA",
        "Antecedentes familiares: HTA, diabetes",
        "madre con HTA, diabetes y FA",
        "AF: DM",
        "No sabemos si toma Sintrom",
        "La familia no sabe si tiene FA, diabetes o toma Sintrom",
        "anticoagulación contraindicada",
        "ha dejado el Sintrom",
        "Sintrom, suspendido hace 5 días",
        "Alergias: Nolotil, heparina",
        "pre-diabetes",
    ],
)
def test_doubt_relatives_and_todays_stroke_set_no_flag(text):
    assert extract_note_flags(text) == {}


def test_drugs_are_flagged_apart_from_the_form():
    text = "Se administra Urapidil 25 mg. No precisa atropina. Alergia a paracetamol"
    assert extract_drug_flags(text) == {
        "drug_urapidil": True,
        "drug_atropine": False,
        "drug_any": True,
    }
    assert extract_note_flags(text) == {}


WORDS = ["no", "ni", "FA", "Sintrom", "niega", ",", ".", "?", "ictus previo", "y", "AP:", "or"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=5), max_size=20).map(" ".join))
def test_any_text_gives_only_form_flags(text):
    for name, flag in extract_note_flags(text).items():
        assert FIELDS[name].kind == "flag"
        assert isinstance(flag, bool)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FA no anticoagulada", {AF: True, DRUG: False}),
        ("Hoy no ha tomado el Eliquis", {DRUG: True}),
        ("no toma Sintrom sino Eliquis", {DRUG: True}),
        ("takes riva 20", {DRUG: True}),
        ("Diabetic for decades", {DIABETES: True}),
        ("Su mujer toma Sintrom", {}),
        ("No anticoagulación por caídas", {}),
        ("código ictus, síntomas desde las 10", {}),
    ],
)
def test_suggestions_include_undetermined_terms_and_quote_the_notes(text, expected):
    suggestions = find_suggestions(text)
    assert {suggestion.field_name: suggestion.value for suggestion in suggestions} == expected
    assert all(suggestion.quote == text for suggestion in suggestions)


def test_a_quote_from_long_notes_is_cut_at_word_boundaries():
    (suggestion,) = find_suggestions("palabra " * 50 + "\ntoma Sintrom. " + "palabra " * 50)
    assert suggestion.quote == f"…{'palabra ' * 3}toma Sintrom.{' palabra' * 3}…"


def test_an_answered_field_has_no_pending_suggestion():
    pending = find_pending_suggestions({"notes": "FA, toma Sintrom", AF: False})
    assert [suggestion.field_name for suggestion in pending] == [DRUG]


@given(
    st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join),
    st.sampled_from(["toma Eliquis", "apixaban at night", "se pincha Clexane", "Xarelto?"]),
    st.sampled_from([". ", ", ", "\n"]),
)
def test_notes_that_name_a_drug_without_denying_it_never_deny_anticoagulation(
    text, drug, separator
):
    assert extract_note_flags(f"{drug}{separator}HTA{separator}{text}").get(DRUG) is not False
