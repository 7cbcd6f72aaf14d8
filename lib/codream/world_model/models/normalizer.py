"""Standardizes vector observations."""

import torch
from torch import Tensor, nn

MAX_RANGE = 16
"""The most standard deviations that an entry spans, so that a rare value stays a moderate input."""
_MIN_STD = torch.finfo(torch.float32).tiny


class Normalizer(nn.Module):
    """Maps each entry x of a vector to (x - mean) / std. Until it is fitted, it is the identity."""

    def __init__(self, vector_dim: int, min_std: float = 0.0) -> None:
        super().__init__()
        self.min_std = min_std
        self.mean = nn.Buffer(torch.zeros(vector_dim))
        self.std = nn.Buffer(torch.ones(vector_dim))

    def fit(self, vectors: Tensor) -> None:
        """Take `mean` and `std` from `vectors`, (rows, vector_dim).

        The std of a constant entry is `min_std`, or 1 if that is 0.
        """
        std, mean = torch.std_mean(vectors.double(), dim=0, correction=0)
        std = std.maximum((vectors.amax(0).double() - vectors.amin(0)) / MAX_RANGE)
        is_constant = (vectors.amin(0) == vectors.amax(0)) | (std < _MIN_STD)
        self.mean.copy_(mean)
        self.std.copy_(std.masked_fill(is_constant, self.min_std or 1).clamp(min=self.min_std))

    def refit(self, latents: Tensor) -> None:
        """Fit again to the vectors behind `latents`, and standardize those anew in place."""
        vectors = self.denormalize(latents.double())
        self.fit(vectors)
        latents.copy_(self.forward(vectors))

    def forward(self, vectors: Tensor) -> Tensor:
        """Standardize `vectors`: (..., vector_dim)."""
        return (vectors - self.mean) / self.std

    def denormalize(self, latents: Tensor) -> Tensor:
        """Map standardized `latents`, (..., vector_dim), back to the environment's units."""
        return latents * self.std + self.mean
