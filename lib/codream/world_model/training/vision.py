"""Trains each part of an agent's V."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from codream.common.device import Backend
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.envs.base import EnvConfig
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.storage.results import Curve
from codream.world_model.bias import Bias, ViewTransform
from codream.world_model.models.objects import ObjectMixture
from codream.world_model.models.vae import VisionModel
from codream.world_model.models.vision import CompositeVision, build_vision
from codream.world_model.training.objects import train_objects
from codream.world_model.training.vae import VAEConfig, train_vae

PAIR_COUNT = 2048


def train_vision(
    rollouts: EpisodeDataset,
    bias: Bias,
    env_config: EnvConfig,
    config: VAEConfig,
    seed: int,
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[VisionModel, Curve]:
    """Train one agent's V on its own view of `rollouts`.

    The curve is that of the VAE, or else of the objects. A normalizer alone has a curve of one
    point, with the mean square of the latents as its loss.
    """
    vision = build_vision(config, env_config)
    if not isinstance(vision, CompositeVision):
        return train_vae(rollouts, bias, env_config, config, seed, backend, checkpoint)
    transform, rng = ViewTransform(bias, env_config), make_rng(Stream.VAE, seed)
    if normalizer := vision.normalizer:
        block = next(rollouts.iterate_blocks(["vectors"], rng))
        splits = block.columns, rollouts.read_validation_shard(["vectors"])
        vectors = [torch.from_numpy(transform(columns)["vectors"]) for columns in splits]
        normalizer.fit(vectors[0])
        train, held_out = (normalizer(x).double().square().mean().item() for x in vectors)
        curve: Curve = [{"step": 0, "train": train, "held_out": held_out}]
    if vision.objects:
        seed_torch(rng)
        vision.objects, curve = _train_first_objects(rollouts, transform, config, backend)
    if vision.vae:
        vision.vae, curve = train_vae(rollouts, bias, env_config, config, seed, backend, checkpoint)
    return vision.eval(), curve


def sample_frame_pairs(
    rollouts: EpisodeDataset, indices: Sequence[int], transform: ViewTransform
) -> Tensor:
    """Return views, (pairs, 2, size, size, 3), of random frames and of the ones before them.

    They come from the shards at `indices`. An episode's first frame is paired with itself.
    """
    fraction, pairs = PAIR_COUNT / sum(rollouts.row_counts[index] for index in indices), []
    for index in indices:
        frames, is_first = rollouts.read_shard(index, ["frames", "first"]).values()
        rows = torch.randperm(len(frames))[: math.ceil(fraction * len(frames))].numpy()
        views = [transform({"frames": frames[x]})["frames"] for x in (rows, rows - ~is_first[rows])]
        pairs.append(np.stack(views, axis=1))
    return torch.from_numpy(np.concatenate(pairs))


def _train_first_objects(
    rollouts: EpisodeDataset, transform: ViewTransform, config: VAEConfig, backend: Backend
) -> tuple[ObjectMixture, Curve]:
    pairs = sample_frame_pairs(rollouts, rollouts.training_indices, transform)
    validation_frames = sample_frame_pairs(rollouts, [0], transform)[:, 0]
    model, curve = train_objects(config.objects, pairs, validation_frames, config.steps, backend)
    frames = pairs.flip(1).flatten(0, 1)
    latents = torch.cat([model.encode(batch) for batch in frames.split(config.batch)])
    model.refit_normalizer(model.add_motion(latents, torch.arange(len(frames)) % 2 == 0)[1::2])
    return model, curve
