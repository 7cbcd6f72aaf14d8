"""A bias: the agent sees the scene at a quarter of its resolution.

Copy this file to the root of a workspace, and add to its params.yaml:

    plugins: [pixelate_bias]
    agents:
      main:
        bias: {kind: pixelate}
"""

import numpy as np

import codream
from codream.envs.frames import FrameLayout

BLOCK_SIZE = 4


@codream.register("bias", "pixelate")
class Pixelate:
    """Replaces each 4x4 block of pixels by its mean color."""

    def view(self, frames: np.ndarray, layout: FrameLayout) -> np.ndarray:
        """Return what the agent sees of `frames`. Both are (batch, size, size, 3) uint8."""
        block_count = frames.shape[1] // BLOCK_SIZE
        blocks = frames.reshape(len(frames), block_count, BLOCK_SIZE, block_count, BLOCK_SIZE, 3)
        means = blocks.mean(axis=(2, 4)).round().astype(np.uint8)
        views: np.ndarray = means.repeat(BLOCK_SIZE, axis=1).repeat(BLOCK_SIZE, axis=2)
        # The rows below the scene are a dashboard, which no bias hides.
        views[:, layout.scene_rows :] = frames[:, layout.scene_rows :]
        return views
