"""The built-in encoder and decoder networks of V."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn

from codream.envs.frames import FRAME_SIZE
from codream.world_model.models.patches import PATCH_DIM, count_cells


class PatchEncoder:
    """Convolutions whose stride equals their kernel size, 8 and then 2, and their mirror image.

    Such a convolution is one matrix product on regrouped pixels, which a CPU runs about twice as
    fast as its convolution routines.
    """

    width_count = 3
    uses_patches = True
    takes_frame_size = True

    def build(
        self, widths: Sequence[int], latent_dim: int, frame_size: int = FRAME_SIZE
    ) -> tuple[nn.Module, nn.Module]:
        """Return the encoder and the decoder, which read and write the patch layout."""
        patch_width, cell_width, dense_width = widths
        cell_count = count_cells(frame_size)
        flat_width = cell_count * cell_width
        encoder = nn.Sequential(
            *(nn.Linear(PATCH_DIM, patch_width), nn.SiLU(), nn.Flatten(2)),
            *(nn.Linear(4 * patch_width, cell_width), nn.SiLU(), nn.Flatten(1)),
            *(nn.Linear(flat_width, dense_width), nn.SiLU()),
            nn.Linear(dense_width, 2 * latent_dim),
        )
        decoder = nn.Sequential(
            *(nn.Linear(latent_dim, dense_width), nn.SiLU()),
            *(nn.Linear(dense_width, flat_width), nn.SiLU(), nn.Unflatten(1, (cell_count, -1))),
            *(nn.Linear(cell_width, 4 * patch_width), nn.SiLU(), nn.Unflatten(2, (4, -1))),
            nn.Linear(patch_width, PATCH_DIM),
        )
        return encoder, decoder

    def count_training_values(
        self, widths: Sequence[int], frame_size: int = FRAME_SIZE
    ) -> tuple[int, int]:
        """Return lower bounds on the activations of one frame, and on the weights."""
        cell_count = count_cells(frame_size)
        return _count_values(widths, [2 * 4 * cell_count, 2 * cell_count, 2], kernel_area=4)


class ConvEncoder:
    """The networks of "World Models": four convolutions of stride 2, and four transposed ones."""

    width_count = 4

    def build(self, widths: Sequence[int], latent_dim: int) -> tuple[nn.Module, nn.Module]:
        """Return the encoder and the decoder, which read and write (batch, 3, 64, 64)."""
        flat_width = 4 * widths[-1]
        encoder = nn.Sequential()
        for channels in pairwise([3, *widths]):
            encoder += nn.Sequential(nn.Conv2d(*channels, 4, 2), nn.ReLU())
        encoder += nn.Sequential(nn.Flatten(), nn.Linear(flat_width, 2 * latent_dim))
        decoder = nn.Sequential(
            nn.Linear(latent_dim, flat_width), nn.Unflatten(1, (flat_width, 1, 1))
        )
        channel_pairs = pairwise([flat_width, *widths[-2::-1], 3])
        for channels, kernel_size in zip(channel_pairs, (5, 5, 6, 6), strict=True):
            decoder += nn.Sequential(nn.ConvTranspose2d(*channels, kernel_size, 2), nn.ReLU())
        return encoder, decoder[:-1]

    def count_training_values(self, widths: Sequence[int]) -> tuple[int, int]:
        """Return lower bounds on the activations of one frame, and on the weights."""
        position_counts = [31**2 + 30**2, 14**2 + 13**2, 6**2 + 5**2, 2**2]
        return _count_values(widths, position_counts, kernel_area=4**2)


def _count_values(
    widths: Sequence[int], position_counts: Sequence[int], kernel_area: int
) -> tuple[int, int]:
    """`position_counts` has each width's positions in the encoder and the decoder together."""
    activation_count = sum(n * width for n, width in zip(position_counts, widths, strict=True))
    return activation_count, 2 * kernel_area * sum(a * b for a, b in pairwise(widths))
