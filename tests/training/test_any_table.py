"""Table handling that `binary` and `ordinal` share, for arbitrary column layouts."""

import numpy as np
import pandas as pd
import pytest

from ingest.tables import read_table
from tests.training.command_runner import run_training_command
from training.data.identifiers import encode_patients
from training.estimators.networks import availability

pytestmark = pytest.mark.usefixtures("lean")
ROW_COUNT = 240
FASTEST_OPTIONS = {
    "binary": ("--learner", "logistic"),
    "ordinal": ("--learner", "concise-multinomial"),
}


@pytest.fixture(params=FASTEST_OPTIONS)
def train_model(request, tmp_path):
    def run_on_frame(frame, *options):
        command = request.param
        return run_training_command(
            [command], frame, tmp_path, "--label", "y", *FASTEST_OPTIONS[command], *options
        )

    return run_on_frame


def make_patients(seed, size=ROW_COUNT):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(size, 3)).round(3), columns=["marker", "b", "c"])
    return frame.assign(y=1 * (2 * frame["marker"] + rng.logistic(size=size) > 0))


def count_patients(frame, directory):
    frame.to_csv(directory / "table.csv", index=False)
    return len(set(encode_patients(read_table(directory / "table.csv"))))


def make_conflicting_columns(seed):
    """Under the fields' names: a standard score, kilograms, codes, and the language spoken."""
    rng, frame = np.random.default_rng(seed), make_patients(seed).rename(columns={"marker": "Age"})
    return frame.assign(
        grip=rng.normal(30, 8, ROW_COUNT).round(1),
        sex=rng.choice([1, 2], ROW_COUNT),
        language=rng.choice(["en", "es", "fr"], ROW_COUNT),
        arm_left=rng.integers(5, size=ROW_COUNT),
    )


def test_a_column_with_a_fields_name_but_not_its_values_is_a_column_of_its_own(
    train_model, tmp_path, capsys
):
    run = train_model(make_conflicting_columns(0), "--columns", "age,grip,sex,language,arm_left")
    assert "Age does not hold the values of Ictus's field" in capsys.readouterr().err
    names = {item.name for item in run.bundle.manifest.inputs}
    assert "[age]" in names and not names & {"age", "grip", "sex", "language"}
    evaluation = run_training_command(
        ["evaluate", run.output_directory / "model.ictus"],
        make_conflicting_columns(1),
        tmp_path / "new",
    )
    assert evaluation.metrics["auc"]["1"]["value"] > 0.8


def test_a_hospitals_total_may_differ_from_the_crews_items(train_model):
    rng = np.random.default_rng(2)
    scores = {
        "nihss": rng.integers(20, size=ROW_COUNT),
        "arm_left": rng.integers(5, size=ROW_COUNT),
    }
    run = train_model(make_patients(0).assign(**scores))
    assert run.status == 0 and "as a column of its own, [nihss]" in run.page.text_content()


def test_a_sparse_column_is_kept_when_named(tmp_path):
    frame = make_patients(0)
    frame.loc[frame.index % 5 < 3, "marker"] = np.nan
    options = ("--label", "y", *FASTEST_OPTIONS["binary"])
    assert (
        "missing"
        in run_training_command(["binary"], frame, tmp_path, *options).metrics["left_out"]["marker"]
    )
    assert not run_training_command(
        ["binary"], frame, tmp_path, *options, "--columns", "marker"
    ).metrics["left_out"]


@pytest.mark.parametrize("invalid_ages", [[250], [999] * 30])
def test_a_typo_or_a_missing_code_in_a_true_field_is_still_refused(
    train_model, capsys, invalid_ages
):
    ages = np.random.default_rng(0).integers(30, 90, ROW_COUNT)
    ages[: len(invalid_ages)] = invalid_ages
    assert train_model(make_patients(0).assign(age=ages)).status == 1
    assert "row 2, column age" in capsys.readouterr().err


def test_pasted_rows_without_an_id_do_not_make_noise_look_good(tmp_path):
    noise = make_patients(0, 100).assign(y=np.random.default_rng(1).integers(2, size=100))
    run = run_training_command(
        ["binary"], pd.concat([noise] * 5), tmp_path, "--label", "y", "--learner", "forest"
    )
    assert run.metrics["auc"]["1"]["low"] < 0.5 < run.metrics["auc"]["1"]["high"]
    assert run.bundle.manifest.provenance["patients"] == 100


