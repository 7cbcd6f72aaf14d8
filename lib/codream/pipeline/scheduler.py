"""Runs DVC's stale stages side by side."""

import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from codream.common.errors import CodreamError
from codream.common.resources import WORKERS_VARIABLE, get_worker_count
from codream.config.loading import add_import_directory
from codream.pipeline.check import update_specs
from codream.pipeline.display import StageDisplay
from codream.pipeline.dvc_adapter import Pipeline, open_project
from codream.pipeline.fork_server import IS_SUPPORTED, ForkServer
from codream.pipeline.spec_inputs import are_specs_current

CHECK_STAGE = "check"
_FORKABLE_COMMAND = re.compile(r"exec python -m (stages\.\w+) ([\w.-]+)")


def reproduce(targets: Sequence[str], job_count: int | None) -> None:
    """Bring `targets`, or every stage, up to date. After a failure, no further stage starts.

    `job_count` defaults to one more than the workers, which keeps every core busy when long stages
    do not divide evenly between them.
    """
    with open_project(locked=True) as project, ForkServer() as server:
        _run_check(server)  # before DVC reads params, whose mistakes it would not explain
        pipeline = Pipeline(project)
        try:
            pipeline.record_if_changed(CHECK_STAGE)
            stale: dict[str, set[str]] = {}
            for name, predecessors in pipeline.list_stages(targets, [CHECK_STAGE]).items():
                if (waits_for := predecessors & stale.keys()) or pipeline.is_changed(name):
                    stale[name] = waits_for
            if stale:
                _run_stages(pipeline, stale, job_count or get_worker_count() + 1, server)
        finally:
            pipeline.write_lock()


def compute_chain_lengths(predecessors: Mapping[str, set[str]]) -> dict[str, int]:
    """Return the length of the longest chain of stages that waits for each one."""
    lengths = dict.fromkeys(predecessors, 0)
    for stage in reversed(list(TopologicalSorter(predecessors).static_order())):
        for earlier in predecessors[stage]:
            lengths[earlier] = max(lengths[earlier], lengths[stage] + 1)
    return lengths


def _run_check(server: ForkServer) -> None:
    """Update the specs in a fork of `server`, so that this process does not import torch too."""
    add_import_directory(Path())
    if not IS_SUPPORTED:
        update_specs()
    elif not are_specs_current():
        print_line = partial(print, file=sys.stderr)
        if exit_code := server.run_module(
            ["stages.check"], str(Path.cwd()), os.environ, print_line
        ):
            # A positive code follows the stage's own error message, and a negative one is a signal.
            sys.exit(exit_code if exit_code > 0 else f"error: check ended with signal {-exit_code}")


def _run_stages(
    pipeline: Pipeline, predecessors: Mapping[str, set[str]], job_count: int, server: ForkServer
) -> None:
    """Run each stage once its `predecessors` have ended. Those of long chains start first."""
    sorter, lengths = TopologicalSorter(predecessors), compute_chain_lengths(predecessors)
    sorter.prepare()
    ready: list[str] = []
    running: dict[Future[bool], tuple[str, float]] = {}
    failed: list[str] = []
    with StageDisplay(len(predecessors)) as display, ThreadPoolExecutor(job_count) as executor:
        while running or (sorter.is_active() and not failed):
            ready = sorted([*ready, *sorter.get_ready()], key=lambda name: (-lengths[name], name))
            if ready and len(running) < job_count and not failed:
                active = [lengths[name] for name in (*ready, *(n for n, _ in running.values()))]
                stage = ready.pop(0)
                worker_count = _allocate_workers(lengths[stage], active, job_count)
                if commands := pipeline.prepare_stage(stage):
                    future = executor.submit(
                        _run_commands, stage, commands, worker_count, display, server
                    )
                    running[future] = stage, time.monotonic()
                else:
                    display.count_ended_stage()
                    sorter.done(stage)
                continue
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                stage, start_time = running.pop(future)
                if future.result():
                    pipeline.record_stage(stage, time.monotonic() - start_time)
                    sorter.done(stage)
                else:
                    failed.append(stage)
    if failed:
        raise CodreamError(f"{', '.join(failed)} failed; finished stages are kept")


def _allocate_workers(chain_length: int, active_lengths: Sequence[int], job_count: int) -> int:
    """Far shorter chains get no share of the cores, since they would soon leave it idle."""
    competitor_count = sum(chain_length <= 3 * length for length in active_lengths)
    return math.ceil(get_worker_count() / min(job_count, competitor_count))


def _run_commands(
    stage: str,
    commands: list[dict[str, Any]],
    worker_count: int,
    display: StageDisplay,
    server: ForkServer,
) -> bool:
    # Stages call `python`, which must be this one whether or not its venv is active.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    variables = {"PATH": path, WORKERS_VARIABLE: str(worker_count)}
    display.start_stage(stage)
    print_line = partial(display.print_line, stage)
    for command in commands:
        if _run_command(command | {"env": command["env"] | variables}, print_line, server):
            display.end_stage(stage, "failed")
            return False
    display.end_stage(stage, "finished")
    return True


def _run_command(
    command: dict[str, Any], print_line: Callable[[str], None], server: ForkServer
) -> int:
    """Run the shell `command`, given as Popen's arguments, and return its exit code."""
    if IS_SUPPORTED and (match := _FORKABLE_COMMAND.fullmatch(command["args"][-1])):
        return server.run_module(match.groups(), command["cwd"], command["env"], print_line)
    with subprocess.Popen(
        **command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            print_line(line.rstrip())
    return process.returncode
