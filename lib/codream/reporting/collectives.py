"""Compares collective policies with their members' own: the paper's table 2 and figure 3."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from codream.envs.base import EnvConfig
from codream.reporting.figures import PALETTE, escape_mathtext, save_figure
from codream.reporting.intervals import (
    INTERVAL_NOTE,
    Estimate,
    estimate_mean_return,
    estimate_paired_difference,
)
from codream.reporting.markdown import escape_markdown, format_table
from codream.reporting.numbers import format_score
from codream.reporting.policy_comparison import PolicyScores, stack_returns
from codream.world_model.bias import Bias, compute_coverage, compute_overlap

CrossPlayRewards = Mapping[str, Sequence[float]]
"""For each member's policy and then the collective: the reward per step in each member's dream."""


class PublishedScores(NamedTuple):
    """A row of the paper's table 2."""

    member_mean: float
    best_member: float
    collective: float


# Table 2 of "Emergence of Collective Policies inside Simulations with Biased Representations", by
# the kinds of bias, the number of members and their coverage in percent.
_PUBLISHED_SCORES = {
    ("Occ.", 2, 100): PublishedScores(618.4, 621.6, 750.8),
    ("Mag.", 2, 37): PublishedScores(558.7, 623.0, 733.8),
    ("Mag.", 3, 37): PublishedScores(602.1, 688.7, 744.6),
    ("Mag., Occ.", 4, 100): PublishedScores(581.0, 623.0, 742.1),
    ("Occ.", 2, 62): PublishedScores(541.8, 615.2, 629.1),
    ("Mag.", 2, 39): PublishedScores(678.3, 784.7, 769.8),
}
_BIAS_ABBREVIATIONS = {"occlusion": "Occ.", "magnification": "Mag."}
_MAX_PANELS_PER_ROW = 3


@dataclass(frozen=True)
class Collective:
    """The scores of a group's collective policy, and of each member's individual policy."""

    biases: Sequence[Bias]
    hosting: str
    """The `dream.hosting` with which the collective policy was trained."""
    follows_paper: bool
    """Whether it was trained as in the paper: Algorithm 1 on CarRacing, a sum as A, and CMA-ES."""
    together: Sequence[PolicyScores]
    """The collective policy, for each training seed."""
    alone: Mapping[str, Sequence[PolicyScores]]
    """Each member's individual policy, by the member's name, for each training seed."""
    env_config: EnvConfig | None = None
    """It defines what the biases hide. With None, an observation is one frame."""

    @property
    def member_scores(self) -> list[float]:
        """The members' test scores, in ascending order."""
        return sorted(map(_compute_test_score, self.alone.values()))

    @property
    def gain(self) -> Estimate:
        """The collective's test score minus that of the best member."""
        best_member = max(self.alone.values(), key=_compute_test_score)
        return estimate_paired_difference(stack_returns(self.together), stack_returns(best_member))

    @property
    def seed_count(self) -> int:
        """The minimum number of training seeds, over the collective and the members."""
        return min(map(len, (self.together, *self.alone.values())))

    @property
    def is_nested(self) -> bool:
        """Whether, for every pair of members, one's window contains the other's."""
        return all(
            compute_overlap(pair, self.env_config) == 1 for pair in combinations(self.biases, 2)
        )

    @property
    def published_scores(self) -> PublishedScores | None:
        """The paper's scores, or None if it has no such group or trains it differently."""
        coverage_percent = math.floor(100 * compute_coverage(self.biases, self.env_config))
        key = _format_bias_kinds(self.biases), len(self.biases), coverage_percent
        return _PUBLISHED_SCORES.get(key) if self.follows_paper else None


def format_collective_tables(collectives: Mapping[str, Collective]) -> Iterator[str]:
    """Yield the Markdown blocks of a table with a row for each of `collectives`, by label."""
    rows = []
    cited_scores: set[PublishedScores] = set()
    for label, collective in collectives.items():
        published = collective.published_scores
        if published in cited_scores:
            published = None  # a later row for the same group is an ablation that the paper lacks
        elif published:
            cited_scores.add(published)
        rows.append(_format_row(label, collective, published))
    yield (
        "Test scores, averaged over the controllers' training seeds. The gain is the collective "
        f"minus its best member, on paired episodes. {INTERVAL_NOTE}"
    )
    if cited_scores:
        yield "The paper's scores for the same algorithm, with its own models, are in parentheses."
    header = ["", "bias", "members", "overlap", "coverage", "seeds", "worst", "mean", "best"]
    yield format_table([*header, "collective", "gain", "parameters"], rows)


def draw_cross_play(rewards_by_label: Mapping[str, CrossPlayRewards], path: Path) -> None:
    """Draw figures 3b and 3c: a panel for each group, with every policy in every member's dream."""
    column_count = min(len(rewards_by_label), _MAX_PANELS_PER_ROW)
    row_count = math.ceil(len(rewards_by_label) / column_count)
    figure = Figure(figsize=(4.6 * column_count, 3.4 * row_count), layout="constrained")
    *member_colors, collective_color = PALETTE
    for panel_number, (label, rewards_by_policy) in enumerate(rewards_by_label.items(), start=1):
        axes = figure.add_subplot(row_count, column_count, panel_number)
        *hosts, _ = rewards_by_policy
        host_positions, bar_width = np.arange(len(hosts)), 0.8 / len(rewards_by_policy)
        for index, (policy, rewards) in enumerate(rewards_by_policy.items()):
            is_member = index < len(hosts)
            color = member_colors[index % len(member_colors)] if is_member else collective_color
            positions = host_positions + (index + 0.5) * bar_width - 0.4
            axes.bar(positions, rewards, bar_width, facecolor=color, label=policy)
        axes.set_xticks(host_positions, hosts)
        axes.set(title=escape_mathtext(label), xlabel="host", ylabel="dream reward per step")
        axes.margins(y=0.4)
        axes.legend(ncols=3, fontsize="x-small", loc="upper center", frameon=False)
    save_figure(figure, path)


def _format_row(label: str, collective: Collective, published: PublishedScores | None) -> list[str]:
    biases, member_scores, gain = collective.biases, collective.member_scores, collective.gain
    score_cells = [
        format_score(fmean(member_scores), gain.margin),
        format_score(member_scores[-1], gain.margin),
        f"{estimate_mean_return(stack_returns(collective.together))}",
    ]
    for index, score in enumerate(published or ()):
        score_cells[index] += f" ({score:.0f})"
    return [
        escape_markdown(label),
        _format_bias_kinds(biases),
        str(len(biases)),
        f"{compute_overlap(biases, collective.env_config):.1%}",
        f"{compute_coverage(biases, collective.env_config):.1%}",
        str(len(collective.together)),
        format_score(member_scores[0], gain.margin),
        *score_cells,
        f"{gain:+}",
        f"{collective.together[0].metrics['weights']:,}",
    ]


def _compute_test_score(runs: Sequence[PolicyScores]) -> float:
    return fmean(episode_return for run in runs for episode_return in run.get_returns("test"))


def _format_bias_kinds(biases: Sequence[Bias]) -> str:
    kinds = {_BIAS_ABBREVIATIONS.get(bias.kind, bias.kind) for bias in biases} - {"none"}
    if any(bias.delay or bias.every > 1 for bias in biases):
        kinds.add("Time")
    return ", ".join(sorted(kinds))