@pytest.mark.parametrize("name", ["patient_id", "Subject", "record_id", "PatientCode"])
def test_a_patients_own_column_counts_beside_an_id_that_numbers_visits(tmp_path, name):
    frame = make_patients(0).assign(id=range(ROW_COUNT), **{name: np.arange(ROW_COUNT) // 4})
    assert count_patients(frame, tmp_path) == ROW_COUNT // 4


@pytest.mark.parametrize("spelling", ["H{}", "{}"])
def test_a_record_number_is_known_by_its_cells_under_any_header(tmp_path, spelling):
    rng, person = np.random.default_rng(3), np.arange(ROW_COUNT) // 3
    ages = rng.integers(30, 90, ROW_COUNT)[person] + np.arange(ROW_COUNT) % 3 // 2
    numbers = [spelling.format(number) for number in rng.permutation(9000)[person]]
    assert (
        count_patients(make_patients(0).assign(age=ages, expediente=numbers), tmp_path)
        == ROW_COUNT // 3
    )


def test_a_shared_day_or_a_measurement_that_follows_age_links_nobody(tmp_path):
    rng = np.random.default_rng(4)
    ages, days = (
        rng.integers(30, 90, ROW_COUNT),
        [f"day {n}" for n in rng.integers(80, size=ROW_COUNT)],
    )
    frame = make_patients(0).assign(age=ages, shift=days, top_heart_rate=220 - ages)
    assert count_patients(frame, tmp_path) == ROW_COUNT


def test_the_headline_counts_patients_and_not_visits(tmp_path, capsys):
    frame = make_patients(0).assign(patient_id=np.arange(ROW_COUNT) // 2)
    run_training_command(["binary"], frame, tmp_path, "--label", "y", *FASTEST_OPTIONS["binary"])
    assert f"in {ROW_COUNT // 2} patients" in capsys.readouterr().out


def test_spellings_of_yes_and_no_are_two_classes(tmp_path):
    frame = make_patients(0).assign(y=lambda frame: frame["y"].map({0: "No", 1: "Yes"}))
    frame.loc[:20, "y"] = frame.loc[:20, "y"].map({"No": "0", "Yes": "Sí"})
    run = run_training_command(
        ["binary"], frame, tmp_path, "--label", "y", *FASTEST_OPTIONS["binary"]
    )
    assert run.bundle.manifest.classes == ("No", "Yes")
    assert run.bundle.manifest.provenance["patients"] == ROW_COUNT


def test_an_ordered_label_cut_in_two_is_a_leak(tmp_path):
    frame = make_patients(0, 400)
    frame["y"] = pd.qcut(frame["marker"] + frame["b"] + frame.pop("c"), 6, labels=False)
    frame["good"] = 1 * (frame["y"] <= 2)
    run = run_training_command(
        ["ordinal"], frame, tmp_path, "--label", "y", *FASTEST_OPTIONS["ordinal"]
    )
    assert [*run.metrics["left_out"]] == ["good"]


def test_patients_who_merely_gave_the_same_answers_stay_apart(tmp_path):
    rng = np.random.default_rng(0)
    answers = {"age": rng.integers(40, 90, 2000), "subject": rng.choice(["a", "b"], 2000)}
    frame = pd.DataFrame({"id": range(2000), **answers})
    assert count_patients(frame, tmp_path) == 2000


def test_the_training_patients_are_recognised_in_another_order_and_file(
    train_model, tmp_path, capsys
):
    model = train_model(make_patients(0)).output_directory / "model.ictus"
    shuffled = make_patients(0).sample(frac=1, random_state=0).assign(ward="north")
    assert run_training_command(["evaluate", model], shuffled, tmp_path / "same").metrics[
        "fitted_on_this_table"
    ]
    assert "no validation" in capsys.readouterr().err
    new = run_training_command(["evaluate", model], make_patients(1), tmp_path / "new")
    assert not new.metrics["fitted_on_this_table"]


def test_evaluate_names_an_input_that_the_table_lacks(tmp_path, capsys):
    run = run_training_command(
        ["ordinal"], make_patients(0), tmp_path, "--label", "y", *FASTEST_OPTIONS["ordinal"]
    )
    renamed = make_patients(1).rename(columns={"marker": "level"})
    evaluation = run_training_command(
        ["evaluate", run.output_directory / "model.ictus"], renamed, tmp_path / "new"
    )
    assert "no row gives them: marker." in capsys.readouterr().err
    assert "no row gives them: marker." in evaluation.page.text_content()


def test_the_same_seed_gives_the_same_bytes_and_another_seed_another_version(train_model):
    def train_bundle(seed):
        run = train_model(make_patients(0), "--seed", seed)
        return (run.output_directory / "model.ictus").read_bytes(), run.bundle.manifest.version

    first = train_bundle(1)
    assert train_bundle(1) == first
    assert train_bundle(2)[1] != first[1]


def test_a_useless_model_says_so_at_once_and_in_its_bundle(train_model, capsys):
    run = train_model(make_patients(0).drop(columns="marker"))
    assert "better than chance" in capsys.readouterr().err
    assert any("better than chance" in limit for limit in run.bundle.manifest.limits)


def test_an_unknown_outcome_beside_yes_and_no_is_left_out(tmp_path, capsys):
    frame = make_patients(0).assign(y=lambda frame: frame["y"].map({0: "N", 1: "Y"}))
    frame.loc[:6, "y"] = "U"
    run = run_training_command(
        ["binary"], frame, tmp_path, "--label", "y", *FASTEST_OPTIONS["binary"]
    )
    assert run.bundle.manifest.classes == ("N", "Y")
    assert "Left out, as y is U: 7 rows" in capsys.readouterr().err


def test_without_networks_an_ordinal_model_still_sees_every_column(tmp_path, monkeypatch):
    monkeypatch.setattr(availability, "find_spec", lambda name: None)
    rng = np.random.default_rng(5)
    fields = {name: rng.integers(60, 90, ROW_COUNT) for name in ("age", "heart_rate", "spo2")}
    run = run_training_command(
        ["ordinal"], make_patients(0).assign(**fields), tmp_path, "--label", "y"
    )
    assert run.metrics["c_index"]["value"] > 0.8


def test_a_strong_measurement_is_not_taken_for_a_leak_on_a_long_scale(tmp_path):
    frame = make_patients(0, 400)
    frame["y"] = pd.qcut(frame["marker"] + 0.25 * frame.pop("b"), 8, labels=False)
    run = run_training_command(
        ["ordinal"], frame, tmp_path, "--label", "y", *FASTEST_OPTIONS["ordinal"]
    )
    assert not run.metrics["left_out"]
