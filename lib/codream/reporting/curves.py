"""Merges several learning curves into one table."""

from collections.abc import Mapping
from statistics import fmean

from codream.storage.results import Curve

_LOSS_COLUMNS = ("train", "held_out")


def merge_curves(curves: Mapping[str, Curve]) -> Curve:
    """Return the mean losses of `curves`, which share their steps, and each one's under its key."""
    merged = []
    for rows in zip(*curves.values(), strict=True):
        merged_row = {"step": rows[0]["step"]}
        for column in _LOSS_COLUMNS:
            merged_row[column] = fmean(row[column] for row in rows)
        for name, row in zip(curves, rows, strict=True):
            merged_row |= {f"{name} {column}": row[column] for column in _LOSS_COLUMNS}
        merged.append(merged_row)
    return merged
