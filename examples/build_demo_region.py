"""Rebuilds the demo region from its generated town, and writes its report to build/."""

import sys
import tempfile
from pathlib import Path

from models.region.paths import DEMO_PROTOCOL_PATH, DEMO_REGION_PATH
from training.cli import main
from training.region.demo_town import generate_demo_town

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        extract_path = Path(directory) / "villademo.osm"
        generate_demo_town().write(extract_path)
        paths = [extract_path, "--protocol", DEMO_PROTOCOL_PATH, "--out", DEMO_REGION_PATH]
        options = ["--report", "build/demo-region.html", "--name", "Villademo", "--demo"]
        sys.exit(main(["region", *map(str, paths), *options]))
