import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from ingest.core.errors import InputError
from ingest.tables import read_table
from models.bundle import BATCH_ROWS, list_bundled_names, load_bundle, read_manifest
from models.estimate import estimate
from models.inference.graph_inputs import add_derived_columns
from models.inference.table_encoding import encode_inputs, encode_levels
from models.manifest import DerivedColumn, ModelInput, Recalibration
from tests.models.bundle_builders import (
    build_columns,
    build_logistic_graph,
    edit_bundle_file,
    write_two_variant_bundle,
)

NAN = np.nan


@pytest.fixture
def toy_bundle(tmp_path):
    return write_two_variant_bundle(tmp_path / "toy.ictus")


def test_each_patient_gets_the_last_variant_that_applies(toy_bundle):
    columns = build_columns(age=[60, 60, 80, NAN], arm_left=[NAN, 2, 2, 2], ward=[1, 0, 1, 1])
    prediction = toy_bundle.predict(columns)
    assert prediction.variant.tolist() == [0, 1, 1, -1]
    np.testing.assert_allclose(prediction.probabilities[:, 1], expit([0, 0, 3, NAN]), atol=1e-6)
    assert prediction.uncertain.tolist() == [False, False, True, True]


def test_many_batches_keep_their_order(toy_bundle):
    age = np.linspace(20, 90, 3 * BATCH_ROWS + 7)
    dead = toy_bundle.predict({"age": age}).probabilities[:, 1]
    np.testing.assert_allclose(dead, expit(0.05 * age - 3), atol=1e-6)


def test_no_patients_give_no_rows(toy_bundle):
    assert toy_bundle.predict({"age": np.empty(0)}).probabilities.shape == (0, 2)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("first", [0, 0, 3, 1, NAN]),
        ("worse", [0, 2, 3, 3, NAN]),
        ("min", [0, NAN, NAN, 1, NAN]),
        ("sum", [0, NAN, NAN, 4, NAN]),
        ("present", [0, NAN, 1, 1, NAN]),
    ],
)
def test_derived_columns(rule, expected):
    columns = build_columns(a=[0, 0, NAN, 1, NAN], b=[0, NAN, 3, 3, NAN])
    derived = add_derived_columns(columns, [DerivedColumn("c", rule, ("a", "b"), at_least=2)])
    np.testing.assert_array_equal(derived["c"], expected)


def test_a_regional_case_mix_multiplies_the_odds(toy_bundle):
    shifted = estimate(toy_bundle, build_columns(age=60), {"alive": 0.5, "dead": 0.5})
    assert shifted.probabilities["dead"] == pytest.approx(0.8)  # even odds, times (1/1) / (1/4)


def test_a_recalibration_acts_on_the_log_odds(tmp_path):
    bundle = write_two_variant_bundle(
        tmp_path / "a.ictus", recalibration=Recalibration((0, -1), 0.5)
    )
    assert estimate(bundle, build_columns(age=80)).probabilities["dead"] == pytest.approx(
        expit(-0.5)
    )


def test_an_input_outside_the_fitted_range_is_named_and_makes_it_uncertain(toy_bundle):
    assert not estimate(toy_bundle, build_columns(age=20)).uncertain
    estimated = estimate(toy_bundle, build_columns(age=9))
    assert estimated.uncertain
    assert estimated.warnings == ("Age 9 is outside what the model was fitted on (20 to 90).",)


def test_a_table_is_encoded_by_the_models_levels_and_other_columns_are_ignored(
    toy_bundle, tmp_path
):
    path = tmp_path / "patients.csv"
    path.write_text("Edad;Ward;sbp\n70;Intensive;high\n71,5;attic;\n", encoding="utf-8")
    columns = toy_bundle.encode(read_table(path))
    np.testing.assert_array_equal([columns["age"], columns["ward"]], [[70, 71.5], [1, NAN]])


def test_text_is_normalized_and_unseen_text_is_not_missing():
    item = ModelInput("cause", kind="text", levels=("fall", "roadtraffic"), other_level=True)
    codes = encode_levels(item, ["Road-traffic", " FALL", "horse", ""])
    np.testing.assert_array_equal(codes, [1, 0, 2, NAN])


