import zlib

import numpy as np
import pytest

from codream.common.seeding import SEEDS_PER_SPLIT, Stream, get_episode_seeds, make_rng


def test_episode_seeds_are_disjoint_between_splits():
    splits = "collection", "validation", "test"
    seeds = [get_episode_seeds(split, SEEDS_PER_SPLIT) for split in splits]
    assert len(set().union(*seeds)) == 3 * SEEDS_PER_SPLIT


def test_episode_seeds_reject_count_beyond_split():
    with pytest.raises(ValueError, match=r"count \(1000001\) exceeds the 1000000 seeds of a split"):
        get_episode_seeds("collection", SEEDS_PER_SPLIT + 1)


def test_make_rng_depends_on_stream_and_every_seed():
    keys = [(stream, 1) for stream in Stream.__members__.values()]
    keys += [(Stream.VAE, 2), (Stream.VAE, 1, 0), (Stream.VAE, 0, 1)]
    assert len({make_rng(*key).random() for key in keys * 2}) == len(keys)


def test_make_rng_is_seeded_by_stream_value():
    expected = np.random.default_rng([zlib.crc32(b"vision"), 2, 7, 9])
    assert make_rng(Stream.VAE, 7, 9).random() == expected.random()
