"""The coupling network, which keeps members that each predict their own view in one world.

In a host's dream, a guest's latent is a function of the host's, so it gives the controller no new
information, although it does in the real environment. With coupling, every member's M predicts its
own latent, and this network corrects each prediction from all members' states.
"""

from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from codream.common.config import BaseConfig, Width
from codream.world_model.models.base import Model, build_mlp
from codream.world_model.models.mdn_rnn import GaussianMixture


class CouplingArchitecture(BaseConfig):
    """The shape of the coupling network."""

    widths: Annotated[tuple[Width, ...], Field(max_length=8)] = (192,)
    """Widths of the hidden layers."""


class CouplingNetwork(Model):
    """An MLP from all members' h to a correction of each one's mixture, initially zero."""

    kind = "coupling"
    architecture_class = CouplingArchitecture

    def __init__(
        self,
        architecture: CouplingArchitecture,
        member_count: int,
        latent_dim: int,
        hidden_dim: int,
        component_count: int,
    ) -> None:
        super().__init__(
            architecture,
            member_count=member_count,
            latent_dim=latent_dim,
            hidden_dim=hidden_dim,
            component_count=component_count,
        )
        output_dim = member_count * 3 * component_count * latent_dim
        self.layers = build_mlp([member_count * hidden_dim, *architecture.widths, output_dim])
        for parameter in self.layers[-1].parameters():
            parameter.detach().zero_()

    def forward(
        self, mixtures: Sequence[GaussianMixture], hiddens: Sequence[Tensor]
    ) -> list[GaussianMixture]:
        """Return each member's corrected mixture, given each one's h: (batch, hidden)."""
        corrections = self.layers(torch.cat(list(hiddens), dim=1)).chunk(len(mixtures), dim=1)
        return [
            GaussianMixture(
                mixture.offset, mixture.components + change.reshape_as(mixture.components)
            )
            for mixture, change in zip(mixtures, corrections, strict=True)
        ]
