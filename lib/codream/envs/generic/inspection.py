"""Makes a gymnasium environment, and reads its spaces and its time limit."""

import math
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache
from typing import Annotated, Any, Self

import gymnasium
import numpy as np
from gymnasium.error import NameNotFound, NamespaceNotFound
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from gymnasium.wrappers import FrameStackObservation
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from codream.common.config import BaseConfig, Count
from codream.common.errors import describe_exception, format_single_line
from codream.envs.generic.observations import (
    MAX_IMAGE_COUNT,
    ObservationPart,
    Shape,
    ValueRange,
    list_observation_parts,
    list_value_ranges,
    validate_part_sizes,
)
from codream.envs.image_formats import MAX_VECTOR_DIM, RGB_FORMAT, ImageFormat, infer_image_format
from codream.envs.validation import InvalidEnvError, to_uint8_frames

MAX_ACTION_DIM = 256
_MAX_PART_COUNT = MAX_VECTOR_DIM + MAX_IMAGE_COUNT
_OPTIONAL_KEYS = ("action_ranges", "parts")


class EnvSpaces(BaseConfig):
    """An environment's spaces. A policy stores them, so that it can act without the environment."""

    rendered: bool
    """Whether frames come from `render`, and the environment's observations are ignored."""
    frame_shape: Shape | None
    """Shape of the rendered or observed image. It is null if there are `parts`."""
    steps_per_second: Count
    """The environment's `render_fps`."""
    choices: tuple[int, ...]
    """The values of a Discrete action space. It is empty for any other."""
    bounds: tuple[tuple[float, float], ...]
    """The lower and upper bound of each element of a Box action space. It is empty for others."""
    action_shape: Shape
    """Shape of an env action."""
    action_type: Annotated[str, Field(pattern=r"^(u?int(8|16|32|64)|float(16|32|64))$")]
    """The numpy dtype of an env action."""
    action_ranges: Annotated[tuple[ValueRange, ...], Field(max_length=MAX_ACTION_DIM)] = ()
    """The first value and the number of values of each element of a MultiDiscrete or MultiBinary
    action space. It is empty for any other."""
    parts: Annotated[tuple[ObservationPart, ...], Field(max_length=_MAX_PART_COUNT)] = ()
    """The leaves of the observation space. It is empty if agents see one image."""
    image_format: ImageFormat = Field(default=RGB_FORMAT, exclude_if=RGB_FORMAT.__eq__)
    """The layout and the value range of the image of `frame_shape`."""

    @model_validator(mode="after")
    def _validate_action_space(self) -> Self:
        dtype, size = np.dtype(self.action_type), math.prod(self.action_shape)
        is_valid = sum(map(bool, (self.choices, self.bounds, self.action_ranges))) == 1
        if dtype.kind == "f":
            is_valid &= len(self.bounds) == size
        else:
            limits = np.iinfo(dtype)
            extremes = [x for start, n in self.action_ranges for x in (start, start + n - 1)]
            is_valid &= bool(self.choices) or len(self.action_ranges) == size
            is_valid &= all(limits.min <= x <= limits.max for x in (*self.choices, *extremes))
        if not is_valid:
            raise ValueError(
                "choices, bounds, action_ranges, action_shape and action_type describe no space"
            )
        return self

    @model_validator(mode="after")
    def _validate_observation_space(self) -> Self:
        if bool(self.parts) == bool(self.frame_shape) or (self.parts and self.rendered):
            raise ValueError("rendered, frame_shape and parts describe no space")
        if self.frame_shape and not self.image_format.fits_shape(self.frame_shape):
            raise ValueError("frame_shape and image_format describe no space")
        validate_part_sizes(self.parts)
        return self

    @model_serializer(mode="wrap")
    def _serialize(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out the optional keys that are empty."""
        values = serialize(self).items()
        return {key: value for key, value in values if value or key not in _OPTIONAL_KEYS}


def validate_action_dim(action_dim: int) -> None:
    """Raise a ValueError if `action_dim` exceeds `MAX_ACTION_DIM`."""
    if action_dim > MAX_ACTION_DIM:
        raise ValueError(f"has {action_dim} actions; the maximum is {MAX_ACTION_DIM}")


def make_env(env_id: str, arguments: Mapping[str, Any], rendered: bool) -> gymnasium.Env[Any, Any]:
    """Make the environment `env_id`, with the render mode `rgb_array` if `rendered` is true."""
    render_arguments: dict[str, Any] = {"render_mode": "rgb_array"} if rendered else {}
    # An environment may modify the arguments that it is given.
    return gymnasium.make(env_id, **render_arguments | deepcopy(dict(arguments)))


@contextmanager
def translate_make_errors(env_id: str) -> Iterator[None]:
    """Report an exception of any type, raised while making `env_id`, in one line."""
    try:
        yield
    except Exception as error:
        message = f"gymnasium cannot make {env_id}: {describe_exception(error)}"
        is_unknown = ":" not in env_id and env_id not in gymnasium.registry
        if isinstance(error, NamespaceNotFound | NameNotFound) and is_unknown:
            message += f" If importing a module registers it, write MODULE:{env_id}"
        raise InvalidEnvError(format_single_line(message)) from None


def inspect_env(
    env_id: str, arguments: Mapping[str, Any], pixels: bool
) -> tuple[EnvSpaces, int | None]:
    """Make `env_id` with `arguments`. Return its spaces and its `max_episode_steps`, if any.

    With `pixels`, rendered images replace any observation that is not an image itself.
    """
    return _inspect_env(env_id, pickle.dumps(arguments), pixels)  # as bytes, to be a cache key


@cache
def _inspect_env(
    env_id: str, pickled_arguments: bytes, pixels: bool
) -> tuple[EnvSpaces, int | None]:
    arguments = pickle.loads(pickled_arguments)
    with translate_make_errors(env_id), make_env(env_id, arguments, rendered=False) as env:
        observation_space, action_space = env.observation_space, env.action_space
        metadata, stack_size = env.metadata, _find_stack_size(env)
        max_episode_steps = env.spec.max_episode_steps if env.spec else None
    values: dict[str, Any] = {"rendered": False, "frame_shape": None}
    image_format = None
    with suppress(ValueError):  # ambiguous bounds are reported with the parts, unless rendering
        image_format = infer_image_format(observation_space, stack_size)
    if image_format:
        values |= {"frame_shape": observation_space.shape, "image_format": image_format}
    elif pixels:
        if "rgb_array" not in metadata.get("render_modes", ()):
            raise ValueError(
                f"{env_id} neither observes images nor has the render mode rgb_array; "
                "set pixels: false to learn from its observations"
            )
        values = {"rendered": True, "frame_shape": _inspect_rendered_shape(env_id, arguments)}
    else:
        try:
            values["parts"] = list_observation_parts(observation_space, stack_size)
        except ValueError as error:
            raise ValueError(
                f"the observation space of {env_id} {error}. Set pixels: true to learn from "
                "rendered frames"
            ) from None
    values["steps_per_second"] = max(1, round(metadata.get("render_fps") or 30))
    return EnvSpaces(**values, **_describe_action_space(env_id, action_space)), max_episode_steps


def _find_stack_size(env: gymnasium.Env[Any, Any]) -> int | None:
    """Return the `stack_size` of the outermost `FrameStackObservation` around `env`, if any."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, FrameStackObservation):
            return env.stack_size
        env = env.env
    return None


def _describe_action_space(env_id: str, space: gymnasium.Space[Any]) -> dict[str, Any]:
    """Return the fields of `EnvSpaces` that describe the action `space`."""
    values: dict[str, Any] = {"choices": (), "bounds": ()}
    if isinstance(space, Discrete):
        validate_action_dim(int(space.n))
        values["choices"] = range(int(space.start), int(space.start) + int(space.n))
    elif isinstance(space, MultiDiscrete):
        values["action_ranges"] = list_value_ranges(space)
        validate_action_dim(sum(count for _, count in values["action_ranges"]))
    elif isinstance(space, MultiBinary):
        validate_action_dim(2 * math.prod(space.shape))
        values["action_ranges"] = [(0, 2)] * math.prod(space.shape)
    elif isinstance(space, Box) and space.is_bounded() and space.dtype.kind == "f":
        values["bounds"] = np.stack([space.low.ravel(), space.high.ravel()], axis=1).tolist()
    else:
        raise ValueError(
            f"the action space of {env_id} is {space}; expected Discrete, MultiDiscrete, "
            "MultiBinary, or a bounded Box of floats"
        )
    return values | {"action_shape": space.shape or (), "action_type": str(space.dtype)}


def _inspect_rendered_shape(env_id: str, arguments: Mapping[str, Any]) -> tuple[int, ...]:
    if (mode := arguments.get("render_mode", "rgb_array")) != "rgb_array":
        raise ValueError(f"frames need render_mode rgb_array, not {mode!r}; remove this argument")
    with translate_make_errors(env_id), make_env(env_id, arguments, rendered=True) as env:
        env.reset(seed=0)
        image: Any = env.render()
    description = f"the render() of {env_id}"
    shape = to_uint8_frames(image, description).shape
    if shape[2:] != (3,):
        raise ValueError(f"{description} has shape {shape}; expected (height, width, 3)")
    return shape
