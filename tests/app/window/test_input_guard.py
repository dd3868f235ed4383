"""A tap aimed at one control never changes another field."""

import itertools
import random
from datetime import timedelta

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtTest import QTest

from app.forms.field_row import FieldRow
from app.widgets.buttons import Button
from app.widgets.dialog import list_open_dialogs
from ingest.cases.events import Answered, ReadingsTyped, RecordingAttached, Undone, UserEntry
from ingest.core.times import to_wall_clock
from ingest.recording import Recording, TimeSeries
from tests.app.support.interaction import collect_text, find_button, get_topmost_widget
from tests.app.support.layout_checks import process_events
from tests.app.support.pointer import Pointer


@pytest.fixture
def pointer(window, monkeypatch):
    return Pointer(window, monkeypatch)


def get_button_positions(window):
    buttons = get_topmost_widget(window.assessment.form).findChildren(Button)
    return {b: b.mapTo(window, QPoint()) for b in buttons if b.isVisible()}


def get_window_area(widget):
    return QRect(widget.mapTo(widget.window(), QPoint()), widget.size())


def find_button_position(window, area):
    """Return a point of `area` that is now over an enabled, unselected button that acts at once."""
    for x, y in itertools.product(range(4, area.width(), 8), range(4, area.height(), 8)):
        button = window.childAt(position := area.topLeft() + QPoint(x, y))
        is_button = isinstance(button, Button) and button.isEnabled()
        if is_button and not (button.isChecked() or button.is_typing_key):
            return position
    pytest.fail(f"no button is within {area}")


@pytest.mark.parametrize("delay", [0.03, 0.2, 0.5, 0.95])
def test_a_second_tap_on_ok_does_not_reach_the_form(window, pointer, delay):
    pointer.tap("Right only", "Does both")
    expected = dict(window.workspace.state.form)
    pointer.tap("Systolic", *"155")
    ok_area = get_window_area(find_button(window, "OK"))
    pointer.tap("OK")
    position = find_button_position(window, ok_area)
    pointer.wait(delay)
    pointer.tap_at(position)
    assert window.workspace.state.form == expected
    assert window.workspace.observation.latest["sbp"][1] == 155
    pointer.wait(1.1)
    pointer.tap_at(position)
    assert window.workspace.state.form != expected


def test_a_touchscreens_taps_are_guarded_like_a_mouses(window, pointer):
    device, position = QTest.createTouchDevice(), pointer.get_position("Partial palsy")
    for delay, expected in ((1.1, {"gaze": 1}), (0.2, {"gaze": 1}), (1.1, {})):
        pointer.wait(delay)
        QTest.touchEvent(window.windowHandle(), device, False).press(0, position).commit()
        QTest.touchEvent(window.windowHandle(), device, False).release(0, position).commit()
        process_events()
        assert window.workspace.state.form == expected


def test_fast_typing_loses_no_digit(window, pointer):
    pointer.tap("Age")
    pointer.tap(*"77", delay=0.15)
    pointer.tap("OK", delay=0.25)
    pointer.tap(*"188", "OK", delay=0.15)
    assert window.workspace.state.form == {"age": 77}
    assert window.workspace.observation.latest["sbp"][1] == 188


def test_a_double_tap_neither_clears_an_answer_nor_answers_the_dialog_it_opens(window, pointer):
    position = pointer.tap("Partial palsy")
    pointer.wait(0.2)
    pointer.tap_at(position)
    assert window.workspace.state.form == {"gaze": 1}
    pointer.tap("History")
    control = window.assessment.form.current_tab.rows["found_at"].control
    pointer.tap(control)
    position = find_button_position(window, get_window_area(control))
    pointer.wait(0.2)
    pointer.tap_at(position)
    assert (window.workspace.state.form, len(list_open_dialogs(window))) == ({"gaze": 1}, 1)


def test_a_dialog_that_opens_by_itself_ignores_a_tap_aimed_at_the_form(window, pointer):
    pointer.tap("Forced deviation")
    pointer.wait(5)
    window.workspace.last_activity_at -= timedelta(hours=2)
    window.workspace.tick()
    assert len(list_open_dialogs(window)) == 1
    pointer.tap("New patient", delay=0.9)
    assert (window.workspace.state.form, len(list_open_dialogs(window))) == ({"gaze": 2}, 1)
    pointer.tap("Same patient")
    assert list_open_dialogs(window) == []


def test_a_banner_moves_no_answer(window):
    expected = get_button_positions(window)
    window.workspace.report_internal_error("RuntimeError")
    assert "Ictus went wrong" in collect_text(window.banners)
    assert get_button_positions(window) == expected


def test_a_dialog_that_grows_moves_no_key(window, pointer):
    pointer.tap("Last well: not known")
    expected = get_button_positions(window)
    pointer.tap("On waking")
    assert "before sleep" in collect_text(window)
    assert get_button_positions(window) == expected


@pytest.mark.parametrize(("tile", "keys"), [("Systolic", "9"), ("Glucose", "1.5")])
def test_typing_and_a_refused_number_move_no_key(window, pointer, tile, keys):
    pointer.tap(tile)
    expected = get_button_positions(window)
    pointer.tap(*keys, "OK")
    assert "Enter a number" in collect_text(window)
    assert get_button_positions(window) == expected


