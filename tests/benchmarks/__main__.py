"""Benchmark every feature against its baseline, and print Markdown tables."""

import argparse
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import TABLE_HEADER, BenchmarkContext
from tests.data_directory import DATA_DIRECTORY

TOPICS = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def run_topic(topic, full):
    with tempfile.TemporaryDirectory() as directory:
        os.environ["ICTUS_HOME"] = str(Path(directory) / "home")
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        module = import_module(f"tests.benchmarks.bench_{topic}")
        module.run_benchmarks(BenchmarkContext(Path(directory), DATA_DIRECTORY, full))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("topic", nargs="?", choices=TOPICS, help="default: all")
    parser.add_argument("--full", action="store_true", help="include those that take minutes")
    arguments = parser.parse_args()
    if arguments.topic:
        print(f"\n### {arguments.topic.capitalize()}\n\n{TABLE_HEADER}", flush=True)
        return run_topic(arguments.topic, arguments.full)
    # A process for each topic, so that none inherits another's imports or memory.
    command = [sys.executable, "-m", "tests.benchmarks", *sys.argv[1:]]
    return max(subprocess.run([*command, topic]).returncode for topic in TOPICS)


if __name__ == "__main__":
    sys.exit(main())
