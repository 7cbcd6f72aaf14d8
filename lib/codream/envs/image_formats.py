"""The layouts and the value ranges in which images come, and their conversion to uint8 RGB."""

import math
from typing import Literal

import numpy as np
from gymnasium import spaces

from codream.common.config import BaseConfig
from codream.envs.validation import InvalidEnvError

MAX_VECTOR_DIM = 1024
MIN_IMAGE_SIDE = 8
MAX_STACK_SIZE = 32
_CHANNEL_COUNTS = (1, 3, 4)
_VALUE_RANGES = ((0, 1), (-1, 1), (0, 255))

ImageAxes = Literal["HW", "HWC", "CHW", "THW", "THWC", "TCHW"]


class ImageFormat(BaseConfig):
    """How an array holds an image."""

    axes: ImageAxes = "HWC"
    """The order of the height H, the width W, the channels C and the frames T of a stack."""
    black: Literal[-1, 0] = 0
    """The value of a channel at its darkest."""
    white: Literal[1, 255] = 255
    """The value of a channel at its brightest."""
    allows_floats: bool = False
    """Whether values may have any numeric dtype. Otherwise they must be uint8."""

    def fits_shape(self, shape: tuple[int, ...]) -> bool:
        """Return whether one image of this format can have this `shape`."""
        sizes = dict(zip(self.axes, shape, strict=False))
        return len(shape) == len(self.axes) and sizes.get("C", 1) in _CHANNEL_COUNTS

    def matches(self, image: np.ndarray, shape: tuple[int, ...] | None) -> bool:
        """Return whether `image` has this `shape`, and a dtype that this format allows."""
        return image.shape == shape and (image.dtype == np.uint8 or self.allows_floats)

    def describe(self, shape: tuple[int, ...] | None) -> str:
        """Return what an error message expects of images of this `shape`."""
        return (
            f"{shape} in [{self.black}, {self.white}]" if self.allows_floats else f"{shape} uint8"
        )

    def to_rgb(self, image: np.ndarray, description: str) -> np.ndarray:
        """Map one `image` to (height, width, 3) uint8, which may be a view of it.

        A stack gives its last frame, gray fills all channels, and alpha is dropped.
        """
        if self.axes.startswith("T"):
            image = image[-1]
        if self.axes.endswith("CHW"):
            image = image.transpose(1, 2, 0)
        image = np.atleast_3d(image)[..., :3]
        if image.dtype != np.uint8 or (self.black, self.white) != (0, 255):
            image = self._quantize_values(image, description)
        return image if image.shape[2] == 3 else image.repeat(3, axis=2)

    def _quantize_values(self, image: np.ndarray, description: str) -> np.ndarray:
        levels = np.rint((image.astype(float) - self.black) * (255 / (self.white - self.black)))
        if not (levels.min() >= 0 and levels.max() <= 255):
            invalid = image[~((levels >= 0) & (levels <= 255))]
            raise InvalidEnvError(
                f"{description} holds {invalid[0]}; expected values in [{self.black}, {self.white}]"
            )
        return np.asarray(levels, np.uint8)


RGB_FORMAT = ImageFormat()


def infer_image_axes(shape: tuple[int, ...], stack_size: int | None = None) -> ImageAxes | None:
    """Return the axes of an image of this `shape`, or None if it is no image's.

    `stack_size` is the length of a frame stack that is known to be applied. Without it,
    (3, H, W) is RGB, and (4, H, W) is a stack of grayscale frames.
    """
    candidates: tuple[ImageAxes, ...] = ("THW", "THWC", "TCHW")
    if shape[:1] != (stack_size,):
        candidates = ("HW", "HWC", "THW" if shape[:1] == (4,) else "CHW", *candidates)
    for axes in candidates:
        sizes = dict(zip(axes, shape, strict=False))
        if (
            ImageFormat(axes=axes).fits_shape(shape)
            and min(sizes["H"], sizes["W"]) >= MIN_IMAGE_SIDE
            and sizes.get("T", 1) <= max(MAX_STACK_SIZE, stack_size or 0)
        ):
            return axes
    return None


def infer_image_format(space: spaces.Space[object], stack_size: int | None) -> ImageFormat | None:
    """Return the format of the images in `space`, or None if it holds none.

    An array that is small enough for a vector is an image only if it is uint8 RGB. A ValueError for
    ambiguous bounds continues the sentence "the observation space ...".
    """
    if not isinstance(space, spaces.Box):
        return None
    if space.shape[2:] == (3,) and space.dtype == np.uint8:
        return RGB_FORMAT
    axes = infer_image_axes(space.shape, stack_size)
    if axes is None or math.prod(space.shape) <= MAX_VECTOR_DIM:
        return None
    low, high = float(space.low.min()), float(space.high.max())
    if (low, high) in _VALUE_RANGES:
        values = {"black": int(low), "white": int(high), "allows_floats": space.dtype != np.uint8}
        return ImageFormat.model_validate({"axes": axes, **values})
    if space.dtype == np.uint8:
        return ImageFormat(axes=axes)
    raise ValueError(
        f"has an image of shape {space.shape} whose bounds [{low:g}, {high:g}] do not say which "
        "values are black and white; declare the bounds [0, 1], [-1, 1] or [0, 255]"
    )
