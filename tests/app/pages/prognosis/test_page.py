import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject

from app.storage.model_registry import install_file, list_prognosis_slots
from ingest.cases.events import Answered
from ingest.features import observe
from ingest.schema.columns import encode_form
from models.bundle import list_bundled_names, load_bundle
from models.estimate import estimate
from models.manifest import Manifest, ModelInput, Need, Variant
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors, process_events
from training.export.graph_builder import GraphBuilder
from training.export.writer import write_bundle

FORM = {"age": 82, "sex": "male", "sbp": 170, "consciousness": 1, "face": 2, "arm_left": 4}


def install_test_bundle(directory, evidence="patients", title="<b>Ward</b> model"):
    """Install a model with log-odds NIHSS / 10 - 1, plus 2 for a bleed on the 24-hour CT."""

    def build_graph(weights):
        graph = GraphBuilder(len(weights))
        imputed = graph.fill_missing(graph.input, np.zeros(len(weights)))
        log_odds = graph.add_node("Gemm", imputed, np.array(weights)[:, None], [-1.0])
        return graph.build_model(
            {"probabilities": graph.add_complement_column(graph.add_node("Sigmoid", log_odds))}
        )

    manifest = Manifest(
        name="ward",
        version="1",
        task="binary",
        evidence=evidence,
        title=title,
        outcome="Poor outcome",
        classes=("good", "poor"),
        inputs=(
            ModelInput("nihss", low=0, high=30),
            ModelInput("ct_24h", "CT at 24 h", "category", levels=("clear", "bleed")),
        ),
        variants=(
            Variant("admission", ("nihss",), (Need(("nihss",)),), "Admission"),
            Variant("later", ("nihss", "ct_24h"), (Need(("nihss", "ct_24h")),), "24 hours"),
        ),
    )
    install_file(
        write_bundle(
            directory / "m.ictus", manifest, [build_graph([0.1]), build_graph([0.1, 2.0])]
        ).path
    )


def open_prognosis(window, form=FORM, subject=None):
    for name, value in form.items():
        window.workspace.add_event(Answered({name: value}))
    window.workspace.show_page("prognosis", subject)
    process_events()
    return window.pages["prognosis"]


def test_it_shows_the_cases_probability_with_evidence_population_and_reasons(window, qtbot):
    page = open_prognosis(window)
    expected = estimate(load_bundle("stroke-mortality"), encode_form(FORM)).probabilities["dead"]
    assert page.view.result.probability_label.text() == f"{expected * 100:.0f}\N{NO-BREAK SPACE}%"
    qtbot.waitUntil(page.view.result.contributions.isVisible)
    assert "Consciousness" in collect_text(page.view.result.contributions)
    for expected_text in ("Death within 14 days", "Patient evidence", "International Stroke Trial"):
        assert expected_text in collect_text(page)
    assert "1990s care without reperfusion" in collect_text(page)
    assert "Not given: " in collect_text(page)


def test_an_answer_here_changes_neither_the_case_nor_the_triage(window):
    page, workspace = open_prognosis(window), window.workspace
    before = dict(workspace.state.form), workspace.triage
    probability_text = page.view.result.probability_label.text()
    tap_buttons(page.view.form.rows["consciousness"], "Coma")
    assert page.view.result.probability_label.text() != probability_text
    assert (dict(workspace.case.get_state().form), workspace.triage) == before
    workspace.add_event(Answered({"age": 60}))
    assert (page.view.answers["age"], page.view.answers["consciousness"]) == (60, 3)
    workspace.add_event(Answered({"consciousness": 0}))
    assert page.view.answers["consciousness"] == 0


def test_a_new_patient_starts_empty_and_gets_no_probability(window):
    tap_buttons(open_prognosis(window).view.form.rows["language"], "Mute")
    window.workspace.start_new_case()
    page = open_prognosis(window, {})
    assert page.view.answers == {}
    assert "Too little to go on" in collect_text(page)
    assert "%" not in collect_text(page)


def test_the_form_is_built_from_the_bundle_and_the_latest_time_point_answers(window, tmp_path):
    install_test_bundle(tmp_path)
    page = open_prognosis(window, {"nihss": 10})
    tap_buttons(page, "Model: Stroke mortality", "<b>Ward</b> model")
    assert "Using: Admission" in collect_text(page)
    assert page.view.result.prognosis.probability == pytest.approx(0.5)
    tap_buttons(page, "bleed")
    assert "Using: 24 hours" in collect_text(page)
    assert page.view.result.prognosis.probability == pytest.approx(1 / (1 + np.exp(-2)))
    window.workspace.add_event(Answered({"nihss": 40}))
    assert "outside what the model was fitted on" in collect_text(page)
    assert "Uncertain" in collect_text(page)


def test_a_model_installed_after_a_rollback_replaces_the_one_shown(window, tmp_path):
    install_test_bundle(tmp_path, title="Withdrawn")
    tap_buttons(open_prognosis(window, {"nihss": 10}), "Model: Stroke mortality", "Withdrawn")
    list_prognosis_slots()[-1].roll_back()
    install_test_bundle(tmp_path, title="Corrected")
    assert "Model: Corrected" in collect_text(open_prognosis(window, {}))


def test_a_simulated_bundle_appears_only_in_replay(window, tmp_path):
    install_test_bundle(tmp_path, "simulated", "Made up")
    page = open_prognosis(window, subject={"nihss": 20})
    tap_buttons(page, "Model: Stroke mortality", "Made up")
    assert page.view.answers == {"nihss": 20}
    assert "Simulated evidence" in collect_text(page)
    page = open_prognosis(window, {})
    assert page.view.answers["age"] == FORM["age"]
    tap_buttons(page, "Model: Stroke mortality")
    assert "Made up" not in collect_text(window, include_hidden=True)


def test_a_replayed_patient_does_not_follow_the_live_case(window):
    page = open_prognosis(window, subject=observe({"age": 50, "face": 1}))
    window.workspace.add_event(Answered({"age": 90}))
    assert page.view.answers == {"age": 50, "face": 1}


def test_corrupt_bundle_is_reported_and_the_others_load(window, tmp_path, ictus_home):
    install_test_bundle(tmp_path)
    next(ictus_home.glob("installed/*/*.ictus")).write_bytes(b"torn")
    page = open_prognosis(window)
    assert "000001.ictus" in collect_text(page)
    assert page.view.result.probability_label.text()


@pytest.mark.parametrize("size", SCREEN_SIZES)
def test_every_bundled_model_fits_the_screen(window, size):
    window.resize(*size)
    page = open_prognosis(window, FORM | {"gcs_motor": 5, "pupils_reactive": 2}, None)
    for name in list_bundled_names():
        if name != "triage" and load_bundle(name).manifest.evidence != "simulated":
            page.show_model(name)
            assert find_layout_errors(page) == []


class WindowSpy(QObject):
    def __init__(self):
        super().__init__()
        self.opened = []

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Show and watched.isWidgetType() and watched.isWindow():
            self.opened.append(type(watched).__name__)
        return False


def test_no_model_widget_is_shown_as_a_top_level_window(window, qapp):
    page, spy = open_prognosis(window, subject=FORM), WindowSpy()
    qapp.installEventFilter(spy)
    for name in set(list_bundled_names()) - {"triage"}:
        page.show_model(name)
    qapp.removeEventFilter(spy)
    assert spy.opened == []
