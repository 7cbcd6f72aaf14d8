"""A communication module: scaled dot-product attention over the other agents' messages.

Copy this file to the root of a workspace, and add to its params.yaml:

    plugins: [dot_product_communication]
    teams:
      main:
        network: {method: dot_product}
"""

import math

from torch import Tensor

import codream
from codream.marl.communication_base import LayerSizes, LinearMessageModule
from codream.marl.layers import AgentLinear
from codream.marl.messages import MessageBatch


@codream.register("communication", "dot_product")
class DotProductAttention(LinearMessageModule):
    """Each receiver computes a query, and each message serves as both a key and a value."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__(copy_count, sizes)
        self.query_layer = AgentLinear(copy_count, sizes.hidden, sizes.message)
        self.output_dim += sizes.message

    def integrate(self, hidden: Tensor, messages: MessageBatch) -> list[Tensor]:
        """Return the weighted sum of each agent's received `messages`, (agents, batch, message)."""
        return [messages.compute_weighted_sum(self.compute_attention(hidden, messages))]

    def compute_attention(self, hidden: Tensor, messages: MessageBatch) -> Tensor:
        """Return each message's weight, (agents, senders, batch). A dropped one has weight 0."""
        queries = self.query_layer(hidden, messages.agents).unsqueeze(1)
        energies = (queries * messages.received).sum(-1) / math.sqrt(queries.shape[-1])
        return messages.masked_softmax(energies)
