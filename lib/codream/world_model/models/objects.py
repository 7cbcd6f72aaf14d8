"""Finds the moving objects in a frame, and describes each by its position, shape and velocity.

A pixel that differs from the background belongs to one of a few *slots*, according to its position
and the direction of that difference in colour space. The length of the difference is its weight.
At an anti-aliased edge that is proportional to the covered area, so moments have subpixel accuracy.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from codream.common.config import BaseConfig
from codream.world_model.models.base import Model
from codream.world_model.models.normalizer import Normalizer

FEATURES_PER_OBJECT = 8
"""x, y, the square root of the mass, three entries of the shape, and the velocity in x and y."""
CONTACT_FEATURES = 3
"""An object's closeness to the others, and its products with their offsets in x and y."""
LATENT_DIM_PER_OBJECT = FEATURES_PER_OBJECT + CONTACT_FEATURES
CONTACT_DISTANCE, CONTACT_GAIN = 3, 3
SPARE_SLOT_COUNT = 8
"""The slots that absorb whatever moves too little to be tracked, such as terrain or a score."""
GRID_SIZE = 64
"""Lengths are in 64ths of the frame, whatever its size in pixels."""
MIN_PIXEL_DIFFERENCE = 4
MIN_COLOR_STD = 0.05
MIN_MASS = 0.05
"""The mass below which an object counts as absent."""
MIN_FEATURE_STD = 0.05
"""Variation below this length is aliasing, which standardization must not amplify."""
PIXEL_VARIANCE = 0.25
OUTLIER_DISTANCE = 12
"""The squared Mahalanobis distance from its object at which a pixel's weight is halved."""

_POSITION, _SIZE, _SHAPE, _VELOCITY = slice(0, 2), slice(2, 3), slice(3, 6), slice(6, 8)


class Foreground(NamedTuple):
    """The pixels of `frame_count` frames that differ from the background, one in each row."""

    frame_count: int
    indices: Tensor
    """(pixels, [frame, row, column])"""
    positions: Tensor
    """(pixels, [x, y]), from the centre of the frame."""
    colors: Tensor
    """(pixels, 3): the direction of the difference, as a unit vector."""
    weights: Tensor
    """(pixels, 1): the length of the difference times the pixel's area."""

    def sum_by_frame(self, values: Tensor) -> Tensor:
        """Map `values`, (pixels, ...), to their sums in each frame, (frames, ...)."""
        sums = values.new_zeros(self.frame_count, *values.shape[1:])
        return sums.index_add_(0, self.indices[:, 0], values)


class Blobs(NamedTuple):
    """A weighted Gaussian for each frame and slot."""

    masses: Tensor
    """(frames, slots, 1)"""
    centers: Tensor
    """(frames, slots, [x, y])"""
    covariances: Tensor
    """(frames, slots, [xx, yy, xy])"""

    @classmethod
    def from_pixels(cls, pixels: Foreground, weights: Tensor) -> "Blobs":
        """Return the moments of `pixels` under each slot's `weights`: (pixels, slots)."""
        weights, positions = weights[..., None], pixels.positions[:, None]
        masses = pixels.sum_by_frame(weights)
        divisors = masses + 1e-6
        centers = pixels.sum_by_frame(weights * positions) / divisors
        offsets = positions - centers[pixels.indices[:, 0]]
        products = torch.cat([offsets.square(), offsets.prod(-1, keepdim=True)], dim=-1)
        covariances = pixels.sum_by_frame(weights * products) / divisors
        covariances[..., :2] += PIXEL_VARIANCE
        return cls(masses, centers, covariances)

    @property
    def determinants(self) -> Tensor:
        """(frames, slots)"""
        xx, yy, xy = self.covariances.unbind(-1)
        return (xx * yy - xy.square()).clamp(min=PIXEL_VARIANCE**2)

    def compute_distances(self, frames: Tensor, positions: Tensor) -> Tensor:
        """Return the squared Mahalanobis distances, (..., slots), of `positions` in `frames`."""
        x, y = (positions[..., None, :] - self.centers[frames]).unbind(-1)
        xx, yy, xy = (self.covariances / self.determinants[..., None])[frames].unbind(-1)
        return x * (x * yy - 2 * y * xy) + y.square() * xx


