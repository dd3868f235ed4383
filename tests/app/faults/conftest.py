import pytest

from tests.app.faults import tablet_driver
from tests.app.faults.tablet_driver import TabletDriver


@pytest.fixture
def tablet(qapp, tmp_path, monkeypatch):
    tablet = TabletDriver(tmp_path, monkeypatch)
    yield tablet
    tablet.close()
    tablet.assert_no_errors()


@pytest.fixture
def wait_until(qtbot):
    return tablet_driver.wait_until
