"""The leaves of an observation space, and how their values become a vector and a frame."""

import math
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, StrictInt, StrictStr, model_validator

from codream.common.config import BaseConfig, Count, Integer
from codream.common.errors import format_single_line
from codream.envs.base import FeatureGroup
from codream.envs.image_formats import MAX_VECTOR_DIM, RGB_FORMAT, ImageFormat, infer_image_format
from codream.envs.validation import FLOAT32_MAX, InvalidEnvError, to_numeric_array, to_vector

MAX_IMAGE_COUNT = 8
MAX_NESTING_DEPTH = 16

Shape = Annotated[tuple[Count, ...], Field(max_length=32)]
ValueRange = tuple[Annotated[Integer, Field(ge=-(2**62), le=2**62)], Count]
"""The first of some consecutive integers, and their number."""
Describe = Callable[[], str]
"""Returns the subject of an error message. It is called only when there is an error."""


class ObservationPart(BaseConfig):
    """One leaf of an observation space."""

    path: Annotated[tuple[StrictStr | StrictInt, ...], Field(max_length=MAX_NESTING_DEPTH)]
    """The Dict keys and Tuple indices that lead to this part. It is empty without nesting."""
    kind: Literal["numbers", "one_hot", "image"]
    """Whether the part's values are copied into the vector, one-hot encoded, or an image."""
    shape: Shape
    """Shape of the part's value."""
    ranges: Annotated[tuple[ValueRange, ...], Field(max_length=MAX_VECTOR_DIM)] = ()
    """The first value and the number of values of each element of a one-hot part."""
    image_format: ImageFormat = Field(default=RGB_FORMAT, exclude_if=RGB_FORMAT.__eq__)
    """The layout and the value range of an image part."""

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        range_count = math.prod(self.shape) if self.kind == "one_hot" else 0
        is_valid_shape = self.kind != "image" or self.image_format.fits_shape(self.shape)
        if len(self.ranges) != range_count or not is_valid_shape:
            raise ValueError("kind, shape and ranges describe no space")
        return self

    @property
    def vector_dim(self) -> int:
        """The number of entries that this part adds to the vector."""
        if self.kind == "numbers":
            return math.prod(self.shape)
        return sum(count for _, count in self.ranges)

    def read_values(self, observations: Sequence[Any], describe: Describe) -> np.ndarray:
        """Return this part of each of `observations`, validated, as (batch, *shape)."""
        values = observations
        try:
            for key in self.path:
                values = [value[key] for value in values]
        except (LookupError, TypeError):
            text = format_single_line(reprlib.repr(observations[0]))
            raise InvalidEnvError(
                f"{describe()} is {text}; expected a value at {self._format_path()}"
            ) from None
        array = self._stack_values(values, describe)
        if self.kind == "image" and not self.image_format.matches(array[0], self.shape):
            raise InvalidEnvError(f"{self._describe(describe)} is {array.dtype}; expected uint8")
        if array.dtype.kind == "f" and not float(np.abs(array).max()) <= FLOAT32_MAX:
            to_vector(array, self._describe(describe))  # raises, and names the invalid value
        if self.kind == "one_hot":
            self._validate_ranges(array.reshape(len(array), -1), describe)
        return array

    def flatten_values(self, values: np.ndarray) -> np.ndarray:
        """Map the result of `read_values` to vector entries, (batch, vector_dim) float32."""
        values = values.reshape(len(values), -1)
        if self.kind == "numbers":
            return values.astype(np.float32, copy=False)
        starts, _, offsets = get_range_arrays(self.ranges)
        one_hot = np.zeros((len(values), self.vector_dim), np.float32)
        one_hot[np.arange(len(values))[:, None], values.astype(np.int64) - starts + offsets] = 1
        return one_hot

    def _stack_values(self, values: Sequence[Any], describe: Describe) -> np.ndarray:
        try:
            array = np.array(values)
        except ValueError:  # raised for ragged sequences
            array = np.array(None)
        if array.dtype.kind in "biuf" and array.shape[1:] == self.shape:
            return array
        description = self._describe(describe)
        shapes = {to_numeric_array(value, description).shape for value in values}
        actual = min(shapes - {self.shape}, default=self.shape)
        raise InvalidEnvError(f"{description} has shape {actual}; expected {self.shape}")

    def _validate_ranges(self, values: np.ndarray, describe: Describe) -> None:
        starts, counts, _ = get_range_arrays(self.ranges)
        is_valid = (values >= starts) & (values < starts + counts)
        if values.dtype.kind == "f":
            is_valid &= values == values.round()
        if not is_valid.all():
            row, column = np.argwhere(~is_valid)[0]
            start, count = self.ranges[column]
            raise InvalidEnvError(
                f"{self._describe(describe)} holds {values[row, column]}; expected an integer "
                f"from {start} to {start + count - 1}"
            )

    def _format_path(self) -> str:
        return "".join(f"[{reprlib.repr(key)}]" for key in self.path)

    def _describe(self, describe: Describe) -> str:
        return f"{self._format_path()} in {describe()}" if self.path else describe()


