"""Trains codream as a user does, by `codream init --env` and `codream repro`, on one core.

The clock starts with `codream init`, and includes DVC and every stage before the online rounds.
`repro` is suspended while each round's policy is evaluated, and ended once one reaches the target.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium
import psutil

from benchmarks.learning.tasks import (
    TASKS,
    Checkpoint,
    build_run_parser,
    evaluate_policy,
    run_episode,
    write_curve,
)
from codream.common.bounded_yaml import format_yaml, parse_yaml
from codream.common.torch_runtime import use_single_thread
from codream.world_model.policy import Policy

CODREAM = str(Path(sys.executable).with_name("codream"))
POLL_SECONDS = 0.05


def start_training(workspace: Path, env_id: str, seed: int) -> psutil.Popen:
    """Make `workspace`, and start `codream repro` in a process group of its own."""
    variables = os.environ | {"CODREAM_WORKERS": "1"}
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):  # a user's shell has neither
        variables.pop(name, None)
    subprocess.run([CODREAM, "init", str(workspace), "--env", env_id], check=True, env=variables)
    params = parse_yaml((path := workspace / "params.yaml").read_text(encoding="utf-8"))
    params["agents"]["main"]["seed"] = params["policies"]["main"]["seed"] = seed
    path.write_text(format_yaml(params), encoding="utf-8")
    command = [CODREAM, "repro", "-j", "1", "evolve@main"]
    return psutil.Popen(command, cwd=workspace, env=variables, process_group=0)


def iterate_policies(
    workspace: Path, process: psutil.Popen
) -> Generator[tuple[Policy, float], None, None]:
    """Yield each round's policy and the CPU seconds so far, while `process` is suspended."""
    try:
        for number in count(1):
            pattern = f"data/**/policies/{number}.safetensors"
            while not any(workspace.glob(pattern)):
                if process.poll() is not None:
                    return
                time.sleep(POLL_SECONDS)
            os.killpg(process.pid, signal.SIGSTOP)
            running = [process, *process.children(recursive=True)]
            cpu_seconds = sum(os.times()[2:4]) + sum(sum(x.cpu_times()[:4]) for x in running)
            yield Policy.load(next(workspace.glob(pattern))), cpu_seconds
            os.killpg(process.pid, signal.SIGCONT)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def play_episode(policy: Policy, env: Any, seed: int) -> float:
    policy.reset()
    return run_episode(env, policy.act, seed)


def main() -> None:
    arguments = build_run_parser(__doc__).parse_args()
    checkpoints, target = [], TASKS[arguments.env_id].target_return
    with TemporaryDirectory() as name, gymnasium.make(arguments.env_id) as env:
        process = start_training(Path(name), arguments.env_id, arguments.seed)
        with closing(iterate_policies(Path(name), process)) as policies, use_single_thread():
            for policy, seconds in policies:
                result = evaluate_policy(partial(play_episode, policy, env), target)
                checkpoints.append(
                    Checkpoint(policy.training.real_steps, round(seconds, 3), *result)
                )
                if checkpoints[-1].reaches_target(target) or seconds >= arguments.max_cpu_seconds:
                    break
    if process.returncode:
        sys.exit(process.returncode)
    write_curve(arguments.output_path, checkpoints)


if __name__ == "__main__":
    main()
