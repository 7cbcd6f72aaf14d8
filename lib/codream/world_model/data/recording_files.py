"""Finds the HDF5 files of a user's recording, each exactly once, and opens their columns."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import h5py

from codream.common.errors import CodreamError, format_single_line
from codream.common.fingerprint import hash_file
from codream.storage.hdf5 import HDF5_ERRORS, is_external

SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5")


def find_recording_files(source: Path) -> list[Path]:
    """Return `source`, or the HDF5 files under it. Of identical files, only the first is kept."""
    if not source.is_dir():
        return [source]
    paths_by_hash: dict[str, Path] = {}
    for path in _walk_directory(source):
        if (original := paths_by_hash.setdefault(hash_file(path), path)) != path:
            print(f"{path} is a copy of {original}, and is skipped", file=sys.stderr)
    return list(paths_by_hash.values())


@contextmanager
def translate_hdf5_errors(path: Path) -> Iterator[None]:
    """Report a failure to read the file at `path` in one line."""
    try:
        yield
    except (OSError, *HDF5_ERRORS) as error:
        raise CodreamError(f"{path}: cannot be read: {format_single_line(str(error))}") from None


def require_condition(path: Path, condition: object, problem: str) -> None:
    """Report `problem` of the file at `path`, unless `condition` is true."""
    if not condition:
        raise CodreamError(f"{path}: {problem}")


def open_column(file: h5py.File, name: str, path: Path) -> h5py.Dataset:
    """Return the dataset `name`, which must hold rows of numbers inside `file`, from `path`."""
    require, keys = partial(require_condition, path), name.split("/")
    with translate_hdf5_errors(path):
        require(
            not any(is_external(file, "/".join(keys[: i + 1])) for i in range(len(keys))),
            f"{name} is a link or a virtual dataset, whose source DVC cannot track; copy its data",
        )
        dataset = file.get(name)
        require(isinstance(dataset, h5py.Dataset) and dataset.shape, f"has no column {name}")
        require(dataset.dtype.kind in "biuf", f"{name} should hold numbers")
    return dataset


def _walk_directory(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.iterdir()):
        if path.name.startswith("."):  # such as .ipynb_checkpoints
            continue
        if path.is_dir() and path.is_symlink():
            raise CodreamError(
                f"{path} is a symbolic link to a directory, in which DVC would notice no change; "
                "move or copy the directory here"
            )
        if path.is_dir():
            yield from _walk_directory(path)
        elif path.suffix.lower() in SUFFIXES:
            yield path
        elif h5py.is_hdf5(path):
            raise CodreamError(
                f"{path} is an HDF5 file that may be a backup; move it out of {directory}, or end "
                f"its name with one of {', '.join(SUFFIXES)}"
            )
