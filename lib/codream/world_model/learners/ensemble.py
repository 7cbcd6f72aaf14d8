"""Trains a group's controller: collectively, or as an ensemble of separately trained members."""

from dataclasses import dataclass, replace
from statistics import fmean

import torch
from torch import Tensor

from codream.common.device import Backend
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.learners.base import Learner, RoundResult
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.policy import Policy, TrainingMetadata, build_controller_spec


def train_controller(
    learner: Learner,
    dream: SharedDream,
    seed: int,
    backend: Backend,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> TrainingHistory:
    """Train the controller of a group, in the way that `dream.config.hosting` selects."""
    histories = [learner.train(part, seed, backend, checkpoint) for part in split_ensemble(dream)]
    return TrainingHistory.concatenate(histories)


def split_ensemble(dream: SharedDream) -> list[SharedDream]:
    """Return `dream` alone or, with `hosting: apart`, each member's dream as an individual."""
    if dream.config.hosting != "apart":
        return [dream]
    voter_spec = dream.spec.get_voter_spec()
    return [replace(dream, members=[member], spec=voter_spec) for member in dream.members]


@dataclass(frozen=True)
class ControllerTrainer:
    """Everything that trains a policy's controller, apart from its group."""

    learner: Learner
    controller_config: ControllerConfig
    dream_config: DreamConfig
    seed: int
    backend: Backend

    def train(
        self, group: Group, checkpoint: Checkpoint = NO_CHECKPOINT
    ) -> tuple[Policy, TrainingHistory]:
        """Train in the dreams of `group`, with no real env step."""
        dream = group.make_dream(self.controller_config, self.dream_config)
        history = train_controller(self.learner, dream, self.seed, self.backend, checkpoint)
        return self.make_policy(group, history.controller, history.total_updates), history

    def train_round(
        self, group: Group, seed: int, previous: RoundResult | None, lr_scale: float
    ) -> RoundResult:
        """Train further for one online round, from the `previous` one's result."""
        dreams = split_ensemble(group.make_dream(self.controller_config, self.dream_config))
        states = previous.state if previous else [None] * len(dreams)
        results = [
            self.learner.train_round(dream, seed, self.backend, state, lr_scale)
            for dream, state in zip(dreams, states, strict=True)
        ]
        return results[0]._replace(
            controller=torch.cat([result.controller for result in results]),
            dream_return=fmean(result.dream_return for result in results),
            update_count=results[0].update_count + (previous.update_count if previous else 0),
            state=[result.state for result in results],
        )

    def make_policy(
        self, group: Group, controller: Tensor, update_count: int, env_step_count: int = 0
    ) -> Policy:
        """Return `group` with a `controller` whose training took `env_step_count` real steps."""
        spec = build_controller_spec(group.env_config, self.controller_config, group.members)
        training = TrainingMetadata(
            real_steps=group.real_steps + env_step_count,
            rounds=group.rounds,
            learning_steps=env_step_count,
            updates=update_count,
        )
        return Policy(group.members, spec, controller, training)
