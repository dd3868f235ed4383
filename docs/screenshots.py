"""Render the window's pages and dialogs with fictional patients.

Without options, it renews the pictures in docs/images. With `--out`, it writes
SCENE-LANGUAGE-THEME-SIZE.png for every combination that the filters select.
"""

import itertools
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))  # The scenes are shared with the tests.

from PySide6.QtWidgets import QApplication

from app.i18n import LANGUAGES
from app.session.demo_patients import DEMO_PATIENTS
from app.session.workspace import Workspace
from app.storage.key_store import FileKeyStore
from app.window.application import start_application
from app.window.main_window import MainWindow
from tests.app.support.layout_checks import find_layout_errors, process_events
from tests.app.support.scenes import SCENES, open_demo, show_scene

IMAGE_DIRECTORY = Path(__file__).parent / "images"
THEMES = ("day", "night")
SIZES = {"tablet": (1024, 768), "portrait": (768, 1024), "desktop": (1280, 720)}
"""Device-independent pixels."""
SCALE_FACTORS = {"tablet": "1", "portrait": "1", "desktop": "1.5"}
MANUAL_IMAGES = {
    "assessment": (SCENES["exam"], "en", "day"),
    "why": (SCENES["why"], "en", "day"),
    "route": (SCENES["route"], "en", "day"),
    "handover": (SCENES["handover"], "en", "day"),
    "vitals-night": (SCENES["vitals"]._replace(demo="hemorrhage"), "en", "night"),
    "assessment-es": (SCENES["exam"], "es", "day"),
}
BACKGROUND_WORK_SECONDS = 0.3
EXPLANATION_TIMEOUT_SECONDS = 5


def parse_arguments():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="the output directory")
    parser.add_argument("--list", action="store_true", help="print the scenes' names")
    for option, choices in (
        ("--scene", SCENES),
        ("--language", LANGUAGES),
        ("--theme", THEMES),
        ("--size", SIZES),
    ):
        parser.add_argument(option, nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--demo", choices=DEMO_PATIENTS, help="replace each scene's patient")
    parser.add_argument(
        "--tap", nargs="+", default=[], metavar="TEXT", help="then tap these buttons (English text)"
    )
    return parser.parse_args()


@contextmanager
def open_window(size_name):
    """Yield a window of the size `size_name`, on an empty temporary data directory."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["QT_SCALE_FACTOR"] = SCALE_FACTORS[size_name]
    start_application()
    with TemporaryDirectory() as data_directory:
        os.environ["ICTUS_HOME"] = data_directory
        with closing(Workspace(key_store=FileKeyStore())) as workspace:
            window = MainWindow(workspace)
            window.resize(*SIZES[size_name])
            window.show()
            workspace.start_monitor_import()
            yield window


def wait_until(condition, timeout_seconds):
    deadline = time.monotonic() + timeout_seconds
    while not condition() and time.monotonic() < deadline:
        QApplication.processEvents()
        time.sleep(0.01)
    process_events()


def save_screenshot(window, scene, language, theme, path):
    """Write `scene` to `path`, and print that path with any layout errors."""
    window.workspace.update_settings(language=language, night=theme == "night")
    open_demo(window, scene.demo)
    worker = window.assessment.result_panel.explanation_worker
    wait_until(lambda: worker.advice is not None, EXPLANATION_TIMEOUT_SECONDS)
    show_scene(window, scene)
    wait_until(lambda: False, BACKGROUND_WORK_SECONDS)
    path.parent.mkdir(parents=True, exist_ok=True)
    window.grab().save(str(path))
    print(path, *find_layout_errors(window), sep="\n  ")


def save_selected_screenshots(arguments, size_name):
    with open_window(size_name) as window:
        for language, theme, name in itertools.product(
            arguments.language, arguments.theme, arguments.scene
        ):
            scene = SCENES[name]
            scene = scene._replace(
                steps=(*scene.steps, *arguments.tap), demo=arguments.demo or scene.demo
            )
            path = arguments.out / f"{name}-{language}-{theme}-{size_name}.png"
            save_screenshot(window, scene, language, theme, path)


def main():
    arguments = parse_arguments()
    if arguments.list:
        print(*SCENES, sep="\n")
    elif arguments.out is None:
        with open_window("tablet") as window:
            for name, (scene, language, theme) in MANUAL_IMAGES.items():
                save_screenshot(window, scene, language, theme, IMAGE_DIRECTORY / f"{name}.png")
    elif len(arguments.size) == 1:
        save_selected_screenshots(arguments, arguments.size[0])
    else:
        for size_name in arguments.size:  # Qt reads the scale factor once per process.
            subprocess.run([sys.executable, *sys.argv, "--size", size_name], check=True)


if __name__ == "__main__":
    main()
