"""Encodes rollouts into an agent's latents, on all cores."""

from functools import partial
from pathlib import Path

import torch

from codream.common.torch_runtime import use_single_thread
from codream.envs.base import EnvConfig, parse_env_config
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.episodes import (
    STEP_COLUMNS,
    Columns,
    EpisodeDataset,
    get_shard_path,
    write_shard,
)
from codream.storage.headers import write_manifest
from codream.world_model.bias import Bias, ViewTransform
from codream.world_model.models.vae import VAE, VisionModel
from codream.world_model.models.vision import load_vision

_BATCH_SIZES = {"cpu": 32, "cuda": 1024}
_VECTOR_BATCH_SIZE = 65536
_MAX_GPU_WORKERS = 4  # each holds its own CUDA context


def encode_rollouts(
    rollouts: EpisodeDataset,
    vision_path: Path,
    bias: Bias,
    seed: int,
    output_directory: Path,
    device: torch.device,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> None:
    """Write shards that match `rollouts` row for row, with V's posterior instead of observations.

    The manifest records the agent's `bias` and `seed`, which identify it to its groups.
    """
    env_config = parse_env_config(rollouts.metadata, rollouts.directory)
    with checkpoint.write_directory(output_directory) as directory:
        encode = partial(_encode_shard, rollouts, vision_path, bias, env_config, directory, device)
        indices = range(len(rollouts.row_counts))
        max_workers = None if device.type == "cpu" else _MAX_GPU_WORKERS
        if not env_config.has_frames:  # starting a worker takes longer than normalizing vectors
            max_workers = 1
        checkpoint.run_jobs(encode, indices, "encode", max_workers=max_workers)
        metadata = {"bias": bias.model_dump(), "seed": seed, "rows": rollouts.row_counts}
        write_manifest(directory, "latents", rollouts.metadata | metadata)


@torch.no_grad()
def encode_columns(
    vision: VisionModel, bias: Bias, env_config: EnvConfig, columns: Columns
) -> Columns:
    """Map the rollout `columns` of whole episodes to the step columns, `means` and `deviations`.

    Each row has the posterior of what the agent sees at that step, after the whole of its `bias`.
    """
    device = next(vision.buffers()).device
    size = _BATCH_SIZES[device.type] if env_config.has_frames else _VECTOR_BATCH_SIZE
    transform, posteriors = ViewTransform(bias, env_config), []
    for start in range(0, len(columns["first"]), size):
        views = transform({name: values[start : start + size] for name, values in columns.items()})
        tensors = {name: torch.from_numpy(values).to(device) for name, values in views.items()}
        posteriors.append(vision.encode_views(tensors))
    source_rows = bias.get_source_rows(columns["first"])
    means, deviations = (torch.cat(x)[source_rows] for x in zip(*posteriors, strict=True))
    means = vision.add_motion(means, torch.from_numpy(columns["first"]).to(device))
    # Half precision would lose the small changes of a vector or an object between two steps.
    dtype = torch.float16 if isinstance(vision, VAE) else torch.float32
    latents = {name: columns[name] for name in STEP_COLUMNS}
    for name, values in (("means", means), ("deviations", deviations)):
        latents[name] = values.to(dtype).cpu().numpy()
    return latents


@use_single_thread()
def _encode_shard(
    rollouts: EpisodeDataset,
    vision_path: Path,
    bias: Bias,
    env_config: EnvConfig,
    directory: Path,
    device: torch.device,
    index: int,
) -> None:
    columns = rollouts.read_shard(index, [*env_config.observation_columns, *STEP_COLUMNS])
    latents = encode_columns(load_vision(vision_path).to(device), bias, env_config, columns)
    write_shard(get_shard_path(directory, index), "latents", latents, {"bias": bias.model_dump()})
