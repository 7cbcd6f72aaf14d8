"""Plots the entries of an agent's vector observation, with one small panel for each."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from codream.envs.base import EnvConfig
from codream.reporting.figures import PALETTE, escape_mathtext
from codream.reporting.vector_labels import list_entry_labels
from codream.world_model.bias import Bias

MAX_PANELS = 20
_PANELS_PER_ROW = 4
_ROW_INCHES = 1.8
_CAPTION_INCHES = 1.0
_BIN_COUNT = 30

EntryTitles = Mapping[int, str]
"""The title of each entry's panel, by the entry's index in the vector."""


def select_entries(bias: Bias, env_config: EnvConfig, vectors: np.ndarray) -> EntryTitles:
    """Return up to `MAX_PANELS` entries that `bias` shows, preferring those that vary in `vectors`.

    Most entries of a large one-hot vector are constant within an episode.
    """
    visible = np.flatnonzero(bias.compute_masks(env_config)["vectors"])
    is_constant = (vectors[:, visible] == vectors[0, visible]).all(0)
    selected = visible[is_constant.argsort(kind="stable")[:MAX_PANELS]]
    labels = list_entry_labels(env_config)
    return {index: f"entry {labels[index]}" for index in sorted(selected.tolist())}


def compute_figure_height(titles: EntryTitles) -> float:
    """Return the height, in inches, of a figure with these panels."""
    return _ROW_INCHES * math.ceil(len(titles) / _PANELS_PER_ROW) + _CAPTION_INCHES


def plot_distributions(
    figure: FigureBase, titles: EntryTitles, vectors: np.ndarray, mean: np.ndarray, std: np.ndarray
) -> None:
    """Plot histograms of `vectors`, (rows, vector_dim), over a normalizer's `mean` and `std`."""
    for index, axes in _add_panels(figure, titles).items():
        values = vectors[:, index].astype(float)
        margin = max(0.5, abs(values[0]) * 1e-6) if values.min() == values.max() else 0
        limits = values.min() - margin, values.max() + margin
        counts, edges = np.histogram(values, _BIN_COUNT, limits)
        axes.stairs(counts, edges, fill=True, color=PALETTE[0], label="validation steps")
        band = float(mean[index]) - float(std[index]), float(mean[index]) + float(std[index])
        axes.axvspan(*band, color=PALETTE[1], alpha=0.25, lw=0, zorder=0, label="V's mean ± std")
    _add_legend(figure, axes, "value, in the environment's units")


def plot_trajectories(
    figure: FigureBase, titles: EntryTitles, real: np.ndarray, dreams: np.ndarray, warm_up: int
) -> None:
    """Plot `real`, (steps, vector_dim), and `dreams`, (dreams, steps, vector_dim), over time.

    The dreams equal `real` up to step `warm_up`.
    """
    for index, axes in _add_panels(figure, titles).items():
        axes.plot(real[:, index], color="black", lw=1.6, label="real", zorder=3)
        lines = axes.plot(dreams[:, :, index].T, color=PALETTE[1], lw=1, alpha=0.8)
        lines[0].set_label("dreams")
        axes.axvline(min(warm_up, len(real) - 1), color="gray", lw=0.8, linestyle=":")
        axes.locator_params("x", integer=True)
    _add_legend(figure, axes, f"step (predicted by M after step {warm_up})")


def _add_panels(figure: FigureBase, titles: EntryTitles) -> dict[int, Axes]:
    column_count = min(len(titles), _PANELS_PER_ROW)
    row_count, panels = math.ceil(len(titles) / column_count), {}
    for number, (index, title) in enumerate(titles.items(), start=1):
        panels[index] = axes = figure.add_subplot(row_count, column_count, number)
        axes.set_title(escape_mathtext(title), fontsize="small")
        axes.tick_params(labelsize="x-small")
        axes.locator_params(nbins=4)
    return panels


def _add_legend(figure: FigureBase, axes: Axes, x_label: str) -> None:
    """Draw the legend of `axes` and `x_label` in one row below the panels."""
    figure.supxlabel(x_label, fontsize="medium")
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="lower right", ncols=2, fontsize="small", frameon=False, borderpad=0
    )
