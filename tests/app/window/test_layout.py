import pytest

from ingest.cases.events import Answered, DriveTimesSet
from models.triage.route_comparison import DRIVE_LABELS
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors
from tests.app.support.scenes import SCENES, open_demo, show_scene


def open_longest_case(window, demo, qtbot):
    """Open `demo`, with entries that maximize the amount of text in the result panel."""
    open_demo(window, demo)
    if demo:
        workspace = window.workspace
        answers = {"anticoagulant": True, "arm_left": 1, "notes": "vomiting " * 30}
        workspace.add_event(Answered(answers))
        workspace.add_event(DriveTimesSet(dict.fromkeys(DRIVE_LABELS, 30)))
    qtbot.waitUntil(lambda: window.assessment.result_panel.explanation_worker.advice is not None)


@pytest.mark.parametrize("language", ["en", "es"])
def test_every_screen_fits(launch, language, qtbot):
    """Also checks that every control is 48 px or larger, and has an accessible name."""
    window = launch(language)
    window.workspace.start_monitor_import()
    errors_by_screen = {}
    for demo in dict.fromkeys(scene.demo for scene in SCENES.values()):
        open_longest_case(window, demo, qtbot)
        for name, scene in SCENES.items():
            if scene.demo != demo:
                continue
            window.setUpdatesEnabled(False)  # The checks read geometry only; painting is slow.
            show_scene(window, scene)
            for size in SCREEN_SIZES:
                window.resize(*size)
                if errors := find_layout_errors(window):
                    errors_by_screen[name, size] = errors
                assert window.size().toTuple() == size
            window.setUpdatesEnabled(True)
            window.repaint()  # Once, so that an error in a paint method fails the test.
    assert errors_by_screen == {}
