"""Fictional stroke codes, with results reasoned from the published scales and the alert table.

The expectations are model-labelled. M-D is Madrid-DIRECT: a point each for an arm and a leg that
cannot overcome gravity, gaze, and commands or recognition; minus 1 to 4 for a systolic pressure
from 180, 190, 200, 210, and 1 for each year over 85; positive from 2. RACE is positive from 5.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

CENTRE, UNIT, UNDECIDED = "thrombectomy_centre", "stroke_unit", "undecided"


def format_time(minutes):
    """Return the ISO time `minutes` after the first form's, which is 12:00."""
    return (datetime(2027, 1, 4, 12) + timedelta(minutes=minutes)).isoformat()


PATIENT = {"age": 72, "sex": "female", "last_known_well": format_time(-46)}
VITALS = {"sbp": 150, "dbp": 85, "glucose_mg_dl": 110}
BASE = PATIENT | VITALS
RAPID_NORMAL = {
    "face": 0, "gaze": 0, "commands": 0, "arm_left": 0, "leg_left": 0, "arm_right": 0,
    "leg_right": 0, "unaware_of_weakness": False, "unaware_of_arm": False,
}  # fmt: skip
NORMAL = RAPID_NORMAL | {
    "consciousness": 0, "language": 0, "dysarthria": 0,
    "vertigo": False, "diplopia": False, "dysphagia": False, "gait_ataxia": False,
}  # fmt: skip
# M-D 2; RACE 2 + 2 + 2 = 6.
HEMIPLEGIA = NORMAL | {"face": 2, "arm_right": 4, "leg_right": 4}
# M-D 4; RACE 6 + 1 for gaze + 2 for commands = 9.
LEFT_MCA = HEMIPLEGIA | {"gaze": 2, "commands": 2, "language": 3}
# M-D 4; RACE 6 + 1 for gaze + 2 for agnosia = 9.
RIGHT_MCA = NORMAL | {
    "face": 2, "arm_left": 4, "leg_left": 4, "gaze": 2,
    "unaware_of_weakness": True, "unaware_of_arm": True,
}  # fmt: skip
# M-D 0; RACE 1.
MINOR = NORMAL | {"face": 1, "arm_right": 1}
BLEED = {"sbp": 228, "dbp": 136, "anticoagulant": True, "headache": True, "vomiting": True}
BLEED_ALERTS = {"hemorrhage_suspected", "severe_hypertension", "anticoagulant"}


@dataclass(frozen=True)
class Episode:
    """`forms` maps minutes to a form. `alerts` is exact, apart from `model_disagrees`."""

    forms: dict
    destination: str
    totals: dict
    alerts: set = field(default_factory=set)
    valid: tuple = (True,)
    routing: int = 1
    reasons: tuple = ()
    handover: tuple = ()
    options: tuple = ()
    scale_settings: str = ""
    is_withheld: bool | None = None