def swap_graph(manifest, members, graph):
    members["variant-1.onnx"] = graph
    manifest["variants"][0]["sha256"] = hashlib.sha256(graph).hexdigest()


CORRUPTIONS = {
    "checksum is wrong": lambda _, members: members.update({"variant-2.onnx": b"x"}),
    "variant-1.onnx": lambda _, members: members.pop("variant-1.onnx"),
    "cannot be run": lambda manifest, members: swap_graph(manifest, members, b"not a graph"),
    "known answers": lambda manifest, members: swap_graph(
        manifest, members, build_logistic_graph([0.05], -2.99).SerializeToString()
    ),
    "no longer gives": lambda manifest, _: manifest["variants"][1]["columns"].reverse(),
    "gives its known": lambda manifest, _: manifest.update(known_answers=[]),
    "unknown columns": lambda manifest, _: manifest["inputs"].pop(),
    "evidence": lambda manifest, _: manifest.update(evidence="trust me"),
    "must be diagnoses": lambda manifest, _: manifest.update(task="triage"),
    "window": lambda manifest, _: manifest.update(feature_window_minutes=30),
    "newer format 3": lambda manifest, _: manifest.update(format_version=3, inputs="changed"),
    "manifest.json": lambda _, members: members.update({"manifest.json": b"\xff{"}),
    "damaged": lambda _, members: members.update({"manifest.json": b'{"a":' + b"[" * 10**5}),
}


@pytest.mark.parametrize("cause", CORRUPTIONS)
def test_a_damaged_bundle_is_refused_in_one_line(toy_bundle, cause, capfd):
    edit_bundle_file(toy_bundle.path, CORRUPTIONS[cause])
    with pytest.raises(InputError, match=cause) as error_info:
        load_bundle(toy_bundle.path)
    assert str(error_info.value).startswith(str(toy_bundle.path))
    assert capfd.readouterr().err == ""


def test_a_flipped_bit_or_truncation_never_changes_a_prediction(toy_bundle):
    original, rng = toy_bundle.path.read_bytes(), np.random.default_rng(0)
    columns = build_columns(age=[60, 80], arm_left=[NAN, 2], ward=[1, 1])
    rejected_count = 0
    for offset in rng.integers(len(original), size=60):
        flipped = original[:offset] + bytes([original[offset] ^ 4]) + original[offset + 1 :]
        for content in (flipped, original[:offset]):
            toy_bundle.path.write_bytes(content)
            try:
                result = load_bundle(toy_bundle.path).predict(columns).probabilities
            except InputError:
                rejected_count += 1
            else:
                np.testing.assert_array_equal(result, toy_bundle.predict(columns).probabilities)
    assert rejected_count > 100


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(InputError, match=r"trige: is neither .*triage"):
        load_bundle("trige")


@pytest.mark.parametrize("name", list_bundled_names())
def test_every_bundled_model_loads_and_describes_itself(name):
    manifest = load_bundle(name).manifest
    assert manifest == read_manifest(name)
    assert manifest.name == name
    assert manifest.population


def test_the_version_1_sample_still_opens():
    bundle = load_bundle(Path(__file__).parent / "samples" / "bundle-v1.ictus")
    result = estimate(bundle, build_columns(age=80, arm_right=1, ward=0))
    assert result.probabilities["dead"] == pytest.approx(expit(1))


def test_an_estimate_loads_no_heavy_library_and_has_telemetry_off():
    script = (
        "import os, sys; from models.bundle import load_bundle; import models.estimate;"
        "load_bundle('triage'); assert os.environ['ORT_DISABLE_TELEMETRY'] == '1';"
        "assert not {'pandas', 'scipy', 'sklearn', 'onnx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_models_own_column_is_not_checked_as_the_field_of_that_name(tmp_path):
    (tmp_path / "t.csv").write_text("arm_left,grip\n3,27.5\n")
    columns = encode_inputs(
        [ModelInput("arm_left"), ModelInput("[grip]")], read_table(tmp_path / "t.csv")
    )
    assert (columns["arm_left"][0], columns["[grip]"][0]) == (3, 27.5)
