"""Checks on an HDF5 dataset that must precede reading it."""

import math

import h5py

HDF5_ERRORS = (KeyError, RuntimeError, TypeError, ValueError)
"""What h5py raises for a damaged file, besides OSError."""


def is_external(file: h5py.File, name: str) -> bool:
    """Return whether the dataset `name` is a link, or takes its data from other files."""
    if not isinstance(file.get(name, getlink=True), h5py.HardLink | None):
        return True
    dataset = file.get(name)
    return isinstance(dataset, h5py.Dataset) and bool(dataset.is_virtual or dataset.external)


def is_fully_stored(dataset: h5py.Dataset) -> bool:
    """Return whether the file holds all of `dataset`. HDF5 reads what it lacks as zeros."""
    if dataset.chunks is None:
        return bool(dataset.id.get_storage_size() >= dataset.nbytes)
    sizes = zip(dataset.shape, dataset.chunks, strict=True)
    return bool(dataset.id.get_num_chunks() >= math.prod(-(-size // step) for size, step in sizes))
