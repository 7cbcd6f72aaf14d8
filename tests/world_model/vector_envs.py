"""Small environments whose optimal return is known."""

import gymnasium
import numpy as np
from gymnasium import spaces

ACTION_SPACES = {
    "Discrete": spaces.Discrete(2),
    "Box": spaces.Box(-1, 1, (1,)),
    "MultiBinary": spaces.MultiBinary(1),
    "MultiDiscrete": spaces.MultiDiscrete([2]),
}


class MatchEnv(gymnasium.Env):
    """Earns `scale` for the action that matches the sign of entry 0. No observation shows it."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))

    def __init__(self, actions="Discrete", scale=1.0, length=10):
        self.action_space, self.scale, self.length = ACTION_SPACES[actions], scale, length

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return self._observe(), {}

    def step(self, action):
        self.step_count += 1
        reward = self.scale * ((np.sum(action) > 0) == self.is_positive)
        return self._observe(), reward, self.step_count == self.length, False, {}

    def _observe(self):
        self.is_positive = self.np_random.random() < 0.5
        return np.float32([1000 + self.is_positive, *self.np_random.normal(size=2)])


class CorridorEnv(gymnasium.Env):
    """Action 0 ends the episode with a reward of 1. Six times action 1 ends it with 10."""

    observation_space, action_space = spaces.Discrete(7), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return self.position, {}

    def step(self, action):
        self.position += int(action)
        reward = 10.0 * (self.position == 6) if action else 1.0
        return self.position, reward, reward > 0, False, {}


gymnasium.register("Match-v0", MatchEnv, max_episode_steps=10)
gymnasium.register("Corridor-v0", CorridorEnv, max_episode_steps=100)
