"""From a table with the Madrid study's columns to a bundle and its report. Patients are made up."""

import numpy as np
import pandas as pd
import pytest

from ingest.features import observe
from models.estimate import estimate
from models.explain import explain
from models.triage.examination_check import check_examination_use
from tests.training.command_runner import TrainingCommandRun
from training.cli import main

MAPPING = """\
[columns]
ICTUS_PUNTUACION = "madrid_direct"
[codes.ICTUS_HEMIPARESIA]
1 = "no"
2 = "yes"
[study]
eligibility = "Stroke codes <b>only</b>."
"""
NORMAL = dict.fromkeys(("arm_left", "leg_left", "arm_right", "leg_right", "gaze", "commands"), 0)
NORMAL |= {"unaware_of_weakness": False, "unaware_of_arm": False, "age": 70, "sbp": 150}
SEVERE = NORMAL | {"arm_right": 4, "leg_right": 4, "gaze": 2, "commands": 2}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("coarse"), np.random.default_rng(0)
    diagnosis = np.repeat(["lvo", "ischemic_no_lvo"], 80)
    totals = rng.binomial(4, np.where(diagnosis == "lvo", 0.7, 0.2))
    forms = pd.DataFrame(
        {
            "CIPA": [f"P{n}" for n in range(160)],
            "EDAD": rng.integers(50, 85, 160),
            "ICTUS_PUNTUACION": totals,
            "ICTUS_HEMIPARESIA": 1 + (totals > 0),
            "diagnosis": diagnosis,
            "simulated": True,
        }
    )
    pd.concat([forms, forms[:7], forms[:6].assign(CIPA="")]).to_csv(
        directory / "f.csv", index=False
    )
    (directory / "m.toml").write_text(MAPPING)
    table, output_directory = directory / "cohort.csv", directory / "out"
    inputs = [f"--forms={directory}/f.csv", f"--mapping={directory}/m.toml"]
    assert main(["cohort", *inputs, f"--key-file={directory}/key", f"--out={table}"]) == 0
    # On such a table, `update` runs the whole of `triage`.
    options = [f"--out={output_directory}", "--effort=quick", "--jobs=1"]
    status = main(["update", "triage", str(table), *options])
    return TrainingCommandRun(status, table, output_directory)


def test_the_bundle_responds_to_the_tablets_examination(run):
    bundle = run.bundle

    def predict_lvo(form):
        return estimate(bundle, observe(form).columns).probabilities["lvo"]

    assert check_examination_use(bundle) is None
    assert predict_lvo(SEVERE) > 0.7 and predict_lvo(NORMAL) < 0.3
    recorded = {"age": 70, "sbp": 150, "madrid_direct": 4, "hemiparesis": True}
    assert predict_lvo(SEVERE) == pytest.approx(predict_lvo(recorded))
    assert explain(bundle, observe(SEVERE).columns, "lvo").raising


def test_update_refits_and_compares_with_no_model_that_cannot_read_the_table(run):
    assert (run.status, run.metrics["strategy"], run.metrics["patients"]) == (0, "refit", 160)
    assert "model_in_use" not in run.metrics["differences"]
    assert run.metrics["verdict"] == "keep" and "fewer diagnoses" in run.metrics["reasons"][0]
    assert run.page.xpath("//h3")[0].text_content().startswith("Verdict: keep")


def test_the_report_starts_from_the_raw_records(run):
    rows = [[cell.text_content() for cell in row] for row in run.page.iter("tr")]
    counts = {row[0]: row[1:] for row in rows}
    assert counts["Forms read"] == ["173"]
    assert counts["Forms merged: another record of the same visit"] == ["7"]
    assert counts["Analysed"] == ["160"]
    text = run.page.text_content()
    assert "Stroke codes <b>only</b>." in text and "Reference standard: not stated" in text
    assert "Table 1" in text and "Model specification" in text
