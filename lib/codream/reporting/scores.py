"""Writes the returns of real episodes as the files that `dvc metrics` and `dvc plots` read."""

import math
import statistics
from collections.abc import Collection, Mapping
from pathlib import Path

from codream.common.seeding import EvaluationSplit
from codream.reporting.intervals import estimate_mean
from codream.reporting.numbers import round_score
from codream.storage.results import RETURN_DIGITS, write_metrics, write_table


def summarize_returns(returns: Collection[float]) -> dict[str, float]:
    """Return the mean, standard error, median, count and 95% margin of two or more `returns`."""
    margin = estimate_mean(returns).margin or 0.0
    return {
        "mean": round_score(statistics.fmean(returns), margin),
        "sem": round_score(statistics.stdev(returns) / math.sqrt(len(returns))),
        "median": round_score(statistics.median(returns), margin),
        "episodes": len(returns),
        "ci95": round_score(margin),
    }


def write_scores(
    metrics_path: Path,
    table_path: Path,
    returns: Mapping[EvaluationSplit, Mapping[int, float]],
    **extra_metrics: object,
) -> None:
    """Write a summary of `returns`, and a table with a row for each episode.

    Args:
        metrics_path: The JSON file. It has the test summary at its top level, and the validation
            summary under `validation`.
        table_path: The CSV file.
        returns: Each split's returns, by the episode's seed.
        extra_metrics: Further top-level entries of the JSON file.
    """
    rows = [
        {"split": split, "seed": seed, "episode": index, "return": episode_return}
        for split, returns_by_seed in returns.items()
        for index, (seed, episode_return) in enumerate(returns_by_seed.items())
    ]
    write_table(table_path, rows, RETURN_DIGITS)
    test = summarize_returns(returns["test"].values())
    validation = summarize_returns(returns["validation"].values())
    write_metrics(metrics_path, {**test, "validation": validation, **extra_metrics}, RETURN_DIGITS)
