"""Online rounds: collect with the present policy, update the models, train the controller."""

import os
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from codream.common.progress import track_progress
from codream.common.seeding import Stream, make_rng
from codream.common.torch_runtime import seed_torch
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.storage.results import Curve
from codream.world_model.data.online_collection import OnlineCollector
from codream.world_model.dream.group import Group
from codream.world_model.evaluation.selection import select_best_policy
from codream.world_model.learners.base import RoundResult
from codream.world_model.learners.ensemble import ControllerTrainer
from codream.world_model.models.reward import NoveltyReward
from codream.world_model.policy import Policy
from codream.world_model.training.online_config import OnlineConfig
from codream.world_model.training.online_models import OnlineModels

CANDIDATE_COUNT = 4
"""The number of last rounds whose policies are compared on validation episodes."""
BUDGET_EXPONENT = 1.5
"""Early rounds collect less than late ones, since their policy is soon outdated."""
DECAY_FRACTION = 1 / 3
"""The last fraction of the rounds, over which every learning rate falls linearly."""


class OnlineResult(NamedTuple):
    """The selected policy, with the world models that it was trained in."""

    policy: Policy
    group: Group
    curve: Curve
    cpu_seconds: list[float]
    """The CPU time from the start of the process to the end of each round."""


@dataclass
class _OnlineState:
    models: OnlineModels
    collector: OnlineCollector
    result: RoundResult | None = None
    seeks_novelty: bool = False
    candidates: list[tuple[Policy, Group]] = field(default_factory=list)
    curve: Curve = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)


def train_online(
    models: OnlineModels,
    trainer: ControllerTrainer,
    config: OnlineConfig,
    directory: Path,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> OnlineResult:
    """Run every round. Write the `rollouts` and each round's `policies` under `directory`."""
    env_config = models.group.env_config
    budget, total = config.get_env_steps(env_config), config.get_round_count(env_config)
    validation_budget = int(budget * config.validation_fraction)
    if validation_budget < env_config.max_episode_steps:  # no episode is sure to fit
        validation_budget = 0
    collector = OnlineCollector(
        env_config, config.exploration, models.group.seed_count, budget - validation_budget
    )
    state = checkpoint.restore(_OnlineState(models, collector))
    completed, earlier_seconds = len(state.curve), max(state.cpu_seconds, default=0.0)
    for number in track_progress(range(completed + 1, total + 1), "online", total, completed):
        policy = _run_round(state, trainer, config, number, total, directory / "rollouts")
        policy.save(directory / "policies" / f"{number}.safetensors")
        state.cpu_seconds.append(earlier_seconds + sum(os.times()[:4]))
        checkpoint.save_if_due()
    state.collector.write_manifest(directory / "rollouts", total)
    policies, groups = zip(*state.candidates, strict=True)
    index, validation_steps = select_best_policy(policies, validation_budget)
    best, env_steps = policies[index], state.collector.env_step_count + validation_steps
    policy = trainer.make_policy(groups[index], best.controller, best.training.updates, env_steps)
    return OnlineResult(policy, groups[index], state.curve, state.cpu_seconds)


def _run_round(
    state: _OnlineState,
    trainer: ControllerTrainer,
    config: OnlineConfig,
    number: int,
    total: int,
    directory: Path,
) -> Policy:
    """Run round `number` of `total`, with its rollouts in `directory`. Return the new policy."""
    models, collector = state.models, state.collector
    rng = make_rng(Stream.ONLINE, trainer.seed, number)
    lr_scale = min(1, (total + 1 - number) / (DECAY_FRACTION * total))

    seed_torch(rng)
    result = state.result or _train_controller(state, trainer, rng, lr_scale)[1]
    behavior = trainer.make_policy(models.group, result.controller, 0)
    if columns := collector.collect(
        behavior, result.sample_noise, (number / total) ** BUDGET_EXPONENT, rng, directory
    ):
        models.add_episodes(columns)
    last_vision_round = int((1 - DECAY_FRACTION) * total)
    is_vision_due = any(number == last_vision_round >> x for x in range(total.bit_length()))
    if is_vision_due and config.vision_steps and collector.env_config.has_frames:
        rollouts = EpisodeDataset(directory, "rollouts", tuple(collector.row_counts), {})
        models.update_visions(rollouts, config.vision_steps, trainer.backend)
    models.update(config.model_steps, lr_scale, trainer.backend)
    group, result = _train_controller(state, trainer, rng, lr_scale)
    group = replace(deepcopy(group), rounds=group.rounds + number)
    env_steps = collector.env_step_count
    policy = trainer.make_policy(group, result.controller, result.update_count, env_steps)
    state.candidates = [*state.candidates, (policy, group)][-CANDIDATE_COUNT:]
    row = {"env_steps": policy.training.real_steps, "real_return": collector.mean_return}
    state.curve.append({"step": number, "mean": result.dream_return, **row})
    return policy


def _train_controller(
    state: _OnlineState, trainer: ControllerTrainer, rng: np.random.Generator, lr_scale: float
) -> tuple[Group, RoundResult]:
    """Train for one round. Until an episode shows a reward signal, the reward is novelty."""
    group = dream_group = state.models.sample_dream_group()
    if seeks_novelty := not state.models.has_reward_signal:
        world_models = [replace(x, reward_model=NoveltyReward()) for x in group.world_models]
        dream_group = replace(group, world_models=world_models)
    previous = state.result if seeks_novelty == state.seeks_novelty else None
    state.result = trainer.train_round(dream_group, int(rng.integers(2**32)), previous, lr_scale)
    state.seeks_novelty = seeks_novelty
    return group, state.result
