"""The training of R."""

from functools import partial

import torch
from pydantic import StrictBool

from codream.common.config import Count
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.storage.results import Curve
from codream.world_model.data.latents import LatentDataset, iterate_samplers
from codream.world_model.models.reward import RewardArchitecture, RewardModel
from codream.world_model.training.loop import Batch, MSELoss, TrainingConfig, train_model

VALIDATION_WINDOW_COUNT = 2048


class RewardConfig(TrainingConfig, RewardArchitecture):
    """The shape and the training of R."""

    steps: Count = 4000
    endings: StrictBool = True
    """Whether R also trains on the steps that terminate an episode. That needs a
    `memory.death_weight`, so that dreams terminate too."""


def sample_reward_windows(data: LatentDataset, count: int, config: RewardConfig) -> Batch:
    """Return `count` random windows of latents, and the reward of each one's last step."""
    candidates = data.transition_rows if config.endings else data.nonterminal_rows
    if len(candidates) == 0:
        raise CodreamError(
            "the rollouts have a shard in which every step terminates its episode, so R has no "
            "data; set rule.endings to true"
        )
    rows = candidates[torch.randint(len(candidates), (count,))]
    return data.sample_latents(data.get_history_rows(rows, config.window)), data.rewards[rows]


def train_reward_model(
    dataset: EpisodeDataset,
    config: RewardConfig,
    seed: int,
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[RewardModel, Curve]:
    """Train one agent's R on its own latents."""
    rng = make_rng(Stream.REWARD_MODEL, seed)
    seed_torch(rng)
    validation = LatentDataset.from_validation_shard(dataset)
    model = RewardModel(config, latent_dim=validation.means.shape[1])
    sample_batch = partial(sample_reward_windows, count=config.batch, config=config)
    samplers = iterate_samplers(dataset, rng, config.batch, sample_batch)
    validation_data = [sample_reward_windows(validation, VALIDATION_WINDOW_COUNT, config)]
    return train_model(MSELoss(model), samplers, validation_data, config, backend, checkpoint)
