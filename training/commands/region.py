"""`ictus-train region`: build a region file and its report from an OpenStreetMap extract."""

import argparse
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from models.region.paths import REGION_SUFFIX
from models.triage.protocol import load_protocol


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("extract", type=Path, help="an OpenStreetMap extract: .osm.pbf or .osm")
    add("--protocol", required=True, metavar="FILE", help="lists the hospitals, with coordinates")
    add("--out", required=True, type=Path, metavar="FILE", help=f"the {REGION_SUFFIX} file")
    add("--report", type=Path, metavar="HTML", help="the report (default: --out, ending in .html)")
    add("--name", help="the region's name (default: the name of --out)")
    add("--demo", action="store_true", help="mark invented roads, which cannot be installed")


def run(arguments: argparse.Namespace) -> int:
    """Build the region, write it and its report, and return the exit status."""
    if not all(map(find_spec, ("valhalla", "osmium", "shapely"))):
        raise InputError('needs the region extra: in a checkout, pip install ".[region]"')
    # Imported here so that `--help` works without the extra.
    from training.region.builder import build_region
    from training.region.hospitals import list_located_hospitals
    from training.region.report import list_warnings, render_report
    from training.region.writer import write_region

    report_path = _validate_output_paths(arguments)
    protocol = load_protocol(arguments.protocol)
    try:
        hospitals = list_located_hospitals(protocol)
    except InputError as error:
        raise error.with_location(arguments.protocol) from None
    name = arguments.name or arguments.out.stem
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        contents = build_region(
            arguments.extract, hospitals, Path(directory), name=name, is_demo=arguments.demo
        )
    print("Writing the region and its report", file=sys.stderr)
    write_region(contents, arguments.out)
    print(arguments.out)
    write_atomically(report_path, render_report(contents, protocol).encode())
    print(report_path)
    for warning in list_warnings(contents):
        print(f"warning: {warning}", file=sys.stderr)
    return 0


def _validate_output_paths(arguments: argparse.Namespace) -> Path:
    """Return the report's path. Raises `InputError` if an output could replace another file."""
    if arguments.out.suffix.lower() != REGION_SUFFIX:
        raise InputError(f"--out must end in {REGION_SUFFIX}", arguments.out)
    report_path: Path = arguments.report or arguments.out.with_suffix(".html")
    if report_path.suffix.lower() not in (".html", ".htm"):
        raise InputError("--report must end in .html", report_path)
    for path in (arguments.out, report_path):
        if path.is_dir():
            raise InputError("is a directory, not a file", path)
    return report_path
