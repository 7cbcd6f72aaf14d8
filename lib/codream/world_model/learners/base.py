"""The interface of a learner, which trains a controller in a dream."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from codream.common.config import BaseConfig
from codream.common.device import Backend
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.config import DreamConfig
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.models.controller import ControllerSpec

MAX_STORED_STEPS = 250_000
"""The limit on members * rollouts * horizon, for a learner that holds whole dreams in memory."""


class DreamSummary(NamedTuple):
    """What is known of a learner's dream before any model is trained."""

    spec: ControllerSpec
    config: DreamConfig
    member_count: int
    predicts_termination: bool

    def find_excess_steps(self, method: str) -> Iterator[str]:
        """Yield a problem if one update's dreams exceed `MAX_STORED_STEPS`."""
        count = self.member_count * self.config.rollouts * self.config.horizon
        if count > MAX_STORED_STEPS:
            yield (
                f"dream: {method} holds members x rollouts x horizon in memory, which is "
                f"{count:,}; keep it within {MAX_STORED_STEPS:,}"
            )


class RoundResult(NamedTuple):
    """The outcome of training a controller for one online round."""

    controller: Tensor
    dream_return: float
    update_count: int
    state: Any
    """What the learner needs to continue in the next round."""
    sample_noise: Callable[[int], Tensor] | None = None
    """For a stochastic actor, returns noise for that many rows of the controller's logits."""


class Learner(ABC):
    """A training method. Its registered name is also that of its section in a task."""

    config_class: ClassVar[type[BaseConfig]] = BaseConfig
    """Its settings, which a policy's `search` overrides."""
    backpropagates: ClassVar[bool] = False
    """Whether it holds the activations of whole dreams in memory."""

    def __init__(self, config: Any) -> None:
        self.config = config

    @classmethod
    def get_defaults(cls, is_online: bool) -> Mapping[str, Mapping[str, Any]]:
        """Return its own defaults for a policy's `controller`, `dream` and `search` sections."""
        return {}

    @abstractmethod
    def train(
        self, dream: SharedDream, seed: int, backend: Backend, checkpoint: Checkpoint
    ) -> TrainingHistory:
        """Train one controller, a vector of `dream.spec.parameter_count` values."""

    def train_round(
        self, dream: SharedDream, seed: int, backend: Backend, state: Any, lr_scale: float
    ) -> RoundResult:
        """Train further from the `state` of the previous online round, which is None at first.

        By default, this calls `train`, which should start from `dream.initial_controller`.
        """
        history = self.train(replace(dream, initial_controller=state), seed, backend, NO_CHECKPOINT)
        controller = history.controller
        return RoundResult(controller, history.curve[-1]["mean"], history.total_updates, controller)

    def find_conflicts(self, dream: DreamSummary) -> Iterable[str]:
        """Return a line for each unsupported setting, starting with its key in a policy."""
        return ()
