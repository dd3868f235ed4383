"""Runs batches of jobs on local cores or a Dask cluster, with progress and a resumable journal."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

import joblib
import msgspec
import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.core.version import VERSION
from training.progress import create_progress_bar

logger = logging.getLogger(__name__)

JOURNAL_DIRECTORY: Final = ".resume"
_CONNECT_TIMEOUT_SECONDS: Final = 10


@dataclass(frozen=True)
class JobRunner:
    """Runs jobs in `process_count` processes (-1: one for each core), and journals the results."""

    process_count: int = 1
    journal_directory: Path | None = None

    def map[ResultT](
        self,
        title: str,
        function: Callable[..., ResultT],
        calls: Sequence[tuple[Any, ...]],
        result_type: Any = None,
    ) -> list[ResultT]:
        """Return `function(*call)` for each of `calls`, in order. `title` labels the progress bar.

        With `result_type`, each result is journalled under a hash of its arguments, so a rerun
        skips finished jobs and never reuses a result for other data. Arrays are restored as
        float64.
        """
        paths = [self._get_journal_path(function, call) if result_type else None for call in calls]
        results = {
            index: _read_result(path, result_type)
            for index, path in enumerate(paths)
            if path and path.exists()
        }
        if results:
            logger.info("%s: resuming, %d of %d done", title, len(results), len(calls))
        pending = [index for index in range(len(calls)) if index not in results]
        completed = joblib.Parallel(self.process_count, return_as="generator", batch_size=1)(
            joblib.delayed(_call_single_threaded)(function, calls[index]) for index in pending
        )
        progress_bar = create_progress_bar(
            title, completed, total=len(calls), initial=len(results), disable=not calls
        )
        for result, index in zip(progress_bar, pending, strict=True):
            results[index] = result
            if path := paths[index]:
                _write_result(path, result)
        return [results[index] for index in range(len(calls))]

    def _get_journal_path(
        self, function: Callable[..., object], call: tuple[Any, ...]
    ) -> Path | None:
        if self.journal_directory is None:
            return None
        # Hash by value: joblib.hash alone distinguishes equal objects that were built differently.
        job = (VERSION, function.__module__, function.__qualname__, call)
        key = joblib.hash(msgspec.msgpack.encode(job, enc_hook=joblib.hash))
        return self.journal_directory / f"{key}.msgpack"


@contextmanager
def open_job_runner(
    output_directory: Path, process_count: int, scheduler: str | None
) -> Iterator[JobRunner]:
    """Yield the runner for one training run, using the Dask `scheduler` address if given.

    Its journal in `output_directory` survives an interruption, and is removed on success.
    """
    journal_directory = output_directory / JOURNAL_DIRECTORY
    output_directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if scheduler:
            stack.enter_context(_connect_to_scheduler(scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        yield JobRunner(-1 if scheduler else process_count, journal_directory)
    shutil.rmtree(journal_directory, ignore_errors=True)


def _connect_to_scheduler(address: str) -> Any:
    if find_spec("distributed") is None:
        raise InputError('--scheduler needs the cluster extra: pip install ".[cluster]"')
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError("no Dask scheduler answers at this address", source=address) from error


def _write_result(path: Path, result: object) -> None:
    write_atomically(path, msgspec.msgpack.encode(result, enc_hook=lambda array: array.tolist()))


def _read_result(path: Path, result_type: Any) -> Any:
    return msgspec.msgpack.decode(
        path.read_bytes(),
        type=result_type,
        dec_hook=lambda _, values: np.array(values, dtype=np.float64),
    )


def _call_single_threaded[ResultT](
    function: Callable[..., ResultT], call: tuple[Any, ...]
) -> ResultT:
    # Threads slow down fits this small, and the thread count can change a sum's last digit.
    with _get_threadpool_controller().limit(limits=1):
        return function(*call)


@cache
def _get_threadpool_controller() -> Any:
    return ThreadpoolController()  # Scanning the loaded libraries takes longer than many jobs.
