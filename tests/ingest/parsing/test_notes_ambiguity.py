"""Development sentences for the notes grammar. They are synthetic and model-labelled.

Each line is `expected :: notes`. A, C, S and D are AF, anticoagulant, earlier stroke and diabetes;
`+` is yes, `-` is no, and a flag that is not listed must be open.
"""

import pytest

from ingest.parsing.notes.flags import extract_note_flags

FIELD_NAMES = {
    "A": "atrial_fibrillation",
    "C": "anticoagulant",
    "S": "prior_stroke",
    "D": "diabetes",
}

ANTICOAGULANT_DENIALS = r"""
:: Hoy no ha tomado el Eliquis
:: did not take apixaban this morning
:: no toma Sintrom sino Eliquis
:: No toma Sintrom, toma Eliquis
:: No toma Sintrom. Se lo cambiaron por uno de los modernos
:: No toma Sintrom, toma Elikuys
:: No toma Sintrom. AP: HTA. Toma Apixa
:: no warfarin, on one of the newer tablets
:: Not on warfarin. Has daily injections in the tummy
:: not on warfarin but on something similar
:: No anticoagulants except Xarelto
:: No anticoagulants. INR 2.8 last week
:: No anticoagulantes, salvo unas inyecciones
:: No anticoagulants. Rivaroxiban found in the kitchen
:: Sintrom: no recuerda la dosis
:: anticoagulado: no consta
:: Anticoagulants: not known
:: Anticoagulants: no idea
:: Anticoagulants: yes/no
:: no toma el Sintrom
:: not taking her apixaban
:: No toma Sintrom desde el lunes
:: Desde el lunes, no toma Sintrom
:: No Eliquis today
:: no apixaban, last two days
:: Ya no toma Sintrom
:: no anticoagular
:: No heparin
:: no se administra Sintrom
:: No anticoagulado con Sintrom
:: no toma anticoagulantes, que sepa la familia
:: No anticoagulants?
:: ¿No toma Sintrom?
:: Wife is not on anticoagulants
:: no otros anticoagulantes
:: Sintrom no controlado
:: Warfarin - no recent INR
:: Alergias: no Sintrom
:: Sintrom 0
:: No tiene Sintrom
:: Por extracción dental, no toma Sintrom
:: Warfarin not
:: Anticoagulado: no. Tto: Tromalyt, Lixi 30
C- :: Ningún anticoagulante
C- :: No toma anticoagulantes ni antiagregantes
C- :: Not on any blood thinners. Found on the floor at 14:30.
C- :: Nil anticoagulants
C- :: Anticoagulants? No.
C- :: Anticoagulación oral: NO
C- :: Neither warfarin nor aspirin
C- :: Takes aspirin, no anticoagulants
C- :: never been on warfarin
A+ C- :: AF not on anticoagulation
A+ C- D+ :: AP: HTA, DM2, FA no anticoagulada
"""

OTHER_PEOPLE = r"""
:: Su mujer toma Sintrom
:: Daughter is diabetic
:: Lives with wife. She is diabetic.
:: Vive con su hermana, diabética
:: Husband has AF. Takes warfarin.
:: Wife states she takes warfarin
:: Diabetes (mother)
:: Diabetes - father
:: Diabetes, mother and sister
:: Diabetes, HTA en la madre
:: Wife's meds: apixaban, metformin
:: Family history\n- diabetes\n- AF
:: FHx:\nDiabetes\nPrevious stroke
:: Madre: DM, FA
:: AF: DM, HTA
:: Warfarin in the house, belongs to her husband
:: Sintrom, de su marido
:: Mother\nPMH: diabetes
:: la mujer es diabética
:: tía diabética
:: Gran has dementia and takes warfarin
:: Su mujer, 80 años, diabética
:: Toma Sintrom. Es su marido quien lo toma, no ella
D+ :: Paciente de 81 años, hipertensa y diabética, encontrada por su hija
C+ :: Wife says he takes warfarin
C+ :: Según su hija, toma Sintrom
C+ :: Daughter is diabetic. Patient takes apixaban.
A+ C+ :: Found by wife at 0700. Known AF on apixaban.
A+ C+ :: Avisa la hija. AP: FA. Tto: Sintrom
A+ D+ :: Mujer de 82 años, diabética, con FA
A+ :: FHx: diabetes. PMH: AF
"""

