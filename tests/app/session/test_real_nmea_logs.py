"""Real receivers' logs through a pseudo-terminal, against gpsd's decoding of them."""

import json
import os
import sys

import pytest
from PySide6.QtCore import QObject

from app.session.positioning.fix import Fix
from app.session.positioning.receivers import SerialReceiver

LOG_NAMES = ("april6_2019", "bu353-glonass", "bu353s4", "gp-320fw-2019-04-07-coldboot", "mtk-3301")


def read_expected_positions(path):
    lines = path.read_text(encoding="latin-1").splitlines()
    reports = (json.loads(line) for line in lines if line.startswith('{"class":"TPV"'))
    return [(round(r["lat"], 6), round(r["lon"], 6)) for r in reports if "lat" in r]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("name", LOG_NAMES)
def test_a_real_log_gives_only_positions_that_gpsd_reports(name, real_data, qapp):
    log_path = real_data / "nmea" / f"{name}.log"
    writer, reader = os.openpty()
    parent = QObject()
    receiver = SerialReceiver(parent, os.ttyname(reader), 4800)
    positions = []
    for line in log_path.read_bytes().splitlines(keepends=True):
        os.write(writer, line)
        assert receiver._port.waitForReadyRead(5000)
        if isinstance(fix := receiver.reading, Fix):
            positions.append((round(fix.latitude, 6), round(fix.longitude, 6)))
    receiver.close()
    os.close(writer)
    os.close(reader)
    expected = read_expected_positions(log_path.with_suffix(".log.chk"))
    assert set(positions) <= set(expected)
    assert positions[-1:] == expected[-1:]
