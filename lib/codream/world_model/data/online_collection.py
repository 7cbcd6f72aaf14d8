"""Collects the episodes of online rounds, within a budget of env steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from operator import eq
from pathlib import Path
from statistics import fmean

import numpy as np
from torch import Tensor

from codream.common.seeding import SEEDS_PER_SPLIT, get_episode_seeds
from codream.envs.base import EnvConfig
from codream.storage.episodes import Columns, get_shard_path, write_shard
from codream.storage.headers import write_manifest
from codream.world_model.data.collection import (
    SelectAction,
    concatenate_columns,
    mix_random_actions,
    record_episode,
)
from codream.world_model.policy import Policy

_SEEDS = get_episode_seeds("collection", SEEDS_PER_SPLIT)
_NOISE_BATCH_SIZE = 64
MAX_NOISE_DURATION = 4
"""Upper bound on an episode's mean number of steps for which the actor's noise is kept."""


@dataclass
class OnlineCollector:
    """Plays the collection seeds in order, and writes each round's episodes as a shard."""

    env_config: EnvConfig
    exploration: float
    """The fraction of random actions, for a policy without a stochastic actor."""
    seed_count: int
    """The number of collection seeds that have been played, here or for the models' first data."""
    budget: int
    """The most env steps in all rounds together."""
    env_step_count: int = 0
    row_counts: list[int] = field(default_factory=list)
    mean_return: float = 0.0
    """The mean return of the last round that played an episode."""

    def collect(
        self,
        policy: Policy,
        sample_noise: Callable[[int], Tensor] | None,
        budget_fraction: float,
        rng: np.random.Generator,
        directory: Path,
    ) -> Columns:
        """Play whole episodes until `budget_fraction` of the budget is used."""
        step_size, episodes = self.env_config.action_repeat, []
        returns: list[float] = []
        target = min(budget_fraction * self.budget, self.budget - step_size + 1)
        with self.env_config.make_simulator() as simulator:
            while self.env_step_count < target:
                simulator.reset(_SEEDS[self.seed_count % len(_SEEDS)])
                limit = (self.budget - self.env_step_count) // step_size
                select_action = self._make_behavior(policy, sample_noise, rng)
                episode = record_episode(
                    self.env_config, simulator, select_action, partial(eq, limit)
                )
                self.seed_count += 1
                self.env_step_count += simulator.env_step_count
                episodes.append(episode)
                # The budget's last episode may be cut short, so it counts only if it is the first.
                if len(episode["first"]) <= limit or not (returns or self.row_counts):
                    returns.append(float(episode["rewards"].sum(dtype=float)))
        if returns:
            self.mean_return = fmean(returns)
        if not episodes:
            return {}
        columns = concatenate_columns(episodes)
        directory.mkdir(exist_ok=True)
        metadata = {"game": self.env_config.model_dump()}
        write_shard(get_shard_path(directory, len(self.row_counts)), "rollouts", columns, metadata)
        self.row_counts.append(len(columns["first"]))
        return columns

    def write_manifest(self, directory: Path, round_count: int) -> None:
        """Complete the dataset of shards in `directory`."""
        directory.mkdir(exist_ok=True)
        metadata = {
            "game": self.env_config.model_dump(),
            "seed_count": self.seed_count,
            "rounds": round_count,
            "real_steps": self.env_step_count,
            "rows": self.row_counts,
        }
        write_manifest(directory, "rollouts", metadata)

    def _make_behavior(
        self,
        policy: Policy,
        sample_noise: Callable[[int], Tensor] | None,
        rng: np.random.Generator,
    ) -> SelectAction:
        if sample_noise is None:
            exploration = self.env_config.get_exploration_class().model_validate({})
            random_actions = exploration.sample_actions(self.env_config, rng)
            return mix_random_actions(policy, random_actions, self.exploration, rng)
        policy.reset()
        noise = _iterate_noise(sample_noise, rng)
        return lambda observation: policy.step(observation, logit_noise=next(noise))


def _iterate_noise(
    sample_noise: Callable[[int], Tensor], rng: np.random.Generator
) -> Iterator[Tensor]:
    """Yield one episode's noise. Kept for a few steps, it explores further than white noise."""
    mean_duration = MAX_NOISE_DURATION ** rng.random()
    while True:
        for noise in sample_noise(_NOISE_BATCH_SIZE):
            yield from repeat(noise, rng.geometric(1 / mean_duration))
