"""V: a variational autoencoder that compresses an agent's view into a latent z."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from codream.common.config import BaseConfig, Count, Width, require_registered
from codream.common.device import get_compute_dtype
from codream.common.errors import CodreamError
from codream.common.registry import get_component
from codream.envs.frames import FRAME_SIZE, FRAME_SIZES
from codream.world_model.models.base import Model
from codream.world_model.models.normalizer import Normalizer
from codream.world_model.models.patches import PATCH_DIM, count_cells, from_patches, to_patches

PIXEL_RANGE = 256  # dividing by a power of two is exact in bf16
INPUT_GAIN = 4  # scales pixel differences to about unit standard deviation


class VAEArchitecture(BaseConfig):
    """The shape of V."""

    latent: Annotated[Count, Field(le=256)] = 16
    """Number of dimensions of a frame's latent z."""
    network: Annotated[str, require_registered("encoder")] = "patches"
    """The encoder and decoder: `patches`, the convolutions of `world_models`, or a plugin's."""
    widths: Annotated[tuple[Width, ...], Field(max_length=16)] = (32, 48, 192)
    """Layer widths. `patches` takes the channels of its 8-pixel patches and 16-pixel cells and the
    units of its dense layer, and `world_models` takes the channels of its four convolutions."""

    @model_validator(mode="after")
    def _validate_width_count(self) -> Self:
        expected = getattr(get_component("encoder", self.network), "width_count", len(self.widths))
        if len(self.widths) != expected:
            raise ValueError(
                f"network {self.network} needs {expected} widths, not {len(self.widths)}"
            )
        return self

    def get_encoder_arguments(self, frame_size: int) -> dict[str, int]:
        """Return the keyword arguments that tell `network` the `frame_size`, if it takes one."""
        if getattr(get_component("encoder", self.network), "takes_frame_size", False):
            return {"frame_size": frame_size}
        return {}

    def find_conflicts(self, frame_size: int) -> Iterator[str]:
        """Yield a problem, as `key: text`, unless `network` can encode frames of `frame_size`."""
        valid_sizes = FRAME_SIZES if self.get_encoder_arguments(frame_size) else [FRAME_SIZE]
        if frame_size not in valid_sizes:
            yield (
                f"network: {self.network} cannot encode frames of size {frame_size}; set "
                f"game.frame_size to {FRAME_SIZE}, or use a network that takes other sizes"
            )


def get_stored_sizes(frame_size: int) -> dict[str, int]:
    """Return the `sizes` in a header of V that give its `frame_size`. The default needs none."""
    return {} if frame_size == FRAME_SIZE else {"frame_size": frame_size}


class VisionModel(Model, ABC):
    """The interface of V. Its *views* are an environment's `observation_columns`, after a bias."""

    kind = "vision"
    latent_dim: int
    vector_dim: int
    """The number of trailing latent dimensions that are the standardized vector."""
    has_frames: bool
    frame_size: int
    """The height and the width of the frames that it encodes."""
    normalizer: Normalizer | None

    @abstractmethod
    def encode_views(self, views: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Map a batch of `views` to the posterior's mean and std: (batch, z)."""

    @abstractmethod
    def decode_views(self, latents: Tensor) -> dict[str, Tensor]:
        """Return the views for `latents`: (batch, z)."""

    def add_motion(self, means: Tensor, is_first: Tensor) -> Tensor:
        """Complete the `means` of consecutive steps with what no single view shows.

        `is_first`, (steps), marks the first row, and each other one that starts an episode.
        """
        return means

    def refit_normalizers(self, means: Tensor) -> None:
        """Fit the standardized parts of z to `means`, (rows, z), and update those in place."""


class VAE(VisionModel):
    """The paper's V. Its networks read and write differences from the mean view."""

    architecture_class = VAEArchitecture

    def __init__(self, architecture: VAEArchitecture, frame_size: int = FRAME_SIZE) -> None:
        super().__init__(architecture, **get_stored_sizes(frame_size))
        for problem in architecture.find_conflicts(frame_size):
            raise CodreamError(f"vision.{problem}")
        self.latent_dim, self.frame_size = architecture.latent, frame_size
        self.vector_dim, self.has_frames, self.normalizer = 0, True, None
        builder = get_component("encoder", architecture.network)()
        arguments = architecture.get_encoder_arguments(frame_size)
        encoder, decoder = builder.build(architecture.widths, architecture.latent, **arguments)
        if not getattr(builder, "uses_patches", False):
            encoder = nn.Sequential(_PatchesToImages(), *_list_layers(encoder))
            decoder = nn.Sequential(*_list_layers(decoder), _ImagesToPatches())
        self.encoder: nn.Module = encoder
        self.decoder: nn.Module = decoder
        self.average = nn.Buffer(torch.zeros(count_cells(frame_size), 4, PATCH_DIM))

    def encode(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Map `views`, (batch, size, size, 3) uint8, to the posterior mean and std: (batch, z)."""
        mean, log_std = self.compute_posterior(self.normalize(views))
        return mean, log_std.exp()

    def decode(self, latents: Tensor) -> Tensor:
        """Return the views, (batch, size, size, 3) uint8, for `latents`: (batch, z)."""
        patches = (self.decoder(latents) + self.average) * PIXEL_RANGE
        return from_patches(patches.round().clamp(0, 255).to(torch.uint8))

    def encode_views(self, views: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Encode the `frames` of `views`."""
        return self.encode(views["frames"])

    def decode_views(self, latents: Tensor) -> dict[str, Tensor]:
        """Decode `latents`, (batch, z), into `frames`."""
        return {"frames": self.decode(latents)}

    def set_mean_view(self, views: Tensor) -> None:
        """Model differences from the mean of `views`, which speeds up early training."""
        # Rounding to bf16 makes the mean the same at every precision.
        self.average.copy_((to_patches(views).float().mean(0) / PIXEL_RANGE).bfloat16())

    def normalize(self, views: Tensor) -> Tensor:
        """Map `views` to the encoder's input: scaled differences in the patch layout."""
        dtype = get_compute_dtype(views.device)
        offset = self.average.to(dtype) * -INPUT_GAIN
        return offset.add(to_patches(views).to(dtype), alpha=INPUT_GAIN / PIXEL_RANGE)

    def compute_posterior(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the posterior's mean and log std, (batch, z), for normalized `inputs`."""
        mean, log_std = self.encoder(inputs).float().chunk(2, dim=1)
        return mean, (log_std - 2).clamp(max=2)  # the offset makes early posteriors narrow


def _list_layers(network: nn.Module) -> list[nn.Module]:
    return list(network) if isinstance(network, nn.Sequential) else [network]


class _PatchesToImages(nn.Module):
    def forward(self, patches: Tensor) -> Tensor:
        return from_patches(patches).permute(0, 3, 1, 2)


class _ImagesToPatches(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return to_patches(images.permute(0, 2, 3, 1))
