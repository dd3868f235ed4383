"""The location of the real data that the tests and benchmarks read."""

import os
from pathlib import Path

DATA_DIRECTORY = Path(
    os.environ.get("ICTUS_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data"
)
