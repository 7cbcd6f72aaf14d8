"""T: maps a host's latent to the one that a guest would have encoded from the same frame."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from codream.common.config import BaseConfig, Fraction, Width
from codream.world_model.models.base import Model, build_mlp


class TranslatorArchitecture(BaseConfig):
    """The shape of T."""

    widths: Annotated[tuple[Width, ...], Field(max_length=8)] = (96, 96)
    """Widths of the hidden layers. T runs for every guest at every step of a dream."""
    dropout: Annotated[Fraction, Field(lt=1)] = 0.0
    """Dropout probability after each hidden layer."""


class Translator(Model):
    """The paper's T: an MLP from a sample of the host's posterior to the mean of the guest's."""

    kind = "translator"
    architecture_class = TranslatorArchitecture

    def __init__(self, architecture: TranslatorArchitecture, latent_dim: int) -> None:
        super().__init__(architecture, latent_dim=latent_dim)
        self.layers = build_mlp(
            [latent_dim, *architecture.widths, latent_dim], architecture.dropout
        )

    def forward(self, host_latents: Tensor) -> Tensor:
        """Return the guest's latents, (..., z), for `host_latents`."""
        guest_latents: Tensor = self.layers(host_latents)
        return guest_latents.float()
