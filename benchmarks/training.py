"""The training throughput of V and M against plain PyTorch, and that of reading V's frames."""

from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmarks.timing import open_peer, print_comparison
from codream.common.device import Backend
from codream.config.task import Task
from codream.envs.frames import FRAME_SIZE
from codream.pipeline.paths import get_rollouts_directory
from codream.storage.episodes import EpisodeDataset, ShardBlock
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.vae import VAE
from codream.world_model.training.loop import Batch, Loss, TrainingConfig, train_model
from codream.world_model.training.mdn_rnn import MDNRNNConfig, MDNRNNLoss
from codream.world_model.training.vae import VAEConfig, VAELoss

STEP_COUNT = 100
WIDE_STEP_COUNT = 20
ACTION_DIM = 2
SCENE_ROWS = 56
SHARDS_PER_BLOCK = 8
OPTIMIZERS = ("adam", "soap")
BASELINE_NAME = "plain fp32, AdamW"
BACKEND = Backend("auto")


def benchmark_training(task: Task) -> None:
    vae_config = task.vision.replace(steps=STEP_COUNT)
    _benchmark_vae("V", vae_config)
    _benchmark_vae(
        "wider V",
        vae_config.replace(widths=(128, 256, 512), latent=32, batch=100, steps=WIDE_STEP_COUNT),
    )
    _benchmark_mdn_rnn("M", task.memory.replace(steps=STEP_COUNT), vae_config.latent)
    _benchmark_mdn_rnn(
        "wider M",
        task.memory.replace(hidden=512, head=[512], gaussians=5, steps=WIDE_STEP_COUNT),
        latent_dim=64,
    )
    _benchmark_reading(vae_config)


def make_random_frames(count: int) -> Tensor:
    """Return (count, 64, 64, 3) uint8."""
    return torch.randint(256, (count, FRAME_SIZE, FRAME_SIZE, 3), dtype=torch.uint8)


def make_random_windows(config: MDNRNNConfig, latent_dim: int, action_dim: int) -> Batch:
    """Return a batch for M: latents, actions, two flags and rewards, (time, batch, ...)."""
    shape = config.window + 1, config.batch
    flags = torch.zeros(shape, dtype=torch.bool)
    latents, actions = torch.randn(*shape, latent_dim), torch.randn(*shape, action_dim)
    return latents, actions, flags, flags, torch.zeros(shape)


def train_on_batch(
    loss: Loss[Any], batch: Batch, validation_batch: Batch, config: TrainingConfig, backend: Backend
) -> int:
    """Run the training loop with the same `batch` at every step, and return the step count."""
    train_model(loss.requires_grad_(), repeat(lambda: batch), [validation_batch], config, backend)
    return config.steps


def _benchmark_vae(title: str, config: VAEConfig) -> None:
    with open_peer(
        "plain_vae",
        step_count=config.steps,
        batch_size=config.batch,
        latent_dim=config.latent,
        widths=config.widths,
    ) as baseline:
        for optimizer in OPTIMIZERS:
            train = partial(_train_vae, config.replace(optimizer=optimizer))
            row_title = f"{title} training frames, `{optimizer}`"
            print_comparison(row_title, train, {BASELINE_NAME: baseline})


def _benchmark_mdn_rnn(title: str, config: MDNRNNConfig, latent_dim: int) -> None:
    batch = make_random_windows(config, latent_dim, ACTION_DIM)
    validation_batch = tuple(values[:2, :1] for values in batch)
    with open_peer(
        "plain_mdn_rnn",
        step_count=config.steps,
        batch_size=config.batch,
        window=config.window,
        latent_dim=latent_dim,
        hidden_dim=config.hidden,
        head_widths=config.head,
        component_count=config.gaussians,
    ) as baseline:
        for optimizer in OPTIMIZERS:
            model = MDNRNN(config, latent_dim, ACTION_DIM, config.death_weight is not None)
            loss, run_config = MDNRNNLoss(model, config), config.replace(optimizer=optimizer)
            train = partial(train_on_batch, loss, batch, validation_batch, run_config, BACKEND)
            row_title = f"{title} training steps, `{optimizer}`"
            print_comparison(row_title, train, {BASELINE_NAME: baseline})


def _benchmark_reading(config: VAEConfig) -> None:
    rollouts = EpisodeDataset.open(get_rollouts_directory("car"), "rollouts")
    rng = np.random.default_rng(0)

    def read_block() -> int:
        indices = rng.permutation(rollouts.training_indices)[:SHARDS_PER_BLOCK].tolist()
        block = ShardBlock(rollouts, indices, ["frames"])
        batches = np.array_split(rng.permutation(block.row_count), block.row_count // config.batch)
        return sum(len(block.columns["frames"][rows]) for rows in batches)

    baselines = {"V training": partial(_train_vae, config)}
    print_comparison("shuffled frames from HDF5", read_block, baselines)


def _train_vae(config: VAEConfig) -> int:
    """Train a new V, and return the number of frames that it trained on."""
    loss, frames = VAELoss(VAE(config), config, SCENE_ROWS), make_random_frames(config.batch)
    return config.batch * train_on_batch(loss, (frames,), (frames[:1],), config, BACKEND)
