"""An agent's latents in memory, from which M, R and T sample their batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import repeat
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from codream.storage.episodes import Columns, EpisodeDataset, ShardBlock

T = TypeVar("T")

LATENT_COLUMNS = ("means", "deviations", "first", "actions", "rewards", "terminated")
VALIDATION_FRACTION = 0.05
"""The fraction of a group's co-observed frames that is never trained on."""


@dataclass(frozen=True)
class LatentDataset:
    """Concatenated episodes in memory, with one row for each frame."""

    means: Tensor
    deviations: Tensor
    first: Tensor
    actions: Tensor
    rewards: Tensor
    terminated: Tensor

    @classmethod
    def from_columns(cls, columns: Columns) -> Self:
        """Wrap stored `columns` without copying them."""
        return cls(*(torch.from_numpy(columns[name]) for name in LATENT_COLUMNS))

    @classmethod
    def from_validation_shard(cls, dataset: EpisodeDataset) -> Self:
        """Return the episodes of `dataset` that no model trains on."""
        return cls.from_columns(dataset.read_validation_shard(LATENT_COLUMNS))

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def transition_rows(self) -> Tensor:
        """The rows that an action led to."""
        return (~self.first).nonzero().squeeze(1)

    @cached_property
    def nonterminal_rows(self) -> Tensor:
        """The rows that an action led to without terminating the episode."""
        return (~(self.first | self.terminated)).nonzero().squeeze(1)

    @property
    def start_rows(self) -> Tensor:
        """The rows from which an episode could go on."""
        return (~self.terminated).nonzero().squeeze(1)

    def concatenate(self, other: "LatentDataset") -> Self:
        """Return these episodes, followed by those of `other`."""
        columns = (torch.cat([getattr(self, x), getattr(other, x)]) for x in LATENT_COLUMNS)
        return type(self)(*columns)

    def get_last_rows(self, max_row_count: int) -> Self:
        """Return the last `max_row_count` rows. The first of them may lie inside an episode."""
        return type(self)(*(getattr(self, name)[-max_row_count:] for name in LATENT_COLUMNS))

    def sample_latents(self, rows: Tensor) -> Tensor:
        """Return new samples, (..., z), from the posteriors of `rows`: (...).

        A model that trains on the means relies on detail that its own dreams will not have.
        """
        means = self.means[rows].float()
        return means + self.deviations[rows] * torch.randn_like(means)

    def find_segments(self, step_count: int, spacing: int | None) -> Tensor:
        """Return (segments, step_count + 1) rows that lie in one episode and do not terminate it.

        One segment starts with each episode, and another after every `spacing` steps.
        """
        indices = torch.arange(len(self))
        episode_steps = indices - (indices * self.first).cummax(0).values
        starts = (episode_steps % (spacing or len(self)) == 0).nonzero()
        rows = starts + torch.arange(step_count + 1)
        rows = rows[rows[:, -1] < len(self)]
        return rows[~(self.first[rows[:, 1:]].any(1) | self.terminated[rows[:, -1]])]

    def sample_segments(self, last_rows: Tensor, step_count: int) -> dict[str, Tensor]:
        """Return the fields of `InitialStates`, for the `step_count` steps up to each last row."""
        rows = self.get_history_rows(last_rows, step_count + 1)
        return {
            "latents": self.sample_latents(rows),
            "actions": self.actions[rows[:, 1:]],
            "lengths": last_rows - rows[:, 0],
        }

    def get_history_rows(self, rows: Tensor, length: int) -> Tensor:
        """Return the `length` rows up to each of `rows`, padded with its episode's first row."""
        history = [rows]
        for _ in range(length - 1):
            history.append(history[-1] - (~self.first[history[-1]]).long())
        return torch.stack(history[::-1], dim=1)


def count_training_rows(row_count: int) -> int:
    """Return how many of `row_count` co-observed rows are for training. The rest follow them."""
    return row_count - max(1, round(VALIDATION_FRACTION * row_count))


def iterate_samplers(
    dataset: EpisodeDataset,
    rng: np.random.Generator,
    rows_per_batch: int,
    sample_batch: Callable[[LatentDataset], T],
) -> Iterator[Callable[[], T]]:
    """Yield batch samplers forever. Each block stays in memory for about one pass over its rows."""

    def make_sampler(block: ShardBlock) -> Callable[[], T]:
        get_latents = cache(lambda: LatentDataset.from_columns(block.columns))
        return lambda: sample_batch(get_latents())

    for block in dataset.iterate_blocks(LATENT_COLUMNS, rng):
        yield from repeat(make_sampler(block), max(1, block.row_count // rows_per_batch))
