"""Recognising a bundle's training rows in another table, without revealing any of them."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from ingest.tables import read_table
from models.bundle import load_bundle
from models.manifest import Manifest, ModelInput, Variant
from tests.training.command_runner import run_training_command, simulate_cohort
from training.data.cohort.privacy import Pseudonymizer
from training.data.row_filter import build_filter, combine_hashes, estimate_shared_rows, hash_cells
from training.export.writer import write_bundle
from training.provenance import (
    PATIENT_DIGESTS_KEY,
    ROW_FILTERS_KEY,
    add_row_fingerprints,
    detect_overlap,
)

pytestmark = pytest.mark.usefixtures("lean")
TRAINING, FRESH = (
    simulate_cohort(600, seed=41, simulated=False),
    simulate_cohort(900, seed=42, simulated=False),
)


def save_table(frame, directory, **options):
    frame.to_csv(directory / "rows.csv", index=False, **options)
    return read_table(directory / "rows.csv")


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    table = save_table(TRAINING, tmp_path_factory.mktemp("training"))
    return add_row_fingerprints(replace(load_bundle("triage").manifest, evidence="patients"), table)


@pytest.mark.parametrize(
    ("frame", "shared_count"),
    [
        (TRAINING[1:], 599),
        (TRAINING[::2], 300),
        (TRAINING[:25], 25),
        (pd.concat([FRESH[:540], TRAINING[:60]]), 60),
        (pd.concat([FRESH, TRAINING]).sample(frac=1, random_state=0), 600),
        (TRAINING[5:].assign(id=range(595), diagnosis="lvo"), 595),
        (TRAINING[5:].drop(columns="age"), 595),
        (TRAINING[5:].drop(columns="gaze"), 595),
    ],
)
def test_shared_rows_are_found_and_counted(manifest, tmp_path, frame, shared_count):
    overlap = detect_overlap(manifest, save_table(frame, tmp_path, sep=";", decimal=","))
    assert overlap.is_found
    assert overlap.estimated_rows == pytest.approx(shared_count, rel=0.15, abs=20)


@pytest.mark.parametrize("frame", [FRESH, FRESH[:15], FRESH[["id", "age", "sex", "diagnosis"]]])
def test_new_patients_with_the_same_ids_are_not_an_overlap(manifest, tmp_path, frame):
    assert detect_overlap(manifest, save_table(frame, tmp_path)).status == "none"


def test_a_few_training_patients_are_left_out_by_their_pseudonyms(tmp_path, capsys):
    key, bundled = Pseudonymizer(tmp_path / "key"), load_bundle("triage")
    training = TRAINING.assign(id=[key.hash_id(f"old {number}") for number in range(600)])
    fresh = FRESH[:200].assign(id=[key.hash_id(f"new {number}") for number in range(200)])
    fitted = add_row_fingerprints(bundled.manifest, save_table(training, tmp_path))
    assert training["id"][0][1:13] not in str(fitted.provenance)
    model = write_bundle(tmp_path / "m.ictus", fitted, bundled.graphs).path
    later_visit = FRESH[200:201].assign(id=training["id"][9])
    frame = pd.concat([training[:2], fresh, later_visit]).assign(year=[2025, 2026] * 101 + [2026])
    run = run_training_command(["evaluate", model], frame, tmp_path)
    assert run.metrics["patients"] == 200 and list(run.metrics["by_period"]) == ["2025", "2026"]
    assert "fitted on this patient (3 of 203 rows)" in capsys.readouterr().err


def test_no_digest_of_a_guessable_id_is_stored(manifest):
    assert PATIENT_DIGESTS_KEY not in manifest.provenance


def test_evaluate_refuses_to_recalibrate_on_part_of_the_training_rows(manifest, tmp_path, capsys):
    model = write_bundle(tmp_path / "m.ictus", manifest, load_bundle("triage").graphs).path
    assert (
        run_training_command(["evaluate", model], TRAINING[1:], tmp_path, "--recalibrate").status
        == 1
    )
    assert "fitted or recalibrated on patients in this table" in capsys.readouterr().err
    result = run_training_command(["evaluate", model], TRAINING[300:], tmp_path)
    assert (
        result.metrics["fitted_on_this_table"] and "Not a validation" in result.page.text_content()
    )
    assert result.metrics["local_validation"] is None
    assert not list(result.output_directory.glob("*.ictus"))


def test_rows_used_to_recalibrate_count_as_fitted(tmp_path):
    recalibrated = run_training_command(
        ["evaluate", "triage"], FRESH[:300], tmp_path, "--recalibrate"
    ).bundle
    assert recalibrated.manifest.local_validation is None
    assert detect_overlap(recalibrated.manifest, save_table(FRESH[150:450], tmp_path)).is_found
    assert not detect_overlap(recalibrated.manifest, save_table(FRESH[300:], tmp_path)).is_found


def test_a_bundle_without_filters_is_not_declared_free_of_overlap(manifest, tmp_path):
    provenance = {
        key: value for key, value in manifest.provenance.items() if key != ROW_FILTERS_KEY
    }
    old = replace(manifest, provenance=provenance)
    assert detect_overlap(old, save_table(TRAINING[1:], tmp_path)).status == "unknown"
    assert detect_overlap(old, save_table(TRAINING[::-1], tmp_path)).status == "found"


def draw_low_entropy_rows(seed):
    rng = np.random.default_rng(seed)
    columns = {"a": 2, "b": 3, "c": 5, "y": 2}
    frame = pd.DataFrame({name: rng.integers(high, size=500) for name, high in columns.items()})
    return frame.assign(id=range(500), weight=rng.normal(70, 10, 500).round(2))


@pytest.mark.parametrize("extra_columns", [["weight"], ["id"], []])
def test_low_entropy_inputs_are_never_filtered_alone(tmp_path, extra_columns):
    training, fresh = (draw_low_entropy_rows(seed)[[*"abcy", *extra_columns]] for seed in (0, 1))
    model = Manifest(
        name="m",
        version="1",
        task="binary",
        evidence="patients",
        label="y",
        classes=("0", "1"),
        inputs=tuple(map(ModelInput, "abc")),
        variants=(Variant("all", tuple("abc")),),
    )
    model = add_row_fingerprints(model, save_table(training, tmp_path))
    assert all(len(row_filter["columns"]) > 3 for row_filter in model.provenance[ROW_FILTERS_KEY])
    statuses = [
        detect_overlap(model, save_table(frame, tmp_path)).status for frame in (training[1:], fresh)
    ]
    assert statuses == (["found", "none"] if extra_columns else ["unknown", "unknown"])


def hash_rows(rows):
    return {name: hash_cells(name, rows[:, index] * 1.0) for index, name in enumerate("abc")}


def test_enumerating_every_possible_row_does_not_recover_the_table():
    candidates = np.indices((50, 50, 40)).reshape(3, -1).T
    members = np.random.default_rng(0).permutation(len(candidates))[:600]
    row_filter = build_filter(hash_rows(candidates[members]), "abc", np.arange(600))
    bits = np.unpackbits(np.frombuffer(row_filter.bits, np.uint8))
    matches = bits[combine_hashes(hash_rows(candidates), "abc") % np.uint64(len(bits))]
    assert matches.mean() > 0.12 and matches[members].mean() < 0.85
    assert matches[members].sum() / matches.sum() < 0.05
    assert len(msgspec.json.encode(row_filter)) < 2 * len(members)


@pytest.mark.parametrize("edited_columns", ["", "a"])
def test_the_estimate_of_shared_rows_is_unbiased(edited_columns):
    estimates = []
    for seed in range(40):
        training, fresh = np.random.default_rng(seed).integers(1000, size=(2, 600, 3))
        cells = hash_rows(training)
        filters = [build_filter(cells, columns, np.arange(600)) for columns in ("ab", "ac", "bc")]
        mixed = hash_rows(np.vstack([training[:120], fresh[120:]]))
        mixed |= {name: hash_rows(fresh)[name] for name in edited_columns}
        estimates.append(estimate_shared_rows(filters, mixed))
    assert np.mean(estimates) == pytest.approx(120, abs=5)


@pytest.mark.parametrize("level_count", [16, 20, 100])
def test_rows_that_coincide_by_chance_are_not_an_overlap(level_count):
    rng = np.random.default_rng(level_count)
    training = rng.integers(level_count, size=(500, 3))
    filters = [build_filter(hash_rows(training), "abc", np.arange(500))]
    assert estimate_shared_rows(filters, hash_rows(training[1:])) > 400
    for row_count in [10, 100, 1000, 5000] * 15:
        fresh = rng.integers(level_count, size=(row_count, 3))
        assert estimate_shared_rows(filters, hash_rows(fresh)) == 0
