"""Compares communication methods over training seeds: the paper's table I, figure 3 and probes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from codream.common.seeding import EVALUATION_SPLITS, EvaluationSplit
from codream.envs.multi_agent.base import MultiAgentEnvConfig
from codream.reporting.figures import escape_mathtext, get_line_style, save_figure
from codream.reporting.intervals import (
    INTERVAL_NOTE,
    Estimate,
    estimate_difference,
    estimate_mean,
    estimate_mean_return,
)
from codream.reporting.markdown import escape_markdown, format_table
from codream.reporting.numbers import format_score
from codream.storage.results import Row

# Table I of "Multi-agent Communication with Attentional and Recurrent Message Integration". A
# column is an environment's title and a metric, and a row is a method.
_PUBLISHED_COLUMNS = (("5-20-0", "score"), ("5-20-10", "score"), ("5-20-10", "collisions"))
_PUBLISHED_ROWS = {
    "random": (1.6, -17.5, 18.4),
    "il": (8.3, 3.5, 14.8),
    "dial": (3.1, -0.4, 25.8),
    "vain": (18.7, 12.1, 14.6),
    "commnet": (16.9, 9.6, 13.6),
    "armi": (19.6, 15.1, 15.1),
}
_PUBLISHED_EPISODE_STEPS = 1000


@dataclass(frozen=True)
class TeamRun:
    """The tables of one trained team."""

    method: str
    """The registered name of its communication module."""
    curve: Sequence[Row]
    """A row for each epoch of training."""
    episodes: Sequence[Row]
    """A row for each validation and test episode."""
    probes: Sequence[Row]
    """A row for each probe. It is empty for a team without an analysis."""

    def compute_last_half_mean(self, metric: str) -> float:
        """Return the mean of the curve's column `metric` over the last half of the epochs."""
        return fmean(float(row[metric]) for row in self.curve[len(self.curve) // 2 :])

    def get_returns(self, split: EvaluationSplit) -> list[float]:
        """Return the returns of `split`, in the order of the episodes' seeds."""
        return [float(row["return"]) for row in self.episodes if row["split"] == split]


@dataclass(frozen=True)
class ArenaResults:
    """The runs of every method that was trained in one environment."""

    env_config: MultiAgentEnvConfig
    random: Mapping[str, float]
    """The `score` of random actions, and their mean of each of the environment's statistics."""
    runs: Mapping[str, Sequence[TeamRun]]
    """By row label. The runs of one row differ only in their training seed."""

    def find_main_labels(self) -> dict[str, str]:
        """Return the label of each method's first row. Its later rows are ablations."""
        return {runs[0].method: label for label, runs in reversed(list(self.runs.items()))}

    def compute_last_half_means(self, label: str, metric: str = "score") -> list[float]:
        """Return the mean of `metric` over the last half of training, for each run of `label`."""
        return [run.compute_last_half_mean(metric) for run in self.runs[label]]

    def estimate_return(self, label: str, split: EvaluationSplit) -> Estimate:
        """Return the mean return on `split` of the trained teams of row `label`."""
        return estimate_mean_return(np.array([run.get_returns(split) for run in self.runs[label]]))

    def get_published_value(self, method: str, metric: str) -> float | None:
        """Return the paper's `metric` for `method`, or None if it has none for this environment."""
        if self.env_config.episode_steps != _PUBLISHED_EPISODE_STEPS:
            return None
        values = dict(zip(_PUBLISHED_COLUMNS, _PUBLISHED_ROWS.get(method, ()), strict=False))
        return values.get((self.env_config.title, metric))


def format_team_tables(labels: Sequence[str], arenas: Sequence[ArenaResults]) -> Iterator[str]:
    """Yield Markdown blocks: a table of `labels` by `arenas`, then the tables of each arena."""
    yield f"Each value is per agent and per episode. {INTERVAL_NOTE}"
    yield "## The last half of training"
    if any(arena.get_published_value("random", "score") is not None for arena in arenas):
        yield "The paper's values, from its own environment, are in parentheses."
    yield _format_training_table(labels, arenas)
    for arena in arenas:
        yield f"## {escape_markdown(arena.env_config.title)}"
        yield _format_arena_table(arena)
        if any(run.probes for runs in arena.runs.values() for run in runs):
            yield "Test scores under each probe, with the policy's KL divergence in parentheses."
            yield _format_probe_table(arena)


def draw_learning_curves(labels: Sequence[str], arenas: Sequence[ArenaResults], path: Path) -> None:
    """Draw figure 3: the mean score of each of `labels` by epoch, and its range over seeds."""
    figure = Figure(figsize=(4.6 * len(arenas) + 2.4, 4.4), layout="constrained")
    [panels] = figure.subplots(1, len(arenas), squeeze=False)
    lines = {}
    for axes, arena in zip(panels, arenas, strict=True):
        for label, runs in arena.runs.items():
            epochs = [int(row["epoch"]) for row in runs[0].curve]
            scores = np.array([[float(row["score"]) for row in run.curve] for run in runs])
            style = get_line_style(labels.index(label))
            [lines[label]] = axes.plot(epochs, scores.mean(0), **style)
            axes.fill_between(epochs, scores.min(0), scores.max(0), fc=style["color"], alpha=0.15)
        random_line = axes.axhline(arena.random["score"], color="gray", linewidth=1, linestyle=":")
        axes.set(title=arena.env_config.title, xlabel="epoch", ylabel="episode return per agent")
    handles = [*(lines[label] for label in labels), random_line]
    figure.legend(handles, [*map(escape_mathtext, labels), "Random"], loc="outside right center")
    save_figure(figure, path)


def _format_training_table(labels: Sequence[str], arenas: Sequence[ArenaResults]) -> str:
    header, random_row = [""], ["Random"]
    rows = [[escape_markdown(label)] for label in labels]
    for arena in arenas:
        for metric in ("score", *arena.env_config.reported_statistics):
            header.append(f"{escape_markdown(arena.env_config.title)}: {metric}")
            published = arena.get_published_value("random", metric)
            random_row.append(_append_published(format_score(arena.random[metric]), published))
            for label, row in zip(labels, rows, strict=True):
                row.append(_format_training_cell(arena, label, metric))
    return format_table(header, [random_row, *rows])


def _format_training_cell(arena: ArenaResults, label: str, metric: str) -> str:
    if not (runs := arena.runs.get(label)):
        return ""
    method, mean = runs[0].method, estimate_mean(arena.compute_last_half_means(label, metric))
    is_ablation = arena.find_main_labels()[method] != label
    published = None if is_ablation else arena.get_published_value(method, metric)
    return _append_published(f"{mean}", published)


def _append_published(cell: str, published: float | None) -> str:
    return cell if published is None else f"{cell} ({published})"


def _format_arena_table(arena: ArenaResults) -> str:
    """Compare each row of `arena` with its first row."""
    baseline_label = next(iter(arena.runs))
    baseline_scores = arena.compute_last_half_means(baseline_label)
    baseline_mean, rows = fmean(baseline_scores), []
    for label in arena.runs:
        scores = arena.compute_last_half_means(label)
        gain = estimate_difference(scores, baseline_scores)
        rows.append(
            [
                escape_markdown(label),
                str(len(scores)),
                f"{estimate_mean(scores)}",
                "" if label == baseline_label else f"{gain:+}",
                f"{fmean(scores) / baseline_mean:.2f}x" if baseline_mean > 0 else "",
                *(f"{arena.estimate_return(label, split)}" for split in EVALUATION_SPLITS),
            ]
        )
    gain_header = f"minus {escape_markdown(baseline_label)}"
    return format_table(["", "seeds", "last half", gain_header, "ratio", *EVALUATION_SPLITS], rows)


def _format_probe_table(arena: ArenaResults) -> str:
    rows_by_label = {
        label: rows
        for label, runs in arena.runs.items()
        if (rows := [row for run in runs for row in run.probes])
    }
    probes = dict.fromkeys(row["probe"] for rows in rows_by_label.values() for row in rows)
    table_rows = [
        [probe, *(_format_probe_cell(rows, probe) for rows in rows_by_label.values())]
        for probe in probes
    ]
    return format_table(["", *map(escape_markdown, rows_by_label)], table_rows)


def _format_probe_cell(rows: Sequence[Row], probe: str) -> str:
    if not (probe_rows := [row for row in rows if row["probe"] == probe]):
        return ""
    score = estimate_mean([float(row["score"]) for row in probe_rows])
    kl_divergence = fmean(float(row["kl"]) for row in probe_rows)
    return f"{score} ({kl_divergence:.2g})" if kl_divergence else f"{score}"
