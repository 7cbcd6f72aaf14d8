"""A group's world models while they keep learning from new episodes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Any

import torch

from codream.common.config import BaseConfig
from codream.common.device import Backend
from codream.storage.episodes import Columns, EpisodeDataset
from codream.world_model.data.encoding import encode_columns
from codream.world_model.data.latents import LatentDataset
from codream.world_model.dream.env import AgentWorldModel, InitialStates
from codream.world_model.dream.group import Group
from codream.world_model.training.coupling import (
    MAX_TRANSITIONS,
    CouplingConfig,
    CouplingLoss,
    CouplingTransitions,
)
from codream.world_model.training.loop import BatchSampler, Loss, MSELoss, TrainingConfig, Updater
from codream.world_model.training.mdn_rnn import MDNRNNConfig, MDNRNNLoss, sample_windows
from codream.world_model.training.online_vision import encode_dataset, update_vision
from codream.world_model.training.reward import RewardConfig, sample_reward_windows
from codream.world_model.training.translator import PairedLatents, TranslatorConfig
from codream.world_model.training.vae import VAEConfig

MAX_INITIAL_STATES = 20_000


class GroupTrainingConfig(BaseConfig):
    """The settings that a group's models were trained with."""

    visions: dict[str, VAEConfig]
    """The `vision` section of each member, by name."""
    memories: dict[str, MDNRNNConfig]
    """The `memory` section of each member, by name."""
    rules: dict[str, RewardConfig | None]
    """The `rule` section of each member, by name."""
    translator: TranslatorConfig
    """The group's `translator` section."""
    coupling: CouplingConfig | None
    """The task's `coupling` section."""


@dataclass
class OnlineModels:
    """Updates the models of `group` in place. Each member reads only its own entry of `data`."""

    group: Group
    data: list[LatentDataset]
    """Each member's latents of all episodes so far, row for row."""
    config: GroupTrainingConfig
    hosting: str
    """The policy's `dream.hosting`, which decides whether translators or the coupling learn."""

    def __post_init__(self) -> None:
        self._updaters: dict[object, Updater[Any]] = {}

    @property
    def has_reward_signal(self) -> bool:
        """Whether two policies could have different returns, given the episodes so far."""
        data = self.data[0]
        # A time limit can cut an episode's last step short, which changes that step's reward.
        is_truncated = data.first.roll(-1) & ~data.terminated
        rewards = data.rewards[~(data.first | is_truncated)].unique()
        return len(rewards) != 1 or bool(rewards != 0 and data.terminated.any())

    def add_episodes(self, columns: Columns) -> None:
        """Append each member's latents of the rollout `columns`, and refit its normalizers."""
        for index, member in enumerate(self.group.members):
            latents = encode_columns(member.vision, member.bias, self.group.env_config, columns)
            data = self.data[index].concatenate(LatentDataset.from_columns(latents))
            member.vision.refit_normalizers(data.means)
            self.data[index] = data

    def update_visions(self, rollouts: EpisodeDataset, step_count: int, backend: Backend) -> None:
        """Train each V further on `rollouts`, which hold every added episode, and encode anew.

        The first latents have no frames here, so they are dropped. Until `rollouts` outnumber
        them, nothing changes.
        """
        env_config = self.group.env_config
        if 2 * sum(rollouts.row_counts) < len(self.data[0]):
            return
        for index, member in enumerate(self.group.members):
            config = self.config.visions[member.name]
            update_vision(member, config, env_config, rollouts, step_count, backend)
            self.data[index] = encode_dataset(member, env_config, rollouts)
            member.vision.refit_normalizers(self.data[index].means)

    def update(self, step_count: int, lr_scale: float, backend: Backend) -> None:
        """Run `step_count` updates of every model that the dream uses."""
        train = partial(self._train, step_count, lr_scale, backend)
        for member, models, data in self._zip_members():
            memory, rule = self.config.memories[member], self.config.rules[member]
            models.mdn_rnn.fit_ranges(data.means, data.rewards[data.transition_rows])
            sample_batch = partial(sample_windows, data, memory.batch, memory.window)
            train(MDNRNNLoss(models.mdn_rnn, memory), memory, sample_batch)
            if rule and models.reward_model:
                sample_batch = partial(sample_reward_windows, data, rule.batch, rule)
                train(MSELoss(models.reward_model), rule, sample_batch)
        world_models, config = self.group.world_models, self.config
        if self.hosting == "turns":
            for host, guest in permutations(range(len(world_models)), 2):
                pair = PairedLatents(self.data[host], self.data[guest])
                sample_batch = partial(pair.sample_batch, config.translator.batch)
                loss = MSELoss(world_models[host].translators[guest])
                train(loss, config.translator, sample_batch)
        elif self.hosting == "together" and self.group.coupling and config.coupling:
            recent = [data.get_last_rows(MAX_TRANSITIONS) for data in self.data]
            transitions = CouplingTransitions([x.mdn_rnn for x in world_models], recent)
            sample_batch = partial(transitions.sample_batch, config.coupling.batch)
            train(CouplingLoss(self.group.coupling), config.coupling, sample_batch)

    def sample_dream_group(self) -> Group:
        """Return the group, with dreams that start at random rows of all episodes so far."""
        warm_up = self.group.world_models[0].initial_states.actions.shape[1]
        candidates = self.data[0].start_rows
        rows = candidates[torch.randperm(len(candidates))[:MAX_INITIAL_STATES]]
        world_models = [
            replace(models, initial_states=InitialStates(**data.sample_segments(rows, warm_up)))
            for _, models, data in self._zip_members()
        ]
        return replace(self.group, world_models=world_models)

    def _zip_members(self) -> Iterator[tuple[str, AgentWorldModel, LatentDataset]]:
        names = (member.name for member in self.group.members)
        return zip(names, self.group.world_models, self.data, strict=True)

    def _train(
        self,
        step_count: int,
        lr_scale: float,
        backend: Backend,
        loss: Loss[Any],
        config: TrainingConfig,
        sample_batch: BatchSampler,
    ) -> None:
        """A model's first call creates its optimizer, which later calls continue with."""
        loss.model.to(backend.device).train().requires_grad_(True)
        if loss.model not in self._updaters:
            self._updaters[loss.model] = Updater(loss, config, backend.device)
        for _ in range(step_count):
            self._updaters[loss.model].update(sample_batch(), lr_scale, backend)
        loss.model.cpu().eval().requires_grad_(False).zero_grad()
