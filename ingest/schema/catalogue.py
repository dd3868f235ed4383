"""The field catalogue. Forms, validation, table import, FHIR and the docs derive from it.

Left and right are the patient's. Plausible ranges are assumptions, set wide so that they reject
typing errors and not abnormal findings.
"""

from collections.abc import Iterator, Mapping
from typing import Final

from ingest.core.message import Message
from ingest.schema.episode_fields import EPISODE_FIELDS
from ingest.schema.field import Field, FieldGroup

DIAGNOSES: Final = ("lvo", "ischemic_no_lvo", "hemorrhage", "other")
SIDES: Final = ("left", "right")
UPPER_MYOTOMES: Final = ("c5", "c6", "c7", "c8", "t1")
LOWER_MYOTOMES: Final = ("l2", "l3", "l4", "l5", "s1")
MG_DL_PER_MMOL_L: Final = 18.016  # The molar mass of glucose is 180.16 g/mol.


def _enumerate_levels(*labels: str, first: int = 0) -> dict[int, str]:
    return dict(enumerate(labels, first))


def _make_history_flag(name: str, label: str, hint: str, *aliases: str) -> Field:
    return Field(name, "flag", "story", label, hint, aliases=aliases)


def _make_limb_field(name: str, label: str, hint: str, loinc: str, *aliases: str) -> Field:
    levels = _enumerate_levels(
        Message("Holds"), Message("Drifts"), Message("Falls"), Message("No lift"),
        Message("No movement"),
    )  # fmt: skip
    return Field(
        name, "level", "nihss", label, hint, levels,
        may_be_untestable=True, aliases=aliases, loinc=loinc,
    )  # fmt: skip


def _iter_key_muscle_fields() -> Iterator[Field]:
    movements = (
        Message("Elbow flexors"), Message("Wrist extensors"), Message("Elbow extensors"),
        Message("Finger flexors"), Message("Little finger abductors"), Message("Hip flexors"),
        Message("Knee extensors"), Message("Ankle dorsiflexors"), Message("Long toe extensors"),
        Message("Ankle plantar flexors"),
    )  # fmt: skip
    grades = _enumerate_levels(
        Message("Total paralysis"), Message("Flicker"), Message("Moves without gravity"),
        Message("Moves against gravity"), Message("Moves against some resistance"),
        Message("Full power"),
    )  # fmt: skip
    for myotome, movement in zip(UPPER_MYOTOMES + LOWER_MYOTOMES, movements, strict=True):
        root = myotome.upper()
        labels = Message("{root} left", root=root), Message("{root} right", root=root)
        for side, label in zip(SIDES, labels, strict=True):
            yield Field(
                f"{myotome}_{side}", "level", "cord", label, movement, grades,
                may_be_untestable=True,
            )  # fmt: skip


_ARM_HINT = Message("Hold the arm up for 10 s: at 90° sitting, 45° lying.")
_LEG_HINT = Message("Lying, hold the leg at 30° for 5 s.")

