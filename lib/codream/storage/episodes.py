"""Episodes in a directory of compressed HDF5 shards, read one bounded block at a time.

A shard holds whole episodes, concatenated, as columns with one row for each frame. A row's action,
reward and end flags are those that led to its frame, and are zero where `first` is set. The
manifest lists each shard's row count, so that a missing shard is detected.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self

import h5py
import numpy as np

from codream.common.config import Count, parse_header
from codream.common.errors import CodreamError
from codream.storage.files import make_damage_error, translate_read_errors
from codream.storage.hdf5 import HDF5_ERRORS, is_external, is_fully_stored
from codream.storage.headers import (
    Metadata,
    decode_header,
    extract_metadata,
    format_header,
    read_manifest,
)

DatasetKind = Literal["rollouts", "latents"]
Columns = dict[str, np.ndarray]

STEP_COLUMNS = ("first", "actions", "rewards", "terminated", "truncated")
MAX_BLOCK_BYTES = 512 << 20
_CHUNK_BYTES = 256 << 10


def get_shard_path(directory: Path, index: int) -> Path:
    """Return the path of the shard with this `index`."""
    return directory / f"{index:05d}.h5"


def serialize_shard(kind: DatasetKind, columns: Columns, metadata: Mapping[str, Any]) -> bytes:
    """Return a compressed, checksummed shard that holds `columns` of equal length."""
    buffer = BytesIO()
    with h5py.File(buffer, "w") as file:
        file.attrs["codream"] = format_header(kind, metadata)
        for name, values in columns.items():
            chunk_rows = min(len(values), max(1, _CHUNK_BYTES // values[0].nbytes))
            file.create_dataset(
                name,
                data=values,
                chunks=(chunk_rows, *values.shape[1:]),
                compression="gzip",  # LZF's output depends on uninitialized memory
                compression_opts=1,
                fletcher32=True,
                track_times=False,
            )
            file.flush()  # otherwise the chunk order depends on garbage collection
    return buffer.getvalue()


def write_shard(
    path: Path, kind: DatasetKind, columns: Columns, metadata: Mapping[str, Any]
) -> None:
    """Write `columns` to `path` as a shard."""
    path.write_bytes(serialize_shard(kind, columns, metadata))


class ShardBlock:
    """Columns of several shards, which are read on first access."""

    def __init__(
        self, dataset: "EpisodeDataset", indices: Sequence[int], names: Sequence[str]
    ) -> None:
        self.row_count = sum(dataset.row_counts[index] for index in indices)
        self._read_columns = partial(dataset.read_shards, indices, names)

    @cached_property
    def columns(self) -> Columns:
        """The shards' columns, concatenated."""
        return self._read_columns()


@dataclass(frozen=True)
class EpisodeDataset:
    """A directory of shards. Shard 0 is for validation, and the others are for training."""

    directory: Path
    kind: DatasetKind
    row_counts: tuple[int, ...]
    metadata: Metadata

    @classmethod
    def open(cls, directory: Path, kind: DatasetKind) -> Self:
        """Read the manifest of `directory`, and verify that every shard exists and opens."""
        metadata = read_manifest(directory, kind)
        row_counts = parse_header(tuple[Count, ...], metadata.pop("rows", None), directory, "rows")
        if len(row_counts) < 2:
            raise CodreamError(
                f"{directory} has {len(row_counts)} shards; it needs one for validation and at "
                "least one for training"
            )
        dataset = cls(directory, kind, row_counts, metadata)
        for index in range(len(row_counts)):
            dataset.read_shard(index, ["first"])
        return dataset

    @property
    def training_indices(self) -> range:
        """The indices of the training shards."""
        return range(1, len(self.row_counts))

    def read_shard(self, index: int, names: Sequence[str]) -> Columns:
        """Return the columns `names` of one shard."""
        path = get_shard_path(self.directory, index)
        translate_errors = partial(translate_read_errors, path, self.kind, *HDF5_ERRORS)
        with translate_errors():
            file = h5py.File(path)
        with file:
            with translate_errors():
                header_text = file.attrs["codream"]
            extract_metadata(decode_header(header_text, self.kind, path), self.kind, path)
            if not all(_is_intact(file, name, self.row_counts[index]) for name in names):
                raise make_damage_error(path, self.kind)
            with translate_errors():
                return {name: file[name][()] for name in names}

    def read_validation_shard(self, names: Sequence[str]) -> Columns:
        """Return the columns `names` of the episodes that no model trains on."""
        return self.read_shard(0, names)

    def read_shards(self, indices: Sequence[int], names: Sequence[str]) -> Columns:
        """Return the columns `names` of several shards, concatenated."""
        row_count = sum(self.row_counts[index] for index in indices)
        columns: Columns = {}
        start = 0
        for index in indices:
            for name, values in self.read_shard(index, names).items():
                if name not in columns:
                    columns[name] = np.empty((row_count, *values.shape[1:]), values.dtype)
                columns[name][start : start + len(values)] = values
            start += self.row_counts[index]
        return columns

    def iterate_blocks(
        self, names: Sequence[str], rng: np.random.Generator
    ) -> Iterator[ShardBlock]:
        """Yield blocks of about `MAX_BLOCK_BYTES` forever, each training shard once per epoch."""
        row_bytes = sum(values[0].nbytes for values in self.read_validation_shard(names).values())
        shards_per_block = max(1, MAX_BLOCK_BYTES // (row_bytes * max(self.row_counts)))
        if shards_per_block >= len(self.training_indices):
            block = ShardBlock(self, self.training_indices, names)
            while True:
                yield block
        while True:
            order = rng.permutation(self.training_indices).tolist()
            for start in range(0, len(order), shards_per_block):
                yield ShardBlock(self, order[start : start + shards_per_block], names)


def _is_intact(file: h5py.File, name: str, row_count: int) -> bool:
    if is_external(file, name) or not isinstance(dataset := file.get(name), h5py.Dataset):
        return False
    return (dataset.shape or ())[:1] == (row_count,) and is_fully_stored(dataset)
