"""Biases: which part of an observation an agent sees and when, and how a group's views relate."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from statistics import fmean
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    StrictInt,
    StrictStr,
    model_serializer,
    model_validator,
)

from codream.common.config import BaseConfig, Count, Integer, require_registered
from codream.common.errors import CodreamError, format_single_line
from codream.common.registry import get_component
from codream.envs.base import EnvConfig, EpisodeColumns, FeatureGroup
from codream.envs.frames import FRAME_SIZE, FrameLayout, Window

MAX_LAG = 64
_WHOLE_FRAME = Window(left=0, top=0, width=FRAME_SIZE, height=FRAME_SIZE)


class Bias(BaseConfig):
    """A fixed distortion of every observation that an agent sees."""

    kind: Annotated[str, require_registered("bias")] = "none"
    """The distortion: `none`; `occlusion`, which blacks out all but the window; `magnification`,
    which fills the scene with the window; `ColourBlind`, which removes colour; `features`, which
    hides all but `indices` and `keys`; or a plugin's."""
    window: Window | None = None
    """The region of the frame that the agent sees, for `occlusion` and `magnification`."""
    indices: tuple[Annotated[Integer, Field(ge=0)], ...] | None = None
    """The entries of the flattened vector observation that the agent sees, for `features`. Hidden
    entries are zero."""
    # With an attribute named `keys`, `dict(bias)` would treat a bias as a mapping.
    selected_keys: tuple[StrictStr | StrictInt, ...] | None = Field(default=None, alias="keys")
    """The keys of a Dict observation, or the positions of a Tuple, that the agent sees, for
    `features`. Nested keys are joined by dots. Hidden images are black."""
    delay: Annotated[Integer, Field(ge=0, le=MAX_LAG // 2)] = 0
    """Number of steps by which observations arrive late. Until then, the agent sees the first."""
    every: Annotated[Count, Field(le=MAX_LAG // 2)] = 1
    """Interval, in steps, between the observations that arrive. Each is repeated until the next."""

    @classmethod
    def list_keys(cls) -> list[str]:
        """Return the keys that this config accepts."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied."""
        return self.model_validate(self.model_dump() | changes)

    @model_validator(mode="after")
    def _validate_window(self) -> Self:
        needs_window = getattr(get_component("bias", self.kind), "needs_window", False)
        if not needs_window and self.window is not None:
            raise ValueError(f"kind {self.kind} takes no window; remove it or choose another kind")
        if needs_window and self.window is None:
            raise ValueError(f"kind {self.kind} needs a window: left, top, width and height")
        return self

    @model_validator(mode="after")
    def _validate_selection(self) -> Self:
        if self.selects_features and self.indices is None and self.selected_keys is None:
            raise ValueError(f"kind {self.kind} needs indices or keys")
        for name, values in (("indices", self.indices), ("keys", self.selected_keys)):
            if values is None:
                continue
            if not self.selects_features:
                raise ValueError(f"kind {self.kind} takes no {name}; set kind: features")
            if not values:
                raise ValueError(f"{name} is empty; list at least one")
            if len(set(map(str, values))) < len(values):
                raise ValueError(f"{name} has a duplicate; list each once")
        return self

    @model_serializer(mode="wrap")
    def _serialize(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out null `indices` and `keys`, since a group orders its members by this dump."""
        values = {
            "keys" if key == "selected_keys" else key: x for key, x in serialize(self).items()
        }
        return {key: x for key, x in values.items() if x or key not in ("indices", "keys")}

    @property
    def selects_features(self) -> bool:
        """Whether the agent sees only `indices` and `keys`."""
        return getattr(get_component("bias", self.kind), "selects_features", False)

    @property
    def mask(self) -> np.ndarray:
        """(64, 64), true inside the window."""
        return (self.window or _WHOLE_FRAME).compute_mask()

    def get_lag(self, step: int) -> int:
        """Return the age, in steps, of the frame that the agent sees at an episode's `step`."""
        source_step = max(step - self.delay, 0)
        return step - (source_step - source_step % self.every)

    def get_source_rows(self, is_first: np.ndarray) -> np.ndarray:
        """For each row of concatenated episodes, return the row whose frame the agent sees."""
        rows = np.arange(len(is_first))
        steps = (rows - np.maximum.accumulate(rows * is_first)).tolist()
        return np.fromiter((row - self.get_lag(step) for row, step in enumerate(steps)), int)

    def hides_body(self, layout: FrameLayout) -> bool:
        """Return whether the view loses part of the agent's body, such as the car."""
        crops_to_window = getattr(get_component("bias", self.kind), "crops_to_window", False)
        if not crops_to_window or layout.body is None:
            return False
        return not self.mask[layout.body.compute_mask()].all()

    def find_conflicts(self, env_config: EnvConfig) -> Iterator[str]:
        """Yield each setting that does not fit the observations of `env_config`, as `key: text`."""
        env_id, vector_dim = format_single_line(env_config.env_id), env_config.vector_dim
        needs_frames = getattr(get_component("bias", self.kind), "needs_frames", True)
        if needs_frames and not env_config.has_frames:
            yield (
                f"kind: {self.kind} needs frames, but {env_id} observes only a vector; use kind "
                "features, or set game.pixels: true"
            )
        if self.indices and not vector_dim:
            yield f"indices: the task observes only frames of {env_id}, and no vector"
        elif self.indices and max(self.indices) >= vector_dim:
            yield (
                f"indices: {max(self.indices)} is out of range; the vector of {env_id} has the "
                f"indices 0 to {vector_dim - 1}"
            )
        groups = env_config.feature_groups
        names = format_single_line(", ".join(group.name for group in groups))
        for key in self.selected_keys or ():
            if not any(group.path for group in groups):
                yield f"keys: the task observes no Dict or Tuple of {env_id}"
                break
            if not any(_is_selected(group, key) for group in groups):
                yield f"keys: {format_single_line(repr(key))} is unknown; use one of {names}"

    def compute_masks(self, env_config: EnvConfig) -> dict[str, np.ndarray]:
        """Return what is visible of each observation column, as (size, size) or (vector_dim)."""
        frame_mask = (self.window or _WHOLE_FRAME).compute_mask(env_config.get_frame_size())
        masks = {"frames": frame_mask, "vectors": np.ones(env_config.vector_dim, bool)}
        if self.selects_features:
            masks = {name: np.zeros_like(mask) for name, mask in masks.items()}
            masks["vectors"][list(self.indices or ())] = True
            for group in env_config.feature_groups:
                if any(_is_selected(group, key) for key in self.selected_keys or ()):
                    masks["vectors"][list(group.entries)] = True
                    masks["frames"][:, list(group.frame_columns)] = True
        return {name: masks[name] for name in env_config.observation_columns}

    def view(self, frames: np.ndarray, layout: FrameLayout) -> np.ndarray:
        """Return what the agent sees of `frames`. Both are (batch, size, size, 3) uint8."""
        transform = _build_transform(self.kind, self.window, frames.shape[1])
        views = np.asarray(transform.view(frames, layout))
        if views.shape != frames.shape or views.dtype != np.uint8:
            raise CodreamError(
                f"the view of bias {self.kind} is {views.shape} {views.dtype}; expected "
                f"{frames.shape} uint8"
            )
        return views


class ViewTransform:
    """Applies a `bias`, apart from its `delay` and `every`, to observations of `env_config`."""

    def __init__(self, bias: Bias, env_config: EnvConfig) -> None:
        self._bias, self._layout = bias, env_config.layout
        self._names = env_config.observation_columns
        self._masks = bias.compute_masks(env_config) if bias.selects_features else {}
        if "frames" in self._masks:
            self._masks["frames"] = self._masks["frames"][..., None]

    def __call__(self, columns: Mapping[str, np.ndarray]) -> EpisodeColumns:
        """Return what the agent sees of each of the observation columns among `columns`."""
        views = {name: columns[name] for name in self._names if name in columns}
        if self._masks:
            return {name: np.where(self._masks[name], x, 0) for name, x in views.items()}
        if "frames" in views:
            views["frames"] = self._bias.view(views["frames"], self._layout)
        return views


def _is_selected(group: FeatureGroup, key: str | int) -> bool:
    """Return whether `key` names `group`, or a Dict or Tuple that contains it."""
    keys = list(map(str, group.path))
    return any(str(key) == ".".join(keys[: depth + 1]) for depth in range(len(keys)))


@cache
def _build_transform(kind: str, window: Window | None, frame_size: int) -> Any:
    transform_class = get_component("bias", kind)
    if window is None:
        return transform_class()
    return transform_class(window.scale(frame_size, frame_size))


def compute_overlap(biases: Sequence[Bias], env_config: EnvConfig | None = None) -> float:
    """Return the largest fraction of an observation that two members see, or 1 if they are nested.

    A frame and a vector weigh equally. Without `env_config`, an observation is one frame.
    """

    def compute_pair_overlap(first: list[np.ndarray], second: list[np.ndarray]) -> float:
        both = _compute_visible_fraction(list(map(np.logical_and, first, second)))
        return 1.0 if both == min(map(_compute_visible_fraction, (first, second))) else both

    pairs = combinations(_list_masks(biases, env_config), 2)
    return max((compute_pair_overlap(*pair) for pair in pairs), default=0.0)


def compute_coverage(biases: Sequence[Bias], env_config: EnvConfig | None = None) -> float:
    """Return the fraction of an observation that some member sees, weighted as the overlap is."""
    masks_by_column = zip(*_list_masks(biases, env_config), strict=True)
    return _compute_visible_fraction([np.any(masks, axis=0) for masks in masks_by_column])


def _list_masks(biases: Sequence[Bias], env_config: EnvConfig | None) -> list[list[np.ndarray]]:
    if env_config is None:
        return [[bias.mask] for bias in biases]
    return [list(bias.compute_masks(env_config).values()) for bias in biases]


def _compute_visible_fraction(masks: Sequence[np.ndarray]) -> float:
    return fmean(mask.mean() for mask in masks)
