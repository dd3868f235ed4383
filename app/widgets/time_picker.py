"""A dialog that selects a past time: relative to now, yesterday evening, or typed as HH:MM."""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from functools import partial

from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLayout, QWidget

from app.formatting import format_duration, format_time_with_age
from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import Card, MessageCard, add_items, create_column, create_grid, create_row
from app.widgets.notices import SectionHeader
from app.widgets.number_pad import BACKSPACE_KEY, create_digit_keys, dispatch_key_event
from app.widgets.segmented_control import SegmentedControl
from ingest.core.times import to_utc

_MINUTES_AGO = (0, 10, 20, 30, 45, 60, 90, 120, 180, 240, 360, 720, 2880, 4320, 10080)
_EVENING_HOURS = (18, 19, 20, 21, 22, 23)


def resolve_clock_time(clock_time: time, now: datetime, days_ago: int | None = None) -> datetime:
    """Return the local datetime of `clock_time` on the date `days_ago` days before `now`.

    If `days_ago` is None, return the latest occurrence that is not after `now`. A time that is
    ambiguous at the end of daylight saving resolves to its first occurrence, so that the time
    since onset is never underestimated.
    """
    if days_ago is None:
        today = resolve_clock_time(clock_time, now, 0)
        return today if to_utc(today) <= to_utc(now) else resolve_clock_time(clock_time, now, 1)
    return datetime.combine(now.astimezone().date() - timedelta(days_ago), clock_time).astimezone()


def _parse_clock_digits(digits: str) -> time | None:
    """Return the time for `digits` in HMM or HHMM format, or None if it is invalid."""
    if len(digits) < 3 or int(digits[:-2]) > 23 or int(digits[-2:]) > 59:
        return None
    return time(int(digits[:-2]), int(digits[-2:]))


class TimePickerDialog(Dialog):
    """Prompts for a past time and passes it to `on_done`; Unknown passes None.

    `clock` returns the current time. If given, `on_waking` is called by an On waking button.
    """

    def __init__(
        self,
        owner: QWidget,
        title: str,
        on_done: Callable[[datetime | None], object],
        clock: Callable[[], datetime],
        on_waking: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(owner, title, width=780)
        self._on_done = on_done
        self._clock = clock
        self._digits = ""
        self._waking_hint = MessageCard(tone="accent")
        self.close_button.setText(tr("Cancel"))
        columns = create_row(
            self._create_preset_buttons(on_waking), self._create_time_keypad(), spacing=20
        )
        columns.setStretch(0, 6)
        columns.setStretch(1, 5)
        add_items(self.body, columns, self._waking_hint)
        self._update_preview()

    def _create_preset_buttons(self, on_waking: Callable[[], object] | None) -> QLayout:
        relative_buttons = [
            Button(
                _format_minutes_ago(minutes),
                partial(self._select_minutes_ago, minutes),
                "option",
                padding=4,
            )
            for minutes in _MINUTES_AGO
        ]
        evening_buttons = [
            Button(f"{hour}:00", partial(self._select_evening_hour, hour), "option")
            for hour in _EVENING_HOURS
        ]
        bottom_row = create_row(Button(tr("Unknown"), lambda: self.finish(self._on_done, None)))
        if on_waking:
            bottom_row.insertWidget(
                0,
                Button(
                    tr("On waking"), lambda: self._record_wake_up_onset(on_waking), icon="sunrise"
                ),
            )
        heading = SectionHeader(tr("Yesterday evening"), "moon")
        return create_column(
            create_grid(relative_buttons, 3, spacing=6),
            heading,
            create_grid(evening_buttons, 3, spacing=6),
            None,
            bottom_row,
        )

    def _create_time_keypad(self) -> QLayout:
        self._digits_label = Label("", "figure", wrap=False)
        self._preview_label = Label("", "small")
        self._day_selector = SegmentedControl([(0, tr("Today")), (1, tr("Yesterday"))])
        self._day_selector.selected.connect(self._update_preview)
        self._ok_button = Button(tr("OK"), self._submit_time, "primary", icon="check")
        display = Card(self._digits_label, self._preview_label, tone="accent", margin=8, spacing=0)
        return create_column(
            display,
            self._day_selector,
            create_digit_keys(self.press_key, ""),
            None,
            self._ok_button,
        )

    def _select_minutes_ago(self, minutes: int) -> None:
        selected_time = to_utc(self._clock()) - timedelta(minutes=minutes)
        self.finish(self._on_done, selected_time.replace(microsecond=0).astimezone())

    def _select_evening_hour(self, hour: int) -> None:
        self.finish(self._on_done, resolve_clock_time(time(hour), self._clock(), 1))

    def _record_wake_up_onset(self, on_waking: Callable[[], object]) -> None:
        on_waking()
        self._waking_hint.set_text_or_hide(
            tr("Noted. Now give the time last seen well before sleep, not the time of waking.")
        )

    def press_key(self, key: str) -> None:
        """Apply `key`: a digit of a 24-hour time or `BACKSPACE_KEY`. Other keys are ignored."""
        if key == BACKSPACE_KEY:
            self._digits = self._digits[:-1]
        elif key.isdecimal() and key.isascii() and len(self._digits) < 4:
            self._digits += key
        self._update_preview()

    def _parse_typed_time(self) -> datetime | None:
        clock_time = _parse_clock_digits(self._digits)
        return (
            None
            if clock_time is None
            else resolve_clock_time(clock_time, self._clock(), self._day_selector.value)
        )

    def _update_preview(self) -> None:
        typed_time, now = self._parse_typed_time(), self._clock()
        padded_digits = self._digits.rjust(4, "-")
        self._digits_label.setText(f"{padded_digits[:2]}:{padded_digits[2:]}")
        self._preview_label.setText(
            format_time_with_age(typed_time, now) if typed_time else tr("Or type a 24-hour time")
        )
        self._ok_button.setEnabled(typed_time is not None and to_utc(typed_time) <= to_utc(now))

    def _submit_time(self) -> None:
        if self._ok_button.isEnabled():
            self.finish(self._on_done, self._parse_typed_time())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        dispatch_key_event(event, self.press_key, self._submit_time)
        super().keyPressEvent(event)


def _format_minutes_ago(minutes: int) -> str:
    return tr("{age} ago", age=format_duration(minutes)) if minutes else tr("Just now")
