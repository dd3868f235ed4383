"""Taps in random order. ICTUS_TEST_WALKS=60 makes a long run; ICTUS_TEST_SEED varies it."""

import os
import random
import re
from collections import Counter

import pytest
from hypothesis import Phase, settings
from hypothesis import seed as set_seed
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from PySide6.QtCore import Qt
from PySide6.QtTest import QSignalSpy, QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from app.pages.teaching import page as teaching_page
from app.pages.teaching.library import load_bundled_lessons
from app.pages.teaching.scenario_view import ScenarioView
from app.widgets.dialog import list_open_dialogs
from app.widgets.keyboard import KeyboardDialog
from app.widgets.map_view import MapView
from app.widgets.place_search_dialog import PlaceSearchDialog
from app.window.page_registry import PAGES
from ingest.cases.events import Answered, PositionEntered, PositionMeasured, ResultShown
from models.region.paths import DEMO_POSITIONS
from tests.app.faults import tablet_actions as actions
from tests.app.faults.tablet_driver import TabletDriver, needs_pty
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import process_events

WALK_COUNT = int(os.environ.get("ICTUS_TEST_WALKS", "0"))
WALK_SEED = int(os.environ.get("ICTUS_TEST_SEED", "0"))
SEEDS = st.integers(0, 2**32)


