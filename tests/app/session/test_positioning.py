"""Receivers, the live case's positions and their privacy, with the demo town's roads."""

import os
import sys
from datetime import timedelta
from functools import reduce
from operator import xor

import msgspec
import pytest
from hypothesis import given, settings, strategies
from PySide6.QtCore import QBuffer, QDateTime, QObject
from PySide6.QtPositioning import QGeoCoordinate, QGeoPositionInfo, QNmeaPositionInfoSource

from app.handover.fhir import build_fhir_bundle
from app.handover.text import Handover, build_radio_text
from app.session.demo_patients import DEMO_PATIENTS
from app.session.drive_trips import extract_trip
from app.session.positioning.fix import Fix, classify_fix
from app.session.positioning.nmea import NmeaDecoder
from app.session.positioning.receivers import SystemReceiver
from app.session.workspace import Workspace
from app.storage.model_registry import get_region_slot, install_file
from ingest.cases.deidentify import deidentify
from ingest.cases.events import Answered, DestinationDecided, PositionMeasured
from ingest.core.atomic_write import write_atomically
from ingest.core.times import get_current_time
from models.region.paths import DEMO_POSITIONS, DEMO_PROTOCOL_PATH, DEMO_REGION_PATH
from tests.models.example_forms import LEFT_MCA

needs_pty = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def make_sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()


def make_sentences(latitude, longitude, second=0, *, status="A", hdop=1.0, knots=0):
    """Return a GGA and an RMC sentence north and west of 0, with a date in 1999."""
    north, west = divmod(latitude * 60, 60), divmod(-longitude * 60, 60)
    point = f"{north[0]:02.0f}{north[1]:07.4f},N,{west[0]:03.0f}{west[1]:07.4f},W"
    time, quality = f"1200{second:02}.00", int(status == "A")
    return make_sentence(f"GPGGA,{time},{point},{quality},08,{hdop},9,M,0,M,,") + make_sentence(
        f"GNRMC,{time},{status},{point},{knots},90.0,220899,,"
    )


class SteppedClock:
    def __init__(self):
        self.offset = timedelta()

    def __call__(self):
        return get_current_time() + self.offset


@pytest.fixture
def plain_workspace(qapp):
    workspace = Workspace(SteppedClock())
    yield workspace
    workspace.close()


@pytest.fixture
def workspace(plain_workspace, qtbot):
    install_file(DEMO_PROTOCOL_PATH)
    # `install_file` refuses the demo region.
    path = get_region_slot().directory / "000001.ictusregion"
    write_atomically(path, DEMO_REGION_PATH.read_bytes())
    plain_workspace.update_settings(position_source="off")
    plain_workspace.reload_model_and_protocol()
    qtbot.waitUntil(lambda: not plain_workspace.routing.is_loading)
    return plain_workspace


@pytest.fixture
def send_nmea(workspace, qtbot):
    """Return a function that writes to the receiver's pseudo-terminal and waits for `state`."""
    writer, reader = os.openpty()
    workspace.update_settings(position_source="serial", serial_port=os.ttyname(reader))

    def write_and_wait(data, state="good", until=lambda: True):
        os.write(writer, data)

        def has_state():
            workspace.routing.poll_receiver()
            return workspace.routing.status.state == state and until()

        qtbot.waitUntil(has_state)

    yield write_and_wait
    workspace.routing.close()
    os.close(writer)
    os.close(reader)


def add_answers(workspace, values):
    workspace.add_event(Answered(dict(values), at=workspace.clock()))


def count_fixes(case):
    return sum(isinstance(event, PositionMeasured) for event in case.events)


@pytest.mark.parametrize("padding", [b"  ", b"\0"])
def test_padding_after_the_checksum_is_ignored(padding):
    decoder = NmeaDecoder()
    decoder.feed(make_sentences(40.5, -3.25).replace(b"\r", padding + b"\r"), 7)
    assert (decoder.reading.latitude, decoder.reading.longitude) == (40.5, -3.25)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(strategies.binary(max_size=40), strategies.text("0123456789,.-ANWe", max_size=60))
def test_noise_and_split_sentences_do_not_change_a_fix(noise, fields):
    decoder = NmeaDecoder()
    data = make_sentence(f"GPRMC,{fields}") + make_sentence(f"GPGGA,{fields}") + noise
    for byte in data + make_sentences(40.5, -3.25, knots=10):
        decoder.feed(bytes([byte]), 7)
    assert decoder.reading == Fix(40.5, -3.25, 7, 5, pytest.approx(5.144, abs=0.001), 90)


def test_a_corrupt_or_repeated_sentence_does_not_renew_a_fix():
    decoder = NmeaDecoder()
    decoder.feed(make_sentences(40.5, -3.25), 0)
    decoder.feed(make_sentences(40.5, -3.25, 1).replace(b"4030", b"4130"), 20)
    decoder.feed(make_sentences(40.5, -3.25), 20)
    assert decoder.reading.latitude == 40.5
    assert classify_fix(decoder.reading, 20).state == "old"


