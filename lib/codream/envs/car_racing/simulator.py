"""The CarRacing simulator, which repeats actions and renders only when asked to observe."""

from typing import Any

import numpy as np

from codream.envs.base import Simulator
from codream.envs.car_racing.config import CarRacingConfig
from codream.envs.car_racing.env import ExactCarRacing, FastCarRacing


class CarRacingSimulator(Simulator):
    """Steps an `ExactCarRacing` if `exact` is true, and otherwise a `FastCarRacing`."""

    def __init__(self, config: CarRacingConfig, exact: bool = False) -> None:
        self.env = ExactCarRacing() if exact else FastCarRacing()
        self.env.returns_observations = False
        self.env_step_count = 0
        self._action_repeat = config.action_repeat
        self._max_episode_steps = config.max_episode_steps

    def reset(self, seed: int) -> None:
        """Put the car on the start line of the track that `seed` generates."""
        self.env.reset(seed=seed)
        self.env_step_count = 0

    def step(self, env_action: Any) -> tuple[float, bool, bool]:
        """Repeat `env_action`. Return the summed reward, `terminated` and `truncated`."""
        total_reward = 0.0
        for _ in range(self._action_repeat):
            _, reward, terminated, _, _ = self.env.step(env_action)
            total_reward += reward
            self.env_step_count += 1
            truncated = self.env_step_count == self._max_episode_steps
            if terminated or truncated:
                break
        return total_reward, terminated, truncated

    def observe(self) -> np.ndarray:
        """Render the observation of the current state, (96, 96, 3) uint8."""
        return self.env.observe()

    def render(self) -> np.ndarray:
        """Return the stock environment's `rgb_array` image of the current state."""
        return np.asarray(self.env._render("rgb_array"))

    def close(self) -> None:
        """Release the environment."""
        self.env.close()