def test_ask_next_ignores_a_tap_aimed_at_its_previous_question(window, pointer):
    ask_next = window.assessment.result_panel.ask_next_button
    position = pointer.get_position(ask_next)
    QTest.mousePress(window.windowHandle(), Qt.MouseButton.LeftButton, pos=position)
    window.workspace.add_event(Answered({"arm_left": 0}))
    QTest.mouseRelease(window.windowHandle(), Qt.MouseButton.LeftButton, pos=position)
    pointer.tap(ask_next, delay=0.3)
    assert list_open_dialogs(window) == []
    pointer.tap(ask_next)
    assert get_topmost_widget(window).title.text() == "Right arm"


def test_an_answer_takes_a_tap_after_scrolling(window, pointer):
    window.assessment.form.current_tab.verticalScrollBar().setValue(100)
    pointer.tap("Does one")
    assert window.workspace.state.form == {"commands": 1}


def test_sixteen_taps_at_a_steady_pace_decide_both_scales(window, pointer):
    """The longest path: left weakness needs both recognition questions. Nothing is scrolled."""
    rows = window.assessment.form.current_tab.rows
    answers = {
        "arm_left": "No lift",
        "leg_left": "Falls",
        "face": "Slight droop",
        "gaze": "Normal",
        "commands": "Does both",
        "unaware_of_weakness": "Admits deficit",
        "unaware_of_arm": "Disowns arm",
    }
    targets = ["Age", *"72", "OK", *"165", "OK", "Left only"]
    targets += [find_button(rows[name], text) for name, text in answers.items()]
    pointer.tap(*targets, delay=0.6)
    scales = window.workspace.triage.scales
    assert (scales["madrid_direct"].min, scales["race"].min, len(targets)) == (2, 5, 16)
    assert scales["madrid_direct"].positive and scales["race"].positive


def choose_target(window, rng):
    """Return a random visible button and a point in it. Answers are many, so they weigh less."""
    window_buttons = [*window.assessment.findChildren(Button), window.top_bar.onset_button]
    buttons = (
        get_topmost_widget(window).findChildren(Button)
        if list_open_dialogs(window)
        else window_buttons
    )
    buttons = [b for b in buttons if b.isEnabled() and not b.visibleRegion().isEmpty()]
    excluded = ("Handover", "Why?", "Import an export", "Watch folder")  # slow, or read the disk
    buttons = [b for b in buttons if b.text() not in excluded]
    weights = [1 if isinstance(b.parent().parent(), FieldRow) else 3 for b in buttons]
    [target] = rng.choices(buttons, weights)
    area = target.visibleRegion().boundingRect()
    point = QPoint(rng.randint(area.left(), area.right()), rng.randint(area.top(), area.bottom()))
    return target, target.mapTo(window, point)


def change_screen_without_tap(window, rng):
    """Apply one of the changes that can occur between aiming a tap and pressing."""
    workspace = window.workspace
    match rng.randrange(5):
        case 0:
            workspace.internal_error = "" if workspace.internal_error else "A banner\nof two lines"
        case 1:  # A low pressure inserts a question with Yes and No into the result panel.
            workspace.add_event(ReadingsTyped({"sbp": rng.choice([80, 150, 230])}))
        case 2:
            times = [to_wall_clock(workspace.clock()) - np.timedelta64(20, "s")]
            readings = {"spo2": TimeSeries.from_unsorted(times, [rng.choice([88, 98])])}
            rhythm = TimeSeries.from_unsorted(times, [rng.choice([0.1, 0.9])])
            workspace.add_event(
                RecordingAttached.from_recording(Recording(readings=readings, rhythm=rhythm))
            )
        case 3:  # The same-patient question opens.
            workspace.last_activity_at -= timedelta(minutes=61)
        case 4:
            workspace.clock.offset += timedelta(minutes=7)
    workspace.refresh()
    process_events()


def get_entries(window):
    case = window.workspace.case
    return case.id, sum(isinstance(event, UserEntry | Undone) for event in case.events)


@pytest.mark.parametrize("seed", range(3))
def test_a_tap_aimed_at_one_control_never_changes_another_field(window, pointer, seed):
    rng = random.Random(seed)
    missed_count = accepted_count = 0

    def tap_and_check(target, position):
        nonlocal missed_count, accepted_count
        is_hit = window.childAt(position) is target
        expected = get_entries(window), list_open_dialogs(window)
        pointer.tap_at(position)
        actual = get_entries(window), list_open_dialogs(window)
        assert is_hit or actual == expected
        missed_count += not is_hit
        accepted_count += actual != expected

    for _ in range(70):
        pointer.wait(rng.uniform(0.5, 2))
        target, position = choose_target(window, rng)
        next_target, next_position = choose_target(window, rng)
        scenario = rng.choice(["interrupted", "double", "early"])
        if scenario == "interrupted":
            change_screen_without_tap(window, rng)
            pointer.wait(rng.uniform(0.05, 0.95))
        tap_and_check(target, position)
        if scenario == "double":
            pointer.wait(rng.uniform(0.02, 0.95))
            tap_and_check(target, position)
        elif scenario == "early":  # aimed before the first tap changed the screen
            pointer.wait(rng.uniform(0.1, 0.45))
            tap_and_check(next_target, next_position)
    assert missed_count > 5
    assert accepted_count > 20
