"""Benchmarks of adding outcomes to a store and exporting it, in CPU time against release 0.1.0.

git worktree add ../ictus-0.1.0 0f4e4c4
ICTUS_RELEASE_DIRECTORY=../ictus-0.1.0 python -m tests.benchmarks release --full
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

WORKLOAD = Path(__file__).with_name("case_store_workload.py")


def run_benchmarks(bench):
    release_directory = os.environ.get("ICTUS_RELEASE_DIRECTORY")
    if not release_directory:
        bench.log_message(
            "No baseline: set ICTUS_RELEASE_DIRECTORY, as bench_release.py describes."
        )
    for kind, case_count in {"short": 10_000, "monitored": 10_000 if bench.full else 1_000}.items():
        current = _run_workload(WORKLOAD.parents[2], "current", case_count, kind)
        released = release_directory and _run_workload(release_directory, "0.1.0", case_count, kind)
        for name, seconds in current.items():
            comparison = (
                {"baseline_name": "release 0.1.0", "baseline": released[name], "min_speedup": 3}
                if released
                else {}
            )
            size = f"{case_count:,} {kind} cases"
            bench.record_result(f"{name}, CPU", "Python", size, seconds, **comparison)


def _run_workload(source_directory, release, case_count, kind):
    with TemporaryDirectory() as home:
        process = subprocess.run(
            [sys.executable, "-P", WORKLOAD, release, str(case_count), kind],
            env=os.environ | {"PYTHONPATH": str(source_directory), "ICTUS_HOME": home},
            check=True,
            stdout=subprocess.PIPE,
        )
    return json.loads(process.stdout)
