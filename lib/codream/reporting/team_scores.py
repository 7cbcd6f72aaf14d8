"""Writes the episodes of a team as the files that `dvc metrics` and `dvc plots` read."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from codream.common.seeding import EVALUATION_SPLITS, EpisodeCounts
from codream.marl.evaluation import EpisodeStats
from codream.reporting.numbers import round_score
from codream.reporting.scores import write_scores


def write_team_scores(
    metrics_path: Path,
    table_path: Path,
    evaluate: Callable[[range], EpisodeStats],
    episode_counts: EpisodeCounts,
    **extra_metrics: object,
) -> None:
    """Call `evaluate` with the seeds of each split, and write its returns as `write_scores` does.

    The metrics also have the test mean of each of the environment's statistics.
    """
    seeds = {split: episode_counts.get_seeds(split) for split in EVALUATION_SPLITS}
    stats = {split: evaluate(seeds[split]) for split in EVALUATION_SPLITS}
    returns = {
        split: dict(zip(seeds[split], stats[split].returns.tolist(), strict=True))
        for split in EVALUATION_SPLITS
    }
    means = {name: round_score(fmean(values)) for name, values in stats["test"].statistics.items()}
    write_scores(metrics_path, table_path, returns, **means, **extra_metrics)
