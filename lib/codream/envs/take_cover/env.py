"""ViZDoom's take_cover with the gymnasium interface."""

import operator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import EzPickle

from codream.common.errors import CodreamError
from codream.envs.take_cover.config import (
    ACTIONS,
    OBSERVATION_SHAPE,
    TICS_PER_SECOND,
    TakeCoverConfig,
)
from codream.envs.take_cover.simulator import TakeCoverSimulator


class TakeCover(gymnasium.Env[np.ndarray, np.int64], EzPickle):
    """Dodge the fireballs of a growing number of monsters, in ViZDoom's stock scenario at skill 4.

    - Observation: (120, 160, 3) uint8 RGB. On death, the previous observation is repeated.
    - Action: 0 does nothing, 1 moves left and 2 moves right, for one tic.
    - Reward: 1 for each tic.
    - Episode end: terminated on death; truncated after 2,100 tics.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": TICS_PER_SECOND}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        EzPickle.__init__(self, render_mode)
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise CodreamError(f"render_mode should be 'rgb_array' or None, not {render_mode!r}")
        self.render_mode = render_mode
        self.observation_space = Box(0, 255, OBSERVATION_SHAPE, np.uint8)
        self.action_space = Discrete(len(ACTIONS))
        self._simulator: TakeCoverSimulator | None = None
        self._is_running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode. A `seed` also determines all later episodes that are given none."""
        super().reset(seed=seed)
        self._simulator = self._simulator or TakeCoverSimulator(TakeCoverConfig(action_repeat=1))
        self._simulator.reset(int(self.np_random.integers(2**32)) if seed is None else seed)
        self._is_running = True
        return self._simulator.observe().copy(), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Apply `action` for one tic."""
        if self._simulator is None or not self._is_running:
            raise CodreamError("no episode is running; call reset")
        if not self.action_space.contains(action):
            raise CodreamError(f"action should be 0, 1 or 2, not {action!r}")
        reward, terminated, truncated = self._simulator.step(operator.index(action))
        self._is_running = not (terminated or truncated)
        return self._simulator.observe().copy(), reward, terminated, truncated, {}

    def render(self) -> Any:
        """Return the latest observation, if there is a `render_mode`."""
        return self._simulator.observe().copy() if self._simulator and self.render_mode else None

    def close(self) -> None:
        """Stop the engine. The next `reset` starts a new one."""
        if self._simulator is not None:
            self._simulator.close()
            self._simulator = None