class RandomTapMachine(RuleBasedStateMachine):
    def __init__(self, root, tap_counts):
        super().__init__()
        self.patch, self.tap_counts, self.tap_history = pytest.MonkeyPatch(), tap_counts, []
        self.preexisting_windows = QApplication.topLevelWidgets()
        self.tablet = TabletDriver(root, self.patch)
        self.patch.setattr(teaching_page, "Random", lambda: random.Random(tap_counts.total()))
        self.current_fixes = set()  # The coordinates that were sent since time last advanced.
        self.checked_event_counts = Counter()

    def teardown(self):
        self.tablet.close()
        self.patch.undo()

    def tap_random_buttons(self, seed, count, root=None):
        """Tap `count` buttons, favouring rarely tapped ones so that keyboards do not dominate.

        `root` is the widget that holds them, by default the window.
        """
        rng = random.Random(seed + self.tap_counts.total())
        for _ in range(count):
            topmost = get_topmost_widget(root or self.tablet.window)
            maps = [view for view in topmost.findChildren(MapView) if view.isVisible()]
            if maps and rng.random() < 0.25:
                actions.tap_map(maps[0], rng)
            elif isinstance(topmost, PlaceSearchDialog) and rng.random() < 0.5:
                topmost.line_edit.setText(actions.ADDRESS_QUERY[: rng.randint(1, 17)])
            elif isinstance(topmost, KeyboardDialog) and rng.random() < 0.5:
                topmost.line_edit.setText("<b>{x}</b> ñ & 'twelve letters'")
                QTest.keyClick(topmost.line_edit, Qt.Key.Key_Return)
            else:
                self.tap_random_button(topmost.findChildren(QAbstractButton), rng)
            process_events()
            self.assert_no_errors()
            self.assert_only_current_fixes_are_used()

    def tap_random_button(self, buttons, rng):
        buttons = [button for button in buttons if button.isVisible() and button.isEnabled()]
        names = [re.sub(r"\d+", "0", button.text()) for button in buttons]
        weights = [1 / (1 + self.tap_counts[name]) / names.count(name) ** 0.5 for name in names]
        [index] = rng.choices(range(len(buttons)), weights)
        self.tap_counts[names[index]] += 1
        self.tap_history.append(buttons[index].text())
        QTest.mouseClick(buttons[index], Qt.MouseButton.LeftButton)

    def close_dialogs(self):
        actions.close_dialogs(self.tablet.window)

    def restore_default_settings(self):
        """Undo the random taps that would change the buttons' texts or disable the receiver."""
        self.close_dialogs()
        self.tablet.workspace.update_settings(language="en")
        self.tablet.install_region()

    def list_stored_entries(self):
        """Return each stored case's events, without those that timers add."""
        store = self.tablet.workspace.store
        self.tablet.workspace.flush_shown_result()
        return {
            summary.id: [
                event
                for event in store.load_case(summary.id).events
                if not isinstance(event, PositionMeasured | ResultShown)
            ]
            for summary in store.list_summaries()
        }

    @initialize(has_region=st.booleans())
    def set_up_tablet(self, has_region):
        if has_region:
            self.tablet.install_region()

    @rule(scene=st.sampled_from([*DEMO_POSITIONS]), knots=st.sampled_from([0, 30]))
    def send_fix(self, scene, knots):
        self.tablet.install_region()
        self.current_fixes.add(DEMO_POSITIONS[scene])
        self.tablet.send_fix(*DEMO_POSITIONS[scene], knots=knots)

    @rule(seed=SEEDS, is_confirmed=st.booleans())
    def tap_map(self, seed, is_confirmed):
        """Only a confirmed tap sets the position."""
        self.restore_default_settings()
        window, entries = self.tablet.window, self.list_stored_entries()
        map_view = actions.open_route_map(window)
        tapped_spy = QSignalSpy(map_view.tapped)
        actions.tap_map(map_view, random.Random(seed))
        assert self.list_stored_entries() == entries
        if is_confirmed:
            tap_buttons(window, "Set position here")
            events = self.tablet.workspace.case.events
            point = [event for event in events if isinstance(event, PositionEntered)][-1].position
            assert [point.latitude, point.longitude] == pytest.approx(tapped_spy.at(0), abs=1e-5)

    @rule()
    def search_address(self):
        self.restore_default_settings()
        actions.search_address(self.tablet.window)
        assert "Calle de la Estación" in collect_text(self.tablet.window.assessment.form)

    @rule(seed=SEEDS, is_drill=st.booleans())
    def play_scenario(self, seed, is_drill):
        """A scenario neither shows nor changes a case, and logs an attempt only if finished."""
        self.restore_default_settings()
        window, workspace = self.tablet.window, self.tablet.workspace
        live_case, entries = workspace.case, self.list_stored_entries()
        workspace.show_page("teaching")
        page = window.pages["teaching"]
        attempt_count = len(page.attempt_log.read_attempts()[0])
        if is_drill:
            page.start_drill()
        else:
            page.start_scenario(random.Random(seed).choice(load_bundled_lessons()))
        process_events()
        for _ in range(15):
            if isinstance(page.view, ScenarioView):
                self.tap_random_buttons(seed, 1, page.view)
        self.close_dialogs()
        assert "patient-" not in collect_text(page, include_hidden=True)
        is_abandoned = page.view is page.lesson_list
        actions.finish_scenario(window)
        assert len(page.attempt_log.read_attempts()[0]) == attempt_count + (not is_abandoned)
        assert (workspace.case, self.list_stored_entries()) == (live_case, entries)

    @rule(seed=SEEDS)
    def tap_buttons(self, seed):
        self.tap_random_buttons(seed, 12)

    @rule(seed=SEEDS, page=st.sampled_from(["assessment", "vitals", "route", "handover", *PAGES]))
    def tap_on_page(self, seed, page):
        self.close_dialogs()
        self.tablet.workspace.show_page(page)
        self.tap_random_buttons(seed, 12)

    @rule(seed=SEEDS)
    def advance_episode(self, seed):
        """Record the next milestone and re-examine. Neither may alter an earlier examination."""
        tablet, assessment = self.tablet, self.tablet.window.assessment
        self.close_dialogs()
        tablet.workspace.show_page("assessment")
        earlier = [item.answers for item in tablet.workspace.observation.examinations[:-1]]
        assessment.result_panel.primary_button.click()
        self.close_dialogs()
        assessment.form.show_tab("exam")
        section = assessment.form.current_tab
        section.switcher.reexamine_button.click()
        self.tap_random_button(
            section.rows["gaze"].findChildren(QAbstractButton), random.Random(seed)
        )
        if seed % 2 and not list_open_dialogs(tablet.window):
            section.switcher.no_change_button.click()
        examinations = tablet.workspace.observation.examinations
        assert [item.answers for item in examinations[: len(earlier)]] == earlier

    @rule()
    def enter_patient_id(self):
        name = f"patient-{self.tablet.workspace.case.id}"
        self.tablet.workspace.add_event(Answered({"id": name, "notes": name}))

    @rule(seed=SEEDS)
    def write_monitor_export(self, seed):
        self.close_dialogs()
        self.tablet.write_export({-seed % 40 - 41: 150, 0: 100 + seed % 140})
        self.tablet.workspace.show_page("vitals")
        QTest.qWait(60)
        self.tap_random_buttons(seed, 6)

    @rule(
        elapsed_minutes=st.sampled_from([1, 20, 300]),
        shift_minutes=st.sampled_from([0, 0, -90, 90]),
    )
    def advance_time(self, elapsed_minutes, shift_minutes):
        self.current_fixes.clear()
        self.tablet.advance_time(elapsed_minutes)
        self.tablet.shift_clock(shift_minutes)

    @rule()
    def restart(self):
        previous_case = self.tablet.workspace.case
        examinations = self.tablet.workspace.observation.examinations
        position = self.tablet.workspace.state.position
        self.tablet.restart()
        if self.tablet.workspace.case.id == previous_case.id:
            restored = self.tablet.workspace.observation.examinations
            assert [item.answers for item in restored] == [item.answers for item in examinations]
            assert self.tablet.workspace.state.position == position
        assert (
            self.tablet.workspace.case.events == []
            or self.tablet.workspace.case.id == previous_case.id
        )

    @rule()
    def start_new_case(self):
        tablet = self.tablet
        self.close_dialogs()
        tablet.workspace.show_page("assessment")
        QTest.mouseClick(tablet.window.top_bar.new_patient_button, Qt.MouseButton.LeftButton)
        assert "patient-" not in collect_text(tablet.window, include_hidden=True)
        assert tablet.workspace.case.events == []
        assert tablet.workspace.observation.form.keys() <= {"assessed_at"}
        assert not tablet.workspace.observation.readings
        buttons = tablet.window.assessment.form.current_tab.findChildren(QAbstractButton)
        assert not any(button.isChecked() for button in buttons)
        position = tablet.workspace.triage.position
        assert position is None or position.point.source == "gps"
        assert tablet.workspace.state.decision is None

    @invariant()
    def assert_only_current_fixes_are_used(self):
        """A fix from before a pause is where the previous patient was."""
        case, triage = self.tablet.workspace.case, self.tablet.workspace.triage
        new_events = case.events[self.checked_event_counts[case.id] :]
        self.checked_event_counts[case.id] = len(case.events)
        points = [event.position for event in new_events if isinstance(event, PositionMeasured)]
        if triage.position and not case.events:
            points.append(triage.position.point)
        for point in points:
            if point and point.source == "gps":
                assert (round(point.latitude, 4), round(point.longitude, 4)) in self.current_fixes

    @invariant()
    def assert_no_errors(self):
        for error in self.tablet.uncaught_errors:
            error.add_note(f"after tapping {self.tap_history[-12:]}")
        self.tablet.assert_no_errors()

    @invariant()
    def assert_no_orphan_widgets(self):
        """The garbage collector would destroy an unparented widget on an arbitrary thread."""
        windows = set(QApplication.topLevelWidgets()) - set(self.preexisting_windows)
        assert windows == {self.tablet.window}

    @invariant()
    def assert_stored_case_matches_window(self):
        self.tablet.assert_stored_case_matches_window()

    @invariant()
    def assert_no_other_patient_is_shown(self):
        assessment_text = collect_text(self.tablet.window.assessment, include_hidden=True)
        for case_id in re.findall(r"patient-(\w+)", assessment_text):
            assert self.tablet.workspace.case.id.startswith(case_id)


@needs_pty
def test_random_taps_never_crash_lose_an_entry_or_mix_patients(qapp, tmp_path_factory):
    tap_counts = Counter()
    run_state_machine_as_test(
        set_seed(WALK_SEED)(
            lambda: RandomTapMachine(tmp_path_factory.mktemp("tablet"), tap_counts)
        ),
        settings=settings(
            max_examples=WALK_COUNT or 8, stateful_step_count=20, phases=[Phase.generate]
        ),
    )
    print(f"{tap_counts.total()} taps on {len(tap_counts)} different buttons")
    assert len(tap_counts) > 30
