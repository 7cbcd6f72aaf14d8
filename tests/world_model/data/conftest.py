import h5py
import numpy as np
import pytest

from codream.envs.take_cover.config import TakeCoverConfig
from codream.storage.episodes import STEP_COLUMNS, EpisodeDataset
from codream.world_model.data.recording_import import import_recording


@pytest.fixture(scope="session")
def make_columns():
    """Return the columns of random take_cover episodes that have these `lengths`."""

    def make(lengths, seed=0):
        rng = np.random.default_rng(seed)
        first = np.concatenate([np.arange(length) == 0 for length in lengths])
        return {
            "frames": rng.integers(256, size=(len(first), 64, 64, 3), dtype=np.uint8),
            "first": first,
            "actions": np.float32(rng.choice([-1, 1], len(first)) * ~first)[:, None],
            "rewards": np.float32(~first),
            "terminated": np.roll(first, -1) & ~first,
            "truncated": np.zeros_like(first),
        }

    return make


@pytest.fixture(scope="session")
def write_recording():
    """Write the `columns` that are not None to an HDF5 file, and return its `path`."""

    def write(path, columns):
        path.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(path, "w") as file:
            file.update({name: values for name, values in columns.items() if values is not None})
        return path

    return write


@pytest.fixture(scope="session")
def import_columns():
    """Import a take_cover recording into `rollouts` next to it, and return all imported rows."""

    def import_source(source):
        import_recording(source, TakeCoverConfig(), 0, source.with_name("rollouts"))
        dataset = EpisodeDataset.open(source.with_name("rollouts"), "rollouts")
        indices = range(len(dataset.row_counts))
        assert all(dataset.read_shard(index, ["first"])["first"][0] for index in indices)
        return dataset.read_shards(indices, ["frames", *STEP_COLUMNS])

    return import_source


@pytest.fixture(scope="session")
def assert_columns_equal():
    def assert_equal(actual, expected):
        assert actual.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_array_equal(actual[name], values, strict=True)

    return assert_equal
