import csv
from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ingest.schema.columns import encode_form
from ingest.schema.field import UNTESTABLE
from ingest.tables import read_table
from models.bundle import load_bundle
from models.estimate import estimate
from training.cli import main
from training.tasks.published.impact_report import read_impact

CORE = {"age": 30, "gcs_motor": 5, "pupils_reactive": 2}
CT = {"marshall": 2, "hypoxia": False, "hypotension": False, "tsah": False, "edh": False}
BLOOD = {"glucose_mmol_l": 8.0, "hb_g_dl": 12.0}


@pytest.fixture(scope="module")
def head_injury():
    return load_bundle("head-injury")


def estimate_form(bundle, form):
    return estimate(bundle, encode_form(form))


@pytest.mark.parametrize(
    ("form", "variant", "dead", "poor"),
    [
        (CORE, "core", 0.1102, 0.1818),
        (CORE | BLOOD | {"marshall": 4}, "core", 0.1102, 0.1818),
        (CORE | CT, "extended", 0.0559, 0.1158),
        (CORE | CT | {"hb_g_dl": 12.0}, "extended", 0.0559, 0.1158),
    ],
)
def test_head_injury_matches_reference_probabilities(head_injury, form, variant, dead, poor):
    actual = estimate_form(head_injury, form)
    assert actual.variant.name == variant
    assert actual.probabilities["dead"] == pytest.approx(dead, abs=5e-5)
    assert 1 - actual.probabilities["favourable"] == pytest.approx(poor, abs=5e-5)


def test_every_coefficient_is_the_published_one(head_injury, real_data):
    with (real_data / "impact" / "coefficients.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.reader(file) if not row[0].startswith("#")]
    table = {name: np.array(values, dtype=float) for name, *values in rows}
    motor = {1: "1_none", 2: "2_extension", 3: "3_abnormal_flexion", 4: "4_normal_flexion"}
    terms = [("gcs_motor", level, f"motor_{name}") for level, name in motor.items()]
    terms += [("gcs_motor", UNTESTABLE, "motor_untestable")]
    terms += [("pupils_reactive", 1, "pupils_one_reactive")]
    terms += [("pupils_reactive", 0, "pupils_none_reactive")]
    marshall = {1: "I", 3: "III_IV", 4: "III_IV", 5: "V_VI", 6: "V_VI"}
    terms += [("marshall", level, f"marshall_{name}") for level, name in marshall.items()]
    terms += [(name, True, name) for name in ("tsah", "edh", "hypoxia", "hypotension")]
    base = table["intercept"] + 30 * table["age_per_year"]
    base += 8 * table["glucose_per_mmol_l"] + 12 * table["hb_per_g_dl"]
    for (model, form), (field, value, term) in product(
        enumerate((CORE, CORE | CT, CORE | CT | BLOOD)), terms
    ):
        variant_index = min(model, 1) if value == UNTESTABLE else model
        dead, _, good = estimate_form(head_injury, form | {field: value}).probabilities.values()
        expected = expit(base + table[term]).reshape(3, 2)[variant_index]
        assert (dead, 1 - good) == pytest.approx(expected, abs=1e-6), (model, term)


def test_missing_motor_score_differs_from_an_untestable_one(head_injury, tmp_path):
    path = tmp_path / "patients.csv"
    path.write_text("age,gcs_motor,pupils_reactive\n30,,2\n30,untestable,2\n30,6,\n", "utf-8")
    dead = head_injury.predict(head_injury.encode(read_table(path))).probabilities[:, 0]
    assert dead == pytest.approx([np.nan, expit(-3.109 + 1.02 + 0.522), np.nan], nan_ok=True)


def test_death_never_exceeds_death_or_unfavourable_outcome(head_injury):
    crossing = {"age": 14, "marshall": 1, "edh": True, "tsah": True, "glucose_mmol_l": 20.0}
    actual = estimate_form(head_injury, CORE | CT | crossing | {"hb_g_dl": 17.0}).probabilities
    assert actual["unfavourable"] == 0
    assert sum(actual.values()) == pytest.approx(1)


@pytest.mark.parametrize("out_of_range", [{"age": 6}, {"gcs": 15}])
def test_a_child_or_a_mild_injury_is_flagged(head_injury, out_of_range):
    actual = estimate_form(head_injury, CORE | out_of_range)
    assert actual.uncertain
    assert "outside what the model was fitted on" in actual.warnings[0]


def test_head_injury_ranks_the_impact_patients(head_injury, real_data):
    columns, dead = read_impact(real_data / "impact")
    core = {name: columns[name] for name in CORE}
    assert roc_auc_score(dead, head_injury.predict(core).probabilities[:, 0]) > 0.76
    assert roc_auc_score(dead, head_injury.predict(columns).probabilities[:, 0]) > 0.80


def test_one_command_rebuilds_head_injury(head_injury, tmp_path):
    assert main(["published", "head-injury", "--out", str(tmp_path)]) == 0
    rebuilt = load_bundle(tmp_path / "model.ictus")
    assert rebuilt.graphs == head_injury.graphs
    assert rebuilt.manifest.inputs == head_injury.manifest.inputs
    assert rebuilt.manifest.evidence == "published"
