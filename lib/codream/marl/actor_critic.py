"""The actor-critic network of a team, which takes any communication module."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, StrictBool
from torch import Tensor, nn

from codream.common.config import Width, require_registered
from codream.common.registry import get_component
from codream.envs.multi_agent.base import AgentIndices, MultiAgentEnvConfig
from codream.marl.communication_base import CommunicationModule, LayerSizes
from codream.marl.layers import AgentLinear
from codream.marl.messages import MessageBatch

OBSERVATION_SCALE = 1.5  # compensates for sparse observations

Channel = Callable[[MessageBatch], MessageBatch]
"""A transformation of the messages between their senders and their receivers."""

PendingMessages = dict[int, Tensor]
"""The previous step's delayed messages, (batch, message), by sender index. Initially empty."""


class NetworkConfig(LayerSizes):
    """The architecture of a team's actor-critic network."""

    method: Annotated[str, require_registered("communication")] = "armi"
    """Name of the communication module: `il` (no messages), `dial`, `commnet`, `vain`,
    `attention`, `recurrent`, `armi`, or a name that a plugin registers."""
    shared: StrictBool = True
    """Whether all agents share one set of parameters. A team with shared parameters can run with
    any number of agents."""
    head: Annotated[tuple[Width, ...], Field(max_length=8)] = (64,)
    """Number of units in each hidden layer between the message integration and the outputs."""

    @property
    def communication_class(self) -> type[CommunicationModule]:
        """The class that is registered as `method`."""
        module_class: type[CommunicationModule] = get_component("communication", self.method)
        return module_class


@dataclass(frozen=True)
class PolicyOutput:
    """The result of one forward pass of an `ActorCritic`."""

    logits: Tensor
    """(agents, batch, actions)"""
    values: Tensor
    """(agents, batch)"""
    hidden: Tensor
    """(agents, batch, hidden): the encoded observations."""
    messages: MessageBatch
    pending_messages: PendingMessages
    """The input of that name for the next step."""

    def sample_actions(self, rng: np.random.Generator) -> np.ndarray:
        """Sample actions, (agents, batch), from `logits` with the Gumbel-max trick."""
        logits = self.logits.detach().numpy()
        noise = rng.standard_exponential(logits.shape, np.float32)
        actions: np.ndarray = (logits - np.log(noise + np.finfo(np.float32).tiny)).argmax(-1)
        return actions


class ActorCritic(nn.Module):
    """An encoder, a communication module and an MLP head, which the actor and the critic share."""

    def __init__(
        self, config: NetworkConfig, agent_count: int, observation_dim: int, action_count: int
    ) -> None:
        super().__init__()
        self.config, self.agent_count = config, agent_count
        self.observation_dim, self.action_count = observation_dim, action_count
        copy_count = 1 if config.shared else agent_count
        self.encoder = AgentLinear(copy_count, observation_dim, config.hidden)
        self.communication = config.communication_class(copy_count, config)
        dims = [config.hidden + self.communication.output_dim, *config.head]
        self.head = nn.ModuleList(
            AgentLinear(copy_count, input_dim, output_dim, gain=math.sqrt(2))
            for input_dim, output_dim in pairwise(dims)
        )
        # A small gain makes the initial policy nearly uniform. The last output is the value.
        self.output_layer = AgentLinear(copy_count, dims[-1], action_count + 1, gain=0.01)

    def forward(
        self,
        observations: np.ndarray,
        agents: AgentIndices,
        pending_messages: PendingMessages,
        channel: Channel | None = None,
    ) -> PolicyOutput:
        """Compute the logits and the values of one step.

        Args:
            observations: (agents, batch, observation_dim) float32.
            agents: The index of the agent in each row of `observations`.
            pending_messages: From the previous step's output, or {} at the start of an episode.
            channel: Applied to the messages before they are integrated.
        """
        hidden = self.encoder(torch.from_numpy(observations * OBSERVATION_SCALE), agents).relu()
        sent = self.communication.create_messages(hidden, agents)
        if self.communication.is_delayed:
            zeros = torch.zeros_like(sent[0])
            delayed = torch.stack([pending_messages.get(agent, zeros) for agent in agents])
            sent, pending_messages = delayed, dict(zip(agents, sent, strict=True))
        messages = MessageBatch.broadcast(sent, agents)
        if channel is not None:
            messages = channel(messages)
        features = torch.cat([hidden, *self.communication.integrate(hidden, messages)], dim=-1)
        for layer in self.head:
            features = layer(features, agents).relu()
        logits, values = self.output_layer(features, agents).split([self.action_count, 1], dim=-1)
        return PolicyOutput(logits, values.squeeze(-1), hidden, messages, pending_messages)

    def compute_attention(self, output: PolicyOutput) -> Tensor:
        """Return the message weights of `output`, (batch, receiver, sender); the diagonal is 0."""
        agent_count, batch_size = output.values.shape
        matrix = torch.zeros(agent_count, agent_count, batch_size)
        weights = self.communication.compute_attention(output.hidden, output.messages)
        matrix[~torch.eye(agent_count, dtype=torch.bool)] = weights.flatten(0, 1)
        return matrix.permute(2, 0, 1)


def build_network(config: NetworkConfig, env_config: MultiAgentEnvConfig) -> ActorCritic:
    """Return a new `ActorCritic` for the agents and the spaces of `env_config`."""
    action_count = max(env_config.action_counts)
    return ActorCritic(config, env_config.agent_count, env_config.observation_dim, action_count)
