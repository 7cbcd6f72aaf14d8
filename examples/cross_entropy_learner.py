"""A learner: the cross-entropy method, with the return in the dream as its objective.

Copy this file to the root of a workspace, and add to its params.yaml:

    plugins: [cross_entropy_learner]
    tasks:
      main:
        cross_entropy: {population: 32, iterations: 50}
    policies:
      main:
        learner: cross_entropy
"""

from dataclasses import dataclass
from typing import Self

import torch
from pydantic import model_validator
from torch import Tensor

import codream
from codream.common.config import BaseConfig, Count, Positive
from codream.common.device import Backend
from codream.storage.checkpoints import Checkpoint
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.learners.base import Learner
from codream.world_model.learners.history import TrainingHistory


class CrossEntropyConfig(BaseConfig):
    """The settings in a task's `cross_entropy` section."""

    population: Count = 32
    """Number of candidate controllers in each iteration."""
    elite_count: Count = 4
    """Number of best candidates to which the next iteration's distribution is fitted."""
    iterations: Count = 50
    """Number of iterations."""
    initial_std: Positive = 0.5
    """Standard deviation of the first iteration, around a controller of zeros."""
    min_std: Positive = 0.02
    """Lower bound on the standard deviation, which keeps the search from converging too early."""

    @model_validator(mode="after")
    def _validate_elite_count(self) -> Self:
        if self.elite_count > self.population:
            raise ValueError(
                f"elite_count ({self.elite_count}) must not exceed population ({self.population})"
            )
        return self


@dataclass
class SearchState:
    """Everything that an interrupted run needs to resume."""

    mean: Tensor
    std: Tensor
    history: TrainingHistory


@codream.register("learner", "cross_entropy")
class CrossEntropyLearner(Learner):
    """Samples controllers from a diagonal Gaussian, and refits it to the best of them."""

    config_class = CrossEntropyConfig
    config: CrossEntropyConfig

    def train(
        self, dream: SharedDream, seed: int, backend: Backend, checkpoint: Checkpoint
    ) -> TrainingHistory:
        """Train one controller, on the CPU whatever the `backend`."""
        config, zeros = self.config, torch.zeros(dream.spec.parameter_count)
        torch.manual_seed(seed)  # a checkpoint also saves and restores this generator
        state = checkpoint.restore(
            SearchState(zeros, zeros + config.initial_std, TrainingHistory(config.iterations))
        )
        while state.history.update_count < config.iterations:
            candidates = state.mean + state.std * torch.randn(config.population, len(zeros))
            # All candidates share the dreams' starts and noise, so their returns are comparable.
            returns = dream.compute_returns(candidates, seed=int(torch.randint(2**31, ())))
            elites = candidates[returns.topk(config.elite_count).indices]
            state.mean = elites.mean(0)
            state.std = elites.std(0, correction=0).clamp(min=config.min_std)
            state.history.record_update(state.mean, returns.mean().item())
            checkpoint.save_if_due()
        return state.history
