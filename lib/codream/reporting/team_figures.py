"""Draws the paper's figures 4 to 6 for a predator-prey team."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from codream.common.seeding import get_episode_seeds
from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.envs.predator_prey.renderer import render_state
from codream.marl.actor_critic import ActorCritic
from codream.marl.analysis import (
    DISTANCES,
    RECEIVER,
    SENDER,
    VISIBLE_DISTANCE,
    AttentionSamples,
    MessageSamples,
    compute_left_probabilities,
    sample_steps,
)
from codream.reporting.figures import save_figure

EPISODE_COUNT = 100
MAX_ANNOTATED_AGENTS = 8
_CONDITION_TITLES = {"heard": "intact messages", "shuffled": "shuffled messages"}


def draw_team_figures(
    name: str,
    env_config: PredatorPreyConfig,
    networks: Mapping[str, Mapping[str, ActorCritic]],
    output_directory: Path,
) -> dict[str, dict[str, float]]:
    """Write attention.png, left_action.png and messages.png, and return their metrics.

    Args:
        name: The team to analyze.
        env_config: The environment that it was trained in.
        networks: For `name` and then its baseline, the frozen networks under the keys
            "after the first epoch" and "trained".
        output_directory: The directory of the three files.
    """
    network = networks[name]["trained"]
    steps = sample_steps(network, env_config, get_episode_seeds("validation", EPISODE_COUNT))
    attention_samples = AttentionSamples.from_steps(network, steps)
    message_samples = MessageSamples.from_steps(network, steps)
    agreement = message_samples.compute_agreement()
    figures = {
        "attention.png": _plot_attention(name, env_config, attention_samples),
        "left_action.png": _plot_left_probabilities(env_config, networks),
        "messages.png": _plot_messages(name, message_samples, agreement),
    }
    for file_name, figure in figures.items():
        save_figure(figure, output_directory / file_name)
    return {
        "attention_in_sight": attention_samples.compute_visible_attention(),
        "agreement": agreement,
    }


def _plot_attention(name: str, env_config: PredatorPreyConfig, samples: AttentionSamples) -> Figure:
    """Figure 4: one state, and its attention matrix with the visible senders circled."""
    index = samples.select_example_index()
    attention = samples.attention[index]
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    state_axes, matrix_axes = figure.subplots(1, 2)
    state_axes.imshow(render_state(env_config, samples.states[..., index], attention))
    state_axes.set(
        xticks=[], yticks=[], xlabel="predators (numbered), prey (dots) and toxins (rings)"
    )
    heatmap = matrix_axes.imshow(attention, cmap="Purples", vmin=0, vmax=1)
    if len(attention) <= MAX_ANNOTATED_AGENTS:
        for (receiver, sender), weight in np.ndenumerate(attention):
            if receiver != sender:
                label, color = f"{weight:.2f}", "white" if weight > 0.6 else "black"
                matrix_axes.text(sender, receiver, label, c=color, ha="center", va="center")
    receivers, senders = samples.is_visible[index].nonzero()
    marker_area = (190 / len(attention)) ** 2
    matrix_axes.scatter(senders, receivers, marker_area, "none", edgecolors="black")
    matrix_axes.set(xlabel="sender (circled: in the receiver's sensor range)", ylabel="receiver")
    matrix_axes.locator_params(integer=True)
    figure.colorbar(heatmap, label="attention", shrink=0.8)
    figure.suptitle(f"{name}: one state and its attention weights")
    return figure


def _plot_left_probabilities(
    env_config: PredatorPreyConfig, networks: Mapping[str, Mapping[str, ActorCritic]]
) -> Figure:
    """Figure 5: a row for each team, and a column for each snapshot of its network."""
    figure = Figure(figsize=(10, 4.4 * len(networks)), layout="constrained")
    grid = figure.subplots(len(networks), 2, squeeze=False, subplot_kw={"projection": "3d"})
    distances = np.meshgrid(DISTANCES, DISTANCES, indexing="ij")
    for row, (name, snapshots) in zip(grid, networks.items(), strict=True):
        for axes, (label, network) in zip(row, snapshots.items(), strict=True):
            probabilities = compute_left_probabilities(network, env_config)
            axes.plot_surface(*distances, probabilities, cmap="viridis", vmin=0, vmax=1)
            axes.set(xlabel="receiver to sender", ylabel="sender to prey", zlabel="P(left)")
            axes.set(zlim=(0, 1), title=f"{name}, {label}")
            axes.view_init(25, 50)
            axes.set_box_aspect(None, zoom=0.88)
    figure.suptitle(
        f"Predator {SENDER} is left of predator {RECEIVER}, and a prey is further left. "
        f"Sensors detect a body up to a distance of {VISIBLE_DISTANCE:g}."
    )
    return figure


def _plot_messages(name: str, samples: MessageSamples, agreement: Mapping[str, float]) -> Figure:
    """Figure 6: a t-SNE of the messages, colored by the receiver's action in each condition."""
    points = samples.compute_embedding()
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    grid = figure.subplots(1, 2)
    for axes, (condition, angles) in zip(grid, samples.angles_by_condition.items(), strict=True):
        scatter = axes.scatter(*points.T, 14, angles, cmap="twilight", vmin=-math.pi, vmax=math.pi)
        axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2", facecolor="#9aa59a")
        title = _CONDITION_TITLES[condition]
        axes.set_title(f"{title}: nearest-neighbor agreement {agreement[condition]:.2f}")
    colorbar = figure.colorbar(scatter, ax=grid, label=f"predator {RECEIVER}'s action")
    tick_angles = [quadrant * math.pi / 2 for quadrant in range(-2, 3)]
    colorbar.set_ticks(tick_angles, labels=["left", "down", "right", "up", "left"])
    figure.suptitle(f"{name}: {len(points):,} messages from predator {SENDER}")
    return figure
