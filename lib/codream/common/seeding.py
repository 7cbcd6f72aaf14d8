"""The three disjoint ranges of episode seeds, and independent random number generators."""

import zlib
from enum import Enum
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from codream.common.config import BaseConfig, Count

EvaluationSplit = Literal["validation", "test"]
Split = Literal["collection", EvaluationSplit]

EVALUATION_SPLITS: tuple[EvaluationSplit, ...] = ("validation", "test")
SEEDS_PER_SPLIT = 1_000_000
_FIRST_SEEDS: dict[Split, int] = {
    "collection": 0,
    "validation": SEEDS_PER_SPLIT,
    "test": 2 * SEEDS_PER_SPLIT,
}


class Stream(Enum):
    """What a generator is for. Each value is hashed into seeds, so editing one changes results."""

    A3C_WORKER = "a3c"
    ACTOR_CRITIC = "actor_critic"
    BACKPROP = "gradient"
    CMA_ES = "evolution"
    COLLECTION = "collect"
    COUPLING = "chorus"
    DIAGNOSTICS = "diagnostics"
    INITIAL_STATES = "starts"
    MDN_RNN = "memory"
    MISSED_TERMINATIONS = "missed deaths"
    ONLINE = "online"
    RANDOM_BASELINE = "random actions"
    REPTILE = "reptile"
    REWARD_MODEL = "rule"
    TEAM_ACTIONS = "team actions"
    TEAM_INITIALIZATION = "team"
    TRANSLATOR = "translator"
    VAE = "vision"


class EpisodeCounts(BaseConfig):
    """How many episodes of each split are played."""

    validation: Annotated[Count, Field(ge=2, le=10_000)] = 20
    """Number of validation episodes, which are for tuning and for choosing between settings."""
    test: Annotated[Count, Field(ge=2, le=10_000)] = 100
    """Number of test episodes, whose mean return is the reported score."""

    def get_seeds(self, split: EvaluationSplit) -> range:
        """Return the environment seeds of the episodes of `split`."""
        return get_episode_seeds(split, getattr(self, split))


def get_episode_seeds(split: Split, count: int) -> range:
    """Return the first `count` environment seeds of `split`, which every policy shares."""
    if count > SEEDS_PER_SPLIT:
        raise ValueError(f"count ({count}) exceeds the {SEEDS_PER_SPLIT} seeds of a split")
    return range(_FIRST_SEEDS[split], _FIRST_SEEDS[split] + count)


def make_rng(stream: Stream, *seeds: int) -> np.random.Generator:
    """Return a generator that is independent of those for any other `stream` or `seeds`."""
    return np.random.default_rng([zlib.crc32(stream.value.encode()), len(seeds), *seeds])
