import base64
import json

import numpy as np
import pytest
from lxml import etree, html

from models.bundle import load_bundle
from training.artifacts import MODEL_FILE, BundleContents, TrainingOutputs, write_outputs
from training.metrics.bootstrap import ConfidenceInterval
from training.report.document import (
    Report,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_cell,
    format_percentage,
)
from training.report.plots import plot_bars

MARKUP = "<b>$x_{$ 痛</b>"


def render_page(*sections, evidence="patients"):
    return html.fromstring(Report(MARKUP, evidence, MARKUP, list(sections)).render_html())


def test_users_text_stays_text_in_tables_and_plots():
    plot = plot_bars({MARKUP: 1.0}, "x", MARKUP)
    page = render_page(
        ReportSection(
            ReportTopic.METHODS, MARKUP, [MARKUP, ReportTable([MARKUP], [[MARKUP]]), plot]
        )
    )
    assert not page.xpath("//b") and page.xpath("//td/text()") == [MARKUP]
    assert MARKUP in etree.fromstring(base64.b64decode(plot.svg_base64)).itertext()


def test_sections_come_in_tripod_order_however_they_were_added():
    page = render_page(
        *(ReportSection(topic, "title", ["text"]) for topic in reversed(ReportTopic))
    )
    assert page.xpath("//h2/text()") == [
        *("Summary", "Methods", "Participants", "Model development"),
        *("Model performance", "Model updating", "Limitations"),
    ]


def test_simulated_results_are_marked_in_each_heading():
    page = render_page(
        ReportSection(ReportTopic.PERFORMANCE, "ROC", ["text"]), evidence="simulated"
    )
    assert "simulated" in page.xpath("//h3")[0].text_content()
    assert "Measured on real patients" not in page.text_content()


def test_small_counts_are_hidden():
    assert [format_cell(count) for count in (0, 1, 4, 5)] == ["0", "<5", "<5", "5"]
    assert [format_percentage(count, 100) for count in (2, 50, 98)] == ["<5%", "50.0%", ">95%"]


def test_a_failed_run_leaves_the_last_runs_files(tmp_path):
    report = Report("Title", "patients", "")
    metrics = {"auc": {"dead": ConfidenceInterval(np.float64(0.7), 0.6, np.nan)}}
    bundle = load_bundle("triage")
    contents = BundleContents(bundle.manifest, bundle.graphs)
    write_outputs(
        tmp_path, TrainingOutputs(report=report, metrics=metrics, bundles={MODEL_FILE: contents})
    )
    expected = (tmp_path / MODEL_FILE).read_bytes()

    class FailingBundle:
        def write(self, path):
            path.write_text("second")
            raise OSError("disk full")

    failing = TrainingOutputs(report=report, metrics={}, bundles={MODEL_FILE: FailingBundle()})
    with pytest.raises(OSError, match="disk full"):
        write_outputs(tmp_path, failing)
    assert (tmp_path / MODEL_FILE).read_bytes() == expected and len([*tmp_path.iterdir()]) == 3
    written = json.loads((tmp_path / "metrics.json").read_text())
    assert written["auc"] == {"dead": {"value": 0.7, "low": 0.6, "high": None}}
