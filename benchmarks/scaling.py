"""Each stage's time and memory with ten times the rollouts, which are links to the same shards."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from codream.common.bounded_yaml import format_yaml
from codream.common.errors import CodreamError
from codream.common.resources import WORKERS_VARIABLE
from codream.config.loading import PARAMS_PATH, read_params
from codream.config.validation import load_project
from codream.pipeline.paths import get_rollouts_directory
from codream.pipeline.workspace import create_workspace
from codream.storage.episodes import EpisodeDataset, get_shard_path
from codream.storage.files import remove_path
from codream.storage.headers import write_manifest

STAGES = ("vae", "encode", "memory", "rule", "gather")
TRACK_COUNT = 20
"""The number of tracks that `collect` records at scale 1."""
MAXRSS_UNITS_PER_GB = 1e9 if sys.platform == "darwin" else 1e6


class StageCost(NamedTuple):
    seconds: float
    peak_gigabytes: float


def benchmark_scaling() -> None:
    rollouts = EpisodeDataset.open(get_rollouts_directory("car").resolve(), "rollouts")
    base_costs, scaled_costs = (_measure_stages(rollouts, scale) for scale in (1, 10))
    print("| stage | seconds | at 10x | ratio | GB | at 10x |\n|---|--:|--:|--:|--:|--:|")
    for stage, base in base_costs.items():
        scaled = scaled_costs[stage]
        times = f"{base.seconds:.0f} | {scaled.seconds:.0f} | {scaled.seconds / base.seconds:.1f}x"
        print(f"| `{stage}` | {times} | {base.peak_gigabytes:.1f} | {scaled.peak_gigabytes:.1f} |")


def _measure_stages(rollouts: EpisodeDataset, scale: int) -> dict[str, StageCost]:
    with TemporaryDirectory() as temp_directory:
        workspace = Path(temp_directory)
        create_workspace(workspace, "default")
        _write_scaled_params(workspace / PARAMS_PATH, scale)
        _run_stage(workspace, "check")  # writes the other stages' specs
        costs = {"collect": _run_stage(workspace, "collect", "car")}
        _link_rollouts(rollouts, workspace / get_rollouts_directory("car"), scale)
        return costs | {stage: _run_stage(workspace, stage, "car_left") for stage in STAGES}


def _write_scaled_params(path: Path, scale: int) -> None:
    params, task = read_params(PARAMS_PATH), load_project().tasks["car"]
    sections = params["tasks"]["car"]
    sections.setdefault("collect", {})["tracks"] = TRACK_COUNT * scale
    # With fewer updates, more of a stage's time depends on the amount of data.
    for name in ("vision", "memory", "rule"):
        sections.setdefault(name, {})["steps"] = getattr(task, name).steps // 10
    path.write_text(format_yaml(params), encoding="utf-8")


def _link_rollouts(rollouts: EpisodeDataset, directory: Path, scale: int) -> None:
    """Replace `directory` by a dataset with `scale` symbolic links to each shard of `rollouts`."""
    remove_path(directory)
    directory.mkdir()
    shard_count = len(rollouts.row_counts)
    for index in range(shard_count * scale):
        source_path = get_shard_path(rollouts.directory, index % shard_count)
        get_shard_path(directory, index).symlink_to(source_path)
    write_manifest(directory, "rollouts", rollouts.metadata | {"rows": rollouts.row_counts * scale})


def _run_stage(workspace: Path, stage: str, *arguments: str) -> StageCost:
    """Run the script of `stage` with one worker."""
    command = [sys.executable, "-m", f"stages.{stage}", *arguments]
    environ, start_time = os.environ | {WORKERS_VARIABLE: "1"}, time.perf_counter()
    with subprocess.Popen(command, cwd=workspace, env=environ, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if exit_code := os.waitstatus_to_exitcode(status):
        raise CodreamError(f"the stage {stage} failed with exit code {exit_code}")
    return StageCost(time.perf_counter() - start_time, usage.ru_maxrss / MAXRSS_UNITS_PER_GB)