DOUBT_AND_THE_PAST = r"""
:: Her warfarin was stopped in June
:: Takes warfarin. Stopped last week.
:: On apixaban, held for surgery
:: Sintrom hasta marzo
:: previous warfarin
:: history of anticoagulation
:: TVP en 2015 tratada con Sintrom
:: was on warfarin
:: Apixaban. He has not taken it for a month
:: Sintrom. Lleva un mes sin tomarlo
:: Warfarin, last year only
:: Any anticoagulants
:: Diabetes, only in pregnancy
:: Ictus en 2019, resultó ser una migraña
:: Apixaban, prescribed but not started
:: Warfarin, years back
:: Allergies: penicillin; warfarin
:: AF was ruled out last spring
:: AF cannot be excluded
:: AF, ruled out
:: ?AF
:: Diabetes ?
:: Diabetic, on warfarin?
:: Diabetes. Not confirmed.
:: Diabetic, she thinks
:: Asked about HTN, diabetes, AF
:: Plan: anticoagulation
:: To check:\nAF\nDiabetes
:: Pendiente de iniciar Eliquis
:: for anticoagulation
:: Heparina 5000 UI iv
:: Allergies:\nwarfarin
:: Allergic to penicillin, warfarin
:: gestational diabetes
:: Diabetes, gestational
:: diabetes insipidus
:: prediabetes
:: FA: no cardiovertida
:: no type 1 diabetes
:: not in AF
:: ECG: no AF
:: Toma ACO
A+ :: AF, warfarin stopped
"""

LISTS_AND_LAYOUT = r"""
:: Denies:\n- diabetes\n- AF
:: Denies\ndiabetes\nAF
:: Niega: DM, FA
:: No history of:\n1. diabetes\n2. AF
:: Negative for the following\n- diabetes
:: Pertinent negatives: diabetes, AF
:: no toma\nSintrom
:: No toma lo siguiente\nSintrom
:: Things he does not have\ndiabetes\nAF
S- A+ :: Previous stroke: N\nAF: Y
C+ :: Dabigatran 150 mg 1-0-1
A+ C+ D+ :: Varón de 76 años con DM2 y FA en tratamiento con Sintrom que presenta hemiparesia
:: Sintrom\nno
:: [ ] Anticoagulant [x] Diabetes
:: ( ) diabetes
:: ☐ Diabetes\n☐ AF
:: Diabetes Y/N
:: -DM +HTA
:: denies chest pain, diabetes
:: Denies palpitations, diabetes, AF
:: sin alergias, FA ni DM
:: Diabetes, HTN, AF all denied
:: No HTN,\ndiabetes
:: No HTN/DM/AF
:: Niega HTA; DM; FA
D- :: Diabetes: 0
D- :: w/o diabetes
A- D- :: No hx of HTN, DM, or AF
A+ C- D- :: FA: sí\nAnticoagulado: no\nDM: no
A+ C+ D+ S+ :: PMH:\n- AF\n- T2DM\n- CVA\nMeds:\n- apixaban 5mg BD
A+ C+ D+ :: ANTECEDENTES: HTA, DM tipo 2, ACxFA\nTRATAMIENTO: Xarelto 20 mg/24h, enalapril
A+ C+ D+ :: HTA DM FA Sintrom
A+ C+ D+ :: 78F hx HTN/DM/AF on Eliquis
A+ C+ :: NKDA. PMH - AF. DH - warfarin
A+ C+ :: AF (on warfarin)
A+ C+ :: FA anticoagulada con acenocumarol
A+ C+ :: Takes rivaroxaban 20mg daily for AF
A+ C+ :: No alergias conocidas. FA en tto. con Lixiana 60
D+ :: Non insulin diabetic
D+ :: DM no insulinodependiente
D+ :: DBT tipo 2
D+ :: Diabetes: tipo 2
D+ :: Diabetic for 20 years
D+ :: Mujer diabética con hemiparesia
D+ :: Type 2 diabetic on metformin
C+ :: Se pincha Hibor
C+ :: Toma Sintron
C+ :: toma zarelto
C+ :: On apixiban
"""

HOMONYMS_AND_TODAYS_STROKE = r"""
:: 18g IV in left FA
:: IV access: L hand, FA
:: Onset of stroke 1945
:: Stroke 1945
:: ictus 2015
:: Stroke at 2010
:: ictus hace 20 minutos
:: no stroke
:: Stroke in progress 2015
:: History: FAST positive, CVA
S- :: She has never had a stroke
:: ictus anterior
:: Impression: stroke
:: stroke in the past hour
:: old man with stroke
:: 80 year old stroke patient
:: 80 yr old stroke
:: 2 hour history of stroke
:: History of stroke symptoms
S+ :: HTN, CVA 2018
S+ A+ :: Stroke 2018, AF, HTN
S- D- :: No tiene antecedentes de ictus ni de diabetes
S+ :: Ictus (2019)
S+ :: Código ictus. Ictus previo sin secuelas
S+ :: had a stroke in 2020
S+ :: AP: HTA, ictus 2017
S- :: No previous stroke or TIA
S- :: no hx of TIA or stroke
"""

CASES = [
    line.partition("::")[::2]
    for group in (
        ANTICOAGULANT_DENIALS,
        OTHER_PEOPLE,
        DOUBT_AND_THE_PAST,
        LISTS_AND_LAYOUT,
        HOMONYMS_AND_TODAYS_STROKE,
    )
    for line in group.strip().splitlines()
]


@pytest.mark.parametrize(("labels", "notes"), CASES)
def test_only_unambiguous_statements_set_flags(labels, notes):
    expected = {FIELD_NAMES[label[0]]: label[1] == "+" for label in labels.split()}
    assert extract_note_flags(notes.strip().replace(r"\n", "\n")) == expected
