"""Trains a controller by backpropagating the dream's return through M and R."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from codream.common.config import BaseConfig, Count, Fraction, NonNegative, Positive
from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.common.progress import track_progress
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.world_model.dream.algorithm import SharedDream, run_collective_dream
from codream.world_model.dream.cuda_graph import wrap_cuda_graph
from codream.world_model.learners.base import DreamSummary, Learner
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.training.soap import SOAP, get_lr_scale

MAX_PRECONDITIONER_DIM = 640


class BackpropConfig(BaseConfig):
    """The budget and the regularization of training by backpropagation through the dream."""

    steps: Count = 300
    """Number of gradient updates. In each, members x rollouts x horizon is at most 250,000."""
    learning_rate: Positive = 0.01
    """Peak learning rate, which follows a short linear warm-up and then decays linearly to zero."""
    weight_decay: NonNegative = 0.1
    """Coefficient of decoupled weight decay, as in AdamW."""
    gradient_decay: Annotated[Fraction, Field(gt=0)] = 0.92
    """Factor by which a gradient shrinks as it passes back through each step. Below 1, it keeps a
    few chaotic rollouts from dominating the update."""
    action_penalty: NonNegative = 0.03
    """Coefficient of a penalty on the controller's squared outputs before `tanh`, which keeps its
    actions close to those that M was trained on."""


@dataclass
class _TrainingState:
    layers: list[Tensor]
    optimizer: SOAP
    history: TrainingHistory


class BackpropLearner(Learner):
    """Gradient ascent on the return, with new dreams for each update."""

    config_class = BackpropConfig
    backpropagates = True
    config: BackpropConfig

    def train(
        self,
        dream: SharedDream,
        seed: int,
        backend: Backend,
        checkpoint: Checkpoint = NO_CHECKPOINT,
    ) -> TrainingHistory:
        """Run every update."""
        config, total = self.config, self.config.steps
        seed_torch(make_rng(Stream.BACKPROP, seed))
        with backend.autocast():
            dream = dream.to(backend.device)
        state = checkpoint.restore(_initialize_state(dream, config, backend.device))
        layers, completed = state.layers, state.history.update_count
        get_gradient = wrap_cuda_graph(partial(compute_gradient, dream, config, backend))
        for step in track_progress(range(completed + 1, total + 1), "backprop", total, completed):
            result = get_gradient(parameters_to_vector(layers), torch.default_generator)
            gradient, mean_return = result[:-1], result[-1]
            for layer, values in zip(layers, dream.spec.split_layers(gradient), strict=True):
                layer.grad = values
            if not nn.utils.clip_grad_norm_(layers, 1.0).isfinite():
                raise CodreamError(
                    f"a dream's gradient turned NaN in step {step}; "
                    "lower gradient.gradient_decay or dream.temperature"
                )
            state.optimizer.step(config.learning_rate * get_lr_scale(step, total))
            state.history.record_update(parameters_to_vector(layers), mean_return.item())
            checkpoint.save_if_due()
        return state.history

    def find_conflicts(self, dream: DreamSummary) -> Iterator[str]:
        """Yield a problem if termination is sampled, or if the dreams are too large."""
        config = dream.config
        if dream.predicts_termination and config.min_continue_probability is None:
            yield "dream.min_continue_probability: a sampled termination has no gradient; use 0.05"
        yield from dream.find_excess_steps("backpropagation")


def compute_gradient(
    dream: SharedDream,
    config: BackpropConfig,
    backend: Backend,
    controller: Tensor,
    generator: torch.Generator,
) -> Tensor:
    """Return the gradient of the `controller`'s loss in new dreams, then their mean return."""
    controllers = controller.detach()[None].requires_grad_()
    turns = dict.fromkeys(dream.turns, generator)
    # cuDNN has no backward pass for a recurrent R in eval mode.
    with backend.autocast(), torch.backends.cudnn.flags(enabled=False):
        steps = list(run_collective_dream(dream, controllers, turns, config.gradient_decay))
    mean_return = torch.cat([outcome.rewards for _, outcome in steps]).sum() / dream.config.rollouts
    mean_squared_logit = torch.cat([logits for logits, _ in steps]).square().mean()
    loss = config.action_penalty * mean_squared_logit - mean_return / dream.config.horizon
    [gradient] = torch.autograd.grad(loss, controllers)
    return torch.cat([gradient[0], mean_return.detach()[None]])


def _initialize_state(
    dream: SharedDream, config: BackpropConfig, device: torch.device
) -> _TrainingState:
    spec, controller = dream.spec, dream.initial_controller
    layers = spec.initialize_layers() if controller is None else spec.split_layers(controller)
    layers = [layer.to(device, copy=True) for layer in layers]
    optimizer = SOAP(layers, MAX_PRECONDITIONER_DIM, config.weight_decay)
    return _TrainingState(layers, optimizer, TrainingHistory(config.steps))
