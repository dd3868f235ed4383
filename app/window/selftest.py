"""Runs a demo case through the real window, and exercises each lazily imported library."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path

import numpy as np
from PySide6.QtGui import QImage
from PySide6.QtPositioning import QGeoPositionInfoSource
from PySide6.QtWidgets import QApplication

from app.formatting import format_percent
from app.handover.fhir import build_fhir_bundle
from app.handover.pdf import render_handover_pdf
from app.handover.qr import render_qr_image
from app.handover.text import Handover, build_radio_text
from app.i18n import localise, tr
from app.result.explanation_worker import get_target_class
from app.session import reader_process
from app.session.demo_patients import DEMO_PATIENTS
from app.session.imported_recording import ImportedRecording
from app.session.positioning.demo_town import move_to_demo_town
from app.session.positioning.fix import Fix
from app.session.positioning.nmea import NmeaDecoder
from app.session.positioning.receivers import list_serial_ports
from app.session.workspace import Workspace
from app.storage.case_store import CaseStore
from app.storage.key_store import FileKeyStore, create_system_key_store
from app.widgets.fonts import ICON_FONT_FILE, TYPEFACE_FILE, load_font_family
from app.widgets.map_view import MapView
from app.window.main_window import MainWindow
from app.window.page_registry import PAGES
from ingest.core.atomic_write import write_atomically
from ingest.ecg.beats import detect_beats
from ingest.monitors import read_export
from ingest.tables import read_table
from ingest.trust.keys import generate_service_keys
from ingest.trust.signatures import create_signature
from models.triage.protocol import load_protocol
from models.triage.protocol_writer import encode_protocol

_TIMEOUT_SECONDS = 30
_SAMPLE_AECG = b"""\
<AnnotatedECG xmlns="urn:hl7-org:v3">
<effectiveTime><center value="20260101100000"/></effectiveTime>
<component><series><component><sequenceSet>
<component><sequence><code code="TIME_RELATIVE"/><value>
<head value="0" unit="s"/><increment value="0.002" unit="s"/>
</value></sequence></component>
<component><sequence><code code="MDC_ECG_LEAD_I"/><value>
<origin value="0" unit="uV"/><scale value="5" unit="uV"/><digits>100 200 -100</digits>
</value></sequence></component>
</sequenceSet></component></series></component></AnnotatedECG>"""


class CheckFailedError(Exception):
    """A self-test check failed. The message describes the failure."""


def run_selftest(data_directory: Path) -> str | None:
    """Run the checks, printing a line for each, and return the first failure's message or None.

    `data_directory` holds the test's case store, and must not be the user's data directory.
    """
    errors: list[BaseException] = []
    # Qt passes an exception in a slot to this hook and continues.
    previous_hook, sys.excepthook = sys.excepthook, lambda kind, error, trace: errors.append(error)
    check_name = "start"
    try:
        with closing(
            Workspace(data_directory=data_directory, key_store=FileKeyStore())
        ) as workspace:
            window = MainWindow(workspace)
            for check_name, check in _CHECKS.items():
                check(window)
                if errors:
                    break
                print(f"ok: {check_name}")
    except Exception as error:
        errors.append(error)
    finally:
        sys.excepthook = previous_hook
    return f"{check_name}: {str(errors[0]) or type(errors[0]).__name__}" if errors else None


def _require(condition: object, failure_message: object) -> None:
    if not condition:
        raise CheckFailedError(failure_message)


def _wait_until(condition: Callable[[], object], failure_message: str) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline:
        QApplication.processEvents()
        time.sleep(0.005)
    _require(condition(), failure_message)


def _check_window(window: MainWindow) -> None:
    workspace = window.workspace
    problem = workspace.protocol_problem or workspace.bundle_problem
    _require(not problem, problem)
    window.show()
    _wait_until(lambda: workspace.monitor_controller, "it was never drawn")


def _check_fonts(window: MainWindow) -> None:
    for file, expected_family in ((TYPEFACE_FILE, "inter"), (ICON_FONT_FILE, "lucide")):
        family = load_font_family(file)
        _require(family.lower().startswith(expected_family), f"{family} is not {expected_family}")


def _check_demo_case(window: MainWindow) -> None:
    workspace, panel = window.workspace, window.assessment.result_panel
    workspace.open_case(DEMO_PATIENTS["occlusion"].build_case(workspace.clock()))
    triage = workspace.triage
    _require(triage.scales["race"].min == 8, "RACE is not 8")
    expected_destination = localise(triage.destination.label)
    _require(
        panel.destination_card.destination_label.text() == expected_destination,
        "the destination is not shown",
    )
    probabilities = triage.estimate.probabilities or {}
    _require(abs(sum(probabilities.values()) - 1) < 1e-3, "the model gave no probabilities")
    expected_probability = format_percent(probabilities[get_target_class(triage)])
    _require(
        panel.prediction_panel.probability_label.text() == expected_probability,
        "the probability is not shown",
    )
    _wait_until(lambda: panel.explanation_worker.advice, "the explanation never came")


def _check_pages(window: MainWindow) -> None:
    for name in ("vitals", "route", "handover", *PAGES, "assessment"):
        window.show_page(name)
        _require(not window.grab().isNull(), f"{name} cannot be drawn")


def _check_handover(window: MainWindow) -> None:
    handover = Handover(window.workspace.triage, window.workspace.state, fictional=True)
    _require(not render_qr_image(build_radio_text(handover)).isNull(), "no QR code")
    _require(render_handover_pdf(handover).startswith(b"%PDF"), "no PDF")
    _require(json.loads(build_fhir_bundle(handover))["resourceType"] == "Bundle", "no FHIR bundle")


def _check_spanish(window: MainWindow) -> None:
    window.workspace.update_settings(language="es")
    is_translated = tr("New patient") != "New patient"
    window.workspace.update_settings(language="en")
    _require(is_translated, "the texts are missing")


def _check_case_store(window: MainWindow) -> None:
    workspace = window.workspace
    window.top_bar.undo_button.click()
    _require(not workspace.store.problem, workspace.store.problem)
    with closing(CaseStore(workspace.data_directory, FileKeyStore())) as reopened_store:
        state = reopened_store.resume_live_case().get_state()
    _require(state.attachment and not state.form, "the case did not reopen as it was")
    # This raises if the credential store is inaccessible.
    create_system_key_store().read_key(workspace.data_directory / "none.db")


def _check_map(window: MainWindow) -> None:
    workspace, patient = window.workspace, DEMO_PATIENTS["occlusion"]
    case = patient.build_case(workspace.clock())
    workspace.open_case(move_to_demo_town(case, patient.scene_name))
    window.show_page("route")
    _wait_until(lambda: any(map(MapView.isVisible, window.findChildren(MapView))), "no map")
    window.grab()  # The first paint starts the rendering.
    _wait_until(
        lambda: not any(view.is_rendering for view in window.findChildren(MapView)),
        "the map was not rendered",
    )


def _check_positioning(window: MainWindow) -> None:
    """Check the receivers' libraries, without opening a port or the location service."""
    decoder = NmeaDecoder()
    decoder.feed(b"$GPGGA,120000,4030.000,N,00345.000,W,1,08,0.9,600.0,M,50.0,M,,*54\r\n", 0)
    fix = decoder.reading
    is_decoded = isinstance(fix, Fix) and (fix.latitude, fix.longitude) == (40.5, -3.75)
    _require(is_decoded, f"a GGA sentence was decoded as {fix}")
    list_serial_ports()
    plugin_names = QGeoPositionInfoSource.availableSources()
    _require(sys.platform != "win32" or "winrt" in plugin_names, "Qt's winrt plugin is missing")


