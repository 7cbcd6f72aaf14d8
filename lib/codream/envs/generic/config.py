"""The config of any gymnasium environment: what agents observe of it, and its actions."""

import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from codream.common.config import Count, Integer
from codream.common.errors import CodreamError
from codream.common.registry import resolve_class
from codream.envs.arguments import Arguments
from codream.envs.base import EnvConfig, EpisodeColumns, FeatureGroup, Simulator
from codream.envs.frames import FRAME_SIZE, FRAME_SIZES, Window, resize_images
from codream.envs.generic.inspection import EnvSpaces, inspect_env, validate_action_dim
from codream.envs.generic.observations import get_range_arrays, list_feature_groups, list_strips
from codream.envs.validation import to_numeric_array, to_uint8_frames

if TYPE_CHECKING:  # `codream init` reads a config without importing torch
    from torch import Tensor

DEFAULT_STEP_LIMIT = 1000
MAX_STEP_LIMIT = 100_000
_ARROW_KEYS = ("left", "right", "up", "down")


class GymnasiumConfig(EnvConfig):
    """Any gymnasium environment with Box, Discrete, MultiDiscrete or MultiBinary actions."""

    name: str = "gymnasium"
    """The registered name of the environment, which is `gymnasium` for these settings."""
    environment: str
    """The id that is passed to `gymnasium.make`, such as `CartPole-v1` or `module:Name-v0`."""
    arguments: Arguments = Field(default={})
    """Additional keyword arguments that are passed to `gymnasium.make`."""
    step_limit: Annotated[Count, Field(le=MAX_STEP_LIMIT)] = DEFAULT_STEP_LIMIT
    """Number of env steps after which an episode is truncated, unless it has ended. If this key is
    left out, it is the environment's `max_episode_steps`, or 1000 if it has none."""
    pixels: StrictBool = Field(default=False, exclude=True)  # stored as `spaces.rendered`
    """Whether agents learn from the images of `render()` instead of the observations. If this key
    is left out, it is true when there is a `crop` key, even a null one. An observation that is an
    image itself is used in either case."""
    crop: Window | None = None
    """The rectangle of each image that is resized into the frame, in 64ths of the image's width and
    height. With null, the whole image is used."""
    frame_size: Annotated[
        Integer, Field(ge=FRAME_SIZES[0], le=FRAME_SIZES[-1], multiple_of=FRAME_SIZES.step)
    ] = FRAME_SIZE
    """Height and width of a frame in pixels, a multiple of 16. The cost of storage and of V grows
    with its square."""
    spaces: EnvSpaces = Field(repr=False)
    """The environment's spaces. They are read from the environment, not set in params."""

    simulator_class: ClassVar[str | type] = "codream.envs.generic.simulator:GymnasiumSimulator"
    exploration_class: ClassVar[str | type] = (
        "codream.envs.generic.exploration:GymnasiumExploration"
    )
    simulator_packages: ClassVar[tuple[str, ...]] = ("gymnasium",)

    @classmethod
    def get_make_arguments(
        cls, environment: str, arguments: Mapping[str, Any]
    ) -> tuple[str, dict[str, Any]]:
        """Return the id and the keyword arguments that `gymnasium.make` takes."""
        return environment, dict(arguments)

    @classmethod
    def inspect_environment(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Make the environment if `values` has no `spaces`; add them and a default `step_limit`."""
        if "spaces" in values:
            return values
        env_id, arguments = values.get("environment"), values.get("arguments", {})
        if not isinstance(env_id, str):
            raise ValueError(
                f"environment should be a gymnasium id, not {reprlib.repr(env_id)}; set it, or set "
                "name to another registered environment"
            )
        if not isinstance(arguments, Mapping):
            raise ValueError(f"arguments should be a mapping, not {reprlib.repr(arguments)}")
        if not isinstance(pixels := values.get("pixels", "crop" in values), bool):
            raise ValueError(f"pixels should be true or false, not {reprlib.repr(pixels)}")
        spaces, max_episode_steps = inspect_env(*cls.get_make_arguments(env_id, arguments), pixels)
        step_limit = min(max_episode_steps or DEFAULT_STEP_LIMIT, MAX_STEP_LIMIT)
        return {"step_limit": step_limit, **values, "pixels": spaces.rendered, "spaces": spaces}

    @model_validator(mode="before")
    @classmethod
    def _restore_pixels(cls, values: Any) -> Any:
        """A stored config leaves out `pixels`, since `spaces` holds it."""
        match values:
            case {"spaces": {"rendered": bool(rendered)} | EnvSpaces(rendered=rendered)}:
                return {"pixels": rendered, **values}
        return values

    @model_validator(mode="after")
    def _validate_spaces(self) -> Self:
        validate_action_dim(self.action_dim)
        if self.pixels != self.spaces.rendered:
            raise ValueError(f"pixels ({self.pixels}) should equal spaces.rendered")
        if self.crop and not self.has_frames:
            raise ValueError(
                f"crop needs frames, but {self.environment} observes no image; remove crop, or "
                "set pixels: true"
            )
        return self

    @property
    def env_id(self) -> str:
        """The id in `environment`."""
        return self.environment

    @property
    def external_env_id(self) -> str:
        """The id that `gymnasium.make` takes."""
        return self.get_make_arguments(self.environment, self.arguments)[0]

    @property
    def action_dim(self) -> int:
        """The number of elements of a Box action space, or the total size of the one-hot blocks."""
        return len(self.spaces.bounds) or sum(self.categorical_sizes)

    @property
    def categorical_sizes(self) -> tuple[int, ...]:
        """The number of values of each element of a discrete action space."""
        if self.spaces.choices:
            return (len(self.spaces.choices),)
        return tuple(count for _, count in self.spaces.action_ranges)

    @property
    def vector_dim(self) -> int:
        """The length of the flattened parts of an observation that are not images."""
        return sum(part.vector_dim for part in self.spaces.parts)

    @property
    def has_frames(self) -> bool:
        """Whether agents see rendered images, or an observation that holds an image."""
        return not self.spaces.parts or any(part.kind == "image" for part in self.spaces.parts)

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        """The leaves of the observation space, or () if agents see one image."""
        return list_feature_groups(self.spaces.parts, self.frame_size)

    @property
    def one_hot_entries(self) -> tuple[range, ...]:
        """The indices in the vector of each element of a Discrete or MultiDiscrete leaf."""
        return tuple(
            range(*bounds)
            for part, group in zip(self.spaces.parts, self.feature_groups, strict=True)
            for bounds in pairwise(
                accumulate((count for _, count in part.ranges), initial=group.entries.start)
            )
        )

    @property
    def max_episode_steps(self) -> int:
        """The value of `step_limit`."""
        return self.step_limit

    @property
    def render_fps(self) -> int:
        """The `render_fps` in the environment's metadata."""
        return self.spaces.steps_per_second

    def get_frame_size(self) -> int:
        """Return `frame_size`."""
        return self.frame_size

    def preprocess(self, observations: np.ndarray) -> np.ndarray:
        """Convert, crop and resize `observations`, which are a batch of images."""
        if self.spaces.parts:
            raise CodreamError(f"an observation of {self.environment} is not one image")
        return self.to_columns(list(observations))["frames"]

    def to_columns(self, observations: Sequence[Any]) -> EpisodeColumns:
        """Put the images of `observations` side by side in `frames`, and the rest in `vectors`."""
        if not self.spaces.parts:  # large images are resized one by one, which saves a copy
            rgb_images = map(self._read_image, observations)
            return {"frames": self._crop_and_resize(rgb_images, self.frame_size)}
        images, vectors, columns = [], [], {}
        for part in self.spaces.parts:
            values = part.read_values(observations, self._describe_observation)
            if part.kind == "image":
                description = self._describe_observation()
                images.append([part.image_format.to_rgb(value, description) for value in values])
            else:
                vectors.append(part.flatten_values(values))
        if images:
            widths = map(len, list_strips(len(images), self.frame_size))
            columns["frames"] = np.concatenate(list(map(self._crop_and_resize, images, widths)), 2)
        if vectors:
            columns["vectors"] = np.concatenate(vectors, 1) if len(vectors) > 1 else vectors[0]
        return columns

    def quantize_actions(self, actions: "Tensor") -> "Tensor":
        """Replace each block of `categorical_sizes` by the one-hot vector of its argmax."""
        if not (sizes := self.categorical_sizes):
            return actions
        if len(sizes) == 1:
            return _quantize_block(actions)
        if len(set(sizes)) == 1:
            return _quantize_block(actions.reshape(-1, sizes[0])).view(actions.shape)
        import torch

        return torch.cat([_quantize_block(x) for x in actions.split(list(sizes), -1)], -1)

    def to_env_action(self, action: np.ndarray) -> Any:
        """Map a quantized `action` to an element of the action space, with its dtype and shape."""
        spaces = self.spaces
        if np.isnan(action).any():
            raise CodreamError("the policy's action is NaN; train the policy again")
        if spaces.choices:
            return np.dtype(spaces.action_type).type(spaces.choices[action.argmax()])
        if spaces.bounds:
            low, high = _get_bound_arrays(spaces.bounds)
            values = np.minimum(np.maximum(low + (action + 1) / 2 * (high - low), low), high)
        else:
            starts, counts, offsets = get_range_arrays(spaces.action_ranges)
            blocks = zip(offsets.tolist(), counts.tolist(), strict=True)
            values = starts + [action[start : start + size].argmax() for start, size in blocks]
        return values.astype(spaces.action_type).reshape(spaces.action_shape)

    def get_extreme_actions(self) -> np.ndarray:
        """For discrete actions, return the first and the last value of each block, one-hot."""
        if not (sizes := self.categorical_sizes):
            return super().get_extreme_actions()
        return np.hstack([np.eye(size)[[0, -1]] for size in sizes])

    def map_keys_to_action(self, keys: Collection[str]) -> list[float]:
        """Map left, right, up and down to the first four actions of a Discrete space.

        In a MultiDiscrete or MultiBinary one, each key sets one element to its last value.
        """
        if self.spaces.bounds:
            return super().map_keys_to_action(keys)
        if self.spaces.choices:
            return [float(key in keys) for key in _ARROW_KEYS]
        blocks = zip(_ARROW_KEYS, self.categorical_sizes, strict=False)
        return [x for key, size in blocks for x in [0.0] * (size - 1) + [float(key in keys)]]

    def make_video_simulator(self) -> Simulator:
        """Return a new simulator whose environment has the render mode `rgb_array`, if it works."""
        simulator: Simulator = resolve_class(self.simulator_class)(self, for_video=True)
        return simulator

    def _read_image(self, observation: Any) -> np.ndarray:
        """Validate an `observation` that is one image, and return it as uint8 RGB."""
        shape, image_format = self.spaces.frame_shape, self.spaces.image_format
        source = f"{self.environment}'s render()" if self.spaces.rendered else self.environment
        image = to_numeric_array(observation, "the observation")
        if self.spaces.rendered and image.shape == shape:
            image = to_uint8_frames(image, source)
        if not image_format.matches(image, shape):
            raise CodreamError(
                f"this policy plays {source}, whose observations are "
                f"{image_format.describe(shape)}, but it was given {image.shape} {image.dtype}"
            )
        return image_format.to_rgb(image, self._describe_observation())

    def _crop_and_resize(self, images: Iterable[np.ndarray], width: int) -> np.ndarray:
        """Map RGB `images` to (batch, frame_size, `width`, 3)."""
        frames = []
        for image in images:
            if self.crop:
                image = image[self.crop.scale(*image.shape[:2]).index[1:]]
            frames.append(resize_images(image[None], self.frame_size, width)[0])
        return np.array(frames)

    def _describe_observation(self) -> str:
        return f"the observation of {self.environment}"


def _quantize_block(actions: "Tensor") -> "Tensor":
    return actions.new_zeros(actions.shape).scatter(-1, actions.argmax(-1, keepdim=True), 1.0)


@cache
def _get_bound_arrays(bounds: tuple[tuple[float, float], ...]) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.array(bounds).T
    return low, high
