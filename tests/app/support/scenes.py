"""Every page and dialog of the window, for the fit test and for `docs/screenshots.py`."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from app.i18n import tr
from app.pages.audit.outcome_import_dialog import OutcomeImportDialog
from app.pages.replay.case_chooser import CaseChooserDialog, CaseFileEntry
from app.pages.teaching.lesson_widgets import format_lesson_title
from app.pages.teaching.library import load_bundled_lessons
from app.session.demo_patients import DEMO_PATIENTS
from app.storage.case_summary import summarize_case
from app.widgets.dialog import list_open_dialogs
from app.widgets.map_view import MapView
from app.window.first_start_dialog import FirstStartDialog
from app.window.same_patient_dialog import _SamePatientDialog
from models.region.paths import DEMO_PROTOCOL_PATH
from models.triage.protocol import load_protocol
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import process_events

OUTCOME_IMPORT_POLL_COUNT = 2000
POLL_INTERVAL_SECONDS = 0.01


class Scene(NamedTuple):
    """A screen. Each step is the English text of a button to tap, or a function of the window.

    `demo` is a key of `DEMO_PATIENTS`, or None for an empty case.
    """

    page: str = "assessment"
    steps: tuple[str | Callable, ...] = ()
    demo: str | None = "occlusion"


def open_live_case_in_replay(window):
    window.show_page("replay", window.workspace.case)


def open_first_lesson(window):
    tap_buttons(window, format_lesson_title(load_bundled_lessons()[0]))


def open_case_details(window):
    window.pages["cases"]._show_case(window.workspace.case.id)


def choose_encrypted_export(window):
    text = tr("Complete, encrypted\nFor backup or transfer: opens only with a passphrase")
    tap_buttons(window, text.splitlines()[0])


def open_time_picker(window):
    window.top_bar.onset_button.click()


def open_milestones(window):
    window.top_bar.open_milestones_dialog()


def open_first_start(window):
    FirstStartDialog(window, window.workspace).open()


def edit_demo_protocol(window):
    window.pages["protocol_editor"].draft.apply(load_protocol(DEMO_PROTOCOL_PATH))


def choose_race_protocol(window):
    tap_buttons(window, tr("{name} (version {version})", name="RACE", version="1"))


def report_error(window):
    window.workspace.report_internal_error("KeyError")


def summarize_live_case(window):
    return summarize_case(window.workspace.case, window.workspace.state)


def open_case_chooser(window):
    entries = [CaseFileEntry(summarize_live_case(window), "")] * 3
    CaseChooserDialog(window, entries, lambda summary: None).open()


def open_outcome_import(window):
    """Preview a table with one matching row and two unknown patient IDs."""
    summary = replace(summarize_live_case(window), patient_id="A1", fictional=False)
    with TemporaryDirectory() as directory:
        path = Path(directory) / "outcomes.csv"
        path.write_text("id,diagnosis\nA1,lvo\nB2,other\nC3,lvo\n", "utf-8")
        dialog = OutcomeImportDialog(window, window.workspace, path, [summary], lambda: None)
        dialog.open()
        for _ in range(OUTCOME_IMPORT_POLL_COUNT):
            if tr("Working…") not in collect_text(dialog):
                return
            time.sleep(POLL_INTERVAL_SECONDS)
        raise TimeoutError(f"{path.name} was not matched")


def open_same_patient_dialog(window):
    _SamePatientDialog(window, window.workspace).open()


def open_muscle_grid(window):
    window.show_page("prognosis", window.workspace.observation)
    window.pages["prognosis"].show_model("key-muscles")


SCENARIO_STEPS = (
    open_first_lesson,
    "Choose destination",
    "Nearest hospital",
    "Record pre-alert",
    "Depart",
    "Drive on",
    "Update the hospital",
    "Send the update",
)

SCENES = {
    "empty": Scene(demo=None),
    "exam": Scene(steps=("Exam",)),
    "history": Scene(steps=("History",)),
    "nihss": Scene(steps=("NIHSS",)),
    "vitals": Scene("vitals"),
    "handover": Scene("handover"),
    "qr-code": Scene("handover", ("QR code",)),
    "file-picker": Scene("handover", ("Save PDF",)),
    "readings": Scene("vitals", ("Strike out a reading",)),
    "number-pad": Scene(steps=("Exam", "Glucose")),
    "time-picker": Scene(steps=(open_time_picker, "On waking")),
    "milestones": Scene(steps=(open_milestones,)),
    "why": Scene(steps=("Why?",)),
    "model-card": Scene(steps=("Why?", "Model card")),
    "route": Scene("route"),
    "route-without-region": Scene("route", demo=None),
    "drive-times": Scene("route", ("Type times",)),
    "find-address": Scene("route", ("Find address", "c", "a")),
    "position-source": Scene("route", ("Position source",)),
    "decision": Scene(steps=("Decide",)),
    "menu": Scene(steps=("Menu",)),
    "keyboard": Scene(steps=("Menu", "Unit name")),
    "demo-patients": Scene(steps=("Menu", "Demo patients")),
    "cases": Scene("cases"),
    "case-details": Scene("cases", (open_case_details,)),
    "case-export": Scene("cases", (open_case_details, "Export")),
    "passphrase": Scene("cases", (open_case_details, "Export", choose_encrypted_export)),
    "same-patient": Scene(steps=(open_same_patient_dialog,)),
    "ecg": Scene("ecg"),
    "prognosis": Scene("prognosis"),
    "muscle-grid": Scene(steps=(open_muscle_grid,)),
    "case-chooser": Scene("replay", (open_case_chooser,)),
    "replay-sources": Scene("replay"),
    "replay": Scene(steps=(open_live_case_in_replay,)),
    "teaching": Scene("teaching"),
    "scenario": Scene("teaching", (open_first_lesson,)),
    "scenario-in-transit": Scene("teaching", SCENARIO_STEPS[:-2]),
    "scenario-pre-alert": Scene("teaching", SCENARIO_STEPS[:-1]),
    "debrief": Scene("teaching", SCENARIO_STEPS),
    "class-results": Scene("teaching", ("Results",)),  # Shows the attempt of "debrief".
    "scenario-editor-stage": Scene("teaching", ("New case", "Add a stage")),
    "scenario-editor": Scene("teaching", ("New case",)),
    "audit": Scene("audit"),
    "outcome-import": Scene("audit", (open_outcome_import,)),
    "updates": Scene("updates"),
    "protocol-comparison": Scene(
        "updates", ("Protocols that come with Ictus", choose_race_protocol), demo=None
    ),
    "editor": Scene("protocol_editor", demo=None),
    "editor-hospitals": Scene("protocol_editor", (edit_demo_protocol, "Hospitals"), demo=None),
    "editor-shift": Scene(
        "protocol_editor", (edit_demo_protocol, "Hospitals", "Add duty hours"), demo=None
    ),
    "editor-rota": Scene("protocol_editor", (edit_demo_protocol, "Rota"), demo=None),
    "service": Scene("service", demo=None),
    "pin": Scene("service", ("Set a PIN", "1", "OK"), demo=None),
    # Changes the live case, so it follows the other scenes of its demo patient.
    "re-examination": Scene(steps=("Exam", "Knows arm", "Re-examine")),
    "first-start": Scene(steps=(open_first_start,), demo=None),
    "error-banner": Scene(steps=(report_error,), demo=None),
}


def open_demo(window, name):
    """Make the demo patient `name` the live case, or an empty case if `name` is None."""
    workspace = window.workspace
    if name is None:
        workspace.start_new_case()
    else:
        workspace.open_demo_patient(DEMO_PATIENTS[name])
    process_events()


def show_scene(window, scene):
    """Display `scene` for the live case, after closing the previous scene's dialogs and pages."""
    for dialog in list_open_dialogs(window):
        dialog.dismiss()
    window.close_pages()
    window.show_page(scene.page)
    process_events()
    for step in scene.steps:
        if isinstance(step, str):
            tap_buttons(window, tr(step))
        else:
            step(window)
            process_events()
    wait_for_maps(window)


def wait_for_maps(window):
    """Process events until every map in `window` has rendered its current view."""
    process_events()
    while any(view.is_rendering for view in window.findChildren(MapView)):
        process_events()
