"""The random policy for any gymnasium environment: uniformly distributed, repeated actions."""

from collections.abc import Iterator
from itertools import repeat
from typing import Annotated

import numpy as np
import torch
from pydantic import Field

from codream.common.config import Count, Number
from codream.common.seeding import SEEDS_PER_SPLIT
from codream.envs.base import (
    MAX_SHARD_ROWS,
    EnvConfig,
    EpisodeColumns,
    ExplorationConfig,
    RecordEpisode,
    Simulator,
)


class GymnasiumExploration(ExplorationConfig):
    """How many random episodes are recorded, and how long the random policy keeps an action."""

    rollouts: Annotated[Count, Field(ge=2, le=SEEDS_PER_SPLIT)] = 1500
    """Number of episodes to record, each with its own environment seed."""
    decisions: Annotated[Count, Field(lt=MAX_SHARD_ROWS)] = 100
    """Maximum number of steps in a recorded episode, after which it is truncated."""
    max_action_duration: Annotated[Number, Field(ge=1)] = 1.0
    """Upper bound on the mean number of steps for which a random action is kept. Each episode draws
    its mean uniformly from 1 to this value."""

    @property
    def seed_count(self) -> int:
        """The number of episodes."""
        return self.rollouts

    def get_max_episode_length(self, env_config: EnvConfig) -> int:
        """Return `decisions`."""
        return self.decisions

    def sample_actions(
        self, env_config: EnvConfig, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Yield uniform actions, each repeated for a geometrically distributed number of steps."""
        mean_duration = rng.uniform(1, self.max_action_duration)
        while True:
            action = torch.from_numpy(rng.uniform(-1, 1, env_config.action_dim)).float()
            quantized = env_config.quantize_actions(action).numpy()
            yield from repeat(quantized, rng.geometric(1 / mean_duration))

    def record_episodes(
        self, simulator: Simulator, record_episode: RecordEpisode, rng: np.random.Generator
    ) -> Iterator[tuple[EpisodeColumns, int]]:
        """Yield one episode of at most `decisions` steps."""
        columns = record_episode(lambda step_count: step_count == self.decisions)
        yield columns, simulator.env_step_count
