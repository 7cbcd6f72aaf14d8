"""The random policy for take_cover. It is revived at each death, to reach the late game."""

import math
from collections.abc import Iterator
from itertools import cycle, repeat
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from codream.common.config import Count, Number
from codream.common.seeding import SEEDS_PER_SPLIT
from codream.envs.base import EnvConfig, EpisodeColumns, ExplorationConfig, RecordEpisode
from codream.envs.take_cover.config import MAX_EPISODE_STEPS

if TYPE_CHECKING:
    from codream.envs.take_cover.simulator import TakeCoverSimulator

# Draws above 1 are clipped, so that some episodes never pause.
_MOVE_PROBABILITY_RANGE = (0.25, 1.15)


class TakeCoverExploration(ExplorationConfig):
    """How many random take_cover games are recorded, and how the random policy moves."""

    games: Annotated[Count, Field(ge=2, le=SEEDS_PER_SPLIT)] = 800
    """Number of games to record. Each has its own seed and lasts at most 2,100 tics."""
    lives: Count = 100
    """Maximum number of episodes in a game. Each after the first starts where the previous one
    died, so that the rollouts include the late game and its many monsters."""
    max_action_duration: Annotated[Number, Field(ge=1)] = 24.0
    """Upper bound on the mean number of moving steps between two changes of direction. Each episode
    draws its mean uniformly from 1 to this value."""

    @property
    def seed_count(self) -> int:
        """The number of games."""
        return self.games

    def get_max_episode_length(self, env_config: EnvConfig) -> int:
        """Return the number of steps in a whole game."""
        return math.ceil(MAX_EPISODE_STEPS / env_config.action_repeat)

    def sample_actions(
        self, env_config: EnvConfig, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Yield runs to the left and the right in turn, with pauses at a rate drawn per episode."""
        mean_duration = rng.uniform(1, self.max_action_duration)
        move_probability = min(rng.uniform(*_MOVE_PROBABILITY_RANGE), 1)
        for direction in cycle(rng.permutation([-1, 1])):
            for _ in range(math.ceil(rng.gamma(2, mean_duration / 2))):
                yield from repeat(np.zeros(1, np.float32), rng.geometric(move_probability) - 1)
                yield np.array([direction], np.float32)

    def record_episodes(
        self,
        simulator: "TakeCoverSimulator",
        record_episode: RecordEpisode,
        rng: np.random.Generator,
    ) -> Iterator[tuple[EpisodeColumns, int]]:
        """Yield up to `lives` episodes, until the game reaches its time limit."""
        for _ in range(self.lives):
            if (start_step := simulator.env_step_count) < MAX_EPISODE_STEPS:
                simulator.revive_player()
                columns = record_episode(lambda step_count: False)
                yield columns, simulator.env_step_count - start_step