def _check_protocol_writer(window: MainWindow) -> None:
    protocol, path = window.workspace.protocol, window.workspace.data_directory / "protocol.toml"
    write_atomically(path, encode_protocol(protocol))
    _require(load_protocol(path) == protocol, "the protocol changed when it was saved")


def _check_jpeg_plugin(window: MainWindow) -> None:
    path = str(window.workspace.data_directory / "picture.jpg")
    _require(window.top_bar.grab().save(path), "Qt cannot encode a JPEG")
    _require(not QImage(path).isNull(), "Qt cannot decode a JPEG")


def _check_table_reader(window: MainWindow) -> None:
    path = window.workspace.data_directory / "patients.csv"
    write_atomically(path, b"age,gaze\n74,2\n")
    _require(read_table(path).to_columns()["age"].tolist() == [74], "it was misread")


def _check_monitor_reader(window: MainWindow) -> None:
    """Check the reader subprocess: frozen builds start it differently, and fall back silently."""
    path = window.workspace.data_directory / "vitals.csv"
    write_atomically(path, b"time,sbp,dbp\n2026-01-01 10:00,152,84\n")
    imported = reader_process.read_export_in_subprocess(path, waveforms=True)
    _require(
        isinstance(imported, ImportedRecording)
        and imported.recording.readings["sbp"].values.tolist() == [152],
        "it was misread",
    )
    _require(
        reader_process.has_reader_process(),
        "the reader's process did not start, so exports would slow taps",
    )


def _check_resting_ecg_reader(window: MainWindow) -> None:
    path = window.workspace.data_directory / "ecg.xml"
    write_atomically(path, _SAMPLE_AECG)
    (ecg,) = read_export(path, waveforms=True).twelve_leads
    _require(ecg.leads["I"].tolist() == [0.5, 1, -0.5], "it was misread")
    import_module("pydicom")  # Otherwise only a DICOM file loads it.


def _check_signatures(window: MainWindow) -> None:
    keys = generate_service_keys("Self-test")
    signature = create_signature(b"original", "protocol", keys.signing_key)
    _require(signature.is_valid(b"original", "protocol", keys.public), "a valid one was rejected")
    _require(not signature.is_valid(b"altered", "protocol", keys.public), "an invalid one passed")


def _check_beat_detection(window: MainWindow) -> None:
    rate, seconds = 250, 10
    phase = np.arange(rate * seconds) / rate % 1
    beats = detect_beats(np.exp(-(((phase - 0.5) / 0.015) ** 2)), rate)
    _require(len(beats) == seconds, f"{len(beats)} beats found among {seconds}")


_CHECKS: dict[str, Callable[[MainWindow], None]] = {
    "window, model and protocol": _check_window,
    "fonts": _check_fonts,
    "demo case": _check_demo_case,
    "pages": _check_pages,
    "QR code, PDF and FHIR": _check_handover,
    "Spanish": _check_spanish,
    "case store": _check_case_store,
    "map": _check_map,
    "positioning": _check_positioning,
    "protocol writer": _check_protocol_writer,
    "JPEG": _check_jpeg_plugin,
    "table": _check_table_reader,
    "monitor export": _check_monitor_reader,
    "resting ECG": _check_resting_ecg_reader,
    "signatures": _check_signatures,
    "beat detection": _check_beat_detection,
}