# fmt: off
_FIELDS = (
    Field("id", "text", "patient", Message("Patient ID"),
          aliases=("patient_id", "patient", "participant_id", "subject_id", "cipa", "nhc",
                   "id_paciente", "paciente")),
    Field("age", "number", "patient", Message("Age"), unit="a", low=0, high=120,
          aliases=("edad", "age_years")),
    Field("sex", "category", "patient", Message("Sex"),
          levels={"female": Message("Female"), "male": Message("Male")},
          aliases=("sexo", "gender"),
          # "M" is male in English and mujer in Spanish: see `infer_sex_of_m`.
          level_aliases={"f": "female", "woman": "female", "mujer": "female", "femenino": "female",
                         "man": "male", "h": "male", "v": "male", "hombre": "male",
                         "varon": "male", "masculino": "male"}),
    Field("prior_mrs", "level", "patient", Message("Disability before today (mRS)"),
          Message("Ask how the patient managed last week."),
          _enumerate_levels(Message("No symptoms"), Message("No disability"), Message("Slight"),
                            Message("Needs help"), Message("Cannot walk alone"),
                            Message("Bedridden")),
          aliases=("premorbid_mrs", "rankin_previo", "mrs_previo")),

    Field("assessed_at", "time", "times", Message("Assessed at"),
          aliases=("hora_valoracion", "fecha_valoracion")),
    Field("last_known_well", "time", "times", Message("Last known well"),
          Message("When someone last saw the patient without these symptoms."),
          aliases=("lkw", "last_seen_well", "uvb", "ultimo_visto_bien")),
    Field("found_at", "time", "times", Message("Time found"),
          Message("When the symptoms were first noticed."), aliases=("hora_hallazgo",)),
    Field("on_waking", "flag", "times", Message("Noticed on waking"),
          aliases=("wake_up", "al_despertar", "ictus_del_despertar")),

    Field("consciousness", "level", "nihss", Message("Consciousness"),
          Message("Speak, then touch, then use a painful stimulus."),
          _enumerate_levels(Message("Alert"), Message("Drowsy"), Message("Hard to rouse"),
                            Message("Coma")),
          aliases=("nihss_1a", "nivel_de_conciencia", "conciencia"), loinc="70184-7"),
    Field("questions", "level", "nihss", Message("Questions"),
          Message("Ask the month and the patient's age."),
          _enumerate_levels(Message("Both right"), Message("One right"), Message("Neither right")),
          aliases=("nihss_1b", "preguntas"), loinc="70185-4"),
    Field("commands", "level", "nihss", Message("Commands"),
          Message("Say: close your eyes; make a fist with the good hand."),
          _enumerate_levels(Message("Does both"), Message("Does one"), Message("Does neither")),
          aliases=("nihss_1c", "ordenes"), loinc="70186-2"),
    Field("gaze", "level", "nihss", Message("Gaze"),
          Message("Have the eyes follow your finger to each side."),
          _enumerate_levels(Message("Normal"), Message("Partial palsy"),
                            Message("Forced deviation")),
          aliases=("nihss_2", "mirada"), loinc="70187-0"),
    Field("visual", "level", "nihss", Message("Visual fields"),
          Message("Move your fingers in each quadrant."),
          _enumerate_levels(Message("Intact"), Message("Partial hemianopia"),
                            Message("Full hemianopia"), Message("Blind")),
          aliases=("nihss_3", "campos_visuales"), loinc="70188-8"),
    Field("face", "level", "nihss", Message("Face"),
          Message("Say: show your teeth; raise your eyebrows."),
          _enumerate_levels(Message("Normal"), Message("Slight droop"), Message("Lower face"),
                            Message("Whole side")),
          aliases=("nihss_4", "facial_palsy", "paresia_facial"), loinc="70189-6"),
    _make_limb_field("arm_left", Message("Left arm"), _ARM_HINT, "70190-4",
                     "nihss_5a", "left_arm", "brazo_izquierdo"),
    _make_limb_field("arm_right", Message("Right arm"), _ARM_HINT, "70967-5",
                     "nihss_5b", "right_arm", "brazo_derecho"),
    _make_limb_field("leg_left", Message("Left leg"), _LEG_HINT, "70191-2",
                     "nihss_6a", "left_leg", "pierna_izquierda"),
    _make_limb_field("leg_right", Message("Right leg"), _LEG_HINT, "70968-3",
                     "nihss_6b", "right_leg", "pierna_derecha"),
    Field("ataxia", "level", "nihss", Message("Limb ataxia"),
          Message("Finger to nose and heel to shin. Absent if paralysed."),
          _enumerate_levels(Message("Absent"), Message("One limb"), Message("Two limbs")),
          may_be_untestable=True, aliases=("nihss_7",), loinc="70192-0"),
    Field("sensory", "level", "nihss", Message("Sensation"),
          Message("Compare pinprick on face, arm and leg of both sides."),
          _enumerate_levels(Message("Normal"), Message("Partial loss"), Message("Severe loss")),
          aliases=("nihss_8", "sensibilidad"), loinc="70193-8"),
    Field("language", "level", "nihss", Message("Language"),
          Message("Ask the patient to name objects and describe what happened."),
          _enumerate_levels(Message("Normal"), Message("Mild aphasia"), Message("Severe aphasia"),
                            Message("Mute")),
          aliases=("nihss_9", "lenguaje"), loinc="70194-6"),
    Field("dysarthria", "level", "nihss", Message("Dysarthria"),
          Message("Ask the patient to repeat a few words."),
          _enumerate_levels(Message("Clear"), Message("Slurred"), Message("Unintelligible")),
          may_be_untestable=True, aliases=("nihss_10", "disartria"), loinc="70195-3"),
    Field("neglect", "level", "nihss", Message("Neglect"),
          Message("Touch both sides at once; show fingers on both sides at once."),
          _enumerate_levels(Message("Absent"), Message("One sense"), Message("Profound")),
          aliases=("nihss_11", "extinction", "negligencia", "extincion"), loinc="70196-1"),
    Field("nihss", "number", "nihss", Message("NIHSS total"),
          Message("Only where the items were not recorded."), low=0, high=42, is_integer=True,
          aliases=("nihss_total",), loinc="72089-6"),

    Field("unaware_of_weakness", "flag", "findings", Message("Unaware of the weakness"),
          Message("Ask: can you lift both arms and clap?"), aliases=("anosognosia",)),
    Field("unaware_of_arm", "flag", "findings", Message("Does not recognise the arm"),
          Message("Show the weak arm and ask: whose arm is this?"), aliases=("asomatognosia",)),
    Field("grip", "level", "findings", Message("Grip"),
          Message("Have both hands squeeze your fingers; score the weaker."),
          _enumerate_levels(Message("Normal"), Message("Weak"), Message("No grip")),
          aliases=("prension",)),
    Field("gcs_eye", "level", "findings", Message("GCS eyes"),
          Message("What makes the eyes open?"),
          _enumerate_levels(Message("No response"), Message("To pressure"), Message("To sound"),
                            Message("Spontaneous"), first=1),
          may_be_untestable=True, aliases=("glasgow_ocular",), loinc="9267-6"),
    Field("gcs_verbal", "level", "findings", Message("GCS verbal"),
          Message("Ask name, place and date. Aphasia lowers this score."),
          _enumerate_levels(Message("No response"), Message("Sounds"), Message("Words"),
                            Message("Confused"), Message("Oriented"), first=1),
          may_be_untestable=True, aliases=("glasgow_verbal",), loinc="9270-0"),
    Field("gcs_motor", "level", "findings", Message("GCS motor"),
          Message("Score the best limb."),
          _enumerate_levels(Message("No response"), Message("Extends"),
                            Message("Flexes abnormally"), Message("Withdraws"),
                            Message("Localises"), Message("Obeys"), first=1),
          may_be_untestable=True, aliases=("glasgow_motor",), loinc="9268-4"),
    Field("gcs", "number", "findings", Message("GCS total"),
          Message("Only where the parts were not recorded."), low=3, high=15, is_integer=True,
          aliases=("gcs_total", "glasgow"), loinc="9269-2"),
    Field("unstable", "flag", "findings", Message("Unstable"),
          Message("Airway, breathing or circulation cannot be kept stable."),
          aliases=("inestable",)),

    _make_history_flag("headache", Message("Headache at onset"),
                       Message("Ask the patient or a witness about a new headache."), "cefalea"),
    _make_history_flag("vomiting", Message("Vomiting"),
                       Message("Any vomiting since the symptoms began."), "vomitos"),
    _make_history_flag("seizure", Message("Seizure"),
                       Message("Ask a witness about jerking at or after onset."), "crisis",
                       "convulsion"),
    _make_history_flag("atrial_fibrillation", Message("Atrial fibrillation"),
                       Message("Known, or seen on today's ECG."), "af", "fa",
                       "fibrilacion_auricular"),
    _make_history_flag("anticoagulant", Message("On an anticoagulant"),
                       Message("Check the medication list. Antiplatelets do not count."),
                       "anticoagulante", "anticoagulated", "anticoagulado"),
    _make_history_flag("prior_stroke", Message("Earlier stroke"),
                       Message("Any stroke before today."), "ictus_previo", "previous_stroke"),
    _make_history_flag("diabetes", Message("Diabetes"), Message("Known diabetes of any type."),
                       "dm"),
    _make_history_flag("severe_dementia", Message("Moderate or severe dementia"),
                       Message("Diagnosed before today."), "demencia_grave"),
    _make_history_flag("terminal_illness", Message("Severe irreversible illness"),
                       Message("An illness that limits life expectancy."), "enfermedad_terminal"),
    Field("notes", "text", "story", Message("Notes"),
          aliases=("notas", "observaciones", "comments")),

    Field("sbp", "number", "vitals", Message("Systolic pressure"), unit="mm[Hg]", low=30, high=320,
          aliases=("systolic", "systolic_bp", "tas", "pas", "ctes_tas"), loinc="8480-6"),
    Field("dbp", "number", "vitals", Message("Diastolic pressure"), unit="mm[Hg]", low=10, high=220,
          aliases=("diastolic", "diastolic_bp", "tad", "pad", "ctes_tad"), loinc="8462-4"),
    Field("heart_rate", "number", "vitals", Message("Heart rate"), unit="/min", low=10, high=350,
          aliases=("hr", "pulse", "fc", "frecuencia_cardiaca", "ctes_fc"), loinc="8867-4"),
    Field("spo2", "number", "vitals", Message("SpO2"), unit="%", low=30, high=100,
          aliases=("sato2", "saturacion", "ctes_sato2"), loinc="2708-6"),
    Field("resp_rate", "number", "vitals", Message("Breathing rate"), unit="/min", low=1, high=99,
          aliases=("respiratory_rate", "fr", "frecuencia_respiratoria", "ctes_fr"), loinc="9279-1"),
    Field("glucose_mg_dl", "number", "vitals", Message("Glucose (mg/dL)"), unit="mg/dL",
          low=10, high=1500, aliases=("glucemia_mg_dl", "ctes_glucemia"), loinc="2339-0"),
    Field("glucose_mmol_l", "number", "vitals", Message("Glucose (mmol/L)"), unit="mmol/L",
          low=0.5, high=83, aliases=("glucemia_mmol_l",), loinc="15074-8"),

    *EPISODE_FIELDS,

    Field("pupils_reactive", "level", "head", Message("Reactive pupils"),
          Message("Shine a light in each eye."),
          _enumerate_levels(Message("Neither reacts"), Message("One reacts"),
                            Message("Both react")),
          aliases=("pupilas_reactivas",)),
    Field("hypoxia", "flag", "head", Message("Hypoxia"),
          Message("At any time since the injury."), aliases=("hipoxia",)),
    Field("hypotension", "flag", "head", Message("Hypotension"),
          Message("At any time since the injury."), aliases=("hipotension",)),
    Field("marshall", "level", "head", Message("Marshall CT class"),
          Message("From the first CT."),
          _enumerate_levels(Message("I: no visible injury"), Message("II: diffuse injury"),
                            Message("III: swelling"), Message("IV: shift"),
                            Message("V: evacuated mass"), Message("VI: mass not evacuated"),
                            first=1),
          level_aliases={"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6}),
    Field("tsah", "flag", "head", Message("Traumatic subarachnoid hemorrhage"),
          Message("From the first CT.")),
    Field("edh", "flag", "head", Message("Epidural hematoma"), Message("From the first CT.")),
    Field("hb_g_dl", "number", "head", Message("Hemoglobin"), unit="g/dL", low=2, high=25,
          aliases=("hemoglobina_g_dl",)),

    *_iter_key_muscle_fields(),

    Field("diagnosis", "category", "label", Message("Diagnosis"),
          levels=dict(zip(DIAGNOSES, (
              Message("Large-vessel occlusion"), Message("Ischemic, no large occlusion"),
              Message("Hemorrhage"), Message("TIA or mimic"),
          ), strict=True)),
          aliases=("diagnostico",),
          level_aliases={"ogv": "lvo", "oclusion_de_gran_vaso": "lvo", "nlvo": "ischemic_no_lvo",
                         "isquemico_sin_ogv": "ischemic_no_lvo", "ait_o_simulador": "other",
                         "haemorrhage": "hemorrhage",
                         "ich": "hemorrhage", "hemorragia": "hemorrhage",
                         "hemorragico": "hemorrhage", "tia": "other", "ait": "other",
                         "mimic": "other", "otros": "other"}),
)
# fmt: on

FIELDS: Final[Mapping[str, Field]] = {field.name: field for field in _FIELDS}


def get_group_fields(group: FieldGroup) -> tuple[Field, ...]:
    """Return the fields of `group`, in form order."""
    return tuple(field for field in _FIELDS if field.group == group)


NIHSS_ITEMS: Final = tuple(
    field.name for field in get_group_fields("nihss") if field.kind == "level"
)
LIMB_FIELDS: Final = ("arm_left", "arm_right", "leg_left", "leg_right")
GCS_PARTS: Final = ("gcs_eye", "gcs_verbal", "gcs_motor")
KEY_MUSCLES: Final = tuple(field.name for field in get_group_fields("cord"))
GLUCOSE_FIELDS: Final = ("glucose_mg_dl", "glucose_mmol_l")
ANTICOAGULANT_DETAILS: Final = ("anticoagulant_drug", "anticoagulant_last_dose")
"""An answer to either implies `anticoagulant`, unless that is answered too."""
POSTERIOR_SIGNS: Final = tuple(field.name for field in get_group_fields("posterior"))
MILESTONE_FIELDS: Final = tuple(field.name for field in get_group_fields("milestones"))
TREATMENT_FIELDS: Final = tuple(field.name for field in get_group_fields("treatments"))
EPISODE_TIME_FIELDS: Final = frozenset((*MILESTONE_FIELDS, *TREATMENT_FIELDS))

EXAMINATION_FIELDS: Final = frozenset(
    field.name
    for field in _FIELDS
    if field.group in ("nihss", "findings", "posterior", "coarse") and field.name != "unstable"
)
"""The fields that belong to one examination. All others are history, which carries forward."""

NON_PREDICTOR_FIELDS: Final = EPISODE_TIME_FIELDS | {
    "anticoagulant_last_dose",
    "allergies",
    "witness_phone",
    "posterior_check_skipped",
}
"""Fields that no model may read: they identify the patient, or record what the crew did."""
