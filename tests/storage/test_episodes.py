import json
import tracemalloc
from itertools import islice

import h5py
import numpy as np
import pytest

from codream.common.errors import CodreamError
from codream.storage import episodes
from codream.storage.episodes import EpisodeDataset, get_shard_path, serialize_shard, write_shard
from codream.storage.headers import FORMAT_VERSION, write_manifest

SHARD_COUNT, ROW_COUNT, ROW_BYTES = 41, 50, 4000


@pytest.fixture
def dataset_directory(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(SHARD_COUNT):
        columns = {
            "first": np.arange(ROW_COUNT) == 0,
            "row": np.arange(ROW_COUNT) + index * ROW_COUNT,
            "noise": rng.integers(256, size=(ROW_COUNT, ROW_BYTES), dtype=np.uint8),
        }
        write_shard(get_shard_path(tmp_path, index), "rollouts", columns, {})
    write_manifest(tmp_path, "rollouts", {"rows": [ROW_COUNT] * SHARD_COUNT})
    return tmp_path


def test_epoch_yields_each_training_row_once_in_bounded_memory(dataset_directory, monkeypatch):
    block_bytes = 4 * ROW_COUNT * (ROW_BYTES + 8)
    monkeypatch.setattr(episodes, "MAX_BLOCK_BYTES", block_bytes)
    dataset = EpisodeDataset.open(dataset_directory, "rollouts")
    blocks = dataset.iterate_blocks(["row", "noise"], np.random.default_rng(0))
    tracemalloc.start()
    rows = np.concatenate([block.columns["row"] for block in islice(blocks, 10)]).tolist()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sorted(rows) == list(range(ROW_COUNT, SHARD_COUNT * ROW_COUNT)) != rows
    assert peak_bytes < 3 * block_bytes


def test_shard_bytes_do_not_depend_on_garbage_collection(monkeypatch):
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(9, size=(ROW_COUNT, 1500)) for name in "abc"}
    expected = serialize_shard("rollouts", columns, {})
    open_datasets, create_dataset = [], h5py.Group.create_dataset

    def create_and_retain_dataset(*arguments, **options):
        open_datasets.append(create_dataset(*arguments, **options))

    monkeypatch.setattr(h5py.Group, "create_dataset", create_and_retain_dataset)
    assert serialize_shard("rollouts", columns, {}) == expected
    assert len(open_datasets) == 3


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:5000])


def flip_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def write_header(path, kind="rollouts", version=FORMAT_VERSION):
    with h5py.File(path, "r+") as file:
        file.attrs["codream"] = json.dumps({"kind": kind, "version": version})


@pytest.mark.parametrize(
    ("damage_file", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (truncate_file, "is damaged"),
        (flip_bit, "is damaged"),
        (lambda path: h5py.File(path, "w").close(), "is not a codream rollouts file"),
        (lambda path: write_shard(path, "rollouts", {"first": np.ones(3)}, {}), "is damaged"),
        (lambda path: write_header(path, kind="latents"), "is a latents file, not a rollouts file"),
        (lambda path: write_header(path, version=FORMAT_VERSION + 1), "upgrade codream"),
    ],
    ids=["missing", "truncated", "bit flip", "no header", "row count", "kind", "version"],
)
def test_invalid_shard_error_names_file(dataset_directory, damage_file, message):
    damage_file(get_shard_path(dataset_directory, 7))
    with pytest.raises(CodreamError, match=rf"00007\.h5 .*{message}"):
        EpisodeDataset.open(dataset_directory, "rollouts").read_shard(7, ["noise"])
