"""The patch layout in which V holds images: (batch, cells, 4 patches, 192 values).

A cell is 16x16 pixels, so a 64x64 frame has 16 cells.
"""

import math

from torch import Tensor

PATCH_SIZE = 8
CELL_SIZE = 2 * PATCH_SIZE
PATCH_DIM = PATCH_SIZE * PATCH_SIZE * 3


def count_cells(frame_size: int) -> int:
    """Return the number of cells in a frame of `frame_size` x `frame_size` pixels."""
    return (frame_size // CELL_SIZE) ** 2


def to_patches(images: Tensor) -> Tensor:
    """Map `images`, (batch, size, size, 3), to the patch layout."""
    side = images.shape[1] // CELL_SIZE
    grid = images.reshape(-1, side, 2, PATCH_SIZE, side, 2, PATCH_SIZE * 3)
    return grid.permute(0, 1, 4, 2, 5, 3, 6).reshape(len(images), side**2, 4, -1)


def from_patches(patches: Tensor) -> Tensor:
    """Invert `to_patches`."""
    side = math.isqrt(patches.shape[1])
    grid = patches.reshape(-1, side, side, 2, 2, PATCH_SIZE, PATCH_SIZE * 3)
    return grid.permute(0, 1, 3, 5, 2, 4, 6).reshape(-1, side * CELL_SIZE, side * CELL_SIZE, 3)
