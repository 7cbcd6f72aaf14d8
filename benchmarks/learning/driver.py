"""Usage: `python -m benchmarks.learning.driver [METHODS]`. Runs what has no learning curve yet."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.learning.tasks import MAX_CPU_SECONDS, TASKS
from codream.common.errors import CodreamError, exit_on_error

OUTPUT_DIRECTORY = Path("data/benchmarks/learning")
SB3_PYTHON = Path(".peers/stable_baselines3/bin/python")
SHEEPRL_PYTHON = Path(".peers/sheeprl/bin/python")
OFF_POLICY_CPU_SECONDS = 600.0
THREAD_COUNT_VARIABLES = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)


class Method(NamedTuple):
    """A script that takes the arguments of `tasks.build_run_parser`, and the tasks that it runs."""

    name: str
    python: Path
    module: str
    env_ids: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    max_cpu_seconds: float = MAX_CPU_SECONDS


def _make_sb3_method(algorithm: str, env_ids: Iterable[str]) -> Method:
    module = "benchmarks.learning.train_sb3"
    limit = MAX_CPU_SECONDS if algorithm == "ppo" else OFF_POLICY_CPU_SECONDS
    return Method(algorithm, SB3_PYTHON, module, tuple(env_ids), ("--algorithm", algorithm), limit)


METHODS = (
    Method("codream", Path(sys.executable), "benchmarks.learning.train_codream", tuple(TASKS)),
    _make_sb3_method("ppo", TASKS),
    _make_sb3_method("dqn", (key for key, task in TASKS.items() if task.has_discrete_actions)),
    _make_sb3_method("sac", (key for key, task in TASKS.items() if not task.has_discrete_actions)),
    Method(
        "dreamer_v3",
        SHEEPRL_PYTHON,
        "benchmarks.learning.train_dreamer",
        ("CartPole-v1", "Pendulum-v1"),
        max_cpu_seconds=300,
    ),
)


def get_curve_path(
    method_name: str, env_id: str, output_directory: Path = OUTPUT_DIRECTORY
) -> Path:
    return output_directory / method_name / f"{env_id}.csv"


def run_missing_curves(
    methods: Iterable[Method],
    output_directory: Path = OUTPUT_DIRECTORY,
    seed: int = 0,
) -> None:
    """Run each task of `methods` that has no CSV file in `output_directory`, one at a time.

    File names do not include `seed`, so each seed needs its own `output_directory`.
    """
    for method in methods:
        for env_id in method.env_ids:
            output_path = get_curve_path(method.name, env_id, output_directory)
            if not output_path.exists():
                _run_method(method, env_id, output_path, seed)


def _run_method(method: Method, env_id: str, output_path: Path, seed: int) -> None:
    if not method.python.exists():
        raise CodreamError(f"{method.python} does not exist; run `make bench PARTS=learning`")
    print(f"Training {method.name} on {env_id}", file=sys.stderr, flush=True)
    command = [
        *(str(method.python), "-P", "-m", method.module, env_id, str(output_path)),
        *(f"--seed={seed}", f"--max-cpu-seconds={method.max_cpu_seconds}", *method.arguments),
    ]
    variables = {
        **os.environ,
        **dict.fromkeys(THREAD_COUNT_VARIABLES, "1"),
        "CUDA_VISIBLE_DEVICES": "",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    # Progress goes to stderr, so that stdout holds only the benchmark's tables.
    if exit_code := subprocess.run(command, env=variables, stdout=sys.stderr).returncode:
        raise CodreamError(f"{method.name} on {env_id} failed with exit code {exit_code}")


def _select_methods(names: list[str]) -> list[Method]:
    methods = {method.name: method for method in METHODS}
    if unknown := [name for name in names if name not in methods]:
        raise CodreamError(f"there is no method {unknown[0]!r}; use one of {', '.join(methods)}")
    return [methods[name] for name in names or methods]


if __name__ == "__main__":
    with exit_on_error():
        run_missing_curves(_select_methods(sys.argv[1:]))
