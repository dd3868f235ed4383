import csv
import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from app.pages.file_export import write_csv_rows
from app.pages.teaching.answer_key import build_replay_case
from app.pages.teaching.attempt_log import AttemptLog
from app.pages.teaching.attempt_table import build_attempt_rows
from app.pages.teaching.class_statistics import compute_daily_progress, compute_item_agreement
from app.pages.teaching.editor import build_stage_observation
from app.pages.teaching.grading import grade_scenario
from app.pages.teaching.library import (
    LessonLibrary,
    load_bundled_lessons,
    read_lessons,
    write_lessons,
)
from app.pages.teaching.recorded_case import create_lesson_from_replay
from app.pages.teaching.scenario_run import ScenarioRun
from app.session.case_timeline import CaseTimeline, ReplayMoment
from ingest.cases.case import Case
from ingest.cases.events import Answered
from ingest.core.errors import InputError
from models.triage.protocol import load_protocol
from tests.app.pages.replay.recorded_cases import get_time_at, make_events, make_recording

SAMPLES = Path(__file__).with_name("samples")
SAMPLE = SAMPLES / "version-1.ictuslesson"


@pytest.fixture
def attempt_log(tmp_path):
    return AttemptLog(Path(shutil.copy(SAMPLES / "version-1.jsonl", tmp_path / "results.jsonl")))


def test_a_version_1_teaching_case_opens():
    [lesson] = read_lessons(SAMPLE)
    assert lesson.get_texts("en").title == "Varón de 70 años"
    assert build_stage_observation(lesson, 0).latest["sbp"][1] == 150
    run = ScenarioRun(lesson)
    assert {"age", "seizure", "last_known_well"} <= run.observe().form.keys()
    run.add_entry(Answered({"arm_left": 3, "leg_left": "untestable"}))
    run.choose_destination("thrombectomy_centre")
    graded = grade_scenario(run, None, load_protocol())
    assert (graded.is_passed, graded.correct_finding_count) == (True, 2)


def test_a_version_2_teaching_case_opens_and_is_written_unchanged(tmp_path):
    [lesson] = read_lessons(SAMPLES / "version-2.ictuslesson")
    [stage] = lesson.stages
    assert (stage.trigger, stage.findings, stage.picture[:2]) == (
        "departure",
        {"arm_left": 4},
        b"\xff\xd8",
    )
    assert lesson.compute_vitals(lesson.stages)["sbp"] == 170
    write_lessons(tmp_path / "copy.ictuslesson", [lesson])
    assert read_lessons(tmp_path / "copy.ictuslesson") == [lesson]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"arm_left": 4', '"arm_left": 9', "arm_left has a value"),
        ('"arm_left": 4', '"witness_phone": "600"', "witness_phone has no place"),
        ('"sbp": 170', '"sbp": 1700', "sbp has a value"),
        ('"scene_to_centre": 25', '"scene_to_centre": -5', "scene_to_centre has a value"),
        ('"minutes": 4', '"minutes": 4000', "damaged"),
    ],
)
def test_an_invalid_stage_is_rejected(tmp_path, old, new, cause):
    path = tmp_path / "bad.ictuslesson"
    text = (SAMPLES / "version-2.ictuslesson").read_text("utf-8")
    path.write_text(text.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=cause):
        read_lessons(path)


def test_an_export_that_could_not_be_imported_is_refused(tmp_path):
    with pytest.raises(InputError, match="too large"):
        write_lessons(tmp_path / "many.ictuslesson", read_lessons(SAMPLE) * 501)
    assert not (tmp_path / "many.ictuslesson").exists()


@pytest.mark.parametrize(
    ("index", "trigger", "changed_name", "before", "after"),
    [(12, "departure", "arm_right", 1, 4), (4, "glucose_given_at", "glucose_mg_dl", 36, 128)],
)
def test_a_recorded_episode_becomes_stages(index, trigger, changed_name, before, after):
    timeline = CaseTimeline(build_replay_case(load_bundled_lessons()[index], load_protocol()))
    lesson = create_lesson_from_replay(ReplayMoment(timeline, timeline.length))
    [stage] = lesson.stages
    assert stage.trigger == trigger
    assert (lesson.findings[changed_name], stage.findings[changed_name]) == (before, after)


