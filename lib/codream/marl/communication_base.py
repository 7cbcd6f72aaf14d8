"""The base classes of communication modules, which a plugin subclasses and registers."""

from typing import Annotated, ClassVar

from pydantic import Field
from torch import Tensor, nn

from codream.common.config import BaseConfig, Count, Width
from codream.envs.multi_agent.base import AgentIndices
from codream.marl.layers import AgentLinear
from codream.marl.messages import MessageBatch


class LayerSizes(BaseConfig):
    """The layer sizes that a communication module is built with."""

    hidden: Width = 64
    """Number of units in an agent's encoding of its observation, which is y in the paper."""
    message: Annotated[Count, Field(le=256)] = 16
    """Number of values in the message that each agent broadcasts at each step."""
    attention: Annotated[Count, Field(le=256)] = 16
    """Number of units in ARMI's attention layer (equation 6), and in VAIN's attention vector."""
    recurrent: Annotated[Count, Field(le=512)] = 16
    """Number of hidden units in each direction of the LSTM that ARMI runs over the messages."""


class CommunicationModule(nn.Module):
    """The base of every communication module. By itself it is independent learning: no messages.

    Args:
        copy_count: Number of copies of the parameters: 1 if shared, or else the number of agents.
        sizes: The layer sizes from the team's `network` settings.
    """

    is_delayed: ClassVar[bool] = False
    """Whether a message is delivered one step after it is sent."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__()
        self.output_dim = 0
        """The total length of the vectors that `integrate` returns. A subclass adds to it."""

    def create_messages(self, hidden: Tensor, agents: AgentIndices) -> Tensor:
        """Map `hidden`, (agents, batch, hidden), to messages, (agents, batch, message)."""
        return hidden[..., :0].detach()

    def integrate(self, hidden: Tensor, messages: MessageBatch) -> list[Tensor]:
        """Reduce each agent's received `messages` to feature vectors, each (agents, batch, ...)."""
        return []

    def compute_attention(self, hidden: Tensor, messages: MessageBatch) -> Tensor:
        """Return each message's weight, (agents, senders, batch); zeros if none is weighted."""
        return hidden.new_zeros(messages.received.shape[:-1])


class LinearMessageModule(CommunicationModule):
    """A communication module whose message is a linear function of the sender's encoding."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__(copy_count, sizes)
        self.message_layer = AgentLinear(copy_count, sizes.hidden, sizes.message)

    def create_messages(self, hidden: Tensor, agents: AgentIndices) -> Tensor:
        """Apply `message_layer`, which is M in the paper, to `hidden`."""
        messages: Tensor = self.message_layer(hidden, agents)
        return messages
