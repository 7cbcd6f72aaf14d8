"""The messages that each agent receives when every agent broadcasts one."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import torch
from torch import Tensor

from codream.envs.multi_agent.base import AgentIndices


@dataclass(frozen=True)
class MessageBatch:
    """One step's messages. A receiver's senders are the other agents, in order of index."""

    agents: AgentIndices
    sent: Tensor
    """(agents, batch, message): the message of each agent."""
    received: Tensor
    """(agents, senders, batch, message)"""
    mask: Tensor | None = None
    """(agents, senders, batch): false where a message was dropped. None if all were delivered."""

    @classmethod
    def broadcast(cls, sent: Tensor, agents: AgentIndices) -> Self:
        """Deliver each message in `sent` to all `agents` except its sender."""
        rows = get_sender_rows(len(agents))
        return cls(agents, sent, sent.index_select(0, rows.flatten()).unflatten(0, rows.shape))

    def masked_softmax(self, energies: Tensor) -> Tensor:
        """Equation 5: normalize `energies`, (agents, senders, batch), over delivered messages."""
        if self.mask is None:
            return energies.softmax(1)
        return energies.masked_fill(~self.mask, torch.finfo().min).softmax(1) * self.mask

    def compute_weighted_sum(self, weights: Tensor) -> Tensor:
        """Equation 4: sum each receiver's messages with `weights`, to (agents, batch, message)."""
        return (weights.unsqueeze(-1) * self.received).sum(1)


@cache
def get_sender_rows(agent_count: int) -> Tensor:
    """Return the row indices of each receiver's senders, (agent_count, agent_count - 1)."""
    rows = torch.arange(agent_count - 1)
    return rows + (rows >= torch.arange(agent_count)[:, None])
