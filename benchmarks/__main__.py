"""Usage: `python -m benchmarks [PARTS]`, in a workspace whose pipeline has run.

Without arguments, every part but `gpu` and `learning` runs. Torch and numpy use one thread.
`learning` needs no pipeline results.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

from benchmarks import commands, dream, environment, gpu, scaling, team, training
from benchmarks.learning.report import benchmark_learning
from benchmarks.timing import TABLE_HEADER
from codream.common.errors import CodreamError, exit_on_error
from codream.common.torch_runtime import configure_allocator, use_single_thread
from codream.config.validation import load_project


def benchmark_speed() -> None:
    project = load_project()
    print(TABLE_HEADER)
    environment.benchmark_environments()
    for policy_name, population_scale in (
        ("car_clear", 1),
        ("car_clear", 10),
        ("car_pair", 1),
        ("doom_clear", 1),
    ):
        dream.benchmark_cma_es(project, policy_name, population_scale)
    dream.benchmark_backprop(project, "car_clear")
    training.benchmark_training(project.tasks["car"])
    team.benchmark_team(project, "team_armi")


PARTS: dict[str, Callable[[], None]] = {
    "speed": benchmark_speed,
    "commands": commands.benchmark_commands,
    "fidelity": partial(environment.benchmark_fidelity, "car_pair"),
    "scaling": scaling.benchmark_scaling,
    "gpu": gpu.benchmark_gpu,
    "learning": benchmark_learning,
}
OPT_IN_PARTS = ("gpu", "learning")


def run_parts(names: Sequence[str]) -> None:
    if unknown_names := [name for name in names if name not in PARTS]:
        raise CodreamError(f"there is no part {unknown_names[0]!r}; use one of {', '.join(PARTS)}")
    for name in names:
        PARTS[name]()
        print()


if __name__ == "__main__":
    configure_allocator()
    with exit_on_error(), use_single_thread():
        run_parts(sys.argv[1:] or [name for name in PARTS if name not in OPT_IN_PARTS])
