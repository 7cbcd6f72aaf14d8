"""Algorithm 1 of the paper: members take turns to host a dream in which all of them act."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from codream.common.device import get_compute_dtype
from codream.world_model.dream.config import DreamConfig, Hosts
from codream.world_model.dream.env import AgentWorldModel, DreamEnv, DreamStep
from codream.world_model.models.controller import ControllerSpec
from codream.world_model.models.coupling import CouplingNetwork


def run_collective_dream(
    dream: "SharedDream",
    controllers: Tensor,
    turns: Mapping[Hosts, torch.Generator],
    gradient_decay: float = 1,
) -> Iterator[tuple[Tensor, DreamStep]]:
    """Algorithm 1. Yield the controllers' logits and the outcome of each step of each turn.

    `controllers`, (population, parameters), run as one batch that shares its starts and noise.
    `turns` has the hosts of each turn, with the generator of its starts and noise.
    """
    spec, rollout_count = dream.spec, dream.rollouts_per_turn
    for hosts, generator in turns.items():
        env, layers = dream.make_env(hosts, gradient_decay), spec.split_layers(controllers)
        # T gives each guest the host's latent in its own latent space.
        observation = env.reset(generator, rollout_count, copy_count=len(controllers))
        for _ in range(dream.config.horizon):
            # A combines every member's z and h, and C maps them to one action.
            features = spec.aggregate_features(observation.latents, observation.states)
            logits = spec.compute_logits(layers, observation.rollout_ids // rollout_count, features)
            # Each M updates its own h. The host's M samples the next z, and its R rewards it.
            observation, outcome = env.step(spec.compute_actions(logits))
            yield logits, outcome
            if len(observation.rollout_ids) == 0:
                break


@dataclass(frozen=True)
class SharedDream:
    """A group's world models, with the controller spec and the config that a learner trains in.

    An individual is a group of one.
    """

    members: Sequence[AgentWorldModel]
    coupling: CouplingNetwork | None
    spec: ControllerSpec
    config: DreamConfig
    initial_controller: Tensor | None = None
    """The controller that training starts from, in every online round but the first."""

    def __post_init__(self) -> None:
        if self.config.rollouts % (
            turn_count := self.config.count_sharing_turns(len(self.members))
        ):
            raise ValueError(
                f"dream.rollouts ({self.config.rollouts}) must be divisible by the number of "
                f"hosts ({turn_count})"
            )

    @property
    def turns(self) -> list[Hosts]:
        """The hosts of each turn."""
        return self.config.get_turns(len(self.members))

    @property
    def rollouts_per_turn(self) -> int:
        """The number of rollouts that evaluate a controller in each turn."""
        return self.config.rollouts // self.config.count_sharing_turns(len(self.members))

    def make_env(
        self, hosts: Hosts, gradient_decay: float = 1, drops_ended: bool = True
    ) -> DreamEnv:
        """Return the environment that `hosts` generate."""
        action_repeat = self.spec.env_config.action_repeat
        return DreamEnv(
            self.members,
            self.config,
            hosts,
            self.coupling,
            survival_reward=action_repeat,
            gradient_decay=gradient_decay,
            drops_ended=drops_ended,
        )

    def to(self, device: torch.device) -> Self:
        """Return a copy on `device`, in the dtype of the current autocast state."""
        moved_states = {id(x.initial_states): x.initial_states.to(device) for x in self.members}
        members, coupling = deepcopy((self.members, self.coupling), moved_states)
        models = [x for m in members for x in (m.mdn_rnn, m.reward_model, *m.translators.values())]
        for model in filter(None, (coupling, *models)):
            model.to(device, get_compute_dtype(device))
        for vision in filter(None, (member.object_vision for member in members)):
            vision.to(device)
        return replace(self, members=members, coupling=coupling)

    @torch.no_grad()
    def compute_turn_returns(
        self, hosts: Hosts, controllers: Tensor, generator: torch.Generator
    ) -> Tensor:
        """Return each controller's mean return, (population), in the turn of `hosts`."""
        returns = controllers.new_zeros(len(controllers) * self.rollouts_per_turn)
        for _, outcome in run_collective_dream(self, controllers, {hosts: generator}):
            returns.index_add_(0, outcome.rollout_ids, outcome.rewards)
        return returns.view(len(controllers), -1).mean(1)

    def compute_returns(self, controllers: Tensor, seed: int) -> Tensor:
        """Return each controller's mean return, (population), over all turns."""
        turn_returns = [
            self.compute_turn_returns(hosts, controllers, make_generator(hosts, seed))
            for hosts in self.turns
        ]
        return torch.stack(turn_returns).mean(0)


def make_generator(hosts: Hosts, seed: int) -> torch.Generator:
    """Return the generator of the starts and the noise in the turn of `hosts`."""
    return torch.Generator().manual_seed(seed + hosts[0])
