"""Locations and limits of bundle files. Unlike `models.bundle`, this imports no ONNX Runtime."""

from pathlib import Path

BUNDLED_DIRECTORY = Path(__file__).parent / "bundled"
BUNDLE_SUFFIX = ".ictus"
MAX_BUNDLE_BYTES = 64 << 20
