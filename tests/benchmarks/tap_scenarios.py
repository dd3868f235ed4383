"""The cases and the tap sequences of `bench_tap`.

A sequence is a generator of `(kind, button)`. The caller taps each button before it resumes the
generator, so the code between two yields is not timed.
"""

import random

import numpy as np

from app.session.demo_patients import DEMO_PATIENTS
from app.session.positioning.demo_town import move_to_demo_town
from ingest.cases.events import ExaminationStarted, RecordingAttached
from ingest.core.times import get_current_time, to_wall_clock
from ingest.recording import Recording, TimeSeries
from tests.app.support.interaction import find_button

EXAMINATION_ITEMS = ("arm_right", "leg_right", "face", "gaze", "commands")
NIHSS_ITEMS = ("questions", "visual", "sensory", "language", "neglect", "ataxia")
HISTORY_ITEMS = ("headache", "vomiting", "seizure", "anticoagulant", "atrial_fibrillation")


def build_short_case():
    return DEMO_PATIENTS["occlusion"].build_case(get_current_time())


def build_serial_case():
    case = build_short_case()
    answers = case.get_state().episode.examinations[-1].answers
    for _ in range(4):
        case.add_event(ExaminationStarted(dict(answers)))
    return case


def build_long_case():
    """Return a case with a position in the demo region, and 3 h of six signals at 1 Hz."""
    case = move_to_demo_town(build_short_case(), "far_village")
    times = to_wall_clock(get_current_time()) - np.arange(3 * 3600).astype("timedelta64[s]")
    noise = np.random.default_rng(1).integers(-2, 3, len(times))
    levels = {"heart_rate": 90, "spo2": 97, "resp_rate": 16, "etco2": 36, "sbp": 160, "dbp": 85}
    readings = {
        signal: TimeSeries.from_unsorted(times, level + noise) for signal, level in levels.items()
    }
    case.add_event(RecordingAttached.from_recording(Recording(device="Long", readings=readings)))
    return case


def iter_examination_taps(window, case, tap_count):
    """Open `case`, and yield `tap_count` random answers of the Exam tab."""
    window.workspace.open_case(case)
    for button in _choose_answers(window, EXAMINATION_ITEMS, tap_count, random.Random(1)):
        yield "Exam answer", button


def iter_episode_taps(window, episode_count):
    """Yield the taps of `episode_count` episodes of the long case, from scene to New patient."""
    generator = random.Random(2)
    for _ in range(episode_count):
        window.workspace.open_case(build_long_case())
        form = window.assessment.form
        tabs = form.tab_bar.buttons
        for name, kind, items in (
            ("nihss", "NIHSS answer", NIHSS_ITEMS),
            ("history", "History answer", HISTORY_ITEMS),
        ):
            yield "Tab, first opening for a patient", tabs[name]
            for button in _choose_answers(window, items, 8, generator):
                yield kind, button
        yield "Tab, first opening for a patient", tabs["vitals"]
        yield from _iter_pressure_taps(window, generator.randrange(150, 240))
        yield "Tab, first opening for a patient", tabs["route"]
        for name in ("nihss", "vitals", "history", "route", "exam"):
            yield "Tab, later opening", tabs[name]
        yield "Re-examine, No change or Undo", form.current_tab.switcher.reexamine_button
        yield "Re-examine, No change or Undo", form.current_tab.switcher.no_change_button
        yield "Re-examine, No change or Undo", window.top_bar.undo_button
        for _ in range(4):
            yield "Primary button", window.assessment.result_panel.primary_button
        assert "arrived_at" in window.workspace.state.form
        yield "New patient", window.top_bar.new_patient_button


def _choose_answers(window, names, count, generator):
    """Yield `count` buttons of the rows `names`, each after scrolling it into view."""
    section = window.assessment.form.current_tab
    buttons = [button for name in names for button in section.rows[name].control.buttons.values()]
    for button in generator.choices(buttons, k=count):
        section.ensureWidgetVisible(button, 0, 0)
        yield button


def _iter_pressure_taps(window, pressure):
    yield "Vitals pad, opening", window.assessment.form.current_tab.tiles["sbp"]
    for digit in str(pressure):
        yield "Vitals pad, digit", find_button(window, digit)
    yield "Vitals pad, OK", find_button(window, "OK")
    assert window.workspace.observation.latest["sbp"][1] == pressure
