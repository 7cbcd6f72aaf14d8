"""Progress reporting: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

REPORT_INTERVAL_SECONDS = 15.0


def track_progress(items: Iterable[T], label: str, total: int, initial: int = 0) -> Iterator[T]:
    """Yield `items` while reporting on stderr. `initial` of the `total` were done earlier."""
    if initial:
        print(f"{label}: resumed at {initial}/{total}", file=sys.stderr, flush=True)
    if sys.stderr.isatty():
        yield from track(items, label, total=total, completed=initial, console=Console(stderr=True))
        return
    start_time = report_time = time.monotonic()
    for completed, item in enumerate(items, start=initial + 1):
        yield item
        now = time.monotonic()
        if completed < total and now - report_time >= REPORT_INTERVAL_SECONDS:
            remaining = format_duration(
                (now - start_time) * (total - completed) / (completed - initial)
            )
            print(f"{label}: {completed}/{total}, {remaining} left", file=sys.stderr, flush=True)
            report_time = now
    elapsed = format_duration(time.monotonic() - start_time)
    print(f"{label}: done in {elapsed}", file=sys.stderr, flush=True)


def format_duration(seconds: float) -> str:
    """Format `seconds` as minutes and seconds, such as `12:05`."""
    minutes, remainder = divmod(round(seconds), 60)
    return f"{minutes}:{remainder:02d}"
