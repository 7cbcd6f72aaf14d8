"""A ball and a paddle over terrain, whose true positions are known."""

import gymnasium
import numpy as np
from gymnasium import spaces

SIZE = 256
BALL_SIZE = 6
TERRAIN_ROW = 208


class SpriteEnv(gymnasium.Env):
    """The terrain differs between episodes, and has a hundred times the area of the ball."""

    observation_space = spaces.Box(0, 255, (SIZE, SIZE, 3), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.ball, self.paddle = self.np_random.integers(60, 130, 2), 128
        self.velocity = self.np_random.integers(-3, 4, 2)
        self.heights = self.np_random.integers(0, SIZE - TERRAIN_ROW, 8).repeat(SIZE // 8)
        return self._draw(), {}

    def step(self, action):
        self.ball, self.paddle = self.ball + self.velocity, self.paddle + 6 * action - 3
        return self._draw(), -abs(self.ball[0] - self.paddle) / SIZE, False, False, {}

    def _draw(self):
        image = np.full((SIZE, SIZE, 3), 40, np.uint8)
        image[np.arange(SIZE)[:, None] >= TERRAIN_ROW + self.heights] = 230
        x, y = self.ball
        image[y : y + BALL_SIZE, x : x + BALL_SIZE] = 250, 60, 40
        image[192:200, self.paddle - 16 : self.paddle + 16] = 40, 200, 90
        return image


gymnasium.register("Sprite-v0", SpriteEnv, max_episode_steps=15)
SPRITE = {"environment": "tests.world_model.sprite_env:Sprite-v0"}
