"""An encoder: V's networks are MLPs over frames at half of their resolution.

Copy this file to the root of a workspace, and add to its params.yaml:

    plugins: [mlp_encoder]
    tasks:
      main:
        vision: {network: mlp, widths: [128]}
"""

import math
from collections.abc import Sequence

from torch import nn

import codream
from codream.envs.frames import FRAME_SIZE
from codream.world_model.models.base import build_mlp

POOL_SIZE = 2
POOLED_SHAPE = (3, FRAME_SIZE // POOL_SIZE, FRAME_SIZE // POOL_SIZE)


@codream.register("encoder", "mlp")
class MLPEncoder:
    """Has a hidden layer for each of `vision.widths`. The decoder has them in reverse order."""

    def build(self, widths: Sequence[int], latent_dim: int) -> tuple[nn.Module, nn.Module]:
        """Return the encoder and the decoder.

        The encoder maps images, (batch, 3, 64, 64), to the posterior's mean and log std,
        (batch, 2 * latent_dim). The decoder maps latents, (batch, latent_dim), to images.
        """
        pooled_dim = math.prod(POOLED_SHAPE)
        encoder = nn.Sequential(
            nn.AvgPool2d(POOL_SIZE),
            nn.Flatten(),
            build_mlp([pooled_dim, *widths, 2 * latent_dim]),
        )
        decoder = nn.Sequential(
            build_mlp([latent_dim, *reversed(widths), pooled_dim]),
            nn.Unflatten(1, POOLED_SHAPE),
            nn.Upsample(scale_factor=POOL_SIZE),
        )
        return encoder, decoder
