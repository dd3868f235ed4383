import csv

from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.i18n import tr
from app.pages.teaching.lesson_widgets import format_lesson_title
from app.pages.teaching.library import LessonLibrary, load_bundled_lessons
from app.pages.teaching.pictures import PictureButton
from app.result.panel import ResultPanel
from app.storage.service.pin import set_pin
from tests.app.pages.replay.recorded_cases import make_recorded_case
from tests.app.pages.teaching.test_pictures import save_picture
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors, process_events

RIGHT_OCCLUSION, BASILAR, CUFF = (
    load_bundled_lessons()[1],
    load_bundled_lessons()[6],
    load_bundled_lessons()[11],
)
FINISH_SCENARIO_STEPS = (
    "Choose destination", "Nearest hospital", "Record pre-alert", "Depart", "Drive on",
    "Update the hospital", "Send the update",
)  # fmt: skip


def open_teaching(window):
    window.workspace.show_page("teaching")
    process_events()
    return window.pages["teaching"]


def submit_text(window, button, text):
    tap_buttons(window, button)
    get_topmost_widget(window).line_edit.setText(text)
    tap_buttons(window, "OK")


def enter_findings(view, **answers):
    for name, text in answers.items():
        tap_buttons(view.form.current_tab.rows[name], text)


def finish_scenario(window, destination="Nearest hospital"):
    tap_buttons(window, "Choose destination", destination, *FINISH_SCENARIO_STEPS[2:])


def save_to_directory(window, directory):
    get_topmost_widget(window).show_directory(directory)
    tap_buttons(window, "Save here")


def test_the_scenario_hides_the_outcome_the_scale_and_the_model(window):
    page = open_teaching(window)
    tap_buttons(window, format_lesson_title(RIGHT_OCCLUSION), "Left only")
    enter_findings(page.view, arm_left="No lift", gaze="Partial palsy")
    tap_buttons(window, "History", "NIHSS", "Vitals")
    text = collect_text(page.view, include_hidden=True)
    assert RIGHT_OCCLUSION.texts["en"].vignette in text
    assert "TEACHING: not a live patient\nFictional" in text
    for hidden_text in (
        "occlusion",
        "Madrid-DIRECT",
        "RACE",
        "evidence",
        "109",
        "says that it is yours",
    ):
        assert hidden_text not in text
    assert not page.view.findChildren(ResultPanel)
    tap_buttons(window, "Deficit awareness", "Measure glucose")
    assert "says that it is yours" in collect_text(page.view.feed)
    assert "Glucose: 109 mg/dL" in collect_text(page.view.feed)


def test_the_clock_runs_only_while_the_scenario_is_shown(window):
    page = open_teaching(window)
    tap_buttons(window, "Drill")
    seconds = page.view.run.seconds
    page.view.timer.timeout.emit()
    assert (page.view.timer.isActive(), page.view.run.seconds) == (True, seconds + 1)
    tap_buttons(window, "Back to the patient")
    assert window.assessment.isVisible()
    assert not page.view.timer.isActive()
    open_teaching(window)
    tap_buttons(window, "Choose destination", "Nearest hospital", "Record pre-alert", "Depart")
    while page.view.run.next_step == "drive":
        tap_buttons(window, "Drive on")
    tap_buttons(window, "Update the hospital", "Send the update")
    first_id = page.view.graded.run.lesson.id
    tap_buttons(window, "Next patient")
    assert page.view.run.lesson.id != first_id


def test_debrief_compares_the_trainee_with_scale_model_and_diagnosis(window):
    page = open_teaching(window)
    tap_buttons(window, format_lesson_title(RIGHT_OCCLUSION), "Left only")
    tap_buttons(window, "Arms", "Legs", "Face", "Gaze", "Commands", "Deficit awareness")
    enter_findings(
        page.view, arm_left="No lift", leg_left="Falls", face="Lower face", gaze="Normal"
    )
    enter_findings(
        page.view,
        commands="Does both",
        unaware_of_weakness="Admits deficit",
        unaware_of_arm="Knows arm",
    )
    finish_scenario(window, "Nearest stroke unit")
    text = collect_text(page)
    for tab in ("Timeline", "Findings", "Pre-alert"):
        tap_buttons(window, tab)
        text += collect_text(page)
    for line in (
        "Not passed",
        "Another destination was better",
        "Measure glucose · Onset · Symptoms at onset · Medication · Medical history",
        "Arms · Legs · Face · Gaze · Commands · Deficit awareness",
        "Key: decision at 7 min 00 s",
        "• Glucose: 109 mg/dL",
        "Findings right: 6 of 9",
        "✗ Madrid-DIRECT 1, negative\nMadrid-DIRECT 3, positive",
        "Gaze\n✗ Normal\nPartial palsy",
        "Diagnosis: Large-vessel occlusion",
        "The model's first choice",
        "Simulated evidence",
        RIGHT_OCCLUSION.texts["en"].learning_point,
    ):
        assert line in text
    assert window.workspace.case.events == window.workspace.store.list_summaries() == []
    tap_buttons(window, "Replay")
    assert "Fictional" in collect_text(window.pages["replay"])


