"""Finds and reads monitor exports in worker processes, which must start without pandas."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain, islice
from pathlib import Path
from typing import Final

import joblib

from ingest.core.errors import InputError
from ingest.monitors import read_export
from ingest.monitors.exports import list_export_paths
from ingest.monitors.files import ExportFile, iter_files_by_directory
from ingest.parsing.dates import DateOrder
from ingest.recording import Recording

type ReadResults = dict[Path, Recording | str]
"""For each path, its recording or the text of its read error."""

_BATCH_SIZE: Final = 100
# Below both limits, starting processes costs more than it saves.
_MIN_PARALLEL_COUNT: Final = 1_000
_MIN_PARALLEL_BYTES: Final = 20_000_000


def find_exports_in_parallel(directory: Path, process_count: int) -> list[Path]:
    """Return what `find_exports(directory)` does. `process_count` is joblib's `n_jobs`."""
    listings = filter(None, iter_files_by_directory(directory))
    first_listings = list(islice(listings, _MIN_PARALLEL_COUNT))
    is_parallel = len(first_listings) == _MIN_PARALLEL_COUNT
    batches = batched(chain(first_listings, listings), _BATCH_SIZE, strict=False)
    del first_listings  # Each file caches its first bytes once it has been examined.
    results = joblib.Parallel(process_count if is_parallel else 1, batch_size=1)(
        map(joblib.delayed(_find_batch), batches)
    )
    return sorted(chain.from_iterable(results))


def iter_read_results(
    paths: Sequence[Path], *, waveforms: bool, date_order: DateOrder | None, process_count: int
) -> Iterator[ReadResults]:
    """Yield the results for `paths` in order, in batches, while later batches are being read.

    `waveforms` and `date_order` are those of `read_export`. `process_count` is joblib's `n_jobs`.
    """
    is_parallel = (
        waveforms
        or len(paths) >= _MIN_PARALLEL_COUNT
        or sum(path.stat().st_size for path in paths) > _MIN_PARALLEL_BYTES
    )
    batches = list(batched(paths, 1 if waveforms else _BATCH_SIZE, strict=False))
    results = joblib.Parallel(process_count if is_parallel else 1, return_as="generator")(
        joblib.delayed(_read_batch)(batch, waveforms, date_order) for batch in batches
    )
    for batch, batch_results in zip(batches, results, strict=True):
        yield dict(zip(batch, batch_results, strict=True))


def _find_batch(listings: Sequence[list[ExportFile]]) -> list[Path]:
    return [path for files in listings for path in list_export_paths(files)]


def _read_batch(
    paths: Sequence[Path], waveforms: bool, date_order: DateOrder | None
) -> list[Recording | str]:
    return [_read_recording(path, waveforms, date_order) for path in paths]


def _read_recording(path: Path, waveforms: bool, date_order: DateOrder | None) -> Recording | str:
    """Return the parts of a recording that features need, or the text of the read error."""
    try:
        recording = read_export(path, waveforms, date_order=date_order)
    except InputError as error:
        return str(InputError(error.cause, location=error.location))
    except Exception as error:  # A bug in one reader must not abort the other exports.
        return repr(error)
    twelve_leads = tuple(replace(ecg, leads={}) for ecg in recording.twelve_leads)
    return replace(recording, waveforms={}, unused_readings={}, twelve_leads=twelve_leads)
