"""The settings of V, and the loss and the training of its VAE."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from codream.common.config import Count, NonNegative, Positive
from codream.common.device import Backend
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.envs.base import EnvConfig
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.episodes import EpisodeDataset, ShardBlock
from codream.storage.results import Curve
from codream.world_model.bias import Bias, ViewTransform
from codream.world_model.models.patches import to_patches
from codream.world_model.models.vae import INPUT_GAIN, VAE
from codream.world_model.models.vision import VisionArchitecture
from codream.world_model.training.loop import (
    Batch,
    BatchSampler,
    Loss,
    TrainingConfig,
    train_model,
)

VALIDATION_FRAME_COUNT = 512


class VAEConfig(TrainingConfig, VisionArchitecture):
    """The shape, the loss and the training of V."""

    steps: Count = 1500
    batch: Annotated[Count, Field(le=1024)] = 64
    """Number of frames in each update."""
    learning_rate: Positive = 0.012
    kl_weight: Positive = 0.05
    """Weight of the KL divergence relative to the summed squared error. A larger one gives a
    smoother latent that keeps less detail."""
    free_nats: NonNegative = 0.0
    """KL divergence, in nats summed over the latent, below which it is not penalized."""
    dashboard_weight: Positive = 1.0
    """Weight of a dashboard pixel's squared error relative to a scene pixel's."""


class VAELoss(Loss[VAE]):
    """The weighted squared error of a sampled reconstruction, plus the weighted KL divergence."""

    def __init__(self, model: VAE, config: VAEConfig, scene_rows: int) -> None:
        super().__init__(model)
        self.config = config
        weights = torch.ones(1, model.frame_size, model.frame_size, 3)
        weights[:, scene_rows:] = config.dashboard_weight
        self.pixel_weights = nn.Buffer(to_patches(weights).flatten())

    def forward(self, batch: Batch) -> Tensor:
        """Return the loss of a `batch` that holds views: (batch, size, size, 3) uint8."""
        inputs = self.model.normalize(batch[0])
        mean, log_std = self.model.compute_posterior(inputs)
        std = log_std.exp()
        reconstruction = self.model.decoder(mean + std * torch.randn_like(mean))
        error = reconstruction.sub(inputs, alpha=1 / INPUT_GAIN)
        squared_error: Tensor = _WeightedSquaredError.apply(error.flatten(1), self.pixel_weights)
        kl_divergence = ((mean**2 + std**2 - 1) / 2 - log_std).sum(1).mean()
        return squared_error + self.config.kl_weight * kl_divergence.clamp(
            min=self.config.free_nats
        )


class _WeightedSquaredError(torch.autograd.Function):
    """The mean over rows of their weighted sums of squares, in half of autograd's passes."""

    @staticmethod
    def forward(context: Any, errors: Tensor, weights: Tensor) -> Tensor:
        weighted_errors = errors * weights.to(errors.dtype)
        context.save_for_backward(weighted_errors)
        return (weighted_errors * errors).sum(1).float().mean()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        [weighted_errors] = context.saved_tensors
        return weighted_errors * (2 * gradient / len(weighted_errors)), None


def train_vae(
    rollouts: EpisodeDataset,
    bias: Bias,
    env_config: EnvConfig,
    config: VAEConfig,
    seed: int,
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[VAE, Curve]:
    """Train one agent's VAE on its own view of the frames in `rollouts`."""
    transform = ViewTransform(bias, env_config)
    rng = make_rng(Stream.VAE, seed)
    seed_torch(rng)

    def read_views(block: ShardBlock, rows: np.ndarray) -> Batch:
        views = transform({"frames": block.columns["frames"][rows]})
        return (torch.from_numpy(views["frames"]),)

    def iterate_shuffled(block: ShardBlock, batch_size: int) -> Iterator[BatchSampler]:
        order = rng.permutation(max(block.row_count, batch_size)) % block.row_count
        for start in range(0, len(order) - batch_size + 1, batch_size):
            yield partial(read_views, block, order[start : start + batch_size])

    def sample_shard(index: int) -> Batch:
        block = ShardBlock(rollouts, [index], ["frames"])
        return next(iterate_shuffled(block, VALIDATION_FRAME_COUNT))()

    vae = VAE(config, env_config.get_frame_size())
    vae.set_mean_view(*sample_shard(rollouts.training_indices[0]))
    validation_data = [sample_shard(0)]
    blocks = rollouts.iterate_blocks(["frames"], rng)
    samplers = (sampler for block in blocks for sampler in iterate_shuffled(block, config.batch))
    loss = VAELoss(vae, config, env_config.layout.scene_rows)
    return train_model(loss, samplers, validation_data, config, backend, checkpoint)
