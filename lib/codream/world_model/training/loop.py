"""The supervised training loop that V, M, R, T and the coupling network share."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from typing import Annotated, Generic, Literal, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from codream.common.config import BaseConfig, Count, NonNegative, Positive
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.common.progress import track_progress
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.results import Curve
from codream.world_model.models.base import Model
from codream.world_model.training.soap import SOAP, get_lr_scale

CURVE_POINTS = 25
VALIDATION_BATCH_SIZE = 4096
MAX_PRECONDITIONER_DIM = 300

ModelType = TypeVar("ModelType", bound=Model)
Batch = tuple[Tensor, ...]
BatchSampler = Callable[[], Batch]
"""Samples one batch. A resumed run skips the samplers that it has used, without calling them."""
BatchSize = Annotated[Count, Field(le=16384)]


class TrainingConfig(BaseConfig):
    """The training budget and the optimizer of one model."""

    steps: Count = 2000
    """Number of gradient updates."""
    batch: BatchSize = 256
    """Number of examples in each update."""
    optimizer: Literal["soap", "adam"] = "soap"
    """The optimizer: `soap` reaches a given loss in fewer updates, and `adam` is AdamW."""
    learning_rate: Positive = 0.005
    """Peak learning rate, which follows a short linear warm-up and then decays linearly to zero."""
    weight_decay: NonNegative = 0.01
    """Coefficient of decoupled weight decay, as in AdamW."""


class Loss(nn.Module, Generic[ModelType]):
    """A model with its loss. Calling it on a batch returns the scalar to minimize."""

    def __init__(self, model: ModelType) -> None:
        super().__init__()
        self.model = model


class MSELoss(Loss[ModelType]):
    """The mean squared error of a model that maps inputs to targets."""

    def forward(self, batch: Batch) -> Tensor:
        """Return the loss of a `batch` of (inputs, targets)."""
        inputs, targets = batch
        return mse_loss(self.model(inputs), targets)


class Updater(Generic[ModelType]):
    """A loss with its optimizer."""

    def __init__(self, loss: Loss[ModelType], config: TrainingConfig, device: torch.device) -> None:
        max_dim = MAX_PRECONDITIONER_DIM if config.optimizer == "soap" else 0
        self.loss, self.step_count, self._learning_rate = loss.to(device), 0, config.learning_rate
        self._parameters = list(loss.parameters())
        self._optimizer = SOAP(self._parameters, max_dim, config.weight_decay)

    def update(self, batch: Batch, lr_scale: float, backend: Backend) -> float:
        """Take one step at `lr_scale` times the peak learning rate, and return the loss."""
        self.step_count += 1
        for parameter in self._parameters:
            parameter.grad = None
        with backend.autocast():
            value = self.loss(_move_batch(batch, backend.device))
        torch.autograd.backward(value)
        gradient_norm = nn.utils.clip_grad_norm_(self._parameters, 1.0)
        _validate_finite(value.item() + gradient_norm.item(), self.loss.model.kind, self.step_count)
        with backend.autocast():
            self._optimizer.step(self._learning_rate * lr_scale)
        return float(value.item())


@dataclass
class _TrainingState(Generic[ModelType]):
    updater: Updater[ModelType]
    curve: Curve = field(default_factory=list)
    recent_losses: list[float] = field(default_factory=list)
    """The training losses since the curve's last point."""


def train_model(
    loss: Loss[ModelType],
    samplers: Iterator[BatchSampler],
    validation_data: Sequence[Batch],
    config: TrainingConfig,
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[ModelType, Curve]:
    """Return the trained, frozen model, and its losses at evenly spaced steps up to the last."""
    device, kind = backend.device, loss.model.kind
    validation_data = [_move_batch(batch, device) for batch in validation_data]
    state = checkpoint.restore(_TrainingState(Updater(loss, config, device)))
    loss, completed = state.updater.loss.train(), state.updater.step_count
    interval = math.ceil(config.steps / CURVE_POINTS)
    remaining_samplers = enumerate(islice(samplers, completed, config.steps), completed + 1)
    for step, sample_batch in track_progress(remaining_samplers, kind, config.steps, completed):
        lr_scale = get_lr_scale(step, config.steps)
        state.recent_losses.append(state.updater.update(sample_batch(), lr_scale, backend))
        if step % interval == 0 or step == config.steps:
            validation_loss = compute_validation_loss(loss, validation_data)
            _validate_finite(validation_loss, kind, step)
            losses = {"train": fmean(state.recent_losses), "held_out": validation_loss}
            state.curve.append({"step": step, **losses})
            state.recent_losses.clear()
        checkpoint.save_if_due()
    return loss.model.cpu().eval().requires_grad_(False), state.curve


@torch.no_grad()
def compute_validation_loss(loss: nn.Module, batches: Sequence[Batch]) -> float:
    """Return the mean of `loss` over `batches`, without dropout."""
    was_training = loss.training
    loss.eval()
    mean_loss = fmean(loss(batch).item() for batch in batches)
    loss.train(was_training)
    return mean_loss


def _move_batch(batch: Batch, device: torch.device) -> Batch:
    return tuple(tensor.to(device) for tensor in batch)


def _validate_finite(value: float, kind: str, step: int) -> None:
    if not math.isfinite(value):
        raise CodreamError(
            f"the {kind} loss turned NaN or infinite at step {step}; lower {kind}.learning_rate"
        )
