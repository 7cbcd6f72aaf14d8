"""The loss and the training of V's object mixture."""

from itertools import repeat

import torch
from torch import Tensor
from torch.nn.functional import pad

from codream.common.device import Backend
from codream.storage.results import Curve
from codream.world_model.models.objects import GRID_SIZE, MIN_MASS, Blobs, ObjectMixture
from codream.world_model.training.loop import Batch, Loss, TrainingConfig, train_model

OBJECT_TRAINING = TrainingConfig(
    steps=200, batch=16, optimizer="adam", learning_rate=0.08, weight_decay=0
)
RESTART_COUNT = 3
"""The number of independent fits, of which the best is kept. One can miss an object."""
ENTROPY_WEIGHT = 0.5
"""With 1, the loss is a bound on the likelihood, under which two slots can share an object."""
SEED_POSITION_WEIGHT = 0.5
"""The weight of a frame's width relative to the colour, in the distance between initial slots."""
MAX_MASS_CHANGE = 0.1
"""The median relative change of its mass in one step above which a slot holds no solid object."""
MIN_MOTION = 0.02
"""A slot moves if its new mass in one step exceeds this fraction of its own mass, and of the new
mass of the slot that moves most."""
MIN_OVERLAP = 0.25
"""The share of its moving pixels that an object must have in a new slot to be the same object."""
BACKGROUND_FRAME_COUNT = 1024
SAMPLE_FRAME_COUNT = 256


class ObjectLoss(Loss[ObjectMixture]):
    """The cost of describing each foreground pixel by its slot's colour and its slot's blob."""

    def forward(self, batch: Batch) -> Tensor:
        """Return the mean cost in a `batch` that holds views: (batch, size, size, 3) uint8."""
        pixels = self.model.find_foreground(batch[0])
        joint, posterior = self.model.compute_log_probs(pixels)
        weights, frames = posterior.exp() * pixels.weights, pixels.indices[:, 0]
        # The moments minimize the cost for these weights, so no gradient passes through them.
        blobs = Blobs.from_pixels(pixels, weights.detach())
        costs = blobs.compute_distances(frames, pixels.positions) + blobs.determinants.log()[frames]
        total = (weights * (costs / 2 - joint + ENTROPY_WEIGHT * posterior)).sum()
        return total / pixels.weights.sum().clamp(min=1e-6)


def train_objects(
    object_count: int, pairs: Tensor, validation_frames: Tensor, max_steps: int, backend: Backend
) -> tuple[ObjectMixture, Curve]:
    """Fit a mixture to `pairs` of a frame and the one before it: (pairs, 2, size, size, 3)."""
    frames = pairs[:, 0]
    config = OBJECT_TRAINING.replace(steps=min(OBJECT_TRAINING.steps, max_steps))
    background = estimate_background(*sample_rows(frames, BACKGROUND_FRAME_COUNT))
    samplers = repeat(lambda: sample_rows(frames, config.batch))
    validation_data = [sample_rows(validation_frames, 2 * config.batch)]
    [sample] = sample_rows(frames, SAMPLE_FRAME_COUNT)
    fits = []
    for _ in range(RESTART_COUNT):
        model = ObjectMixture(object_count, len(background))
        model.background.copy_(background)
        _initialize_slots(model, sample)
        fits.append(train_model(ObjectLoss(model), samplers, validation_data, config, backend))
    model, curve = min(fits, key=lambda fit: ObjectLoss(fit[0])((sample,)).item())
    _select_objects(model, *sample_rows(pairs, SAMPLE_FRAME_COUNT))
    return model, curve


