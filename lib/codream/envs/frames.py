"""The square RGB frame that agents observe, and its regions."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from codream.common.config import BaseConfig, Count, Integer
from codream.common.errors import CodreamError

FRAME_SIZE = 64
"""The default height and width of a frame, in pixels."""
FRAME_SIZES = range(32, 129, 16)
"""The valid heights and widths of a frame."""


class Window(BaseConfig):
    """A rectangle within the frame, in 64ths of its size, which are pixels at the default size."""

    left: Annotated[Integer, Field(ge=0)]
    """Index of the rectangle's first column, counted from the left edge of the frame."""
    top: Annotated[Integer, Field(ge=0)]
    """Index of the rectangle's first row, counted from the top edge of the frame."""
    width: Count
    """Width of the rectangle. `left` + `width` must be at most 64."""
    height: Count
    """Height of the rectangle. `top` + `height` must be at most 64."""

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        right, bottom = self.left + self.width, self.top + self.height
        if max(right, bottom) > FRAME_SIZE:
            raise ValueError(
                f"exceeds the frame; left + width ({right}) and top + height ({bottom}) must be "
                f"at most {FRAME_SIZE}"
            )
        return self

    def scale(self, height: int, width: int) -> Self:
        """Return this rectangle in pixels of an image of `height` x `width`, rounded outwards."""
        left, top = self.left * width // FRAME_SIZE, self.top * height // FRAME_SIZE
        right = math.ceil((self.left + self.width) * width / FRAME_SIZE)
        bottom = math.ceil((self.top + self.height) * height / FRAME_SIZE)
        return self.model_construct(left=left, top=top, width=right - left, height=bottom - top)

    @property
    def index(self) -> tuple[slice, slice, slice]:
        """The index that selects this rectangle from frames, (batch, height, width, ...)."""
        rows = slice(self.top, self.top + self.height)
        return slice(None), rows, slice(self.left, self.left + self.width)

    def compute_mask(self, frame_size: int = FRAME_SIZE) -> np.ndarray:
        """Return a (frame_size, frame_size) bool array that is true inside this rectangle."""
        mask = np.zeros((1, frame_size, frame_size), bool)
        mask[self.scale(frame_size, frame_size).index] = True
        return mask.reshape(frame_size, frame_size)


@dataclass(frozen=True)
class FrameLayout:
    """The regions of a frame that no bias hides."""

    body: Window | None
    """The rectangle that shows the agent's own body, such as the car."""
    scene_rows: int
    """The number of rows that show the scene. Any rows below them are a dashboard."""


def validate_observations(observations: np.ndarray, shape: tuple[int, ...], source: str) -> None:
    """Raise unless `observations` is (batch, *shape) uint8, as the environment `source` gives."""
    if observations.shape[1:] != shape or observations.dtype != np.uint8:
        raise CodreamError(
            f"this policy plays {source}, whose observations are {shape} uint8, "
            f"but it was given {observations.shape[1:]} {observations.dtype}"
        )


def resize_images(images: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize `images`, (batch, height, width, 3) uint8, bilinearly and with anti-aliasing."""
    import torch  # `codream init` reads a config without importing torch
    from torch.nn.functional import interpolate

    channels_first = torch.from_numpy(np.array(images, order="C")).permute(0, 3, 1, 2)
    resized = interpolate(channels_first, (height, width), mode="bilinear", antialias=True)
    return resized.permute(0, 2, 3, 1).contiguous().numpy()