def test_class_statistics_combine_both_versions(attempt_log):
    attempts = attempt_log.read_attempts()[0]
    attempts += AttemptLog(SAMPLES / "version-2.jsonl").read_attempts()[0]
    assert compute_item_agreement(attempts) == [
        ("ataxia", 0, 1), ("gaze", 1, 2), ("commands", 1, 1), ("face", 2, 2),
    ]  # fmt: skip
    assert [(day.day, *totals) for day, *totals in compute_daily_progress(attempts)] == [
        (4, 1, 1, 8, 9, None), (11, 2, 1, 4, 6, 350),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 3', "newer Ictus"),
        ('"arm_left": 3', '"arm_left": 9', "arm_left has a value"),
        ('"arm_left": 3', '"notes": "a name"', "notes has no place"),
        ('"arm_left": 3', '"found_at": "noon"', "found_at has no place"),
        ('"sbp": 150', '"sbp": 1500', "sbp has a value"),
        ('"sbp": 150', '"mood": 1', "mood has no place"),
        ('"lvo"', '"flu"', "diagnosis has a value"),
        ("sample-case", "../sample-case", "damaged"),
        ('"lessons"', "lessons", "damaged"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, old, new, cause):
    path = tmp_path / "bad.ictuslesson"
    path.write_text(SAMPLE.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=rf"bad\.ictuslesson: .*{cause}"):
        read_lessons(path)


def test_a_file_saved_again_by_notepad_reads_the_same(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        (path := tmp_path / "again.ictuslesson").write_text(SAMPLE.read_text("utf-8"), encoding)
        assert read_lessons(path) == read_lessons(SAMPLE)


def test_importing_adds_each_case_once_and_overwrites_none(tmp_path):
    [lesson] = read_lessons(SAMPLE)
    other = replace(lesson, diagnosis="other")
    assert LessonLibrary(tmp_path).import_lessons([lesson, load_bundled_lessons()[0]]) == 1
    assert LessonLibrary(tmp_path).import_lessons([lesson, other, other]) == 1
    assert LessonLibrary(tmp_path).import_lessons([other]) == 0
    lessons = LessonLibrary(tmp_path).lessons
    assert (len(lessons), lessons[lesson.id]) == (2, lesson)


def test_one_corrupt_file_does_not_affect_other_lessons(tmp_path):
    LessonLibrary(tmp_path).import_lessons(read_lessons(SAMPLE))
    (tmp_path / "cut.ictuslesson").write_bytes(SAMPLE.read_bytes()[:90])
    library = LessonLibrary(tmp_path)
    assert (len(library.lessons), len(library.load_errors)) == (1, 1)


def test_a_case_made_from_a_real_one_is_deidentified(tmp_path):
    *on_scene, outcome = make_events(1200)
    case = Case([*on_scene, Answered({"age": 97}, at=get_time_at(1000)), outcome])
    lesson = create_lesson_from_replay(ReplayMoment(CaseTimeline(case), 1001))
    write_lessons(path := tmp_path / "made.ictuslesson", [lesson])
    written = path.read_text("utf-8")
    for identifier in ("ZQX", "Zurbano", "SN4471", "INC-9", "Zeta", "Quiroga", "2026-", case.id):
        assert identifier not in written
    assert read_lessons(path) == [lesson]
    assert (lesson.findings["age"], lesson.fictional, lesson.diagnosis) == (90, False, "lvo")
    assert lesson.findings["gaze"] == 2
    assert "anticoagulant" not in lesson.findings  # Suggested by the notes, but never confirmed.
    # 50 minutes before the case, which de-identification rounds up to 60, plus 1001 seconds.
    assert lesson.minutes_ago == {"last_known_well": 77}
    assert [*build_stage_observation(lesson, 0).readings["sbp"].values] == [150, 156, 154]


def test_a_bare_export_gives_a_draft_with_its_latest_readings():
    lesson = create_lesson_from_replay(
        ReplayMoment(CaseTimeline.from_recording(make_recording(1200)), 650)
    )
    assert (
        build_stage_observation(lesson, 0).latest["sbp"][1],
        lesson.findings,
        lesson.is_ready,
    ) == (
        230,
        {},
        False,
    )


def test_version_1_results_open_and_export_without_formulas(attempt_log, tmp_path):
    [attempt], unreadable_count = attempt_log.read_attempts()
    assert (attempt.trainee, attempt.findings_right, unreadable_count) == ("Ana", 8, 0)
    attempt_log.append_attempt(replace(attempt, trainee="=1+1", case="@SUM(A1)"))
    attempt_log.append_attempt(attempt)
    write_csv_rows(build_attempt_rows(attempt_log.read_attempts()[0]), tmp_path / "class.csv")
    with (tmp_path / "class.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [*csv.DictReader(file)]
    assert [(row["trainee"], row["try"]) for row in rows] == [
        ("Ana", "1"), ("'=1+1", "1"), ("Ana", "2"),
    ]  # fmt: skip
    assert (rows[1]["case"], rows[0]["class"]) == ("'@SUM(A1)", "March")


def test_truncated_and_newer_lines_are_skipped_and_preserved(attempt_log, tmp_path):
    [attempt], _ = attempt_log.read_attempts()
    newer = json.dumps({"format_version": 3})
    with (tmp_path / "results.jsonl").open("a", encoding="utf-8") as file:
        file.write(f'\n{newer}\n{{"format_version": 1, "cla')
    attempt_log.append_attempt(april := replace(attempt, group="April"))
    assert attempt_log.read_attempts() == ([attempt, april], 2)
    attempt_log.delete_group("March")
    assert attempt_log.read_attempts() == ([april], 2)