def align_objects(model: ObjectMixture, reference: ObjectMixture, pairs: Tensor) -> None:
    """Keep each object of `reference` tracked in `model`, at the same index and the same scale."""
    # Validating params imports this module, and would take nearly a second longer with scipy.
    from scipy.optimize import linear_sum_assignment

    count, [pairs] = model.object_count, sample_rows(pairs, SAMPLE_FRAME_COUNT)
    old, new = (_compute_motion(x, pairs).flatten(0, 1) for x in (reference, model))
    old = (old * reference.is_tracked)[:, :count]
    overlaps = old.T @ new / old.square().sum(0).clamp(min=1e-9)[:, None]
    is_match = overlaps > MIN_OVERLAP
    # An index without a match goes to the earliest slot of `model` that is left.
    scores = overlaps * is_match - 1e-3 * torch.arange(len(model.logits))
    rows, indices = linear_sum_assignment(scores, maximize=True)
    model.reorder_slots(torch.tensor([*indices, *sorted({*range(new.shape[1])} - {*indices})]))
    model.is_tracked[:count] += is_match[rows, indices] * (1 - model.is_tracked[:count])
    model.normalizer = reference.normalizer


def sample_rows(values: Tensor, count: int) -> Batch:
    """Return a batch of `count` random rows of `values`."""
    return (values[torch.randint(len(values), (count,))],)


def estimate_background(frames: Tensor) -> Tensor:
    """Return, for each pixel, the one of its colours in `frames` that best fits its surroundings.

    A median over time would include an object that rarely leaves its initial position.
    """
    radius = frames.shape[1] // 8
    padded = pad(frames.median(0).values.permute(2, 0, 1), [radius] * 4, mode="reflect")
    windows = padded.unfold(1, 2 * radius + 1, 1).unfold(2, 2 * radius + 1, 1)
    surroundings = windows.flatten(3).median(3).values.permute(1, 2, 0).short()
    distances = (frames - surroundings).abs_().sum(-1, keepdim=True, dtype=torch.int16)
    return frames.take_along_dim(distances.argmin(0, keepdim=True), dim=0)[0]


@torch.no_grad()
def _initialize_slots(model: ObjectMixture, frames: Tensor) -> None:
    """Start the slots at dissimilar pixels, so that a small object of its own colour gets one."""
    pixels = model.find_foreground(frames)
    positions = pixels.positions / GRID_SIZE
    points = torch.cat([pixels.colors, SEED_POSITION_WEIGHT * positions], dim=1)
    distances = torch.full((len(points),), 3.0)
    for slot in range(len(model.logits) if len(points) else 0):
        index = (pixels.weights[:, 0] * distances**4 + 1e-12).multinomial(1)[0]
        model.color_means[slot], model.position_means[slot] = pixels.colors[index], positions[index]
        distances = distances.minimum((points - points[index]).norm(dim=1))


def _select_objects(model: ObjectMixture, pairs: Tensor) -> None:
    """Track the slots of solid objects that move, in order of their motion.

    Particles and trails are unpredictable, and M dreams far worse if it has to sample them.
    """
    motion = _compute_motion(model, pairs).sum(1).mean(0)
    masses, previous_masses = (
        pixels.sum_by_frame(model.compute_weights(pixels))
        for pixels in map(model.find_foreground, pairs.unbind(1))
    )
    changes = ((masses - previous_masses).abs() / masses).masked_fill(masses < MIN_MASS, torch.nan)
    is_tracked = changes.nanmedian(0).values < MAX_MASS_CHANGE
    is_tracked &= motion > MIN_MOTION * masses.mean(0).maximum(motion.max())
    is_tracked[motion.argmax()] = True
    model.is_tracked.copy_(is_tracked)
    model.reorder_slots((motion * is_tracked).argsort(descending=True, stable=True))


def _compute_motion(model: ObjectMixture, pairs: Tensor) -> Tensor:
    """Return each pixel's weight that is new since the frame before: (pairs, pixels, slots)."""
    frames, previous_frames = pairs.unbind(1)
    pixels = model.find_foreground(frames)
    index = pixels.indices.unbind(1)
    lengths, changes = (
        (frames[index].float() - other).norm(dim=1, keepdim=True)
        for other in (model.background[index[1:]], previous_frames[index])
    )
    motion = torch.zeros(*frames.shape[:3], len(model.logits))
    motion[index] = model.compute_weights(pixels) * (changes / lengths).clamp(max=1)
    return motion.flatten(1, 2)
