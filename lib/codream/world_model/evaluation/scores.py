"""Plays episodes of the real environment, whose seeds are the same for every policy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count, cycle
from typing import Any, TypeVar

import numpy as np

from codream.common.seeding import EVALUATION_SPLITS, EpisodeCounts, EvaluationSplit
from codream.common.torch_runtime import use_single_thread
from codream.envs.base import EnvConfig, Simulator
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.world_model.policy import Policy

EPISODES_PER_JOB = 10

T = TypeVar("T")
EpisodeFunction = Callable[[Simulator, int], T]
"""Plays the episode with a seed, and returns its result."""
Returns = dict[EvaluationSplit, dict[int, float]]
"""Each split's returns, by the episode's seed."""


@dataclass
class EpisodeRecord:
    """What a policy did in one episode."""

    episode_return: float = 0.0
    env_actions: list[Any] = field(default_factory=list)
    privileged_states: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Evaluator:
    """Plays an environment's validation and test episodes."""

    env_config: EnvConfig
    episode_counts: EpisodeCounts
    checkpoint: Checkpoint = NO_CHECKPOINT

    def map_episodes(self, split: EvaluationSplit, function: EpisodeFunction[T]) -> dict[int, T]:
        """Return the result of `function` for each seed of `split`. The test has exact pixels."""
        seeds = self.episode_counts.get_seeds(split)
        return _map_seeds(self.env_config, split == "test", function, seeds, split, self.checkpoint)

    def evaluate_policy(self, policy: Policy) -> dict[EvaluationSplit, dict[int, EpisodeRecord]]:
        """Return each episode of each split, played by `policy`."""
        record = partial(_record_episode, policy)
        return {split: self.map_episodes(split, record) for split in EVALUATION_SPLITS}

    def evaluate_shuffled(self, test_episodes: dict[int, EpisodeRecord]) -> list[EpisodeRecord]:
        """Return the test's episodes when each is shown the observations of later ones.

        A policy's actions depend only on its observations, so this replays those episodes' actions.
        """
        records = list(test_episodes.values())
        steps = range(0, self.env_config.max_episode_steps, self.env_config.action_repeat)
        sequences = {}
        for index, seed in enumerate(test_episodes):
            others = cycle(records[index + 1 :] + records[:index])
            env_actions = chain.from_iterable(record.env_actions for record in others)
            sequences[seed] = np.array([next(env_actions) for _ in steps])
        return list(self.map_episodes("test", partial(_replay_actions, sequences)).values())


def evaluate_seeds(policy: Policy, seeds: Sequence[int]) -> dict[int, float]:
    """Return the return of `policy` on each of `seeds`, with the stock environment's pixels."""
    record = partial(_record_episode, policy)
    records = _map_seeds(policy.env_config, True, record, seeds, "play", NO_CHECKPOINT)
    return {seed: record.episode_return for seed, record in records.items()}


def run_policy_episode(
    policy: Policy, simulator: Simulator, seed: int
) -> Iterator[tuple[Any, float]]:
    """Play one episode with `policy`, and yield each step's env action and reward."""
    policy.reset()
    to_env_action = policy.env_config.to_env_action
    env_actions = (to_env_action(policy.step(simulator.observe())) for _ in count())
    return _run_episode(simulator, seed, env_actions)


def compute_open_loop_return(simulator: Simulator, seed: int, env_actions: Iterator[Any]) -> float:
    """Return the return of an episode whose `env_actions` do not depend on its observations."""
    return sum(reward for _, reward in _run_episode(simulator, seed, env_actions))


def _run_episode(
    simulator: Simulator, seed: int, env_actions: Iterator[Any]
) -> Iterator[tuple[Any, float]]:
    simulator.reset(seed)
    for env_action in env_actions:
        reward, terminated, truncated = simulator.step(env_action)
        yield env_action, reward
        if terminated or truncated:
            return


def _record_episode(policy: Policy, simulator: Simulator, seed: int) -> EpisodeRecord:
    return _record_steps(simulator, run_policy_episode(policy, simulator, seed))


def _replay_actions(
    sequences: dict[int, np.ndarray], simulator: Simulator, seed: int
) -> EpisodeRecord:
    return _record_steps(simulator, _run_episode(simulator, seed, iter(sequences[seed])))


def _record_steps(simulator: Simulator, steps: Iterator[tuple[Any, float]]) -> EpisodeRecord:
    record = EpisodeRecord()
    for env_action, reward in steps:
        record.episode_return += reward
        record.env_actions.append(env_action)
        record.privileged_states.append(simulator.get_privileged_state())
    return record


def _map_seeds(
    env_config: EnvConfig,
    exact: bool,
    function: EpisodeFunction[T],
    seeds: Sequence[int],
    label: str,
    checkpoint: Checkpoint,
) -> dict[int, T]:
    jobs = [seeds[i : i + EPISODES_PER_JOB] for i in range(0, len(seeds), EPISODES_PER_JOB)]
    run_job = partial(_run_job, env_config, exact, function)
    results: list[list[T]] = checkpoint.run_jobs(run_job, jobs, label, allow_cluster=True)
    return dict(zip(seeds, chain.from_iterable(results), strict=True))


def _run_job(
    env_config: EnvConfig, exact: bool, function: EpisodeFunction[T], seeds: Sequence[int]
) -> list[T]:
    with use_single_thread(), env_config.make_simulator(exact) as simulator:
        return [function(simulator, seed) for seed in seeds]
