"""Locating and reading the file of a public data set."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ingest.core.errors import InputError


def read_source(source: Path, pattern: str, required_columns: Sequence[str]) -> pd.DataFrame:
    """Read the file `source`, or the one file matching the glob `pattern` in that directory.

    Raises `InputError` if it is unreadable or lacks one of `required_columns`.
    """
    paths = sorted(source.glob(pattern)) if source.is_dir() else [source]
    if len(paths) != 1:
        raise InputError(f"expected one file like {pattern}, found {len(paths)}", source)
    separator = "\t" if ".tsv" in paths[0].suffixes else ","
    try:
        # Latin-1 reads any byte; the columns used are plain ASCII.
        frame = pd.read_csv(paths[0], sep=separator, encoding="latin-1", low_memory=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot be read: {error}", paths[0]) from error
    if absent := [name for name in required_columns if name not in frame]:
        raise InputError(f"not the publisher's file: it has no column {absent[0]}", paths[0])
    return frame
