"""A 12-hour shift through the window. ICTUS_TEST_SHIFT=200 runs it at full length."""

import ctypes
import gc
import os
import platform
import random
import threading
from functools import lru_cache

import psutil
import pytest
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from app.session.daemon_threads import THREAD_NAME
from models.region.paths import DEMO_POSITIONS
from tests.app.faults import tablet_actions as actions
from tests.app.faults.tablet_driver import needs_pty
from tests.app.support.interaction import tap_buttons
from tests.app.support.layout_checks import process_events

pytestmark = [pytest.mark.slow, needs_pty]

CASE_COUNT = int(os.environ.get("ICTUS_TEST_SHIFT", "16"))
MEGABYTE = 2**20
LRU_CACHE_TYPE = type(lru_cache(print))


def set_scene_position(tablet, number):
    """Take the position from the receiver, the map and the address search in turn."""
    window, source = tablet.window, ("gps", "map", "search")[number % 3]
    assert tablet.workspace.triage.position is None
    if source == "gps":
        tablet.send_fix(*DEMO_POSITIONS["far_village"])
    elif source == "map":
        actions.tap_map(actions.open_route_map(window), random.Random(number))
        tap_buttons(window, "Set position here")
    else:
        actions.search_address(window)
    assert tablet.workspace.triage.position.point.source == source


def transport_patient(tablet):
    """Record the milestones, with a second examination and a fix on the way."""
    window, workspace = tablet.window, tablet.workspace
    tap_buttons(window, "Exam", "Re-examine", "No change")
    while "departed_at" not in workspace.state.form:
        window.assessment.result_panel.primary_button.click()
    tablet.advance_time(1)
    tablet.send_fix(*DEMO_POSITIONS["suburb"], knots=30)
    assert workspace.state.position.point.latitude == pytest.approx(DEMO_POSITIONS["suburb"][0])
    while "arrived_at" not in workspace.state.form:
        window.assessment.result_panel.primary_button.click()
    assert len(workspace.observation.examinations) == 2


def run_case(tablet, wait_until, number):
    window = tablet.window
    tap_buttons(window, "New patient", "Right only", "Forced deviation")
    tap_buttons(
        window.assessment.form.current_tab.rows["arm_right"], ("Falls", "No lift")[number % 2]
    )
    set_scene_position(tablet, number)
    tablet.write_export(
        {-step / 60: 100 + number + step for step in range(30)}, name=f"{number}.csv"
    )
    tap_buttons(window, "Vitals")
    wait_until(
        lambda: (
            tablet.monitor_controller.offer
            and tablet.monitor_controller.offer.imported.path.stem == str(number)
        )
    )
    tap_buttons(window, "Yes, attach")
    wait_until(lambda: window.assessment.result_panel.explanation_worker.advice)
    tap_buttons(window, "Why?", "Close", "Decide", "Thrombectomy centre", "QR code", "Close")
    tap_buttons(window, "Save PDF", "Save here", "Menu", "Cases", "Back to the patient")
    assert tablet.pressures[-1] == 100 + number
    wait_until(lambda: not tablet.monitor_controller.is_reading_waveforms)
    transport_patient(tablet)
    if number % 4 == 0:
        tap_buttons(window, "Menu", "Teaching", "Drill", "Arms", "Measure glucose")
        actions.finish_scenario(window)
        tap_buttons(window, "Back to the patient")
    tablet.assert_stored_case_matches_window()
    tablet.advance_time(12 * 60 / 200 - 1)


def is_project_object(instance):
    """PySide retains about 60 small objects per case itself. The memory limit bounds those."""
    return str(type(instance).__module__).split(".")[0] in ("app", "ingest", "models")


def measure_private_megabytes():
    """Exclude freed heap and mapped files, which come and go whether or not anything leaks."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    memory = psutil.Process().memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / MEGABYTE


def count_project_objects():
    """Bounded caches are emptied first: their content depends on the tests that ran before."""
    for instance in gc.get_objects():
        if type(instance) is LRU_CACHE_TYPE and instance.cache_parameters()["maxsize"]:
            instance.cache_clear()
    gc.collect()
    return sum(map(is_project_object, gc.get_objects()))


def measure_resource_usage(tablet):
    """Measure with an empty case and no poll running, so that samples are comparable."""
    tablet.workspace.update_settings(watch_directory=None)
    tap_buttons(tablet.window, "New patient")
    tablet.advance_time(6)  # For 5 minutes Undo keeps the last case, whose size varies.
    assert not tablet.window.top_bar.undo_button.isEnabled()
    for thread in threading.enumerate():
        if thread.name == THREAD_NAME:
            thread.join()
    process_events()
    gc.collect()
    counts = {
        "widgets": len(QApplication.allWidgets()),
        "Qt objects": len(tablet.window.findChildren(QObject)),
        "threads": threading.active_count(),
    }
    tablet.workspace.update_settings(watch_directory=str(tablet.watch_directory))
    return (
        counts,
        measure_private_megabytes(),
        count_project_objects(),
    )


def test_memory_widgets_and_threads_stay_flat_over_a_shift(tablet, wait_until):
    samples = []
    tablet.install_region()
    for number in range(CASE_COUNT):
        run_case(tablet, wait_until, number)
        if (number + 1) % (CASE_COUNT // 4) == 0:
            samples.append(measure_resource_usage(tablet))
            print(number + 1, *samples[-1])
    (counts, megabytes, objects), last = samples[1], samples[-1]
    assert all(last[0][name] <= count for name, count in counts.items())
    assert last[1] - megabytes < 10
    assert last[2] - objects < 20
    assert len(list(tablet.export_directory.glob("*.pdf"))) == CASE_COUNT
    assert len(tablet.workspace.store.list_summaries()) == CASE_COUNT
