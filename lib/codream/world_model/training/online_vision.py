"""Brings a member's V and its latents up to date with the frames of online rounds."""

from functools import partial
from itertools import repeat

from torch import Tensor

from codream.common.device import Backend
from codream.envs.base import EnvConfig
from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset
from codream.world_model.bias import ViewTransform
from codream.world_model.data.collection import concatenate_columns
from codream.world_model.data.encoding import encode_columns
from codream.world_model.data.latents import LatentDataset
from codream.world_model.models.objects import ObjectMixture
from codream.world_model.models.vae import VAE
from codream.world_model.policy import Member
from codream.world_model.training.loop import train_model
from codream.world_model.training.objects import align_objects, sample_rows, train_objects
from codream.world_model.training.vae import VAEConfig, VAELoss
from codream.world_model.training.vision import sample_frame_pairs

LR_SCALE = 0.2
"""Relative to the VAE's first training. M and the controller must be able to follow the latent."""


def update_vision(
    member: Member,
    config: VAEConfig,
    env_config: EnvConfig,
    rollouts: EpisodeDataset,
    step_count: int,
    backend: Backend,
) -> None:
    """Train the VAE of `member` further on its view of `rollouts`, and fit its objects anew.

    A new fit gives a slot to whatever has appeared since the last one, such as a score's digit.
    """
    transform, indices = ViewTransform(member.bias, env_config), range(len(rollouts.row_counts))
    pairs = sample_frame_pairs(rollouts, indices, transform)
    for module in member.vision.modules():
        if isinstance(module, VAE):
            _update_vae(module, config, env_config, pairs[:, 0], step_count, backend)
        elif isinstance(module, ObjectMixture):
            model, _ = train_objects(config.objects, pairs, pairs[:, 0], step_count, backend)
            align_objects(model, module, pairs)
            module.load_state_dict(model.state_dict())


def encode_dataset(
    member: Member, env_config: EnvConfig, rollouts: EpisodeDataset
) -> LatentDataset:
    """Return the latents of `member` for every shard of `rollouts`."""
    names = [*env_config.observation_columns, *STEP_COLUMNS]
    shards = [
        encode_columns(member.vision, member.bias, env_config, rollouts.read_shard(index, names))
        for index in range(len(rollouts.row_counts))
    ]
    return LatentDataset.from_columns(concatenate_columns(shards))


def _update_vae(
    vae: VAE,
    config: VAEConfig,
    env_config: EnvConfig,
    frames: Tensor,
    step_count: int,
    backend: Backend,
) -> None:
    config = config.replace(steps=step_count, learning_rate=LR_SCALE * config.learning_rate)
    loss = VAELoss(vae.requires_grad_(True), config, env_config.layout.scene_rows)
    sample_batch = partial(sample_rows, frames, config.batch)
    train_model(loss, repeat(sample_batch), [sample_batch()], config, backend)
    vae.zero_grad()