def test_the_right_answer_may_differ_from_the_protocols(window):
    page = open_teaching(window)
    tap_buttons(window, format_lesson_title(BASILAR))
    finish_scenario(window, "Thrombectomy centre")
    assert "Not passed" in collect_text(page)
    assert "Right destination" in collect_text(page)
    assert "By the protocol: Nearest stroke unit" in collect_text(page)
    assert "opinion of the case's author" in collect_text(page)
    assert "The model is uncertain here." in collect_text(page)


def test_a_trainee_can_strike_out_the_artefact(window):
    page = open_teaching(window)
    tap_buttons(window, format_lesson_title(CUFF))
    assert "Systolic\n226" in collect_text(page)
    tap_buttons(window, "Vitals", "15:30  ·  226/148  ·  HR 90  ·  SpO2 97")
    assert "Systolic · 3 min\n146" in collect_text(page)
    finish_scenario(window, "Thrombectomy centre")
    tap_buttons(window, "Findings")
    assert "✓ Pressure struck out" in collect_text(page)


def test_a_class_survives_a_restart_and_exports(launch, qtbot, tmp_path):
    window = launch()
    open_teaching(window)
    submit_text(window, "Class: No name", "March")
    submit_text(window, "Trainee: No name", "Ana")
    for choice in ("Nearest hospital", "Thrombectomy centre"):
        tap_buttons(window, format_lesson_title(RIGHT_OCCLUSION))
        finish_scenario(window, choice)
        tap_buttons(window, "Done")
    window.workspace.close()
    window = launch()
    assert "Class: March\nTrainee: Ana" in collect_text(open_teaching(window))
    tap_buttons(window, "Results")
    assert "Ana\n0 / 1 · 0\xa0%\n0 / 9" in collect_text(window)
    assert f"{format_lesson_title(RIGHT_OCCLUSION)}\n0 / 1" in collect_text(window)
    tap_buttons(window, "By item")
    assert "Gaze\n0 / 1" in collect_text(window)
    tap_buttons(window, "Progress", "Whole class", "Ana")
    assert f"{window.workspace.clock():%Y-%m-%d}\n0 / 1" in collect_text(window)
    tap_buttons(window, "Export")
    save_to_directory(window, tmp_path)
    qtbot.waitUntil(lambda: "Saved: " in collect_text(window), timeout=30_000)
    tap_buttons(window, "Close")
    with next(tmp_path.glob("*.csv")).open(encoding="utf-8-sig", newline="") as file:
        rows = [
            (row["trainee"], row["try"], row["destination_right"]) for row in csv.DictReader(file)
        ]
    assert rows == [("Ana", "1", "0"), ("Ana", "2", "1")]
    set_pin("246810")
    tap_buttons(window, "Delete", "Delete for good")
    assert window.pages["teaching"].attempt_log.read_attempts()[0]
    tap_buttons(window, *"246810", "OK", "Results")
    assert "No results in this class yet." in collect_text(window)
    tap_buttons(window, "Close", "Import", next(tmp_path.glob("*.csv")).name)
    assert "Results imported: 2. Already here: 0." in collect_text(window)
    tap_buttons(window, "Results")
    assert "Ana\n0 / 1 · 0\xa0%\n0 / 9 · 0\xa0%\n0 / 1" in collect_text(window)


def test_lesson_is_created_by_touch_exported_and_imported(window, tmp_path):
    page = open_teaching(window)
    tap_buttons(window, "New case")
    submit_text(window, "Title", "<b>Man, 70</b>")
    assert "to play it: a vignette, the diagnosis, a finding under Exam." in collect_text(page)
    submit_text(window, "Vignette", "He looks left.")
    tap_buttons(window, "Hemorrhage", "Nearest hospital", "Exam")
    enter_findings(page.view, gaze="Forced deviation")
    tap_buttons(window, "Vitals", "Systolic", "1", "5", "0", "OK")
    tap_buttons(window, "Add a later reading", "2", "3", "0", "OK", "12:00  ·  230/–")
    tap_buttons(window, "Add a stage", "Delay: 5 min", "2", "OK")
    submit_text(window, "Text", "<i>He vomits.</i>")
    save_picture(tmp_path / "scan.png")
    tap_buttons(window, "Add a picture")
    get_topmost_widget(window).show_directory(tmp_path)
    process_events()
    tap_buttons(window, "scan.png", "Exam")
    enter_findings(page.view, gaze="Partial palsy")
    tap_buttons(window, "Add a stage", "Delete this stage", "Delete for good")
    window.workspace.start_new_case()  # A call comes in before the trainer taps Done.
    page = open_teaching(window)
    tap_buttons(window, "Export my cases")
    save_to_directory(window, tmp_path)
    [lesson] = page.library.lessons.values()
    assert lesson.compute_vitals() == {"sbp": 150}
    [stage] = lesson.stages
    assert (lesson.findings, stage.findings, stage.minutes) == ({"gaze": 2}, {"gaze": 1}, 2)
    page.library.delete(lesson)
    window.workspace.show_page("teaching", next(tmp_path.glob("*.ictuslesson")))
    process_events()
    assert LessonLibrary(window.workspace.data_directory / "teaching").lessons == {
        lesson.id: lesson
    }
    tap_buttons(window, "<b>Man, 70</b>", *FINISH_SCENARIO_STEPS[:5])
    assert "<i>He vomits.</i>" in collect_text(page.view.feed)
    assert page.view.feed.findChild(PictureButton).isEnabled()
    tap_buttons(window, *FINISH_SCENARIO_STEPS[5:])
    assert "Right destination" in collect_text(page)
    assert "Diagnosis: Hemorrhage" in collect_text(page)


