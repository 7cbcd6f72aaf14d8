"""The simulator of any gymnasium environment, which validates every value that it returns."""

from contextlib import nullcontext, suppress
from copy import copy
from typing import Any

import numpy as np

from codream.envs.base import Simulator
from codream.envs.generic.config import GymnasiumConfig
from codream.envs.generic.inspection import make_env, translate_make_errors
from codream.envs.generic.observations import copy_observation
from codream.envs.generic.render_probe import is_rendering_broken
from codream.envs.validation import (
    FLOAT32_MAX,
    InvalidEnvError,
    to_flag,
    to_numeric_array,
    to_reward,
    to_uint8_frames,
    validate_no_nan,
)

_SCALAR_TYPES = float, int, np.floating
_BOOL_TYPES = bool, np.bool_


class GymnasiumSimulator(Simulator):
    """Steps the environment that `config` names. It has one renderer, so `exact` has no effect.

    Unless its frames are rendered, the environment gets a render mode only `for_video`.
    """

    def __init__(
        self, config: GymnasiumConfig, exact: bool = False, for_video: bool = False
    ) -> None:
        env_id, arguments = config.get_make_arguments(config.environment, config.arguments)
        with translate_make_errors(env_id):
            self._env = make_env(env_id, arguments, config.spaces.rendered)
        self._config = config
        self._can_render = self._has_render_failed = False
        if for_video and config.spaces.parts:
            self._enable_rendering(env_id, arguments)
        self.env_step_count = 0

    def reset(self, seed: int) -> None:
        """Start the episode with this `seed`."""
        self._seed, self.env_step_count = seed, 0
        self._observation, _ = self._env.reset(seed=seed)
        self._validate_observation()

    def step(self, env_action: Any) -> tuple[float, bool, bool]:
        """Repeat `env_action`. Return the summed reward, `terminated` and `truncated`."""
        total_reward = 0.0
        for _ in range(self._config.action_repeat):
            # An environment may modify its action in place.
            self._observation, reward, terminated, truncated, _ = self._env.step(copy(env_action))
            self.env_step_count += 1
            self._validate_observation()
            total_reward += self._to_reward(reward)
            terminated = self._to_flag(terminated, "terminated flag")
            truncated = self._to_flag(truncated, "truncated flag")
            truncated |= self.env_step_count == self._config.step_limit
            if terminated or truncated:
                break
        return total_reward, terminated, truncated

    def observe(self) -> Any:
        """Return the current observation, as a copy because some environments reuse buffers."""
        spaces = self._config.spaces
        if spaces.parts:
            return copy_observation(self._observation)
        if spaces.rendered:
            description = self._describe_value("render()")
            image = to_uint8_frames(self._env.render(), description)
        else:
            description = self._describe_value("observation")
            image = to_numeric_array(self._observation, description)
        if not spaces.image_format.matches(image, spaces.frame_shape):
            expected = spaces.image_format.describe(spaces.frame_shape)
            raise InvalidEnvError(
                f"{description} is {image.shape} {image.dtype}; expected {expected}"
            )
        return image.copy()

    def render(self) -> np.ndarray | None:
        """Return the image that agents see, or else that of `render()`, or None if it fails."""
        if not self._config.spaces.parts:
            return self._config.spaces.image_format.to_rgb(self.observe(), self._describe_value())
        if self._can_render and not self._has_render_failed:
            with suppress(Exception):  # a video is optional, so no failure of it stops a run
                image = to_uint8_frames(self._env.render(), "render()")
                if image.shape[2:] == (3,) and image.size:
                    return image
            self._has_render_failed = True
        return None

    def close(self) -> None:
        """Release the environment. A renderer that has failed may fail to close, too."""
        with suppress(Exception) if self._has_render_failed else nullcontext():
            self._env.close()

    def _enable_rendering(self, env_id: str, arguments: dict[str, Any]) -> None:
        if "rgb_array" not in self._env.metadata.get("render_modes", ()):
            return
        arguments = arguments | {"render_mode": "rgb_array"}
        if not is_rendering_broken(env_id, arguments):
            self._env.close()
            with translate_make_errors(env_id):
                self._env = make_env(env_id, arguments, rendered=True)
            self._can_render = True

    def _validate_observation(self) -> None:
        if not (parts := self._config.spaces.parts):
            validate_no_nan(self._observation, self._describe_value())
        for part in parts:
            part.read_values([self._observation], self._describe_value)

    def _to_reward(self, value: Any) -> float:
        """Return `value` as a float. The usual types skip the general validation, which is slow."""
        if isinstance(value, _SCALAR_TYPES) and abs(reward := float(value)) <= FLOAT32_MAX:
            return reward
        return to_reward(value, self._describe_value("reward"))

    def _to_flag(self, value: Any, value_name: str) -> bool:
        if isinstance(value, _BOOL_TYPES):
            return bool(value)
        return to_flag(value, self._describe_value(value_name))

    def _describe_value(self, value_name: str = "observation") -> str:
        step = f"step {self.env_step_count} (seed {self._seed})"
        return f"the {value_name} of {self._config.environment} at {step}"
