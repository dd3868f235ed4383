"""Paths of the sample files of each bundle and protocol format version."""

from pathlib import Path

PROTOCOL_V1_PATH = Path(__file__).parent / "samples" / "protocol-v1.toml"
SAMPLE_DIRECTORY = Path(__file__).parent / "samples"
