"""A trained team as a policy over PettingZoo's dicts of observations and actions."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from codream.common.config import BaseConfig, parse_header
from codream.common.errors import CodreamError
from codream.common.seeding import Stream, make_rng
from codream.envs.multi_agent.base import MultiAgentEnvConfig, StoredMultiAgentEnvConfig
from codream.marl.actor_critic import ActorCritic, NetworkConfig, PolicyOutput, build_network
from codream.storage.weights import load_module, load_tensors, save_tensors

KIND = "team policy"


class _TeamHeader(BaseConfig):
    arena: StoredMultiAgentEnvConfig
    network: NetworkConfig
    real_steps: int


class TeamPolicy:
    """Samples each agent's action, as in training. An agent without an observation is absent."""

    def __init__(
        self, network: ActorCritic, env_config: MultiAgentEnvConfig, real_steps: int
    ) -> None:
        self.network = network.eval().requires_grad_(False)
        self.env_config = env_config
        """The environment that the team was trained in."""
        self.real_steps = real_steps
        """The number of env steps that the team was trained for."""
        self._rng = make_rng(Stream.TEAM_ACTIONS, 0)
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Start a new episode. A `seed` reseeds the generator that actions are sampled with."""
        self._last_output: PolicyOutput | None = None
        if seed is not None:
            self._rng = make_rng(Stream.TEAM_ACTIONS, seed)

    def act(self, observations: Mapping[str, np.ndarray]) -> dict[str, int]:
        """Return an action for each agent name in `observations`."""
        if not isinstance(observations, Mapping):
            raise CodreamError(
                "act: a team policy takes a dict of observations by agent name, not "
                f"{type(observations).__name__}"
            )
        if not observations:
            return {}
        inputs, agents = self.env_config.encode_observations(observations, "act")
        if not self.network.config.shared and agents[-1] >= self.network.agent_count:
            raise CodreamError(
                f"act: agent index {agents[-1]} is out of range; without network.shared, this team "
                f"has parameters only for agents 0 to {self.network.agent_count - 1}"
            )
        pending_messages = self._last_output.pending_messages if self._last_output else {}
        self._last_output = output = self.network(inputs[:, None], agents, pending_messages)
        return self.env_config.decode_actions(output.sample_actions(self._rng)[:, 0], observations)

    def attention(self) -> np.ndarray:
        """Return the message weights of the last `act`, (receiver, sender), in order of index."""
        if self._last_output is None:
            raise CodreamError("attention: no messages have been sent yet; call act first")
        return self.network.compute_attention(self._last_output)[0].numpy()

    def save(self, path: Path) -> None:
        """Write the weights, and the configs that `load` needs, to one file at `path`."""
        metadata = {
            "arena": self.env_config.model_dump(),
            "network": self.network.config.model_dump(),
            "real_steps": self.real_steps,
        }
        save_tensors(path, KIND, self.network.state_dict(), metadata)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Load the policy that `save` wrote to `path`."""
        path = Path(path)
        tensors, metadata = load_tensors(path, KIND)
        header = parse_header(_TeamHeader, metadata, path)
        network = load_module(partial(build_network, header.network, header.arena), tensors, path)
        return cls(network, header.arena, header.real_steps)
