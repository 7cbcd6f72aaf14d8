"""The loss and the training of M."""

from functools import partial
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from codream.common.config import Count, Fraction, NonNegative, Positive
from codream.common.device import Backend
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.storage.results import Curve
from codream.world_model.data.latents import LATENT_COLUMNS, LatentDataset, iterate_samplers
from codream.world_model.models.mdn_rnn import MDNRNN, LSTMState, MDNRNNArchitecture
from codream.world_model.training.loop import Batch, Loss, TrainingConfig, train_model

VALIDATION_WINDOW_COUNT = 128


class MDNRNNConfig(TrainingConfig, MDNRNNArchitecture):
    """The shape, the loss and the training of M."""

    steps: Count = 7000
    batch: Annotated[Count, Field(le=512)] = 32
    """Number of windows in each update."""
    learning_rate: Positive = 0.016
    weight_decay: NonNegative = 0.03
    window: Annotated[Count, Field(le=1000)] = 32
    """Number of steps in a training window, which is how far gradients flow back in time."""
    state_carry_probability: Fraction = 0.7
    """Probability that a window starts from the previous batch's final state instead of zeros,
    which keeps M stable over episodes that are longer than a window."""
    death_weight: Positive | None = 2.0
    """Weight of the termination loss relative to the negative log likelihood of one latent
    dimension. With None, M predicts no termination."""
    reward_weight: Positive = 1.0
    """Weight of the reward's cross-entropy relative to the negative log likelihood of one latent
    dimension. It applies where the task has no `rule`, so that M predicts the reward."""
    corruption: Fraction = 0.0
    """Fraction of the entries of M's input latents that get noise of unit size in training. M then
    recovers from a dreamt outlier instead of diverging."""


class MDNRNNLoss(Loss[MDNRNN]):
    """The negative log likelihood of each latent dimension, plus termination and reward losses."""

    def __init__(self, model: MDNRNN, config: MDNRNNConfig) -> None:
        super().__init__(model)
        self.config = config
        self._previous_state: LSTMState | None = None

    def forward(self, batch: Batch) -> Tensor:
        """Return the mean loss over the transitions of a `batch` of windows: (time, batch, ...)."""
        latents, actions, is_first, terminated, rewards = batch
        state = self.model.get_initial_state(latents.shape[1])
        if self.training and self._previous_state is not None:
            is_carried = torch.rand_like(state[0][..., :1]) < self.config.state_carry_probability
            state = self._previous_state[0] * is_carried, self._previous_state[1] * is_carried
        start_flags = is_first[:-1].float()
        start_flags[0] = 1
        inputs = latents[:-1]
        if self.training and self.config.corruption:
            is_corrupted = torch.rand_like(inputs) < self.config.corruption
            inputs = inputs + is_corrupted * torch.randn_like(inputs)
        hidden, state = self.model(inputs, actions[1:], start_flags, state)
        if self.training:
            self._previous_state = state[0].detach(), state[1].detach()
        next_latent_dist, termination_logit, reward_logits = self.model.predict(
            inputs, actions[1:], hidden
        )
        losses = -next_latent_dist.compute_log_prob(latents[1:]).mean(-1)
        if termination_logit is not None and self.config.death_weight is not None:
            if self.model.reward_bins:
                # A dream goes on as if it had not terminated, and only R reads a terminal latent.
                losses = losses * ~terminated[1:]
            termination_loss = binary_cross_entropy_with_logits(
                termination_logit, terminated[1:].float(), reduction="none"
            )
            losses = losses + self.config.death_weight * termination_loss
        if self.model.reward_bins and reward_logits is not None:
            reward_loss = self.model.reward_bins.compute_cross_entropy(reward_logits, rewards[1:])
            losses = losses + self.config.reward_weight * reward_loss
        is_transition = ~is_first[1:]
        return (losses * is_transition).sum() / is_transition.sum().clamp(min=1)


def sample_windows(data: LatentDataset, count: int, step_count: int) -> Batch:
    """Return `count` random windows of `step_count` transitions, which may span episodes."""
    starts = torch.randint(len(data), (count,))
    rows = (starts + torch.arange(step_count + 1)[:, None]) % len(data)
    columns = data.actions, data.first, data.terminated, data.rewards
    return data.sample_latents(rows), *(column[rows] for column in columns)


def train_mdn_rnn(
    dataset: EpisodeDataset,
    config: MDNRNNConfig,
    seed: int,
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    predicts_reward: bool = False,
) -> tuple[MDNRNN, Curve]:
    """Train one agent's M on its own latents."""
    rng = make_rng(Stream.MDN_RNN, seed)
    seed_torch(rng)
    validation = LatentDataset.from_validation_shard(dataset)
    latent_dim, action_dim = validation.means.shape[1], validation.actions.shape[1]
    model = MDNRNN(config, latent_dim, action_dim, config.death_weight is not None, predicts_reward)
    if predicts_reward:
        model.fit_ranges(*_read_ranges(dataset))
    sample_batch = partial(sample_windows, count=config.batch, step_count=config.window)
    samplers = iterate_samplers(dataset, rng, config.batch * config.window, sample_batch)
    validation_data = [sample_windows(validation, VALIDATION_WINDOW_COUNT, config.window)]
    loss = MDNRNNLoss(model, config)
    return train_model(loss, samplers, validation_data, config, backend, checkpoint)


def _read_ranges(dataset: EpisodeDataset) -> tuple[Tensor, Tensor]:
    """Return each training shard's lowest and highest latent, and the rewards of all."""
    extremes: list[Tensor] = []
    rewards = []
    for index in dataset.training_indices:
        shard = LatentDataset.from_columns(dataset.read_shard(index, LATENT_COLUMNS))
        extremes += shard.means.aminmax(dim=0)
        rewards.append(shard.rewards[shard.transition_rows])
    return torch.stack(extremes), torch.cat(rewards)
