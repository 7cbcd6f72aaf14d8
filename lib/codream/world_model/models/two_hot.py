"""A categorical distribution over reward values, whose loss is the same at any reward scale."""

import numpy as np
import torch
from torch import Tensor, nn

BIN_COUNT = 32


class TwoHotBins(nn.Module):
    """Represents a value by its two nearest bins, with weights whose expectation is that value.

    Logits are relative to the bins' frequencies, so that zeros predict the mean of the targets.
    """

    def __init__(self) -> None:
        super().__init__()
        self.values = nn.Buffer(torch.zeros(BIN_COUNT))
        self.log_frequencies = nn.Buffer(torch.zeros(BIN_COUNT))

    def fit(self, targets: Tensor) -> None:
        """Put the bins at quantiles of the distinct `targets`, from the lowest to the highest."""
        quantiles = np.quantile(np.unique(targets.double()), np.linspace(0, 1, BIN_COUNT))
        self.values.copy_(torch.from_numpy(quantiles))
        indices, weights = self._encode(targets)
        counts = indices.flatten().bincount(weights.flatten().double(), BIN_COUNT)
        self.log_frequencies.copy_(((counts + 1 / BIN_COUNT) / len(targets)).log())

    def compute_mean(self, logits: Tensor) -> Tensor:
        """Return the expected value, (...), of `logits`: (..., bins)."""
        return ((logits + self.log_frequencies).float().softmax(-1) * self.values).sum(-1)

    def compute_cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the loss, (...), of `logits`, (..., bins). `targets` are clipped to the bins."""
        indices, weights = self._encode(targets)
        log_probs = (logits + self.log_frequencies).float().log_softmax(-1)
        return -(log_probs.gather(-1, indices) * weights).sum(-1)

    def _encode(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the indices and the weights, each (..., 2), of the bins around `targets`."""
        upper = torch.bucketize(targets.contiguous(), self.values).clamp(1, BIN_COUNT - 1)
        low, high = self.values[upper - 1], self.values[upper]
        weight = ((targets - low) / (high - low)).nan_to_num(0).clamp(0, 1)
        return torch.stack([upper - 1, upper], -1), torch.stack([1 - weight, weight], -1)
