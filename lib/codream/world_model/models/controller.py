"""C: a small network from the members' latents and states to actions in [-1, 1].

A controller is a flat vector of parameters, and its `ControllerSpec` defines their layout.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Literal, Protocol, Self

import torch
from pydantic import Field
from torch import Tensor

from codream.common.config import BaseConfig, Width, require_registered
from codream.common.registry import get_component
from codream.envs.base import EnvConfig
from codream.world_model.models.fused_ops import indexed_linear, straight_through
from codream.world_model.models.mdn_rnn import LSTMState


class Aggregator(Protocol):
    """The paper's A. A class attribute `is_vote = True` gives each member a C of its own."""

    def combine(self, features: Tensor) -> Tensor:
        """Map `features`, (members, ..., features), to (..., output features)."""


class ControllerConfig(BaseConfig):
    """The shape of A and C."""

    reads: Literal["zh", "zch"] = "zh"
    """The inputs of C: the latent and the LSTM's output, or also the LSTM's cell state."""
    aggregator: Annotated[str, require_registered("aggregator")] = "vote"
    """How a group's features are combined: `sum`, `mean`, `aligned`, `vote`, `Largest`, or a
    plugin's aggregator. A group of one needs none."""
    hidden: Annotated[tuple[Width, ...], Field(max_length=4)] = ()
    """Widths of the hidden layers of C. `[]` gives a linear controller."""


@dataclass(frozen=True)
class ControllerSpec:
    """Maps a controller's parameters and a group's state to actions, in dreams and in reality."""

    env_config: EnvConfig
    config: ControllerConfig
    aggregator: Aggregator
    layer_shapes: tuple[tuple[int, int], ...]
    """For each layer, (outputs, inputs + 1). The last column is the bias."""
    voter_count: int = 1
    """The number of networks of equal shape that the layers form, one after another."""

    @classmethod
    def from_sizes(
        cls,
        env_config: EnvConfig,
        config: ControllerConfig,
        member_count: int,
        latent_dim: int,
        hidden_dim: int,
    ) -> Self:
        """Return the spec for `member_count` members whose z and h have these sizes."""
        aggregator = get_component("aggregator", config.aggregator)()
        voter_count = member_count if getattr(aggregator, "is_vote", False) else 1
        features = torch.zeros(1, latent_dim + hidden_dim * (len(config.reads) - 1))
        input_dim = _aggregate(aggregator, [features] * member_count).shape[1] // voter_count
        widths = pairwise([input_dim, *config.hidden, env_config.action_dim])
        shapes = tuple((output_dim, layer_input_dim + 1) for layer_input_dim, output_dim in widths)
        return cls(env_config, config, aggregator, shapes * voter_count, voter_count)

    @property
    def parameter_count(self) -> int:
        """The length of a controller."""
        return sum(map(math.prod, self.layer_shapes))

    @property
    def depth(self) -> int:
        """The number of layers of one voter."""
        return len(self.layer_shapes) // self.voter_count

    @property
    def feature_dim(self) -> int:
        """The length of the input of C."""
        return (self.layer_shapes[0][1] - 1) * self.voter_count

    def initialize_layers(self) -> list[Tensor]:
        """Return random layers. Each voter's output layer is zero, as the start of CMA-ES is."""
        layers = [(2 * torch.rand(shape) - 1) / shape[1] ** 0.5 for shape in self.layer_shapes]
        for output_layer in layers[self.depth - 1 :: self.depth]:
            output_layer.zero_()
        return layers

    def get_voter_spec(self) -> Self:
        """Return the spec of a single voter."""
        return replace(self, layer_shapes=self.layer_shapes[: self.depth], voter_count=1)

    def split_layers(self, controllers: Tensor) -> list[Tensor]:
        """Split `controllers`, (..., parameters), into views: (..., outputs, inputs + 1)."""
        chunks = controllers.split(list(map(math.prod, self.layer_shapes)), dim=-1)
        return [x.unflatten(-1, shape) for x, shape in zip(chunks, self.layer_shapes, strict=True)]

    def aggregate_features(self, latents: Sequence[Tensor], states: Sequence[LSTMState]) -> Tensor:
        """Return the input of C, (batch, features), from each member's latents and state."""
        member_features = [
            torch.cat([{"z": z, "c": c, "h": h}[x].to(h.dtype) for x in self.config.reads], dim=1)
            for z, (h, c) in zip(latents, states, strict=True)
        ]
        return _aggregate(self.aggregator, member_features)

    def compute_logits(
        self, layers: Sequence[Tensor], controller_indices: Tensor | None, features: Tensor
    ) -> Tensor:
        """Return the outputs of C before `tanh`, (batch, action_dim).

        `controller_indices`, (batch), selects the controller in `layers` for each row. It is
        None if they hold only one.
        """
        votes = []
        for voter, values in enumerate(features.chunk(self.voter_count, dim=1)):
            *hidden_layers, output_layer = layers[voter * self.depth :][: self.depth]
            for layer in hidden_layers:
                values = indexed_linear(layer, controller_indices, values).relu()
            votes.append(indexed_linear(output_layer, controller_indices, values))
        return compute_mean(votes)

    def compute_actions(self, logits: Tensor) -> Tensor:
        """Map `logits`, (batch, action_dim), to valid actions in [-1, 1].

        Discrete actions are quantized with a straight-through gradient estimator.
        """
        continuous_actions = logits.tanh()
        quantized_actions = self.env_config.quantize_actions(continuous_actions)
        return straight_through(quantized_actions, continuous_actions)


def compute_mean(tensors: Sequence[Tensor]) -> Tensor:
    """Return the element-wise mean of `tensors`, with no operation if there is only one."""
    first, *others = tensors
    return sum(others, first) / len(tensors) if others else first


def _aggregate(aggregator: Aggregator, features: Sequence[Tensor]) -> Tensor:
    return aggregator.combine(torch.stack(list(features))) if len(features) > 1 else features[0]