def test_debrief_explains_why_probabilities_are_withheld(window):
    page = open_teaching(window)
    page.start_scenario(replace(load_bundled_lessons()[4], stages=(), destinations=()))
    finish_scenario(window, "Treat first, examine again")
    assert "Right destination" in collect_text(page)
    assert "The model is uncertain here. This may be hypoglycemia" in collect_text(page)
    assert "So Ictus shows the crew no probabilities." in collect_text(page)


def test_the_scenario_names_the_trainee_who_will_get_the_result(window):
    page = open_teaching(window)
    submit_text(window, "Trainee: No name", "Ana")
    tap_buttons(window, format_lesson_title(RIGHT_OCCLUSION))
    assert "Trainee: Ana" in collect_text(page.view)


def test_long_text_is_fully_visible_and_edited_at_the_tapped_position(window):
    page = open_teaching(window)
    page.edit_lesson(replace(RIGHT_OCCLUSION, id="a-copy-of-it"))
    tap_buttons(window, "Vignette")
    dialog, before = get_topmost_widget(window), RIGHT_OCCLUSION.texts["en"].vignette
    for size in SCREEN_SIZES:
        window.resize(*size)
        assert find_layout_errors(window) == []
    tap_buttons(window, "New paragraph", "z")
    dialog.text_view.verticalScrollBar().setValue(0)
    QTest.mouseClick(dialog.text_view.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(1, 8))
    tap_buttons(window, "a", "b")
    assert dialog.text_view.toPlainText() == f"ab{before}\n\nz"
    tap_buttons(window, "OK")
    assert page.view.lesson.texts["en"].vignette == f"ab{before}\n\nz"


def test_the_editor_previews_a_stage_as_part_of_the_episode(window):
    page = open_teaching(window)
    page.edit_lesson(replace(load_bundled_lessons()[2], id="treated-hemorrhage"))
    tap_buttons(window, "Stage 2")  # 176 mmHg after treatment, from 222.
    assert page.view.result.destination_card.destination_label.text() == "Nearest stroke unit"


def test_a_replayed_moment_becomes_a_draft(window):
    window.workspace.show_page("replay", make_recorded_case())
    window.pages["replay"].player.controls.seek(300)
    process_events()
    tap_buttons(window, "Teach")
    editor = window.pages["teaching"].view
    tap_buttons(window, "History")
    assert "From a real case, de-identified" in collect_text(editor)
    assert "ZQX" not in collect_text(editor, include_hidden=True)
    assert editor.result.destination_card.destination_label.text() == "Thrombectomy centre"


def test_failure_to_save_an_attempt_is_reported(window):
    (window.workspace.data_directory / "teaching").write_text("in the way", encoding="utf-8")
    open_teaching(window)
    tap_buttons(window, format_lesson_title(RIGHT_OCCLUSION))
    finish_scenario(window)
    assert "This result was not saved" in collect_text(get_topmost_widget(window))


def test_teaching_fits_in_spanish(launch):
    window = launch("es")
    page = open_teaching(window)

    def collect_layout_errors():
        errors = []
        for size in SCREEN_SIZES:
            window.resize(*size)
            errors += find_layout_errors(window)
        return errors

    tap_buttons(window, format_lesson_title(CUFF))
    assert collect_layout_errors() == []
    for steps in (
        FINISH_SCENARIO_STEPS[:-1],
        ["Send the update", "Timeline"],
        ["Pre-alert"],
        ["Done", "Results", "Progress"],
    ):
        tap_buttons(window, *map(tr, steps))
        assert collect_layout_errors() == []
    tap_buttons(window, tr("Close"))
    page.edit_lesson(CUFF)
    assert collect_layout_errors() == []
    tap_buttons(window, tr("Add a stage"))
    assert collect_layout_errors() == []
