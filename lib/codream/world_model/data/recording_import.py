"""Validates the rollouts that a user recorded, and splits them into shards."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import torch

from codream.common.errors import CodreamError
from codream.envs.base import MAX_SHARD_ROWS, EnvConfig
from codream.storage.episodes import STEP_COLUMNS, Columns, get_shard_path, write_shard
from codream.storage.files import atomic_write
from codream.storage.headers import write_manifest
from codream.world_model.data.collection import concatenate_columns
from codream.world_model.data.recording_files import (
    find_recording_files,
    open_column,
    require_condition,
    translate_hdf5_errors,
)
from codream.world_model.data.recording_observations import open_observations, read_observations

VALIDATION_FRACTION = 0.05
_DTYPES = {"actions": np.float32, "rewards": np.float32}


def import_recording(
    source: Path, env_config: EnvConfig, round_count: int, output_directory: Path
) -> None:
    """Copy every episode of an HDF5 file, or a directory of them. The first are for validation."""
    steps = {path: _read_step_columns(path, env_config) for path in find_recording_files(source)}
    lengths = [end - start for columns in steps.values() for start, end in _find_episodes(columns)]
    if len(lengths) < 2:
        raise CodreamError(
            f"{source} needs 2 episodes or more of at least 2 rows in .h5 files, and has "
            f"{len(lengths)}"
        )
    validation_row_count = min(MAX_SHARD_ROWS, VALIDATION_FRACTION * sum(lengths))
    row_counts: list[int] = []
    with atomic_write(output_directory) as directory:
        directory.mkdir()
        for episodes in _group_into_shards(steps, env_config, validation_row_count):
            columns = concatenate_columns(episodes)
            write_shard(get_shard_path(directory, len(row_counts)), "rollouts", columns, {})
            row_counts.append(len(columns["first"]))
        metadata = {
            "game": env_config.model_dump(),
            "seed_count": 0,
            "rounds": round_count,
            "real_steps": (sum(lengths) - len(lengths)) * env_config.action_repeat,
            "rows": row_counts,
        }
        write_manifest(directory, "rollouts", metadata)


def _find_episodes(columns: Columns) -> list[tuple[int, int]]:
    """Return each episode's row range. One of a single row has no transition, and is left out."""
    boundaries = [*np.flatnonzero(columns["first"]).tolist(), len(columns["first"])]
    return [(start, end) for start, end in pairwise(boundaries) if end - start > 1]


def _group_into_shards(
    steps: dict[Path, Columns], env_config: EnvConfig, first_shard_rows: float
) -> Iterator[list[Columns]]:
    episodes: list[Columns] = []
    free_rows = first_shard_rows
    for path, columns in steps.items():
        with h5py.File(path) as file:
            datasets = open_observations(file, env_config, path)
            for start, end in _find_episodes(columns):
                if episodes and end - start > free_rows:
                    yield episodes
                    episodes, free_rows = [], MAX_SHARD_ROWS
                observations = read_observations(datasets, range(start, end), env_config, path)
                episodes.append(observations | {k: v[start:end] for k, v in columns.items()})
                free_rows -= end - start
    yield episodes


def _read_step_columns(path: Path, env_config: EnvConfig) -> Columns:
    """Return every column but the observations, once all of them are known to be valid."""
    require = partial(require_condition, path)
    require(h5py.is_hdf5(path), "is not an HDF5 file")
    with translate_hdf5_errors(path):
        file = h5py.File(path)
    with file:
        observations, *_ = open_observations(file, env_config, path).values()
        row_count, columns = len(observations), {}
        for name in STEP_COLUMNS:
            dataset = open_column(file, name, path)
            shape = (row_count, env_config.action_dim) if name == "actions" else (row_count,)
            # A single column of numbers may be saved with or without its last axis.
            has_shape = dataset.shape[:1] == shape[:1] and dataset.size == np.prod(shape)
            require(has_shape, f"{name} should have shape {shape}, not {dataset.shape}")
            with translate_hdf5_errors(path):
                values = dataset[()].reshape(shape)
            require(name in _DTYPES or np.isin(values, (0, 1)).all(), f"{name} should be 0 or 1")
            with np.errstate(over="ignore"):  # an overflow is refused as infinity
                columns[name] = values.astype(_DTYPES.get(name, bool))
    _validate_episodes(columns, env_config, path)
    return columns


def _validate_episodes(columns: Columns, env_config: EnvConfig, path: Path) -> None:
    """Validate the step columns, and replace NaN by zero in the rows that start an episode."""
    require = partial(require_condition, path)
    first, ended = columns["first"], columns["terminated"] | columns["truncated"]
    require(first[:1].any(), "its first row should start an episode")
    for name in ("actions", "rewards"):
        require(
            not np.nan_to_num(columns[name][first]).any(),
            f"{name} is not zero in a row that starts an episode. Row t must hold the action and "
            "the reward that led to frame t, not those that followed it; shift them down one row",
        )
        columns[name][first] = 0
        require(np.isfinite(columns[name]).all(), f"{name} holds NaN or infinity")
    require(not (ended & first).any(), "an end flag belongs to the row of the frame that it led to")
    require((first[1:] | ~ended[:-1]).all(), "the row after an end flag should start an episode")
    actions = torch.from_numpy(columns["actions"][~first])
    require(
        (actions.abs() <= 1).all() and torch.equal(env_config.quantize_actions(actions), actions),
        "actions should be in [-1, 1]; one-hot for each discrete element, and -1, 0 or 1 for Doom",
    )
    max_length = np.diff([*np.flatnonzero(first), len(first)]).max()
    require(
        max_length <= MAX_SHARD_ROWS,
        f"an episode has {max_length} rows; truncate it at {MAX_SHARD_ROWS}",
    )
