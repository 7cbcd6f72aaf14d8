"""Reads the observations of a user's recording as rollout columns.

A recording has the columns `frames` and `vectors` that its task needs, which are cropped and
resized already, or else raw `observations`. For a Dict or Tuple space, that is a group with a
dataset for each leaf, such as `observations/position` or `observations/0`.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from codream.common.errors import CodreamError
from codream.envs.base import EnvConfig
from codream.envs.image_formats import ImageFormat, infer_image_axes
from codream.envs.validation import to_vector
from codream.storage.episodes import Columns
from codream.storage.hdf5 import is_fully_stored
from codream.world_model.data.collection import PREPROCESS_BATCH_SIZE, concatenate_columns
from codream.world_model.data.recording_files import (
    open_column,
    require_condition,
    translate_hdf5_errors,
)

MAX_OBSERVATION_VALUES = 2**24
_RAW_COLUMN = "observations"


def open_observations(
    file: h5py.File, env_config: EnvConfig, path: Path
) -> dict[str, h5py.Dataset]:
    """Return the datasets that hold the observations of `file`, by name. All are equally long."""
    with translate_hdf5_errors(path):
        names = env_config.observation_columns
        if all(file.get(name, getlink=True) is None for name in names):
            names = tuple(_list_raw_columns(env_config))
    datasets = {name: open_column(file, name, path) for name in names}
    row_count = len(datasets[names[0]])
    for name, dataset in datasets.items():
        _validate_dataset(dataset, name, env_config, path)
        problem = f"{name} has {len(dataset)} rows, but {names[0]} has {row_count}"
        require_condition(path, len(dataset) == row_count, problem)
    return datasets


def read_observations(
    datasets: Mapping[str, h5py.Dataset], rows: range, env_config: EnvConfig, path: Path
) -> Columns:
    """Return the observation columns for some `rows` of the result of `open_observations`."""
    batches = []
    for start in rows[::PREPROCESS_BATCH_SIZE]:
        stop = min(start + PREPROCESS_BATCH_SIZE, rows.stop)
        with translate_hdf5_errors(path):
            batch = {name: dataset[start:stop] for name, dataset in datasets.items()}
        if "frames" in batch and (image_format := _infer_frame_format(datasets["frames"])):
            frames = [image_format.to_rgb(frame, f"{path}: frames") for frame in batch["frames"]]
            batch["frames"] = np.array(frames)
        if "vectors" in batch:
            batch["vectors"] = to_vector(batch["vectors"], f"{path}: vectors").astype(np.float32)
        elif "frames" not in batch:
            observations = [_build_observation(batch, i, env_config) for i in range(stop - start)]
            try:
                batch = env_config.to_columns(observations)
            except CodreamError as error:
                raise CodreamError(f"{path}: {_RAW_COLUMN}: {error}") from None
        batches.append(batch)
    return concatenate_columns(batches)


def _infer_frame_format(dataset: h5py.Dataset) -> ImageFormat | None:
    """A file declares no bounds, so floats lie in [0, 1] and integers in [0, 255]."""
    if axes := infer_image_axes(dataset.shape[1:]):
        return ImageFormat(axes=axes, white=1 if dataset.dtype.kind in "bf" else 255)
    return None


def _list_raw_columns(env_config: EnvConfig) -> dict[str, tuple[str | int, ...]]:
    """Return the keys that lead to each leaf of an observation, by the name of its dataset."""
    key_paths = [group.path for group in env_config.feature_groups] or [()]
    return {"/".join(map(str, (_RAW_COLUMN, *keys))): keys for keys in key_paths}


def _build_observation(batch: Columns, row: int, env_config: EnvConfig) -> Any:
    """Return a `row` of raw columns as one observation. A dict with int keys stands for a tuple."""
    if _RAW_COLUMN in batch:
        return batch[_RAW_COLUMN][row]
    observation: dict[str | int, Any] = {}
    for name, (*parent_keys, last_key) in _list_raw_columns(env_config).items():
        parent = observation
        for key in parent_keys:
            parent = parent.setdefault(key, {})
        parent[last_key] = batch[name][row]
    return observation


def _validate_dataset(dataset: h5py.Dataset, name: str, env_config: EnvConfig, path: Path) -> None:
    require, actual = partial(require_condition, path), f"{dataset.shape} {dataset.dtype}"
    advice = f"store raw observations in a column named {_RAW_COLUMN}"
    if name == "frames":
        size, axes = env_config.get_frame_size(), infer_image_axes(dataset.shape[1:])
        sizes = dict(zip(axes or "", dataset.shape[1:], strict=False))
        require(
            sizes.get("H") == sizes.get("W") == size,
            f"frames should be images such as (rows, {size}, {size}, 3), not {actual}; {advice}",
        )
    elif name == "vectors":
        require(
            dataset.shape[1:] == (env_config.vector_dim,),
            f"vectors should be (rows, {env_config.vector_dim}), not {dataset.shape}; {advice}",
        )
    else:
        require(
            dataset.size <= MAX_OBSERVATION_VALUES * len(dataset),
            f"{name} is {actual}; one has at most {MAX_OBSERVATION_VALUES:,} values",
        )
    # This also bounds the number of rows, and so the memory, by the size of the file.
    require(is_fully_stored(dataset), f"{name} has rows that were never written; resize it")
