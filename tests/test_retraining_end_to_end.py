"""End-to-end test from synthetic cases on two tablets to an installed, retrained model."""

from datetime import timedelta
from functools import partial

import pandas as pd
import pytest

from app.pages.audit.measures import TRIAGE_METRICS, create_unanswered_measure
from app.session.workspace import Workspace
from app.storage.key_store import FileKeyStore
from app.window.main_window import MainWindow
from ingest.cases.events import Answered, DestinationDecided
from ingest.core.times import get_current_time
from ingest.forms import parse_form
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from training.cli import main as train
from training.data.simulation.patients import simulate_patients
from training.data.simulation.writers import to_frame

pytestmark = pytest.mark.slow

PATIENT_COUNT = 260
ANSWERS = ("age", "sex", "sbp", "dbp", "face", "gaze", "commands", "language", "neglect")
LIMBS = ("arm_left", "arm_right", "leg_left", "leg_right")


@pytest.fixture
def create_workspace(tmp_path):
    workspaces = []

    def create(name):
        workspace = Workspace(data_directory=tmp_path / name, key_store=FileKeyStore())
        workspace.update_settings(language="en", export_directory=str(tmp_path / "usb"))
        workspaces.append(workspace)
        return workspace

    (tmp_path / "usb").mkdir()
    yield create
    for workspace in workspaces:
        workspace.close()


def record_cases(workspace, patients):
    """Record each patient with the protocol's destination. Return the LVO patients' ones."""
    lvo_destinations = []
    for patient in patients.to_dict("records"):
        workspace.clock = partial(pd.Timestamp.to_pydatetime, patient["seen"])
        answers = {name: patient[name] for name in ("id", *ANSWERS, *LIMBS) if name in patient}
        workspace.start_new_case()
        workspace.add_event(Answered(dict(parse_form(answers)), at=workspace.clock()))
        kind = workspace.triage.destination.kind.replace("undecided", "stroke_unit")
        workspace.add_event(DestinationDecided(kind, at=workspace.clock()))
        lvo_destinations += [kind] if patient["diagnosis"] == "lvo" else []
    workspace.clock = get_current_time
    workspace.start_new_case()
    return lvo_destinations


def test_exported_cases_retrain_an_installable_model(create_workspace, qtbot, tmp_path):
    def wait_for_text(window, text):
        qtbot.waitUntil(lambda: text in collect_text(get_topmost_widget(window)), timeout=120_000)

    usb_directory = tmp_path / "usb"
    cohort, output_directory = tmp_path / "cohort.csv", tmp_path / "run"
    patients = to_frame(simulate_patients(PATIENT_COUNT, seed=3, with_missing=False))
    patients["id"] = [f"P{index}" for index in range(PATIENT_COUNT)]
    patients["seen"] = [
        get_current_time() - timedelta(days=400 - index) for index in range(PATIENT_COUNT)
    ]
    patients["date"] = [f"{seen:%Y-%m-%d}" for seen in patients["seen"]]
    windows = []
    patients[["id", "date", "diagnosis"]].to_csv(usb_directory / "hospital.csv", index=False)

    for index, name in enumerate(("first", "second")):
        workspace = create_workspace(name)
        # An open window would rebuild its form for each case, so it opens afterwards.
        lvo_destinations = record_cases(workspace, patients[index::2])
        qtbot.addWidget(window := MainWindow(workspace))
        windows.append(window)
        window.show()
        window.show_page("audit")
        wait_for_text(window, "No diagnoses yet")
        tap_buttons(window, "Add diagnoses from a table", "hospital.csv")
        wait_for_text(window, f"No case has this patient ID ({PATIENT_COUNT // 2})")
        tap_buttons(window, f"Add diagnoses: {PATIENT_COUNT // 2}")
        wait_for_text(window, "Diagnoses added")
        tap_buttons(window, "Close")
        wait_for_text(window, "Under-triage")
        audit = window.pages["audit"].statistics
        assert audit.compute_estimate(TRIAGE_METRICS[0].create_measure("physician"))[:2] == (
            lvo_destinations.count("stroke_unit"),
            len(lvo_destinations),
        )
        assert audit.compute_estimate(create_unanswered_measure("model")).event_count == 0

        window.show_page("cases")
        wait_for_text(window, "Select all")
        tap_buttons(window, "Select all", "Export", "De-identified", "Save here")
        wait_for_text(window, f"Cases saved: {PATIENT_COUNT // 2}")
        tap_buttons(window, "Close")

    key_options = ["--key-file", str(tmp_path / "key")]
    assert train(["cohort", "--cases", str(usb_directory), "--out", str(cohort), *key_options]) == 0
    table = pd.read_csv(cohort)
    for columns in (["diagnosis", "gaze"], ["diagnosis", "arm_left"]):
        assert table.value_counts(columns).to_dict() == {
            cell: count for cell, count in patients.value_counts(columns).items() if count
        }
    quick_options = ["--effort", "quick", "--jobs", "1", "--name", "ours"]
    assert train(["triage", str(cohort), "--out", str(output_directory), *quick_options]) == 0

    window, workspace = windows[0], windows[0].workspace
    window.open_path(output_directory / "model.ictus")
    wait_for_text(window, "Sensitivity for LVO")
    tap_buttons(window, "Install")
    lvo_probabilities = []
    for severity in (0, 1):
        workspace.start_new_case()
        signs = {"gaze": 2, "face": 2, "arm_right": 4, "leg_right": 4, "language": 2, "commands": 2}
        form = dict.fromkeys(LIMBS, 0) | {name: worst * severity for name, worst in signs.items()}
        workspace.add_event(Answered({"age": 72, "sbp": 150, **form}))
        workspace.flush_shown_result()
        assert workspace.case.get_state().setup.model["name"] == "ours"
        lvo_probabilities.append(workspace.triage.estimate.probabilities["lvo"])
    assert lvo_probabilities[0] < 0.25
    assert lvo_probabilities[1] > 2 * lvo_probabilities[0]
    assert workspace.triage.destination.kind == "thrombectomy_centre"
