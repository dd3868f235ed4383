"""The names and limits of region files, and the demo region. Cheap to import."""

from pathlib import Path
from typing import Final

REGION_SUFFIX: Final = ".ictusregion"
MAX_REGION_BYTES: Final = 512 << 20
"""The limit on a region file, both as stored and uncompressed."""

DEMO_REGION_PATH: Final = Path(__file__).parent / "demo" / f"demo{REGION_SUFFIX}"
DEMO_PROTOCOL_PATH: Final = Path(__file__).parent / "demo" / "demo-protocol.toml"
DEMO_POSITIONS: Final = {
    "old_town": (40.0031, -20.0048),
    "suburb": (39.9925, -20.1105),
    "valley_village": (40.1072, -20.2105),
    "far_village": (40.1885, -20.3745),
}
"""Latitude and longitude of scenes in the demo region, which lies in the open Atlantic."""
