"""The loss and the training of the coupling network."""

from collections.abc import Sequence
from functools import partial
from itertools import repeat

import torch
from torch import Tensor

from codream.common.config import Count, NonNegative, Positive
from codream.common.device import Backend
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.results import Curve
from codream.world_model.data.latents import LatentDataset, count_training_rows
from codream.world_model.models.coupling import CouplingArchitecture, CouplingNetwork
from codream.world_model.models.mdn_rnn import MDNRNN, GaussianMixture
from codream.world_model.training.loop import (
    VALIDATION_BATCH_SIZE,
    Batch,
    Loss,
    TrainingConfig,
    train_model,
)

MAX_TRANSITIONS = 100_000
"""The most transitions whose LSTM states are held in memory."""
MAX_SEQUENCES = 64
MIN_SEQUENCE_LENGTH = 32
"""Each M reads those transitions as a batch of sequences, within these two limits."""


class CouplingConfig(TrainingConfig, CouplingArchitecture):
    """The shape and the training of the coupling network."""

    steps: Count = 1200
    learning_rate: Positive = 0.003
    weight_decay: NonNegative = 0.03


class CouplingLoss(Loss[CouplingNetwork]):
    """The negative log likelihood of each dimension of the members' next latents."""

    def forward(self, batch: Batch) -> Tensor:
        """Return the loss of a `batch` whose tensors have the members on their first axis."""
        latents, hiddens, components, next_latents = batch
        mixtures = self.model(list(map(GaussianMixture, latents, components)), hiddens.unbind())
        log_probs = list(map(GaussianMixture.compute_log_prob, mixtures, next_latents))
        return -torch.stack(log_probs).mean()


class CouplingTransitions:
    """Co-observed transitions with each member's h. The last ones are for validation."""

    def __init__(self, models: Sequence[MDNRNN], co_observed: Sequence[LatentDataset]) -> None:
        members = [_compute_transitions(*pair) for pair in zip(models, co_observed, strict=True)]
        self._models, self._columns = models, list(map(torch.stack, zip(*members, strict=True)))
        self._row_count = self._columns[0].shape[1]

    def sample_batch(self, batch_size: int) -> Batch:
        """Return a training batch."""
        return self._read_rows(torch.randint(count_training_rows(self._row_count), (batch_size,)))

    def get_validation_data(self) -> list[Batch]:
        """Return the batches that are never trained on."""
        rows = torch.arange(count_training_rows(self._row_count), self._row_count)
        return list(map(self._read_rows, rows.split(VALIDATION_BATCH_SIZE)))

    def _read_rows(self, rows: Tensor) -> Batch:
        latents, actions, hiddens, next_latents = (column[:, rows] for column in self._columns)
        predictions = map(MDNRNN.predict, self._models, latents, actions, hiddens)
        components = torch.stack([prediction.mixture.components for prediction in predictions])
        return latents, hiddens, components, next_latents


def train_coupling(
    models: Sequence[MDNRNN],
    co_observed: Sequence[LatentDataset],
    config: CouplingConfig,
    seeds: Sequence[int],
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[CouplingNetwork, Curve]:
    """Train on frames that all members observed, row for row. Their `models` stay frozen."""
    seed_torch(make_rng(Stream.COUPLING, *seeds))
    transitions = CouplingTransitions(models, co_observed)
    first = models[0]
    coupling = CouplingNetwork(
        config, len(models), first.latent_dim, first.hidden_dim, first.component_count
    )
    loss, validation_data = CouplingLoss(coupling), transitions.get_validation_data()
    samplers = repeat(partial(transitions.sample_batch, config.batch))
    return train_model(loss, samplers, validation_data, config, backend, checkpoint)


def _compute_transitions(model: MDNRNN, data: LatentDataset) -> tuple[Tensor, ...]:
    """Return each transition's latent and action, the h that has read them, and the next latent."""
    row_count = min(len(data), MAX_TRANSITIONS)
    sequence_count = max(1, min(MAX_SEQUENCES, row_count // MIN_SEQUENCE_LENGTH))
    rows = torch.arange(row_count - row_count % sequence_count).view(sequence_count, -1).T
    latents, is_first = data.sample_latents(rows), data.first[rows]
    start_flags = is_first[:-1].float()
    start_flags[0] = 1
    state = model.get_initial_state(sequence_count)
    actions = data.actions[rows[1:]]
    hiddens, _ = model(latents[:-1], actions, start_flags, state)
    is_transition = ~is_first[1:].T
    columns = latents[:-1], actions, hiddens, latents[1:]
    return tuple(column.transpose(0, 1)[is_transition] for column in columns)
