"""An environment: a paddle moves left or right to catch a falling ball.

Copy this file to the root of a workspace, and add to its params.yaml:

    plugins: [catch_env]
    tasks:
      main:
        game: {environment: Catch-v0}
"""

from typing import Any

import gymnasium
import numpy as np

import codream

GRID_SIZE = 8
CELL_PIXELS = 8
BALL_COLOR = (255, 255, 255)
PADDLE_COLOR = (0, 160, 255)


@codream.register("environment", "Catch-v0")
class CatchEnv(gymnasium.Env[np.ndarray, np.int64]):
    """An episode ends when the ball reaches the last row, with a reward of 1 for a catch, else -1.

    The actions are left, stay and right. An observation is the ball's row, the ball's column and
    the paddle's column. With `pixels: true`, agents learn from the frames of `render` instead.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, GRID_SIZE - 1, (3,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(3)
        self._ball_row = self._ball_column = self._paddle_column = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Put the ball in a random column of the first row, and the paddle in the middle."""
        super().reset(seed=seed)
        self._ball_row, self._ball_column = 0, int(self.np_random.integers(GRID_SIZE))
        self._paddle_column = GRID_SIZE // 2
        return self._observe(), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Move the paddle by `action` - 1 columns, and the ball down by one row."""
        self._paddle_column = min(max(self._paddle_column + int(action) - 1, 0), GRID_SIZE - 1)
        self._ball_row += 1
        terminated = self._ball_row == GRID_SIZE - 1
        reward = 0.0
        if terminated:
            reward = 1.0 if self._paddle_column == self._ball_column else -1.0
        return self._observe(), reward, terminated, False, {}

    def render(self) -> Any:
        """Return an image of the grid, (64, 64, 3) uint8."""
        cells = np.zeros((GRID_SIZE, GRID_SIZE, 3), np.uint8)
        cells[-1, self._paddle_column] = PADDLE_COLOR
        cells[self._ball_row, self._ball_column] = BALL_COLOR
        return cells.repeat(CELL_PIXELS, axis=0).repeat(CELL_PIXELS, axis=1)

    def _observe(self) -> np.ndarray:
        return np.array([self._ball_row, self._ball_column, self._paddle_column], np.float32)