def test_the_system_receiver_skips_a_cached_position(qapp):
    parent = QObject()
    source = QNmeaPositionInfoSource(QNmeaPositionInfoSource.UpdateMode.RealTimeMode, parent)
    source.setDevice(QBuffer(parent))
    receiver = SystemReceiver(parent, source)
    cached_at = QDateTime.currentDateTimeUtc().addYears(-20)
    for _ in range(2):
        source.positionUpdated.emit(QGeoPositionInfo(QGeoCoordinate(41, -3), cached_at))
    assert receiver.reading.state == "waiting"
    source.positionUpdated.emit(QGeoPositionInfo(QGeoCoordinate(40, -4), cached_at.addSecs(2)))
    receiver.close()
    assert receiver.reading == Fix(40, -4, receiver.reading.measured_at)


@needs_pty
def test_an_unusable_fix_is_named_and_gives_no_drive_time(workspace, send_nmea):
    add_answers(workspace, LEFT_MCA)
    send_nmea(make_sentences(*DEMO_POSITIONS["suburb"], status="V"), "void")
    send_nmea(make_sentences(*DEMO_POSITIONS["suburb"], 1, hdop=50), "imprecise")
    assert workspace.triage.position is None
    send_nmea(make_sentences(40.4, -3.7, 2), "off_map")
    assert workspace.triage.clocks.expected_arrival is None
    assert "off the map" in workspace.triage.route_notes[0]


@needs_pty
def test_a_drive_updates_the_arrival_and_leaves_no_trace_in_an_export(workspace, send_nmea):
    send_nmea(make_sentences(*DEMO_POSITIONS["far_village"]))
    assert workspace.triage.position is not None
    assert not workspace.case.events

    add_answers(workspace, LEFT_MCA)
    workspace.add_event(DestinationDecided("thrombectomy_centre", "Hospital Central"))
    add_answers(workspace, {"departed_at": workspace.clock()})
    scene_minutes, case = workspace.triage.clocks.drive_minutes, workspace.case
    assert count_fixes(case) == 1

    send_nmea(make_sentences(40, -20, status="V"), "void")
    workspace.clock.offset = timedelta(minutes=25)
    send_nmea(
        make_sentences(*DEMO_POSITIONS["suburb"], 1),
        until=lambda: workspace.triage.clocks.drive_minutes < scene_minutes / 2,
    )
    assert workspace.triage.transport.option.hospital.name == "Hospital Central"
    add_answers(workspace, {"arrived_at": workspace.clock()})
    assert extract_trip(workspace.case) == (scene_minutes, pytest.approx(25, abs=0.5))

    workspace.flush_shown_result()
    exported = msgspec.json.encode(deidentify(case).events).decode()
    for text in ("latitude", "40.1885", "Hospital Central", "hospital_minutes"):
        assert text in msgspec.json.encode(case.events).decode()
        assert text not in exported

    workspace.clock.offset = timedelta(minutes=40)
    fix_count = count_fixes(case)
    workspace.routing.poll_receiver()
    assert count_fixes(case) == fix_count


@needs_pty
def test_an_entered_position_overrides_gps_until_it_is_undone(workspace, send_nmea):
    add_answers(workspace, LEFT_MCA)
    workspace.routing.set_position(*DEMO_POSITIONS["far_village"])
    send_nmea(make_sentences(*DEMO_POSITIONS["suburb"]))
    assert workspace.triage.position.point.source == "map"
    workspace.undo_last_entry()
    assert workspace.triage.position.point.source == "gps"


def test_the_next_patient_inherits_no_position(workspace):
    workspace.routing.set_position(*DEMO_POSITIONS["far_village"])
    assert workspace.triage.position.point.hospital_minutes
    workspace.start_new_case()
    assert workspace.triage.position is None


def test_a_moved_hospital_loses_its_drive_time(workspace, tmp_path):
    workspace.routing.set_position(*DEMO_POSITIONS["suburb"])
    path = tmp_path / "moved.toml"
    path.write_text(DEMO_PROTOCOL_PATH.read_text().replace("40.0054", "40.05"))
    install_file(path)
    workspace.reload_model_and_protocol()
    assert workspace.triage.ranking.find("Hospital Central").minutes is None
    assert workspace.triage.ranking.find("Hospital del Puerto").minutes > 0
    assert "does not match" in workspace.routing.banner


def test_only_a_demo_patient_is_in_the_demo_town(plain_workspace):
    workspace = plain_workspace
    workspace.open_demo_patient(DEMO_PATIENTS["occlusion"])
    handover = Handover(workspace.triage, workspace.state, fictional=True)
    assert "Hospital Central" in build_radio_text(handover)
    assert "Expected arrival" in build_radio_text(handover)
    assert b'"proposed_destination"' in build_fhir_bundle(handover)
    workspace.start_new_case()
    add_answers(workspace, LEFT_MCA)
    assert (workspace.routing.region, workspace.triage.protocol.hospitals) == (None, ())
