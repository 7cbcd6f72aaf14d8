"""The V that combines a VAE, objects and a vector, and how any kind of V is built or loaded."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from codream.common.config import Integer, Positive
from codream.envs.base import EnvConfig
from codream.envs.frames import FRAME_SIZE
from codream.storage.weights import load_module, load_tensors
from codream.world_model.models.normalizer import Normalizer
from codream.world_model.models.objects import LATENT_DIM_PER_OBJECT, ObjectMixture
from codream.world_model.models.vae import VAE, VAEArchitecture, VisionModel, get_stored_sizes


class VisionArchitecture(VAEArchitecture):
    """The shape of V, for frames and for vectors."""

    latent: Annotated[Integer, Field(ge=0, le=256)] = 16
    """Number of dimensions that the VAE adds to the latent z, or 0 for no VAE. More dimensions keep
    more detail, and slow M."""
    objects: Annotated[Integer, Field(ge=0, le=16)] = 0
    """Number of moving objects that are tracked in front of a fixed background. Each adds its
    position, size, shape, velocity and closeness to the others to z, as 11 dimensions."""
    vector_noise: Positive = 0.02
    """Standard deviation of the noise on the latent of a vector or an object, whose entries are
    standardized. It keeps M's likelihood of constant and binary entries finite."""

    @model_validator(mode="after")
    def _validate_frame_encoder(self) -> Self:
        if not (self.latent or self.objects):
            raise ValueError("latent and objects are both 0; raise one of them")
        return self

    def get_part_dims(self, has_frames: bool, vector_dim: int) -> list[int]:
        """Return the sizes of the three parts of z: the VAE's, the objects' and the vector's."""
        object_dim = LATENT_DIM_PER_OBJECT * self.objects
        return [self.latent * has_frames, object_dim * has_frames, vector_dim]


class CompositeVision(VisionModel):
    """Concatenates the latents of whichever it has of a VAE, an object mixture and a vector."""

    architecture_class = VisionArchitecture

    def __init__(
        self,
        architecture: VisionArchitecture,
        has_frames: bool,
        vector_dim: int = 0,
        frame_size: int = FRAME_SIZE,
    ) -> None:
        sizes = get_stored_sizes(frame_size) | ({"vector_dim": vector_dim} if vector_dim else {})
        super().__init__(architecture, has_frames=has_frames, **sizes)
        self.vector_dim, self.has_frames, self.frame_size = vector_dim, has_frames, frame_size
        self._part_dims = architecture.get_part_dims(has_frames, vector_dim)
        vae_dim, object_dim, _ = self._part_dims
        self.latent_dim, self.vector_noise = sum(self._part_dims), architecture.vector_noise
        self.vae = VAE(architecture, frame_size) if vae_dim else None
        self.objects = ObjectMixture(architecture.objects, frame_size) if object_dim else None
        self.normalizer = Normalizer(vector_dim) if vector_dim else None

    def encode_views(self, views: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Map a batch of `views` to the posterior's mean and std: (batch, z)."""
        means, stds = zip(*self._encode_parts(views), strict=True)
        return torch.cat(means, dim=1), torch.cat(stds, dim=1)

    def add_motion(self, means: Tensor, is_first: Tensor) -> Tensor:
        """Fill in the objects' velocities."""
        if not self.objects:
            return means
        scene, objects, vector = means.split(self._part_dims, dim=1)
        return torch.cat([scene, self.objects.add_motion(objects, is_first), vector], dim=1)

    def update_contacts(self, latents: Tensor) -> Tensor:
        """Return dreamt `latents` with the contact features that their objects' positions imply."""
        if not self.objects:
            return latents
        scene, objects, vector = latents.split(self._part_dims, dim=1)
        return torch.cat([scene, self.objects.update_contacts(objects), vector], dim=1)

    def decode_views(self, latents: Tensor) -> dict[str, Tensor]:
        """Return the views for `latents`, (batch, z), with vectors in the environment's units."""
        scene, objects, vector = latents.split(self._part_dims, dim=1)
        views = self.vae.decode_views(scene) if self.vae else {}
        if self.objects and not self.vae:
            views["frames"] = self.objects.draw_objects(objects)
        if self.normalizer:
            views["vectors"] = self.normalizer.denormalize(vector)
        return views

    def refit_normalizers(self, means: Tensor) -> None:
        """Refit the statistics of the objects and of the vector."""
        _, objects, vector = means.split(self._part_dims, dim=1)
        if self.objects:
            self.objects.refit_normalizer(objects)
        if self.normalizer:
            self.normalizer.refit(vector)

    def _encode_parts(self, views: Mapping[str, Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
        if self.vae:
            yield self.vae.encode_views(views)
        means = [self.objects.encode(views["frames"])] if self.objects else []
        means += [self.normalizer.forward(views["vectors"])] if self.normalizer else []
        yield from ((mean, torch.full_like(mean, self.vector_noise)) for mean in means)


def compute_latent_dim(architecture: VisionArchitecture, env_config: EnvConfig) -> int:
    """Return the size of z for the observations of `env_config`."""
    return sum(architecture.get_part_dims(env_config.has_frames, env_config.vector_dim))


def build_vision(architecture: VisionArchitecture, env_config: EnvConfig) -> VisionModel:
    """Return an untrained V for the observations of `env_config`."""
    frame_size = env_config.get_frame_size()
    if not (env_config.vector_dim or architecture.objects):
        return VAE(architecture, frame_size)
    return CompositeVision(architecture, env_config.has_frames, env_config.vector_dim, frame_size)


def build_vision_from_metadata(metadata: object, path: Path) -> VisionModel:
    """Return an untrained V of the kind and the shape in `metadata`, which was read from `path`."""
    match metadata:
        case {"sizes": {"has_frames": _}}:
            return CompositeVision.from_metadata(metadata, path)
    return VAE.from_metadata(metadata, path)


def load_vision(path: Path) -> VisionModel:
    """Return the frozen V, of either kind, that its `save` wrote to `path`."""
    tensors, metadata = load_tensors(path, VisionModel.kind)
    return load_module(lambda: build_vision_from_metadata(metadata, path), tensors, path)
