"""The two sources of fixes: a serial NMEA receiver, and the Windows location service."""

import math
from typing import Final

from PySide6.QtCore import QDateTime, QIODevice, QObject, QTimer
from PySide6.QtPositioning import QGeoPositionInfo, QGeoPositionInfoSource
from PySide6.QtSerialPort import QSerialPort, QSerialPortInfo

from app.session.positioning.fix import (
    MAX_FIX_AGE_SECONDS,
    UNAVAILABLE,
    VOID,
    WAITING,
    Fix,
    ReceiverStatus,
)
from app.session.positioning.nmea import NmeaDecoder
from ingest.core.times import get_uptime

BAUD_RATES: Final = (4800, 9600, 19200, 38400, 57600, 115200)
_RECONNECT_INTERVAL_MS: Final = 10_000
_UPDATE_INTERVAL_MS: Final = 2000
# Qt's default on Linux, GeoClue, may query a network service.
_SYSTEM_PLUGIN_NAME: Final = "winrt"


def list_serial_ports() -> list[tuple[str, str]]:
    """Return the name and description of each serial port."""
    return [(port.portName(), port.description()) for port in QSerialPortInfo.availablePorts()]


class SerialReceiver(QObject):
    """Reads NMEA from `port_name`, and reconnects after the receiver is unplugged."""

    def __init__(self, parent: QObject, port_name: str, baud_rate: int) -> None:
        super().__init__(parent)
        self._decoder = NmeaDecoder()
        self._has_new_data = False
        self._port = QSerialPort(port_name, self)
        self._port.setBaudRate(baud_rate)
        self._port.readyRead.connect(self._read_available)
        self._port.errorOccurred.connect(self._handle_error)
        self._reconnect_timer = QTimer(self, interval=_RECONNECT_INTERVAL_MS)
        self._reconnect_timer.timeout.connect(self._reopen_silent_port)
        self._reconnect_timer.start()
        self._reopen_silent_port()

    @property
    def reading(self) -> Fix | ReceiverStatus:
        """The latest fix, or the reason why there is none."""
        return self._decoder.reading if self._port.isOpen() else UNAVAILABLE

    def close(self) -> None:
        """Release the port."""
        self._reconnect_timer.stop()
        self._port.close()

    def _reopen_silent_port(self) -> None:
        # Not every driver reports an error when its device is unplugged.
        if self._port.portName() and not (self._port.isOpen() and self._has_new_data):
            self._port.close()
            self._port.open(QIODevice.OpenModeFlag.ReadOnly)
        self._has_new_data = False

    def _read_available(self) -> None:
        self._has_new_data = True
        self._decoder.feed(bytes(self._port.readAll().data()), get_uptime())

    def _handle_error(self, error: QSerialPort.SerialPortError) -> None:
        errors = QSerialPort.SerialPortError
        if error in (errors.ResourceError, errors.ReadError) and self._port.isOpen():
            self._port.close()


class SystemReceiver(QObject):
    """Holds the latest `reading` of `source`, by default the Windows location service."""

    def __init__(self, parent: QObject, source: QGeoPositionInfoSource | None = None) -> None:
        super().__init__(parent)
        self._source = source or QGeoPositionInfoSource.createSource(_SYSTEM_PLUGIN_NAME, self)
        self._timestamp: QDateTime | None = None
        self.reading: Fix | ReceiverStatus = WAITING if self._source else UNAVAILABLE
        if self._source:
            self._source.positionUpdated.connect(self._store_fix)
            self._source.errorOccurred.connect(self._handle_error)
            self._source.setUpdateInterval(_UPDATE_INTERVAL_MS)
            self._source.startUpdates()

    def close(self) -> None:
        """Stop the updates."""
        if self._source:
            self._source.stopUpdates()

    def _store_fix(self, info: QGeoPositionInfo) -> None:
        if not info.isValid():
            self.reading = VOID
            return
        # The service may return a cached position. Its date may be wrong, so a fix also counts
        # as new if its timestamp differs from the previous one.
        previous, self._timestamp = self._timestamp, info.timestamp()
        if previous is None:
            if abs(self._timestamp.secsTo(QDateTime.currentDateTimeUtc())) > MAX_FIX_AGE_SECONDS:
                return
        elif previous == self._timestamp:
            return
        attributes = QGeoPositionInfo.Attribute
        accuracy, speed, course = (
            value if math.isfinite(value := info.attribute(name)) else None
            for name in (
                attributes.HorizontalAccuracy,
                attributes.GroundSpeed,
                attributes.Direction,
            )
        )
        point = info.coordinate()
        self.reading = Fix(
            point.latitude(), point.longitude(), get_uptime(), accuracy, speed, course
        )

    def _handle_error(self, error: QGeoPositionInfoSource.Error) -> None:
        if error == QGeoPositionInfoSource.Error.UpdateTimeoutError:
            self.reading = VOID
        elif error != QGeoPositionInfoSource.Error.NoError:
            self.reading = UNAVAILABLE