class ObjectMixture(Model):
    """A Gaussian mixture over the colours and the positions of foreground pixels."""

    kind = "vision"
    architecture_class = BaseConfig

    def __init__(self, object_count: int, frame_size: int) -> None:
        super().__init__(BaseConfig())
        self.object_count, slot_count = object_count, object_count + SPARE_SLOT_COUNT
        self.feature_dim = FEATURES_PER_OBJECT * object_count
        self.background = nn.Buffer(torch.zeros(frame_size, frame_size, 3))
        # Only the first `object_count` slots can be tracked. Positions are in frame widths.
        self.is_tracked = nn.Buffer(torch.ones(slot_count))
        self.logits = nn.Parameter(torch.zeros(slot_count))
        self.color_means = nn.Parameter(torch.zeros(slot_count, 3))
        self.color_log_stds = nn.Parameter(torch.full((slot_count,), math.log(0.2)))
        self.position_means = nn.Parameter(torch.zeros(slot_count, 2))
        self.position_log_stds = nn.Parameter(torch.full((slot_count, 2), math.log(0.7)))
        self.normalizer = Normalizer(self.feature_dim, MIN_FEATURE_STD)

    def reorder_slots(self, indices: Tensor) -> None:
        """Move the slot `indices[i]` to the index i."""
        for values in (self.is_tracked, *self.parameters()):
            values.copy_(values[indices])

    def find_foreground(self, frames: Tensor) -> Foreground:
        """Return the foreground of `frames`: (batch, size, size, 3) uint8."""
        differences = frames - self.background
        red, green, blue = differences.abs().unbind(-1)
        indices = (red.maximum(green).maximum(blue) >= MIN_PIXEL_DIFFERENCE).nonzero()
        differences = differences[indices.unbind(1)] / 255
        lengths = differences.norm(dim=1, keepdim=True)
        positions = self._to_positions(indices[:, 1:])
        weights = lengths * (GRID_SIZE / len(self.background)) ** 2
        return Foreground(len(frames), indices, positions, differences / lengths, weights)

    def compute_log_probs(self, pixels: Foreground) -> tuple[Tensor, Tensor]:
        """Return log p(slot, colour) up to a constant, and log p(slot | colour, position)."""
        variances = (2 * self.color_log_stds).exp() + MIN_COLOR_STD**2
        errors = (pixels.colors[:, None] - self.color_means).square().sum(-1)
        joint = self.logits.log_softmax(0) - variances.log() - errors / (2 * variances)
        offsets = pixels.positions[:, None] / GRID_SIZE - self.position_means
        costs = (offsets / self.position_log_stds.exp()).square() / 2 + self.position_log_stds
        return joint, (joint - costs.sum(-1)).log_softmax(1)

    def compute_weights(self, pixels: Foreground) -> Tensor:
        """Return each slot's share of the weight of each pixel: (pixels, slots)."""
        return self.compute_log_probs(pixels)[1].exp() * pixels.weights

    def encode(self, frames: Tensor) -> Tensor:
        """Map `frames` to latents, (batch, z), whose velocities are zero."""
        pixels = self.find_foreground(frames)
        weights = (self.compute_weights(pixels) * self.is_tracked)[:, : self.object_count]
        blobs = Blobs.from_pixels(pixels, weights)
        # A few stray pixels far from an object would otherwise dominate its second moments.
        distances = blobs.compute_distances(pixels.indices[:, 0], pixels.positions)
        blobs = Blobs.from_pixels(pixels, weights / (1 + (distances / OUTLIER_DISTANCE) ** 4))
        # The shape is the square root of the covariance matrix, so that its entries are lengths.
        root = blobs.determinants.sqrt()[..., None]
        variances, covariances = blobs.covariances.split([2, 1], dim=-1)
        shapes = torch.cat([variances + root, covariances], dim=-1)
        shapes /= (variances.sum(-1, keepdim=True) + 2 * root).sqrt()
        features = [blobs.centers, blobs.masses.sqrt(), shapes, torch.zeros_like(blobs.centers)]
        visible_features = torch.cat(features, dim=-1) * (blobs.masses >= MIN_MASS)
        return self._to_latents(visible_features)

    def add_motion(self, latents: Tensor, is_first: Tensor) -> Tensor:
        """Fill in the velocities of consecutive `latents`.

        An absent object has size 0, and keeps its last position and shape.
        """
        features = self.to_features(latents)
        is_visible = features[..., _SIZE] > MIN_MASS**0.5 / 2
        rows = torch.arange(len(latents), device=latents.device)[:, None, None]
        is_first = is_first[:, None, None]
        source_rows = (rows * (is_visible | is_first)).cummax(0).values
        for part in (_POSITION, _SHAPE):
            features[..., part] = features[..., part].take_along_dim(source_rows, dim=0)
        positions, has_velocity = features[..., _POSITION], is_visible.roll(1, 0) & ~is_first
        features[..., _VELOCITY] = (positions - positions.roll(1, 0)) * has_velocity
        return self._to_latents(features)

    def update_contacts(self, latents: Tensor) -> Tensor:
        """Return `latents` with the contact features that their positions imply."""
        return self._to_latents(self.to_features(latents))

    def refit_normalizer(self, latents: Tensor) -> None:
        """Fit the standardization to `latents`, and update those in place."""
        self.normalizer.refit(latents[:, : self.feature_dim])

    def draw_objects(self, latents: Tensor) -> Tensor:
        """Return each object as a Gaussian blob on the background: (batch, size, size, 3) uint8."""
        features = self.to_features(latents)
        xx, yy, xy = features[..., _SHAPE].unbind(-1)
        covariances = torch.stack([xx**2 + xy**2, yy**2 + xy**2, xy * (xx + yy)], dim=-1)
        covariances[..., :2].clamp_(min=PIXEL_VARIANCE)
        blobs = Blobs(features[..., _SIZE].square(), features[..., _POSITION], covariances)
        steps = torch.arange(len(self.background))
        positions = self._to_positions(torch.cartesian_prod(steps, steps))
        distances = blobs.compute_distances(torch.arange(len(latents))[:, None], positions)
        peaks = blobs.masses[..., 0] / (2 * math.pi * blobs.determinants.sqrt())
        colors = nn.functional.normalize(self.color_means[: self.object_count])
        differences = (peaks[:, None] * (-distances / 2).exp()) @ (255 * colors)
        frames = self.background + differences.view(-1, *self.background.shape)
        return frames.round().clamp(0, 255).to(torch.uint8)

    def to_features(self, latents: Tensor) -> Tensor:
        """Return the features in `latents` in their own units: (batch, objects, features)."""
        features = self.normalizer.denormalize(latents[:, : self.feature_dim])
        return features.view(-1, self.object_count, FEATURES_PER_OBJECT)

    def _to_latents(self, features: Tensor) -> Tensor:
        """Standardize `features`, and append the contact features.

        A collision is rare, and fills a tiny part of the space of positions, so M would otherwise
        need very many examples to find it.
        """
        positions, is_tracked = features[..., _POSITION], self.is_tracked[: self.object_count]
        offsets = (positions[:, None] - positions[:, :, None]) / CONTACT_DISTANCE
        gains = CONTACT_GAIN * is_tracked.outer(is_tracked).fill_diagonal_(0)
        closeness = (gains * (offsets.square().sum(-1) / -2).clamp(min=-30).exp())[..., None]
        contacts = torch.cat([closeness, closeness * offsets], dim=-1).sum(2)
        return torch.cat([self.normalizer.forward(features.flatten(1)), contacts.flatten(1)], dim=1)

    def _to_positions(self, indices: Tensor) -> Tensor:
        """Map pixel `indices`, (..., [row, column]), to positions, (..., [x, y])."""
        return ((indices.flip(-1) + 0.5) / len(self.background) - 0.5) * GRID_SIZE