@cache
def get_range_arrays(ranges: tuple[tuple[int, int], ...]) -> tuple[np.ndarray, ...]:
    """Return the first value, the size and the one-hot offset of each of `ranges`."""
    starts, counts = np.array(ranges, np.int64).T
    return starts, counts, counts.cumsum() - counts


def list_value_ranges(space: spaces.Discrete | spaces.MultiDiscrete) -> tuple[ValueRange, ...]:
    """Return the range of each element of `space`, in row-major order."""
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return tuple(zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True))


def list_observation_parts(
    space: spaces.Space[Any], stack_size: int | None = None
) -> tuple[ObservationPart, ...]:
    """Return the leaves of `space` in the order of `gymnasium.spaces.flatten`.

    `stack_size` is the length of the environment's frame stack, if it has one.
    A ValueError for an unsupported space continues the sentence "the observation space ...".
    """
    parts = tuple(_iterate_parts(space, (), stack_size))
    if not parts:
        raise ValueError("holds no values")
    validate_part_sizes(parts)
    return parts


def _iterate_parts(
    space: spaces.Space[Any], path: tuple[Any, ...], stack_size: int | None
) -> Iterator[ObservationPart]:
    if len(path) > MAX_NESTING_DEPTH:
        raise ValueError(f"is nested more than {MAX_NESTING_DEPTH} levels deep")
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = space.spaces
        for key, child in children.items() if isinstance(children, dict) else enumerate(children):
            if type(key) not in (str, int):
                raise ValueError(f"has the key {reprlib.repr(key)}; expected a str or an int")
            yield from _iterate_parts(child, (*path, key), stack_size)
    elif image_format := infer_image_format(space, stack_size):
        shape = space.shape or ()
        yield ObservationPart(path=path, kind="image", shape=shape, image_format=image_format)
    elif not isinstance(
        space, spaces.Box | spaces.MultiBinary | spaces.Discrete | spaces.MultiDiscrete
    ):
        raise ValueError(
            f"has a {type(space).__name__} space; expected Box, Discrete, MultiDiscrete, "
            "MultiBinary, or a Dict or Tuple of those"
        )
    elif vector_dim := spaces.flatdim(space):
        _validate_vector_dim(vector_dim)
        shape = space.shape or ()
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            ranges = list_value_ranges(space)
            yield ObservationPart(path=path, kind="one_hot", shape=shape, ranges=ranges)
        else:
            yield ObservationPart(path=path, kind="numbers", shape=shape)


def validate_part_sizes(parts: Sequence[ObservationPart]) -> None:
    """Raise a ValueError if `parts` exceed `MAX_VECTOR_DIM` or `MAX_IMAGE_COUNT`."""
    _validate_vector_dim(sum(part.vector_dim for part in parts))
    if (image_count := sum(part.kind == "image" for part in parts)) > MAX_IMAGE_COUNT:
        raise ValueError(f"has {image_count} images; the maximum is {MAX_IMAGE_COUNT}")


def _validate_vector_dim(vector_dim: int) -> None:
    if vector_dim > MAX_VECTOR_DIM:
        raise ValueError(
            f"flattens to {vector_dim:,} entries or more; the maximum is {MAX_VECTOR_DIM:,}"
        )


def list_strips(image_count: int, frame_size: int) -> list[range]:
    """Return the frame columns of each of `image_count` images that lie side by side."""
    return [
        range(index * frame_size // image_count, (index + 1) * frame_size // image_count)
        for index in range(image_count)
    ]


def list_feature_groups(
    parts: Sequence[ObservationPart], frame_size: int
) -> tuple[FeatureGroup, ...]:
    """Return the vector entries or the frame columns that each of `parts` fills."""
    strips = iter(list_strips(sum(part.kind == "image" for part in parts), frame_size))
    groups, start = [], 0
    for part in parts:
        columns = next(strips) if part.kind == "image" else range(0)
        groups.append(FeatureGroup(part.path, range(start, start + part.vector_dim), columns))
        start += part.vector_dim
    return tuple(groups)


def copy_observation(observation: Any) -> Any:
    """Return a deep copy of a valid `observation`, faster than `copy.deepcopy` does."""
    if isinstance(observation, np.ndarray):
        return observation.copy()
    if isinstance(observation, Mapping):
        return {key: copy_observation(value) for key, value in observation.items()}
    if isinstance(observation, tuple | list):
        return tuple(map(copy_observation, observation))
    return observation
