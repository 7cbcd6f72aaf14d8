"""Controllers that take real env steps while they learn: by early stopping, or by CMA-ES."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from statistics import fmean

import numpy as np
import torch

from codream.common.pool import open_pool
from codream.common.seeding import SEEDS_PER_SPLIT, get_episode_seeds
from codream.common.torch_runtime import use_single_thread
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.results import Curve
from codream.world_model.evaluation.scores import run_policy_episode
from codream.world_model.learners.cma_es import CMAESConfig, run_cma_es
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.policy import Policy

CANDIDATES_PER_JOB = 4


def select_best_snapshot(
    policy: Policy,
    history: TrainingHistory,
    episode_count: int,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[Policy, Curve]:
    """Return `policy` with the snapshot that is best on validation, and each snapshot's returns."""
    updates, seeds = list(history.snapshots), get_episode_seeds("validation", episode_count)
    jobs = [(history.snapshots[update].numpy()[None], seeds) for update in updates]
    evaluate = partial(_evaluate_controllers, policy)
    results: list[np.ndarray] = checkpoint.run_jobs(evaluate, jobs, "snapshots", allow_cluster=True)
    returns, env_step_counts = np.concatenate(results).T
    curve = [
        {"step": end, "real": real, "dream": fmean(row["mean"] for row in history.curve[start:end])}
        for (start, end), real in zip(pairwise([0, *updates]), returns.tolist(), strict=True)
    ]
    best = updates[int(returns.argmax())]
    return policy.replace_controller(
        history.snapshots[best], best, int(env_step_counts.sum())
    ), curve


def evolve_in_real_env(
    policy: Policy,
    config: CMAESConfig,
    episode_count: int,
    seed: int,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[Policy, Curve]:
    """Return `policy` with a new controller. Each generation plays new collection seeds."""
    env_step_counts: list[int] = checkpoint.restore([])
    all_seeds, population = get_episode_seeds("collection", SEEDS_PER_SPLIT), config.population
    evaluate = partial(_evaluate_controllers, policy)
    with open_pool(evaluate, population, "evolve", allow_cluster=True) as map_jobs:

        def compute_fitness(controllers: np.ndarray, generation_seed: int) -> np.ndarray:
            rng = np.random.default_rng(generation_seed)
            seeds = rng.choice(all_seeds, episode_count, replace=False).tolist()
            batches = np.split(
                controllers, range(CANDIDATES_PER_JOB, population, CANDIDATES_PER_JOB)
            )
            results = np.concatenate(list(map_jobs([(batch, seeds) for batch in batches])))
            env_step_counts.append(int(results[:, 1].sum()))
            return results[:, 0]

        history = run_cma_es(compute_fitness, policy.spec.parameter_count, config, seed, checkpoint)
    curve = [{"step": row["step"], "real": row["mean"]} for row in history.curve]
    env_step_count = sum(env_step_counts)
    return policy.replace_controller(
        history.controller, history.total_updates, env_step_count
    ), curve


@use_single_thread()
def _evaluate_controllers(policy: Policy, job: tuple[np.ndarray, Sequence[int]]) -> np.ndarray:
    """Return (controllers, [mean return, env step count]) for a job of (controllers, seeds)."""
    controllers, seeds = job
    results = []
    with policy.env_config.make_simulator() as simulator:
        for controller in controllers:
            candidate = policy.replace_controller(torch.tensor(controller))
            returns, env_step_count = [], 0
            for seed in seeds:
                steps = run_policy_episode(candidate, simulator, seed)
                returns.append(sum(reward for _, reward in steps))
                env_step_count += simulator.env_step_count
            results.append((fmean(returns), env_step_count))
    return np.array(results)
