"""The settings of online rounds. `codream init` reads them, so this module imports no torch."""

import math
from typing import Annotated

from pydantic import Field

from codream.common.config import BaseConfig, Count, Fraction, Integer
from codream.envs.base import EnvConfig

EPISODES_PER_ENTRY = 14
ENTRIES_PER_FRAME = 6
MIN_ENV_STEPS, MAX_ENV_STEPS = 18_000, 190_000
ENV_STEPS_PER_SQUARED_ROUND = 150


class OnlineConfig(BaseConfig):
    """The budget of online rounds."""

    env_steps: Annotated[Count, Field(ge=10, le=10_000_000)] | None = None
    """Number of real env steps in all rounds and in validation together. With None, it is 14 x
    `step_limit` x `action_repeat` x the size of the observed vector, within 18,000 to 190,000. A
    frame counts as 6 entries."""
    rounds: Annotated[Count, Field(le=1000)] | None = None
    """Number of rounds. With None, it is the square root of `env_steps` / 150."""
    model_steps: Annotated[Integer, Field(ge=0, le=100_000)] = 120
    """Number of gradient updates of each model but V in a round."""
    vision_steps: Annotated[Integer, Field(ge=0, le=100_000)] = 200
    """Number of gradient updates of V, after which all frames are encoded again. They follow two
    thirds of the rounds, half of that, a quarter, and so on. With 0, V stays as it is."""
    validation_fraction: Annotated[Fraction, Field(le=0.5)] = 0.15
    """Fraction of `env_steps` that choose between the policies of the last 4 rounds. If they are
    fewer than `step_limit`, they go to the rounds, and the last round's policy is kept."""
    exploration: Fraction = 0.1
    """Fraction of the steps at which a random action replaces the policy's. It applies to
    learners without a stochastic actor."""

    def get_env_steps(self, env_config: EnvConfig) -> int:
        """Return `env_steps`, or its default for `env_config`."""
        entry_count = env_config.vector_dim + ENTRIES_PER_FRAME * env_config.has_frames
        episode_count = EPISODES_PER_ENTRY * entry_count * env_config.action_repeat
        default = episode_count * env_config.max_episode_steps
        return self.env_steps or min(max(default, MIN_ENV_STEPS), MAX_ENV_STEPS)

    def get_round_count(self, env_config: EnvConfig) -> int:
        """Return `rounds`, or its default for `env_config`."""
        return self.rounds or math.ceil(
            math.sqrt(self.get_env_steps(env_config) / ENV_STEPS_PER_SQUARED_ROUND)
        )
