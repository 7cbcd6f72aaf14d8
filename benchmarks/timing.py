"""Measures throughput. Workloads are interleaved, so that background load slows all equally."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from codream.common.errors import CodreamError

REPEAT_COUNT = 3
PEERS_PYTHON = Path(".peers/bin/python")
TABLE_HEADER = "| benchmark | per second | baseline | per second | ratio |\n|---|--:|---|--:|--:|"

Workload = Callable[[], int]
"""Runs once, and returns the number of steps or items that it processed."""


def measure_rates(*workloads: Workload) -> list[float]:
    """Return the median steps per second of each workload, after one warm-up run."""
    samples: list[list[float]] = [[] for _ in workloads]
    for _ in range(1 + REPEAT_COUNT):
        for workload, rates in zip(workloads, samples, strict=True):
            start_time = time.perf_counter()
            rates.append(workload() / (time.perf_counter() - start_time))
    return [median(rates[1:]) for rates in samples]


def print_comparison(title: str, workload: Workload, baselines: Mapping[str, Workload]) -> None:
    """Measure `workload`, and print a table row for each of `baselines`, or one if it is empty."""
    rate, *baseline_rates = measure_rates(workload, *baselines.values())
    cells = [
        f"{name} | {baseline_rate:,.0f} | {rate / baseline_rate:.3g}x |"
        for name, baseline_rate in zip(baselines, baseline_rates, strict=True)
    ]
    for baseline_cells in cells or ["| | |"]:
        print(f"| {title} | {rate:,.0f} | {baseline_cells}", flush=True)


@contextmanager
def open_peer(name: str, **arguments: Any) -> Iterator[Workload]:
    """Yield the workload `name` of `peers.py`.

    It runs in the peers' venv, in a process without codream's allocator settings.
    """
    script = Path(__file__).with_name("peers.py")
    with subprocess.Popen(
        [PEERS_PYTHON, "-I", script, name, json.dumps(arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def run_workload() -> int:
            assert process.stdout
            print(file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise CodreamError(f"the process of the peer {name} exited without a result")
            return int(line)

        yield run_workload
