"""One display for stages that run side by side: live rows on a terminal, plain lines elsewhere."""

import re
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from codream.common.progress import format_duration

_PROGRESS_LINE = re.compile(r"[\w -]+: (?:(?P<completed>\d+)/(?P<total>\d+), \S+ left|done in \S+)")


class StageDisplay:
    """Shows how many of `total` stages have ended, and the progress of each running one."""

    def __init__(self, total: int) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[text]}", markup=False),
            console=self._console,
            transient=True,
        )
        self._summary_row = self._progress.add_task("stages", total=total, text=f"0/{total}")
        self._total, self._ended_count = total, 0
        self._running: dict[str, tuple[TaskID, float]] = {}

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._progress.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._console.is_interactive:
            self._progress.stop()

    def start_stage(self, stage: str) -> None:
        """Add a row for `stage`."""
        self._running[stage] = self._progress.add_task(stage, total=None, text=""), time.monotonic()
        if not self._console.is_interactive:
            self.print_line(stage, "started")

    def print_line(self, stage: str, line: str) -> None:
        """Print a `line` of a stage's output. On a terminal, progress updates its row instead."""
        if not (self._console.is_interactive and (match := _PROGRESS_LINE.fullmatch(line))):
            self._console.print(f"{stage} | {line}")
        elif match["completed"]:
            row, _ = self._running[stage]
            completed, total = int(match["completed"]), int(match["total"])
            self._progress.update(row, completed=completed, total=total, text=line)

    def end_stage(self, stage: str, outcome: str) -> None:
        """Replace the row of `stage` with a line that gives its `outcome`."""
        row, start_time = self._running.pop(stage)
        self._progress.remove_task(row)
        duration = format_duration(time.monotonic() - start_time)
        self.print_line(stage, f"{outcome} after {duration} ({self.count_ended_stage()})")

    def count_ended_stage(self) -> str:
        """Count one more stage as ended, and return a text such as `3/20`."""
        self._ended_count += 1
        text = f"{self._ended_count}/{self._total}"
        self._progress.update(self._summary_row, completed=self._ended_count, text=text)
        return text
