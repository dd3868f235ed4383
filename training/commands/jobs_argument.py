"""`--jobs`, apart from the other shared arguments, whose module imports SciPy and ONNX."""

import argparse


def add_jobs_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--jobs` to `parser`. Its value is joblib's `n_jobs`."""
    parser.add_argument(
        "--jobs",
        type=_parse_process_count,
        default=-1,
        metavar="N",
        help="how many processes to use (default: one for each core)",
    )


def _parse_process_count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number from 1")
    return int(text)
