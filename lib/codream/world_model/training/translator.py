"""The training of T, on frames that a host and a guest both observed."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import torch
from torch import Tensor

from codream.common.config import BaseConfig, Count, Fraction
from codream.common.device import Backend
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.results import Curve
from codream.world_model.data.latents import LatentDataset, count_training_rows
from codream.world_model.models.translator import Translator, TranslatorArchitecture
from codream.world_model.training.loop import (
    VALIDATION_BATCH_SIZE,
    Batch,
    MSELoss,
    TrainingConfig,
    train_model,
)


class ReptileConfig(BaseConfig):
    """Reptile over all ordered pairs of a group, at T's own batch size and learning rate."""

    rounds: Count = 400
    """Number of outer iterations. Each one trains on one pair, and the pairs take turns."""
    inner_steps: Count = 20
    """Number of Adam updates in each outer iteration."""
    outer_learning_rate: Fraction = 0.5
    """Fraction of the way that the initialization moves towards the first iteration's weights. It
    decays linearly to zero."""


class TranslatorConfig(TrainingConfig, TranslatorArchitecture):
    """The shape and the training of T."""

    meta: ReptileConfig | None = None
    """Meta-learning of the translators' initialization. With None, each starts from random
    weights."""


@dataclass(frozen=True)
class PairedLatents:
    """Two agents' latents of the same frames, row for row. The last rows are for validation."""

    host: LatentDataset
    guest: LatentDataset
    max_training_rows: int | None = None
    """Limits training to this many rows, evenly spaced."""

    @property
    def latent_dim(self) -> int:
        """The size of z."""
        return self.host.means.shape[1]

    def sample_batch(self, batch_size: int) -> Batch:
        """Return a training batch: samples of the host's posterior, and the guest's means."""
        row_count = count_training_rows(len(self.host))
        used_count = min(self.max_training_rows or row_count, row_count)
        return self._read_rows(torch.randint(used_count, (batch_size,)) * row_count // used_count)

    def get_validation_data(self) -> list[Batch]:
        """Return the batches that are never trained on."""
        rows = torch.arange(count_training_rows(len(self.host)), len(self.host))
        return list(map(self._read_rows, rows.split(VALIDATION_BATCH_SIZE)))

    def _read_rows(self, rows: Tensor) -> Batch:
        return self.host.sample_latents(rows), self.guest.means[rows].float()


def train_translator(
    data: PairedLatents,
    config: TranslatorConfig,
    seeds: tuple[int, int],
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    initialization: Translator | None = None,
) -> tuple[Translator, Curve]:
    """Train one direction, from random weights or from a copy of `initialization`."""
    seed_torch(make_rng(Stream.TRANSLATOR, *seeds))
    model = deepcopy(initialization) if initialization else Translator(config, data.latent_dim)
    samplers = repeat(partial(data.sample_batch, config.batch))
    validation_data = data.get_validation_data()
    return train_model(MSELoss(model), samplers, validation_data, config, backend, checkpoint)
