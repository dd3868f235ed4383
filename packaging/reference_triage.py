"""Checks that an installed build triages a sample patient as the checkout does."""

import json
import math
import os
import subprocess
import sys
import tarfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
TEST_DATA_DIRECTORY = Path(os.environ.get("ICTUS_TEST_DATA") or CHECKOUT.parent / "shared" / "data")
TOLERANCE = 1e-5
RESTING_ECG_SAMPLES = [
    TEST_DATA_DIRECTORY / "ecg-formats" / name
    for name in ("sierra/129DYPRG.XML", "aecg/hl7_example.xml", "dicom/waveform_ecg.dcm")
]
FORM = {
    "age": 74, "sbp": 158, "dbp": 88, "face": 2, "gaze": 2, "commands": 1, "language": 2,
    "arm_left": 0, "arm_right": 4, "leg_left": 0, "leg_right": 3, "atrial_fibrillation": True,
}  # fmt: skip


def write_sample_inputs(directory: Path) -> tuple[Path, Path]:
    """Write the real LIFEPAK export and a form into `directory`, and return their paths."""
    export, form = directory / "exportación LP15", directory / "form.json"
    with tarfile.open(TEST_DATA_DIRECTORY / "lifepak" / "LP15.tar.gz") as archive:
        archive.extractall(export, filter="data")
    form.write_text(json.dumps(FORM), encoding="utf-8")
    return export, form


def build_triage_arguments(export: object, form: object) -> list[str]:
    """Return the arguments of `ictus` that triage `export` and `form` and print JSON."""
    return ["triage", "--monitor", str(export), "--form", str(form), "--json"]


def build_read_arguments(export: object) -> list[str]:
    """Return the arguments of `ictus` that read `export` with its waveforms and print JSON."""
    return ["read", str(export), "--waveforms", "--json"]


def run_headless(*command: object, home: Path, cwd: Path | None = None) -> str:
    """Run `command` off screen with the data directory `home`, and return its standard output."""
    variables = os.environ | {"ICTUS_HOME": str(home), "QT_QPA_PLATFORM": "offscreen"}
    return subprocess.run(
        [*map(str, command)], check=True, stdout=subprocess.PIPE, encoding="utf-8",
        env=variables, cwd=cwd or home.parent,
    ).stdout  # fmt: skip


def check_condition(condition: object, description: str) -> None:
    """Print `description`, and exit with an error if `condition` is false."""
    if not condition:
        sys.exit(f"FAILED: {description}")
    print(f"ok: {description}", flush=True)


def check_triage_matches_checkout(output: str, export: Path, form: Path, build_name: str) -> None:
    """Check that the JSON `output` of `build_name` matches the checkout's within `TOLERANCE`."""
    command = (sys.executable, "-m", "app", *build_triage_arguments(export, form))
    reference = json.loads(run_headless(*command, home=form.parent / "reference", cwd=CHECKOUT))
    if not (reference["probabilities"] and reference["features"]["heart_rate_count"]):
        sys.exit("FAILED: the checkout gives no probabilities or reads no heart rate")
    difference = _compute_max_difference(json.loads(output), reference)
    check_condition(
        difference <= TOLERANCE,
        f"{build_name} triages the real export as the checkout does (difference {difference:.1e})",
    )


def check_read_matches_checkout(output: str, export: Path, directory: Path) -> None:
    """Check that the JSON `output` for the 12-lead `export` matches the checkout's.

    The checkout's data directory is created in `directory`.
    """
    command = (sys.executable, "-m", "app", *build_read_arguments(export))
    reference = json.loads(run_headless(*command, home=directory / "reference", cwd=CHECKOUT))
    difference = _compute_max_difference(json.loads(output), reference)
    check_condition(
        reference["twelve_leads"] and difference <= TOLERANCE,
        f"it reads {export.name} as the checkout does (difference {difference:.1e})",
    )


def _compute_max_difference(actual: object, expected: object) -> float:
    if isinstance(actual, dict) and isinstance(expected, dict) and actual.keys() == expected.keys():
        return _compute_max_difference([actual[key] for key in expected], [*expected.values()])
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return max(map(_compute_max_difference, actual, expected, strict=True), default=0)
    if isinstance(actual, float) and isinstance(expected, float):
        return abs(actual - expected)
    return 0 if actual == expected else math.inf
