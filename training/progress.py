"""Progress bars on standard error, for both terminals and log files."""

import sys
from collections.abc import Iterable
from typing import Any, Final

from tqdm import tqdm

_TERMINAL_REFRESH_SECONDS: Final = 0.1
_LOG_REFRESH_SECONDS: Final = 30  # A log file keeps every refresh.


def create_progress_bar(
    title: str, items: Iterable[Any] | None = None, **settings: Any
) -> tqdm[Any]:
    """Return a bar labelled `title` that iterates over `items`. `settings` are passed to tqdm."""
    interval = _TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else _LOG_REFRESH_SECONDS
    return tqdm(items, title, ncols=80, mininterval=interval, maxinterval=interval, **settings)
