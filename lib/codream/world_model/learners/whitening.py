"""Search coordinates in which no input feature of a linear controller dominates the others.

An LSTM's cell states count time, and so grow far larger than the features that signal danger. On
unwhitened weights, CMA-ES then finds only an open-loop sweep.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

_BIAS_SCALE = 0.2
_EPSILON = 1e-3


@dataclass(frozen=True)
class Whitening:
    """A linear map from search coordinates to a controller's weights and bias."""

    matrix: np.ndarray
    """(features + 1, features + 1)"""

    @classmethod
    def from_features(cls, features: np.ndarray, strength: float) -> Self:
        """Standardize `features`, (samples, features), and rescale their principal components.

        A `strength` of 0 leaves their variances unchanged, and 1 makes them equal. Coordinates of
        unit variance give logits of unit variance.
        """
        means, stds = features.mean(0), features.std(0) + _EPSILON
        standardized = (features - means) / stds
        variances, axes = np.linalg.eigh(standardized.T @ standardized / len(standardized))
        scales = (variances + _EPSILON) ** (-strength / 2)
        scales /= np.sqrt(scales**2 @ (variances + _EPSILON))
        weights = (axes * scales).T / stds
        matrix = np.zeros((len(means) + 1, len(means) + 1))
        matrix[:-1, :-1], matrix[:-1, -1], matrix[-1, -1] = weights, -weights @ means, _BIAS_SCALE
        return cls(matrix)

    def compute_controllers(self, points: np.ndarray) -> np.ndarray:
        """Map `points`, (..., action_dim * (features + 1)), to controllers of the same shape."""
        controllers: np.ndarray = points.reshape(-1, len(self.matrix)) @ self.matrix
        return controllers.reshape(points.shape)
