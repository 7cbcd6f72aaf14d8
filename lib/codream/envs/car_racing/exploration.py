"""The random policy for CarRacing: short episodes that start all over each track."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from codream.common.config import Count, Fraction, NonNegative
from codream.common.seeding import SEEDS_PER_SPLIT
from codream.envs.base import (
    MAX_SHARD_ROWS,
    EnvConfig,
    EpisodeColumns,
    ExplorationConfig,
    RecordEpisode,
)

if TYPE_CHECKING:
    from codream.envs.car_racing.simulator import CarRacingSimulator

# The distribution of the third action value, which brakes when it is positive.
_BRAKE_MEAN, _BRAKE_STD = -0.5, 0.5


class CarRacingExploration(ExplorationConfig):
    """How many random CarRacing episodes are recorded, and how they start and end."""

    tracks: Annotated[Count, Field(ge=2, le=SEEDS_PER_SPLIT)] = 1000
    """Number of tracks on which episodes are recorded. Each yields at most 8,192 frames."""
    episodes_per_track: Count = 16
    """Number of episodes on each track. The first starts on the start line, and the others start on
    a random tile."""
    decisions: Annotated[Count, Field(le=1000)] = 40
    """Maximum number of steps in an episode, after which it is truncated."""
    start_offset: Annotated[NonNegative, Field(le=20)] = 5.0
    """Maximum distance from the centre of the road at a random start, in world units. The edge of
    the road is at 6.7."""
    start_turn: NonNegative = 0.2
    """Standard deviation of the angle between the car and the road at a random start, in
    radians."""
    start_speed: Annotated[NonNegative, Field(le=100)] = 85.0
    """Maximum speed at a random start, in world units per second. The speed is drawn uniformly from
    0 to this value."""
    off_road_timeout: Count = 6
    """Number of consecutive steps off the road after which an episode is truncated."""
    no_timeout_probability: Fraction = 0.1
    """Probability that an episode ignores `off_road_timeout`, so that the rollouts include states
    far from the road."""

    @model_validator(mode="after")
    def _validate_rows_per_track(self) -> Self:
        row_count = self.episodes_per_track * (self.decisions + 1)
        if row_count > MAX_SHARD_ROWS:
            raise ValueError(
                f"episodes_per_track x (decisions + 1) must be at most {MAX_SHARD_ROWS}, not "
                f"{row_count}; lower one of them, and raise tracks"
            )
        return self

    @property
    def seed_count(self) -> int:
        """The number of tracks."""
        return self.tracks

    def get_max_episode_length(self, env_config: EnvConfig) -> int:
        """Return `decisions`."""
        return self.decisions

    def get_max_rows_per_seed(self, env_config: EnvConfig) -> int:
        """Return the most frames that one track yields."""
        return self.episodes_per_track * (self.decisions + 1)

    def sample_actions(
        self, env_config: EnvConfig, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Yield clipped Gaussian actions, whose mean and std are drawn once for the episode."""
        action_dim = env_config.action_dim
        mean = np.array([0.0, rng.uniform(-0.1, 0.6), _BRAKE_MEAN])[:action_dim]
        std = np.array([rng.uniform(0.05, 0.9), rng.uniform(0.1, 0.7), _BRAKE_STD])[:action_dim]
        while True:
            action = np.clip(rng.normal(mean, std), -1, 1).astype(np.float32)
            for _ in range(rng.geometric(0.6)):
                yield action

    def record_episodes(
        self,
        simulator: "CarRacingSimulator",
        record_episode: RecordEpisode,
        rng: np.random.Generator,
    ) -> Iterator[tuple[EpisodeColumns, int]]:
        """Yield one episode from the start line, and then the others from random tiles."""
        for episode_index in range(self.episodes_per_track):
            if episode_index > 0:
                simulator.env.reset_car(
                    tile_index=int(rng.integers(len(simulator.env.track))),
                    lateral_offset=rng.uniform(-1, 1) * self.start_offset,
                    heading_offset=rng.normal() * self.start_turn,
                    speed=rng.uniform() * self.start_speed,
                )
                simulator.env_step_count = 0
            columns = record_episode(self._make_truncation_check(simulator, rng))
            yield columns, simulator.env_step_count

    def _make_truncation_check(
        self, simulator: "CarRacingSimulator", rng: np.random.Generator
    ) -> Callable[[int], bool]:
        timeout = np.inf if rng.random() < self.no_timeout_probability else self.off_road_timeout
        off_road_steps = 0

        def should_truncate(step_count: int) -> bool:
            nonlocal off_road_steps
            off_road_steps = 0 if simulator.env.is_on_road else off_road_steps + 1
            return off_road_steps >= timeout or step_count == self.decisions

        return should_truncate
