"""Draws an agent's reconstructions and dreams of validation episodes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure, FigureBase
from torch import Tensor

from codream.envs.base import EnvConfig
from codream.envs.frames import FRAME_SIZE
from codream.reporting.figures import save_figure
from codream.reporting.vector_figures import (
    EntryTitles,
    compute_figure_height,
    plot_distributions,
    plot_trajectories,
    select_entries,
)
from codream.storage.episodes import Columns
from codream.world_model.bias import Bias, ViewTransform
from codream.world_model.dream.env import InitialStates, make_replay_env
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.vae import VisionModel

IMAGES_PER_ROW = 10
WARM_UP_STEPS = 4
TRAJECTORY_STEPS = 40
"""The number of predicted steps in a figure of vector entries."""
TRAJECTORY_DREAM_COUNT = 4


def draw_reconstructions(
    name: str, rollouts: Columns, bias: Bias, env_config: EnvConfig, vision: VisionModel, path: Path
) -> None:
    """Draw what the V of agent `name` makes of `rollouts`.

    For frames, these are evenly spaced ones, with their views and their reconstructions. For a
    vector, it is each observed entry's distribution, beside the normalizer's statistics.
    """
    titles = select_entries(bias, env_config, rollouts["vectors"]) if vision.normalizer else {}
    title = f"{name}: {'reconstructions' if env_config.has_frames else 'observed values'}"
    figure, sections = _make_figure(title, 3 * env_config.has_frames, titles)
    if env_config.has_frames:
        indices = np.linspace(0, len(rollouts["first"]) - 1, IMAGES_PER_ROW + 2)[1:-1].astype(int)
        views = _get_views(rollouts, indices, bias, env_config)
        decoded = vision.decode_views(vision.encode_views(views)[0])
        images = {"frame": rollouts["frames"][indices], "view": views["frames"].numpy()}
        images["decoded"] = decoded["frames"].numpy()
        _plot_image_grid(sections[0], images, indices.tolist(), "validation frame")
    if titles and (normalizer := vision.normalizer):
        statistics = normalizer.mean.numpy(), normalizer.std.numpy()
        plot_distributions(sections[-1], titles, rollouts["vectors"], *statistics)
    save_figure(figure, path)


def draw_dream(
    name: str,
    rollouts: Columns,
    bias: Bias,
    env_config: EnvConfig,
    vision: VisionModel,
    mdn_rnn: MDNRNN,
    temperature: float,
    path: Path,
) -> None:
    """Draw the start of an episode of `rollouts`, and dreams with its actions.

    The episode is the longest if there is a vector, and otherwise that with the highest return.
    """
    has_vector, episode_indices = bool(env_config.vector_dim), np.cumsum(rollouts["first"]) - 1
    totals = np.bincount(episode_indices, None if has_vector else rollouts["rewards"])
    row_count = WARM_UP_STEPS + (TRAJECTORY_STEPS + 1 if has_vector else IMAGES_PER_ROW)
    rows = np.flatnonzero(episode_indices == totals.argmax())[:row_count]
    views = _get_views(rollouts, bias.get_source_rows(rollouts["first"])[rows], bias, env_config)
    real_latents = vision.add_motion(vision.encode_views(views)[0], torch.arange(len(rows)) == 0)
    actions = torch.from_numpy(rollouts["actions"][rows[1:]])
    dreams = [
        replay_actions(mdn_rnn, real_latents, actions, temperature, seed)
        for seed in range(TRAJECTORY_DREAM_COUNT if has_vector else 1)
    ]
    titles = select_entries(bias, env_config, views["vectors"].numpy()) if has_vector else {}
    subject = "dreams" if titles else "a dream"
    title = f"{name}: a real episode, and {subject} with its actions at temperature {temperature:g}"
    figure, sections = _make_figure(title, 2 * env_config.has_frames, titles)
    if env_config.has_frames:
        steps = list(range(len(rows)))[: WARM_UP_STEPS + IMAGES_PER_ROW][-IMAGES_PER_ROW:]
        decoded = vision.decode_views(dreams[0][steps])
        images = {"real": views["frames"][steps].numpy(), "dream": decoded["frames"].numpy()}
        x_label = f"step (predicted by M after step {WARM_UP_STEPS})"
        _plot_image_grid(sections[0], images, steps, x_label)
    if titles:
        dreamt = np.stack([vision.decode_views(latents)["vectors"] for latents in dreams])
        plot_trajectories(sections[-1], titles, views["vectors"].numpy(), dreamt, WARM_UP_STEPS)
    save_figure(figure, path)


def replay_actions(
    mdn_rnn: MDNRNN, latents: Tensor, actions: Tensor, temperature: float, seed: int = 0
) -> Tensor:
    """Return `latents`, (steps + 1, z), with those after step `WARM_UP_STEPS` sampled from M.

    `actions` is (steps, action_dim). Action t leads from latent t to latent t + 1.
    """
    warm_up_latents = latents[: WARM_UP_STEPS + 1]
    initial_states = InitialStates(warm_up_latents[None], actions[None, :WARM_UP_STEPS])
    env = make_replay_env(mdn_rnn, initial_states, temperature)
    env.reset(torch.Generator().manual_seed(seed), segment_indices=torch.tensor([0]))
    observations = [env.step(action[None])[0] for action in actions[WARM_UP_STEPS:]]
    return torch.cat([warm_up_latents, *(observation.latents[0] for observation in observations)])


def _get_views(
    rollouts: Columns, rows: np.ndarray, bias: Bias, env_config: EnvConfig
) -> dict[str, Tensor]:
    observations = {name: rollouts[name][rows] for name in env_config.observation_columns}
    views = ViewTransform(bias, env_config)(observations)
    return {name: torch.from_numpy(values) for name, values in views.items()}


def _make_figure(
    title: str, image_row_count: int, entry_titles: EntryTitles
) -> tuple[Figure, Sequence[FigureBase]]:
    """Return a figure and its sections: the first for any images, and the last for any entries."""
    heights = [image_row_count + 0.9] if image_row_count else []
    heights += [compute_figure_height(entry_titles)] if entry_titles else []
    size = IMAGES_PER_ROW, sum(heights)
    figure = Figure(figsize=size, layout="constrained" if entry_titles else "compressed")
    figure.suptitle(title)
    if len(heights) == 1:
        return figure, [figure]
    return figure, list(figure.subfigures(2, squeeze=False, height_ratios=heights).flat)


def _plot_image_grid(
    figure: FigureBase,
    images_by_row: Mapping[str, np.ndarray],
    column_labels: Sequence[int],
    x_label: str,
) -> None:
    grid = figure.subplots(len(images_by_row), len(column_labels), squeeze=False)
    for row, (row_label, images) in zip(grid, images_by_row.items(), strict=True):
        row[0].set_ylabel(row_label)
        for axes, image in zip(row, images, strict=True):
            # A larger frame is drawn smaller than it is, where `nearest` would drop small objects.
            axes.imshow(image, interpolation="nearest" if len(image) <= FRAME_SIZE else "hanning")
            axes.set(xticks=[], yticks=[])
    for axes, column_label in zip(grid[-1], column_labels, strict=True):
        axes.set_xlabel(str(column_label))
    figure.supxlabel(x_label, fontsize="medium")
