"""`ictus triage`: print one patient's triage result as text or JSON."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from app.commands.read import list_recording_warnings
from app.commands.triage_position import locate_patient
from app.commands.triage_text import format_result
from app.handover.text import Handover, build_radio_text
from app.storage.model_registry import load_active_bundle, load_active_protocol, load_triage_bundle
from ingest.core.cli import skip_final_garbage_collection
from ingest.core.errors import InputError
from ingest.features import observe
from ingest.forms import read_form
from ingest.monitors import read_export
from ingest.schema.glucose import describe_censored_glucose
from ingest.serial_forms import observe_serial
from models.triage.protocol import load_protocol
from models.triage.result import TriageResult, compute_triage
from models.triage.route_comparison import DRIVE_LABELS

MAX_DRIVE_MINUTES = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument("--monitor", type=Path, metavar="EXPORT", help="a folder, zip or file")
    parser.add_argument(
        "--form", type=Path, metavar="FILE", action="append", default=[], dest="forms",
        help="JSON, or a table of one row; repeat it for serial forms of one patient",
    )  # fmt: skip
    parser.add_argument("--bundle", metavar="FILE", help="default: the installed triage model")
    parser.add_argument(
        "--protocol", metavar="FILE", help="a file, madrid-direct or race; default: the installed"
    )
    parser.add_argument(
        "--drives", nargs=3, type=float, metavar=("LOCAL", "CENTRE", "TRANSFER"),
        help="minutes to the nearest stroke unit, to the thrombectomy centre, and between them",
    )  # fmt: skip
    parser.add_argument("--region", type=Path, metavar="FILE", help="default: the installed region")
    parser.add_argument(
        "--position", nargs=2, metavar=("LAT", "LON"),
        help="the patient's position in decimal degrees, to look up drive times in the region",
    )  # fmt: skip
    parser.add_argument(
        "--waveforms", action="store_true", help="also read the ECG traces, to score the rhythm"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    """Triage the patient in `arguments.forms` and `arguments.monitor`; return the exit status."""
    skip_final_garbage_collection()
    if not (arguments.monitor or arguments.forms):
        raise InputError("give --form, --monitor or both")
    drive_minutes = dict(zip(DRIVE_LABELS, arguments.drives or (), strict=False))
    if not all(0 <= minutes <= MAX_DRIVE_MINUTES for minutes in drive_minutes.values()):
        raise InputError(f"a drive takes 0 to {MAX_DRIVE_MINUTES} minutes", location="--drives")
    input_warnings: list[str] = []
    features: list[dict[str, float]] = [{} for _ in arguments.forms]
    forms = [
        read_form(path, input_warnings, provided)
        for path, provided in zip(arguments.forms, features, strict=True)
    ]
    recording = read_export(arguments.monitor, arguments.waveforms) if arguments.monitor else None
    input_warnings += list_recording_warnings(recording) if recording else ()
    bundle = load_triage_bundle(arguments.bundle) if arguments.bundle else load_active_bundle()
    protocol = load_protocol(arguments.protocol) if arguments.protocol else load_active_protocol()
    observation = (
        observe_serial(forms, recording, features, names=[*map(str, arguments.forms)])
        if forms
        else observe({}, recording)
    )
    position = engine_minutes = None
    if arguments.region or arguments.position:
        position, engine_minutes, region_problems = locate_patient(
            arguments.region, arguments.position, protocol, observation.assessed_at
        )
        input_warnings += region_problems
    result = compute_triage(observation, bundle, protocol, drive_minutes, position=position)
    input_warnings = _drop_alerted_glucose_warnings(input_warnings, result)
    result = replace(result, warnings=(*result.warnings, *input_warnings))
    radio_text = build_radio_text(Handover(result))
    if arguments.json:
        document = result.to_json() | {"handover": radio_text, "drive_minutes": engine_minutes}
        print(json.dumps(document, indent=2, allow_nan=False))
    else:
        print(format_result(result, radio_text))
    for warning in (*result.warnings, *result.route_notes):
        print(f"warning: {warning}", file=sys.stderr)
    return 0


def _drop_alerted_glucose_warnings(warnings: list[str], result: TriageResult) -> list[str]:
    """Return `warnings` without those on a censored glucose that an alert of `result` quotes."""
    alerts = (result.find_alert("hypoglycemia"), result.find_alert("hyperglycemia"))
    alert_text = " ".join(alert.text for alert in alerts if alert)
    repeated = {
        describe_censored_glucose(reading.value)
        for reading in result.observation.glucose_readings
        if isinstance(reading.value, str) and reading.value in alert_text
    }
    return [warning for warning in warnings if warning not in repeated]
