"""The catalogue's fields for milestones, treatments, posterior signs and the neurologist."""

from collections.abc import Mapping
from typing import Final

from ingest.core.message import Message
from ingest.schema.field import Field

ANTICOAGULANT_BRANDS: Final[Mapping[str, str]] = {
    "acenocoumarol": "Sintrom",
    "warfarin": "Aldocumar",
    "apixaban": "Eliquis",
    "rivaroxaban": "Xarelto",
    "edoxaban": "Lixiana",
    "dabigatran": "Pradaxa",
    "enoxaparin": "Clexane",
}
"""The usual brand in Spain, by level of `anticoagulant_drug`."""

_OTHER_ANTICOAGULANT_SPELLINGS: Final = {
    "acenocoumarol": "acenocumarol sintron sinthrome",
    "warfarin": "warfarina coumadin marevan",
    "edoxaban": "savaysa",
    "dabigatran": "dabigatran_etexilato dabigatran_etexilate",
    "enoxaparin": "enoxaparina lovenox inhixa",
    "heparin": "heparina hbpm lmwh bemiparin bemiparina hibor tinzaparin tinzaparina innohep "
    "dalteparin dalteparina fragmin nadroparin nadroparina fraxiparina",
    "other": "otro otra otros fondaparinux arixtra phenprocoumon acod naco doac noac avk vka",
}
_ANTICOAGULANT_ALIASES: Final = {
    brand.lower(): drug for drug, brand in ANTICOAGULANT_BRANDS.items()
} | {
    spelling: drug
    for drug, spellings in _OTHER_ANTICOAGULANT_SPELLINGS.items()
    for spelling in spellings.split()
}
_WITHOUT_ITEMS_HINT = Message("Only where the items were not recorded.")

# fmt: off
EPISODE_FIELDS: Final = (
    Field("vertigo", "flag", "posterior", Message("Vertigo"),
          Message("Ask about a sudden spinning sensation.")),
    Field("diplopia", "flag", "posterior", Message("Diplopia"),
          Message("Ask about double vision; look for misaligned eyes."),
          aliases=("double_vision", "vision_doble")),
    Field("dysphagia", "flag", "posterior", Message("Dysphagia"),
          Message("Look for drooling or choking. Give nothing by mouth to test it."),
          aliases=("disfagia",)),
    Field("gait_ataxia", "flag", "posterior", Message("Gait ataxia"),
          Message("Newly unable to sit, stand or walk steadily."),
          aliases=("ataxia_de_la_marcha", "inestabilidad_de_la_marcha")),

    Field("hemiparesis", "flag", "coarse", Message("Hemiparesis"), _WITHOUT_ITEMS_HINT,
          aliases=("hemiparesia",)),
    Field("aphasia", "flag", "coarse", Message("Aphasia"), _WITHOUT_ITEMS_HINT,
          aliases=("afasia",)),
    # The minimum deducts 4 points for the pressure and 35 for an age of 120.
    Field("madrid_direct", "number", "coarse", Message("Madrid-DIRECT total"), _WITHOUT_ITEMS_HINT,
          low=-39, high=5, is_integer=True,
          aliases=("madrid_direct_total", "m_direct", "escala_madrid_direct")),
    Field("race", "number", "coarse", Message("RACE total"), _WITHOUT_ITEMS_HINT,
          low=0, high=9, is_integer=True, aliases=("race_total", "race_score", "escala_race")),

    Field("anticoagulant_drug", "category", "neurologist", Message("Anticoagulant drug"),
          Message("Check the medication list or the packets."),
          {"acenocoumarol": Message("Acenocoumarol"), "warfarin": Message("Warfarin"),
           "apixaban": Message("Apixaban"), "rivaroxaban": Message("Rivaroxaban"),
           "edoxaban": Message("Edoxaban"), "dabigatran": Message("Dabigatran"),
           "enoxaparin": Message("Enoxaparin"), "heparin": Message("Other heparin"),
           "other": Message("Other anticoagulant")},
          aliases=("farmaco_anticoagulante", "nombre_anticoagulante"),
          level_aliases=_ANTICOAGULANT_ALIASES),
    Field("anticoagulant_last_dose", "time", "neurologist", Message("Last anticoagulant dose"),
          Message("When the patient last took it."),
          aliases=("ultima_dosis_anticoagulante", "ultima_toma_anticoagulante")),
    Field("antiplatelet", "flag", "neurologist", Message("On an antiplatelet"),
          Message("Aspirin (Adiro), clopidogrel, prasugrel or ticagrelor."),
          aliases=("antiplatelets", "antiagregante", "antiagregado")),
    Field("recent_surgery", "flag", "neurologist", Message("Recent surgery"),
          Message("In the last 3 months."), aliases=("cirugia_reciente",)),
    Field("recent_bleeding", "flag", "neurologist", Message("Recent bleeding"),
          Message("Digestive, urinary or other bleeding in the last 3 months."),
          aliases=("sangrado_reciente", "hemorragia_reciente")),
    Field("recent_head_injury", "flag", "neurologist", Message("Recent head injury"),
          Message("In the last 3 months, including a fall today."),
          aliases=("tce_reciente", "traumatismo_craneal_reciente")),
    Field("hypertension", "flag", "neurologist", Message("Known hypertension"),
          Message("Diagnosed before today."), aliases=("hta", "hipertension")),
    Field("allergies", "text", "neurologist", Message("Allergies"),
          Message("Drugs and iodinated contrast."), aliases=("alergias",)),
    Field("weight_kg", "number", "neurologist", Message("Weight"),
          Message("Stated or estimated."), unit="kg", low=1, high=400,
          aliases=("peso_kg",), loinc="29463-7"),
    Field("temperature_c", "number", "neurologist", Message("Temperature"), unit="Cel",
          low=20, high=45, aliases=("temperatura_c", "ctes_temperatura"), loinc="8310-5"),
    Field("witness_phone", "text", "neurologist", Message("Witness's phone"),
          Message("Someone who can tell the hospital about the onset."),
          aliases=("telefono_testigo", "telefono_del_testigo")),

    Field("on_scene_at", "time", "milestones", Message("On scene"),
          aliases=("hora_llegada_lugar",)),
    Field("departed_at", "time", "milestones", Message("Departure"),
          aliases=("hora_salida_lugar",)),
    Field("pre_alert_at", "time", "milestones", Message("Pre-alert"), aliases=("hora_preaviso",)),
    Field("arrived_at", "time", "milestones", Message("Arrival at hospital"),
          aliases=("hora_llegada_hospital",)),

    Field("glucose_given_at", "time", "treatments", Message("Glucose given"),
          aliases=("hora_glucosa_administrada",)),
    Field("antihypertensive_at", "time", "treatments", Message("Antihypertensive given"),
          Message("The scales and the model then use the pressure from before it."),
          aliases=("hora_antihipertensivo",)),
    Field("anticonvulsant_at", "time", "treatments", Message("Anticonvulsant given"),
          aliases=("hora_anticonvulsivante", "hora_anticomicial")),

    Field("posterior_check_skipped", "flag", "workflow", Message("Posterior check skipped"),
          Message("Consciousness and posterior signs were left unexamined on purpose."),
          aliases=("exploracion_posterior_omitida",)),
)
# fmt: on
