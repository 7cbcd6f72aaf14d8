"""Layers with a copy of their parameters for each agent, or one copy that all agents share."""

import math

import torch
from torch import Tensor, nn

from codream.envs.multi_agent.base import AgentIndices


def create_parameter(copy_count: int, *shape: int, std: float) -> nn.Parameter:
    """Return a parameter, (copy_count, *shape), drawn from a zero-mean normal distribution."""
    values = torch.empty(copy_count, *shape)
    # Loading compares shapes on the meta device, where the first random draw takes seconds.
    return nn.Parameter(values if values.is_meta else values.normal_().mul_(std))


def select_agent_rows(parameter: Tensor, agents: AgentIndices) -> Tensor:
    """Return the rows of `parameter` that belong to `agents`, or its only row if it is shared."""
    if len(parameter) in (1, len(agents)):
        return parameter
    return parameter[: len(agents)] if agents[-1] < len(agents) else parameter[list(agents)]


class AgentLinear(nn.Module):
    """A linear layer with `copy_count` copies of its parameters: 1, or one for each agent."""

    def __init__(self, copy_count: int, input_dim: int, output_dim: int, gain: float = 1.0) -> None:
        super().__init__()
        std = gain / math.sqrt(input_dim)
        self.weight = create_parameter(copy_count, input_dim, output_dim, std=std)
        self.bias = create_parameter(copy_count, 1, output_dim, std=0.0)

    def forward(self, inputs: Tensor, agents: AgentIndices) -> Tensor:
        """Map `inputs`, (agents, ..., input_dim), to (agents, ..., output_dim)."""
        weight, bias = select_agent_rows(self.weight, agents), select_agent_rows(self.bias, agents)
        rows = inputs.reshape(len(weight), -1, inputs.shape[-1])
        return torch.baddbmm(bias, rows, weight).view(*inputs.shape[:-1], weight.shape[-1])
