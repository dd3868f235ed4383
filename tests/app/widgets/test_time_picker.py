import time
from datetime import UTC, datetime

import pytest

from app.widgets.time_picker import TimePickerDialog
from tests.app.support.interaction import collect_text, find_button, tap_buttons

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="cannot change the time zone")


@pytest.fixture(autouse=True)
def madrid_time_zone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def open_time_picker(screen, now, on_waking=None):
    submitted = []
    TimePickerDialog(
        screen, "When", submitted.append, lambda: datetime.fromisoformat(now), on_waking
    ).open()
    return submitted


@pytest.mark.parametrize(
    ("now", "taps", "expected_utc"),
    [
        ("2026-01-10T00:10+01:00", ["20 min ago"], (2026, 1, 9, 22, 50)),
        ("2026-01-10T00:10+01:00", [*"2340", "OK"], (2026, 1, 9, 22, 40)),
        ("2026-01-10T09:00+01:00", [*"730", "OK"], (2026, 1, 10, 6, 30)),
        ("2026-01-10T09:00+01:00", ["Yesterday", *"730", "OK"], (2026, 1, 9, 6, 30)),
        # The clocks went forward at 02:00 on 29 March, and back at 03:00 on 25 October.
        ("2026-03-29T03:30+02:00", ["1 h ago"], (2026, 3, 29, 0, 30)),
        ("2026-03-29T08:00+02:00", ["22:00"], (2026, 3, 28, 21, 0)),
        ("2026-10-25T08:00+01:00", ["22:00"], (2026, 10, 24, 20, 0)),
        ("2026-10-25T02:10+01:00", [*"0230", "OK"], (2026, 10, 25, 0, 30)),
    ],
)
def test_times_are_right_across_midnight_and_daylight_saving(screen, now, taps, expected_utc):
    submitted = open_time_picker(screen, now)
    tap_buttons(screen, *taps)
    assert submitted == [datetime(*expected_utc, tzinfo=UTC)]


@pytest.mark.parametrize("taps", [["Today", *"1000"], [*"2500"], [*"860"], [*"12"]])
def test_a_future_or_impossible_time_cannot_be_accepted(screen, taps):
    open_time_picker(screen, "2026-01-10T09:00+01:00")
    tap_buttons(screen, *taps)
    assert not find_button(screen, "OK").isEnabled()


def test_on_waking_gives_no_time_and_asks_for_the_one_before_sleep(screen):
    waking_calls = []
    submitted = open_time_picker(
        screen, "2026-01-10T09:00+01:00", lambda: waking_calls.append(True)
    )
    tap_buttons(screen, "On waking")
    assert (waking_calls, submitted) == ([True], [])
    assert "before sleep" in collect_text(screen)
