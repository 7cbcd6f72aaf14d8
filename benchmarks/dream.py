"""The throughput of dreams under each learner. The baseline is their matrix products alone."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.timing import Workload, measure_rates, print_comparison
from codream.common.device import Backend
from codream.config.schema import Project
from codream.pipeline.paths import get_group_directory, get_policy_path
from codream.world_model.dream.algorithm import run_collective_dream
from codream.world_model.dream.group import Group
from codream.world_model.learners.backprop import BackpropLearner
from codream.world_model.learners.cma_es import ROLLOUTS_PER_JOB
from codream.world_model.policy import Policy

UPDATE_COUNT = 20
DTYPE_SELECTION_STRIDE = 7
"""The baseline's dtype is the one that is faster on every n-th matrix product."""


class MatmulRecorder(TorchDispatchMode):
    """Records the (rows, inner dimension, columns) of every matrix product."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[tuple[int, ...]] = []

    def __torch_dispatch__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default):
            self.shapes.append((*args[-2].shape, args[-1].shape[1]))
        return func(*args, **kwargs or {})


def benchmark_cma_es(project: Project, policy_name: str, population_scale: int = 1) -> None:
    """Measure the dreams of one generation, with `population_scale` times the task's population."""
    config = project.resolve_policy(policy_name)
    group = Group.load(get_group_directory(config.group))
    population = project.resolve_learner(policy_name, "evolution", {}).population * population_scale
    if config.controller.hidden:  # too large for CMA-ES, so the paper's setup is measured instead
        linear_config = config.controller.replace(aggregator="mean", hidden=[])
        dream = group.make_dream(linear_config, config.dream.replace(hosting="turns"))
        controller = torch.randn(dream.spec.parameter_count) / 30
    else:
        dream = group.make_dream(config.controller, config.dream)
        controller = Policy.load(get_policy_path(policy_name)).controller
    job_count = math.ceil(population * dream.rollouts_per_turn / ROLLOUTS_PER_JOB)
    batches = controller.repeat(population, 1).tensor_split(job_count)

    @torch.no_grad()
    def run_generation() -> int:
        generator = torch.Generator().manual_seed(0)
        with Backend("auto").autocast():
            return sum(
                len(outcome.rollout_ids)
                for hosts in dream.turns
                for batch in batches
                for _, outcome in run_collective_dream(dream, batch, {hosts: generator})
            )

    title = f"dream steps of `{policy_name}`, {population} candidates"
    _compare_with_matmuls(title, run_generation)


def benchmark_backprop(project: Project, policy_name: str) -> None:
    config = project.resolve_policy(policy_name)
    group = Group.load(get_group_directory(config.group))
    dream = group.make_dream(config.controller, config.dream)
    learner_config = project.resolve_learner(policy_name, "gradient", {"steps": UPDATE_COUNT})

    def run_updates() -> int:
        BackpropLearner(learner_config).train(dream, 0, Backend("auto"))
        return UPDATE_COUNT * dream.config.rollouts * dream.config.horizon

    _compare_with_matmuls(f"dream steps of `{policy_name}`, with their gradient", run_updates)


def _compare_with_matmuls(title: str, workload: Workload) -> None:
    with MatmulRecorder() as recorder:
        step_count = workload()

    def run_matmuls(dtype: torch.dtype, stride: int = 1) -> int:
        for row_count, inner_dim, column_count in recorder.shapes[::stride]:
            _get_matrix(row_count, inner_dim, dtype).mm(_get_matrix(inner_dim, column_count, dtype))
        return step_count

    fp32_rate, bf16_rate = measure_rates(
        partial(run_matmuls, torch.float32, DTYPE_SELECTION_STRIDE),
        partial(run_matmuls, torch.bfloat16, DTYPE_SELECTION_STRIDE),
    )
    baseline = partial(run_matmuls, torch.float32 if fp32_rate > bf16_rate else torch.bfloat16)
    print_comparison(title, workload, {"its matrix products alone": baseline})


@cache
def _get_matrix(row_count: int, column_count: int, dtype: torch.dtype) -> Tensor:
    return torch.randn(row_count, column_count, dtype=dtype)
