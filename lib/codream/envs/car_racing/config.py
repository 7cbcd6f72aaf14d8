"""The config of CarRacing: how its observations become frames, and its actions."""

import math
from collections.abc import Collection
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, StrictBool

from codream.common.config import Count, Integer
from codream.common.errors import CodreamError
from codream.envs.base import EnvConfig
from codream.envs.frames import (
    FRAME_SIZE,
    FrameLayout,
    Window,
    resize_images,
    validate_observations,
)

_OBSERVATION_SHAPE = (96, 96, 3)
_SCENE_ROWS = 84
_SCORE_COLUMNS = 12
_MAX_STEERING = 0.4  # the limit of the wheel joints, in radians
_MAX_BRAKE = 0.8  # the wheels lock from 0.9


class CarRacingConfig(EnvConfig):
    """gymnasium's CarRacing-v3."""

    name: str = "car_racing"
    """The registered name of the environment, which is `car_racing` for these settings."""
    action_repeat: Annotated[Count, Field(le=50)] = 4
    """Number of env steps for which each action is repeated. There are 50 env steps in a second."""
    dashboard: StrictBool = True
    """If true, frames include the gauges for speed, wheel speeds, steering and yaw rate. If false,
    they are cropped to the scene."""
    controls: Annotated[Integer, Field(ge=2, le=3)] = 2
    """Number of values in an action. With 2 they are steering and one pedal for gas and brake; with
    3 they are steering, gas and brake, each over the environment's full range."""

    simulator_class: ClassVar[str | type] = "codream.envs.car_racing.simulator:CarRacingSimulator"
    exploration_class: ClassVar[str | type] = (
        "codream.envs.car_racing.exploration:CarRacingExploration"
    )
    simulator_packages: ClassVar[tuple[str, ...]] = ("box2d", "gymnasium", "pygame-ce")

    @property
    def env_id(self) -> str:
        """The id of the stock environment."""
        return "CarRacing-v3"

    @property
    def action_dim(self) -> int:
        """The value of `controls`."""
        return self.controls

    @property
    def max_episode_steps(self) -> int:
        """The time limit of the stock environment, in env steps."""
        return 1000

    @property
    def render_fps(self) -> int:
        """The number of env steps in a second of real time."""
        return 50

    @property
    def layout(self) -> FrameLayout:
        """The regions of a frame that show the car and the dashboard."""
        if self.dashboard:
            return FrameLayout(body=Window(left=29, top=43, width=6, height=10), scene_rows=56)
        return FrameLayout(body=Window(left=29, top=49, width=6, height=12), scene_rows=FRAME_SIZE)

    def preprocess(self, observations: np.ndarray) -> np.ndarray:
        """Map `observations`, (batch, 96, 96, 3), to frames that do not show the score."""
        validate_observations(observations, _OBSERVATION_SHAPE, self.env_id)
        if not self.dashboard:
            return resize_images(observations[:, :_SCENE_ROWS], FRAME_SIZE, FRAME_SIZE)
        masked = observations.copy()
        masked[:, _SCENE_ROWS:, :_SCORE_COLUMNS] = 0
        return resize_images(masked, FRAME_SIZE, FRAME_SIZE)

    def to_env_action(self, action: np.ndarray) -> np.ndarray:
        """Map `action`, (action_dim) in [-1, 1], to [steering, gas, brake]."""
        steering, pedal, *brakes = values = action.tolist()
        if math.isnan(sum(values)):  # in Box2D, a car at a NaN position touches every tile
            raise CodreamError("the policy's action is NaN; train the policy again")
        if brakes:
            return np.array([steering, (pedal + 1) / 2, max(brakes[0], 0.0)], np.float32)
        gas, brake = max(pedal, 0.0), max(-pedal, 0.0) * _MAX_BRAKE
        return np.array([steering * _MAX_STEERING, gas, brake], np.float32)

    def map_keys_to_action(self, keys: Collection[str]) -> list[float]:
        """Return the action for the held arrow `keys`. Up is the gas, and down is the brake."""
        if self.controls == 2:
            return super().map_keys_to_action(keys)
        left, right, up, down = (float(key in keys) for key in ("left", "right", "up", "down"))
        return [right - left, 2 * up - 1, down]