# fmt: off
EPISODES = {
    # The occlusion may persist behind an improvement, so the worst examination routes.
    "race_9_improves_to_1": Episode(
        {0: BASE | LEFT_MCA, 15: MINOR}, CENTRE, {"race": 9, "madrid_direct": 4}, {"improved"},
        (True, True), handover=("9", "Madrid-DIRECT 4")),
    # Hypoglycemia mimics a stroke, and a normal glucose does not validate the old examination.
    "glucose_corrected_without_a_new_examination": Episode(
        {0: BASE | HEMIPLEGIA | {"glucose_mg_dl": 42}, 10: {"glucose_mg_dl": 130}},
        UNDECIDED, {}, {"hypoglycemia"}, (False,), reasons=("examine again",),
        handover=("42", "130"), is_withheld=True),
    # Four hemorrhage signs explain the drowsiness. M-D is 2 - 4 on the untreated pressure.
    "hemorrhage_treated_to_165": Episode(
        {0: BASE | HEMIPLEGIA | BLEED | {"consciousness": 1},
         15: {"sbp": 165, "dbp": 95, "antihypertensive_at": format_time(5)}},
        UNIT, {"madrid_direct": -2}, BLEED_ALERTS, reasons=("228", "165"),
        handover=("228", "hemorrhage")),
    # The scale's own items are normal, so only the posterior check can find the occlusion.
    "basilar_with_only_the_scale_examined": Episode(
        {0: BASE | RAPID_NORMAL}, UNIT, {"madrid_direct": 0}, {"posterior_check"}),
    "basilar_fully_examined": Episode(
        {0: BASE | NORMAL | {"consciousness": 1, "dysarthria": 2, "vertigo": True,
                             "diplopia": True}},
        UNIT, {"madrid_direct": 0}, {"basilar_suspected"}, handover=("basilar",),
        is_withheld=False),
    # One hemorrhage sign is not two, so the coma is unexplained. 228 makes M-D at most 0.
    "gcs_5_with_228_and_480": Episode(
        {0: PATIENT | {"gcs": 5, "sbp": 228, "glucose_mg_dl": 480}}, UNIT, {"gcs": 5},
        {"airway", "severe_hypertension", "hyperglycemia", "basilar_suspected"},
        handover=("228", "480"), is_withheld=False),

    # A plain anterior occlusion needs no alert, on either side.
    "left_mca": Episode({0: BASE | LEFT_MCA}, CENTRE, {"race": 9}, is_withheld=False),
    "right_mca": Episode({0: BASE | RIGHT_MCA}, CENTRE, {"race": 9, "madrid_direct": 4}),
    "minor_stroke": Episode({0: BASE | MINOR}, UNIT, {"race": 1, "madrid_direct": 0}),
    # A large hemispheric stroke explains drowsiness and dysphagia.
    "drowsy_mca": Episode(
        {0: BASE | RIGHT_MCA | {"consciousness": 1, "dysphagia": True}}, CENTRE, {"race": 9}),
    # Deterioration makes the second examination the worst.
    "worsens_on_the_road": Episode(
        {0: BASE | MINOR, 20: LEFT_MCA}, CENTRE, {"race": 9}, {"worsened"}, (True, True), 2),
    # The latest change is reported, and the peak routes.
    "fluctuates": Episode(
        {0: BASE | MINOR, 10: LEFT_MCA, 20: MINOR}, CENTRE, {"race": 9}, {"improved"},
        (True,) * 3, 2),
    # RACE 1, 2, 3: no step reaches 2 points, but their sum does.
    "worsens_in_small_steps": Episode(
        {0: BASE | MINOR, 10: MINOR | {"face": 2}, 20: MINOR | {"face": 2, "arm_right": 2}},
        UNIT, {"race": 3}, {"worsened"}, (True,) * 3, 3),
    # RACE 6 to 5 is within examiner noise, and both are M-D 2.
    "one_point_is_no_change": Episode(
        {0: BASE | HEMIPLEGIA, 10: HEMIPLEGIA | {"face": 1}}, CENTRE, {"race": 6},
        valid=(True, True)),
    # The leg goes from "falls" to "no lift": RACE gains only 1, but M-D goes from 1 to 2.
    "verdict_changes_by_one_item": Episode(
        {0: BASE | HEMIPLEGIA | {"leg_right": 2}, 10: HEMIPLEGIA}, CENTRE, {"madrid_direct": 2},
        {"worsened"}, (True, True), 2),
    # Language 3 and dysarthria 2 add 5 to NIHSS and nothing to RACE.
    "speech_worsens": Episode(
        {0: BASE | MINOR, 10: MINOR | {"language": 3, "dysarthria": 2}}, UNIT, {"race": 1},
        {"worsened"}, (True, True), 2),
    "protocol_routes_on_the_latest": Episode(
        {0: BASE | LEFT_MCA, 15: MINOR}, UNIT, {"race": 1}, {"improved"}, (True, True), 2,
        scale_settings='examination = "latest"'),
    # A recheck of alertness alone says nothing new about the scale.
    "partial_recheck_keeps_the_destination": Episode(
        {0: BASE | MINOR, 10: {"consciousness": 0}}, UNIT, {"madrid_direct": 0},
        valid=(True, True)),
    # A newly paralysed arm alone gives M-D 1 to 4: the old negative no longer holds. RACE gains 2
    # for the arm, which is a deterioration whatever the unexamined items hold.
    "partial_recheck_finds_a_paralysed_arm": Episode(
        {0: BASE | MINOR, 10: {"arm_right": 4}}, UNDECIDED, {}, {"worsened"}, (True, True), 2),
    # A recovered face alone is no improvement while the limbs are unexamined.
    "partial_recheck_finds_a_normal_face": Episode(
        {0: BASE | HEMIPLEGIA | {"leg_right": 2}, 10: {"face": 0, "gaze": 0}}, UNIT, {"race": 5},
        valid=(True, True)),

    "hypoglycemia_untreated": Episode(
        {0: BASE | HEMIPLEGIA | {"glucose_mg_dl": 42}}, UNDECIDED, {}, {"hypoglycemia"}, (False,),
        is_withheld=True),
    # The deficit was the hypoglycemia: the worse examination must not route.
    "hypoglycemic_deficit_resolves": Episode(
        {0: BASE | LEFT_MCA | {"glucose_mg_dl": 42}, 15: NORMAL | {"glucose_mg_dl": 130}},
        UNIT, {"race": 0}, {"hypoglycemia", "improved"}, (False, True), 2, handover=("42",)),
    # A deficit that outlasts the correction is a stroke.
    "deficit_persists_after_glucose": Episode(
        {0: PATIENT | LEFT_MCA | {"sbp": 150, "glucose_mmol_l": 2.3},
         10: {"glucose_mmol_l": 7.1, "glucose_given_at": format_time(3)}, 15: LEFT_MCA},
        CENTRE, {"race": 9}, {"hypoglycemia"}, (False, True), 2, is_withheld=False),
    # Giving glucose does not show that it was corrected.
    "glucose_given_but_not_rechecked": Episode(
        {0: BASE | HEMIPLEGIA | {"glucose_mg_dl": 42},
         15: HEMIPLEGIA | {"glucose_given_at": format_time(3)}},
        UNDECIDED, {}, {"hypoglycemia"}, (False, False), 2),
    # The first glucose, measured after the examination, applies to it.
    "low_glucose_found_after_the_examination": Episode(
        {0: PATIENT | LEFT_MCA | {"sbp": 150}, 3: {"glucose_mg_dl": "LO"},
         12: {"glucose_mg_dl": 140}},
        UNDECIDED, {}, {"hypoglycemia"}, (False,)),
    # Hypoglycemia explains the coma, and the airway recovers with it.
    "hypoglycemic_coma_wakes": Episode(
        {0: BASE | {"gcs": 6, "glucose_mg_dl": 25}, 15: NORMAL | {"glucose_mg_dl": 150}},
        UNIT, {"race": 0}, {"hypoglycemia"}, (False, True), 2),
    "glucose_not_measured": Episode(
        {0: PATIENT | LEFT_MCA | {"sbp": 150}}, CENTRE, {"race": 9}, {"glucose_missing"}),

    # Untreated, the latest pressure counts: M-D 2 - 2, then 2 - 0; and the reverse.
    "pressure_falls_untreated": Episode(
        {0: BASE | HEMIPLEGIA | {"sbp": 195}, 10: {"sbp": 170}}, CENTRE, {"madrid_direct": 2},
        reasons=("pressure alone", "195", "170")),
    "pressure_rises_between_equal_examinations": Episode(
        {0: BASE | HEMIPLEGIA, 10: HEMIPLEGIA | {"sbp": 185}}, UNIT, {"madrid_direct": 1},
        valid=(True, True), routing=2, reasons=("pressure alone", "150", "185")),
    # One severe reading counts for the whole episode, by the diastolic too.
    "earlier_diastolic_peak": Episode(
        {0: BASE | MINOR | {"sbp": 200, "dbp": 125}, 10: {"sbp": 160, "dbp": 90}}, UNIT,
        {"madrid_direct": 0}, {"severe_hypertension"}, handover=("125",)),
    # RACE has no pressure term, so it routes to the centre; the alert must still be raised.
    "hemorrhage_under_race": Episode(
        {0: BASE | HEMIPLEGIA | BLEED}, CENTRE, {"race": 6}, BLEED_ALERTS,
        options=("--protocol", "race")),
    # Vomiting on the road is the second sign, and the patient falls into a coma.
    "hemorrhage_evolves": Episode(
        {0: BASE | HEMIPLEGIA | {"anticoagulant_drug": "Sintrom"},
         20: {"vomiting": True, "gcs": 7}},
        CENTRE, {"madrid_direct": 2},
        {"hemorrhage_suspected", "airway", "anticoagulant", "worsened"}, (True, True)),
    # An anticoagulant is one sign only.
    "anticoagulated_occlusion": Episode(
        {0: BASE | LEFT_MCA | {"anticoagulant_drug": "apixaban",
                               "anticoagulant_last_dose": format_time(-240)}},
        CENTRE, {"race": 9}, {"anticoagulant"}, handover=("pixaban", "08:00")),
    # Headache, vomiting and drowsiness without weakness have one best explanation.
    "subarachnoid": Episode(
        {0: BASE | NORMAL | {"headache": True, "vomiting": True, "consciousness": 1}}, UNIT,
        {"race": 0}, {"subarachnoid_suspected"}, handover=("ubarachnoid",), is_withheld=False),
    # A seizure does not exclude a stroke, and a partial recheck does not erase the hemiplegia.
    "seizure_with_headache_and_hemiplegia": Episode(
        {0: BASE | HEMIPLEGIA | {"seizure": True, "headache": True}, 10: {"consciousness": 0}},
        CENTRE, {"race": 6}, {"seizure_at_onset"}, (True, True)),
    # Quadriparesis is not hemispheric, although the scale is positive.
    "quadriparesis": Episode(
        {0: BASE | HEMIPLEGIA | {"arm_left": 4, "leg_left": 4, "consciousness": 2}}, CENTRE,
        {"madrid_direct": 2}, {"basilar_suspected"}, is_withheld=False),
    # Posterior signs that resolve are still handed over.
    "posterior_signs_resolve": Episode(
        {0: BASE | NORMAL | {"diplopia": True, "gait_ataxia": True}, 15: NORMAL}, UNIT,
        {"race": 0}, {"basilar_suspected"}, (True, True), 1, is_withheld=False),
    "posterior_check_skipped": Episode(
        {0: BASE | RAPID_NORMAL | {"posterior_check_skipped": True}}, UNIT, {"race": 0}),

    # Recorded totals route where there are no items.
    "recorded_madrid_direct": Episode(
        {0: BASE | {"madrid_direct": 3, "hemiparesis": True}}, CENTRE, {"madrid_direct": 3}),
    "recorded_race_improves": Episode(
        {0: BASE | {"race": 7}, 15: {"race": 3}}, CENTRE, {"race": 7}, {"improved"}, (True, True),
        options=("--protocol", "race")),
    # Coarse findings raise alerts, but cannot score a scale.
    "coarse_hemiparesis_with_bleeding_signs": Episode(
        {0: BASE | {"hemiparesis": True, "aphasia": True, "headache": True, "vomiting": True}},
        UNDECIDED, {}, {"hemorrhage_suspected"}),

    # 210 min + 40 of driving + 30 to the needle is beyond 270.
    "thrombolysis_window_closes_on_the_way": Episode(
        {0: BASE | LEFT_MCA | {"last_known_well": format_time(-210)}}, CENTRE, {"race": 9},
        {"window_closing"}, options=("--drives", "10", "40", "35")),
    # The same time and drive, but half of it is already done: 210 + 20 + 30 is within 270.
    "window_holds_after_an_earlier_departure": Episode(
        {0: BASE | LEFT_MCA | {"last_known_well": format_time(-190)},
         20: {"departed_at": format_time(0)}},
        CENTRE, {"race": 9}, options=("--drives", "10", "40", "35")),
    # A window that closed long ago is not closing; thrombectomy remains possible.
    "wake_up_stroke": Episode(
        {0: BASE | LEFT_MCA | {"last_known_well": format_time(-600), "on_waking": True}}, CENTRE,
        {"race": 9}),
    # M-D 4 - 5 for an age of 90.
    "ninety_years_old": Episode(
        {0: BASE | LEFT_MCA | {"age": 90, "prior_mrs": 0}}, UNIT, {"madrid_direct": -1},
        reasons=("Only age",)),
    # Instability overrides every scale.
    "becomes_unstable": Episode(
        {0: BASE | LEFT_MCA, 10: {"unstable": True, "sbp": 70, "spo2": 85}}, "nearest_hospital",
        {"race": 9}, {"low_pressure", "low_spo2"}),
}
# fmt: on
