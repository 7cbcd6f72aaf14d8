"""The built-in communication modules: ARMI, its two ablations, and the baselines."""

import math
from functools import cache

import torch
from torch import Tensor

from codream.envs.multi_agent.base import AgentIndices
from codream.marl.communication_base import CommunicationModule, LayerSizes, LinearMessageModule
from codream.marl.layers import AgentLinear, create_parameter, select_agent_rows
from codream.marl.lstm import compute_final_hidden
from codream.marl.messages import MessageBatch, get_sender_rows

__all__ = [
    "ARMI",
    "DIAL",
    "VAIN",
    "AttentionIntegration",
    "CommNet",
    "CommunicationModule",
    "MaxPooling",
    "RecurrentIntegration",
]

DIAL_NOISE_STD = 2.0
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_SENDER_ENCODING_DIM = 3


class CommNet(LinearMessageModule):
    """Averages the other agents' messages. A subclass can change the weights of the average."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__(copy_count, sizes)
        self.output_dim += sizes.message

    def integrate(self, hidden: Tensor, messages: MessageBatch) -> list[Tensor]:
        """Append the sum of the `messages`, weighted by `compute_attention`."""
        return [
            *super().integrate(hidden, messages),
            messages.compute_weighted_sum(self.compute_attention(hidden, messages)),
        ]

    def compute_attention(self, hidden: Tensor, messages: MessageBatch) -> Tensor:
        """Return uniform weights over the delivered `messages`."""
        return messages.masked_softmax(hidden.new_zeros(messages.received.shape[:-1]))


class DIAL(CommNet):
    """Sends binary messages, which are delivered one step later."""

    is_delayed = True

    def create_messages(self, hidden: Tensor, agents: AgentIndices) -> Tensor:
        """Return noisy sigmoids in training, and bits in evaluation.

        The noise makes the sender saturate the sigmoid, so that discretization loses little.
        """
        logits = super().create_messages(hidden, agents)
        if self.training:
            return logits.add(torch.randn_like(logits), alpha=DIAL_NOISE_STD).sigmoid()
        return (logits > 0).float()


class VAIN(CommNet):
    """Sends a key (attention vector) with each message. Keys near the receiver's weigh more."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__(copy_count, sizes)
        gain = sizes.attention**-0.5
        self.key_layer = AgentLinear(copy_count, sizes.hidden, sizes.attention, gain)
        self._split_sizes = [sizes.message, sizes.attention]

    def create_messages(self, hidden: Tensor, agents: AgentIndices) -> Tensor:
        """Concatenate the communication vector and the key."""
        vectors = super().create_messages(hidden, agents)
        return torch.cat([vectors, self.key_layer(hidden, agents)], dim=-1)

    def integrate(self, hidden: Tensor, messages: MessageBatch) -> list[Tensor]:
        """Return the weighted sum of the communication vectors, without the keys."""
        [weighted_sum] = super().integrate(hidden, messages)
        return [weighted_sum.split(self._split_sizes, dim=-1)[0]]

    def compute_attention(self, hidden: Tensor, messages: MessageBatch) -> Tensor:
        """Return the softmax of the negative squared distances between keys."""
        receiver_keys = messages.sent.split(self._split_sizes, dim=-1)[1]
        sender_keys = messages.received.split(self._split_sizes, dim=-1)[1]
        differences = sender_keys - receiver_keys.unsqueeze(1)
        return messages.masked_softmax(-(differences * differences).sum(-1))


class AttentionIntegration(CommNet):
    """ARMI's attentional integration: equations 4 to 6."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__(copy_count, sizes)
        # Where tanh is linear, the softmax cancels W y. Large initial values avoid that range.
        self.w = AgentLinear(copy_count, sizes.hidden, sizes.attention, gain=3)
        self.u = AgentLinear(copy_count, sizes.message, sizes.attention, gain=3)
        self.u.bias = create_parameter(copy_count, 1, sizes.attention, std=1.0)
        self.v = AgentLinear(copy_count, sizes.attention, 1)

    def compute_attention(self, hidden: Tensor, messages: MessageBatch) -> Tensor:
        """Return the softmax of equation 6, v tanh(W y + U m), in which y is `hidden`."""
        agents = messages.agents
        preactivations = self.w(hidden, agents).unsqueeze(1) + self.u(messages.received, agents)
        # tanh(x) is 2 sigmoid(2 x) - 1, which is faster. The softmax cancels the constant.
        energies = 2 * self.v(preactivations.mul_(2).sigmoid_(), agents).squeeze(-1)
        return messages.masked_softmax(energies)


class RecurrentIntegration(LinearMessageModule):
    """ARMI's recurrent integration: equation 3, with a bidirectional LSTM over the senders."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__(copy_count, sizes)
        self.output_dim += 2 * sizes.recurrent
        fan_in = sizes.message + _SENDER_ENCODING_DIM + sizes.recurrent
        shape = 2, fan_in, 4 * sizes.recurrent
        self.lstm_weight = create_parameter(copy_count, *shape, std=fan_in**-0.5)

    def integrate(self, hidden: Tensor, messages: MessageBatch) -> list[Tensor]:
        """Append the final hidden states of both directions."""
        weight = select_agent_rows(self.lstm_weight, messages.agents)
        encodings = _encode_senders(messages.agents).expand(*messages.received.shape[:-1], -1)
        inputs = _stack_directions(torch.cat([messages.received, encodings], dim=-1), len(weight))
        mask = None
        if messages.mask is not None:
            mask = _stack_directions(messages.mask.unsqueeze(-1), len(weight)).squeeze(2)
        states = compute_final_hidden(inputs, weight.flatten(0, 1), mask)
        states = states.unflatten(0, (-1, 2)).flatten(1, 2).mT.reshape(*hidden.shape[:2], -1)
        return [*super().integrate(hidden, messages), states]


class ARMI(AttentionIntegration, RecurrentIntegration):
    """Concatenates the recurrent and the attentional integration of the same messages."""


class MaxPooling(LinearMessageModule):
    """Takes the elementwise maximum of the other agents' messages and zero."""

    def __init__(self, copy_count: int, sizes: LayerSizes) -> None:
        super().__init__(copy_count, sizes)
        self.output_dim += sizes.message

    def integrate(self, hidden: Tensor, messages: MessageBatch) -> list[Tensor]:
        """Return the maximum, (agents, batch, message), which is zero if nothing is delivered."""
        maximum = messages.sent.detach() * 0
        for index, received in enumerate(messages.received.unbind(1)):
            mask = 1 if messages.mask is None else messages.mask[:, index, :, None]
            maximum = maximum.maximum(received * mask)
        return [maximum]


@cache
def _encode_senders(agents: AgentIndices) -> Tensor:
    """Encode each sender's index as a point on the unit circle, followed by a 1 for the bias.

    Unlike a one-hot encoding, this is defined for more agents than the team was trained with.
    Returns (agents, senders, 1, 3).
    """
    angles = torch.tensor(agents)[get_sender_rows(len(agents))].unsqueeze(-1) * _GOLDEN_ANGLE
    return torch.stack([angles.cos(), angles.sin(), torch.ones_like(angles)], dim=-1)


def _stack_directions(values: Tensor, copy_count: int) -> Tensor:
    """Arrange `values`, (agents, senders, batch, dim), as forward and reversed sequences.

    Returns (senders, 2 * copy_count, dim, agents * batch / copy_count).
    """
    sequences = values.unflatten(0, (copy_count, -1)).permute(2, 0, 4, 1, 3).flatten(3)
    return torch.stack([sequences, sequences.flip(0)], dim=2).flatten(1, 2)
