"""Compares the policies of one task, over their training seeds, with its open-loop baselines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from codream.common.seeding import EvaluationSplit
from codream.reporting.intervals import (
    INTERVAL_NOTE,
    Estimate,
    estimate_mean_return,
    estimate_paired_difference,
)
from codream.reporting.markdown import escape_markdown, format_table
from codream.reporting.numbers import format_score
from codream.storage.results import Row

_SHUFFLED_METRIC = "shuffled_observations"
_OPTIONAL_METRIC_HEADERS = {
    _SHUFFLED_METRIC: "shuffled observations",
    "weights": "parameters",
    "updates": "updates",
    "learning_steps": "env steps in policy training",
    "real_steps": "total env steps",
    "rounds": "on-policy rounds",
}


@dataclass(frozen=True)
class PolicyScores:
    """The two files that `write_scores` wrote for one policy or baseline."""

    metrics: Mapping[str, Any]
    episodes: Sequence[Row]

    def get_returns(self, split: EvaluationSplit) -> list[float]:
        """Return the returns of `split`, in the order of the episodes' seeds."""
        return [float(row["return"]) for row in self.episodes if row["split"] == split]


@dataclass(frozen=True)
class PolicySummary:
    """The statistics of policies that differ only in their training seed."""

    test: Estimate
    seed_means: list[float]
    """The test score of each training seed."""
    median: float
    """The median of all test returns."""
    validation: Estimate
    gain: Estimate | None
    """The test score minus the baseline's, or None for that baseline itself."""
    metric_means: dict[str, float]
    """The mean of each optional metric that these policies have."""


def stack_returns(runs: Sequence[PolicyScores], split: EvaluationSplit = "test") -> np.ndarray:
    """Return the returns of `split`, (seeds, episodes), for `runs` with different seeds."""
    return np.array([run.get_returns(split) for run in runs])


def summarize_policy(runs: Sequence[PolicyScores], baseline: PolicyScores) -> PolicySummary:
    """Return the statistics of `runs`, one for each training seed, and their gain on `baseline`."""
    returns = stack_returns(runs)
    gain = estimate_paired_difference(returns, stack_returns([baseline]))
    return PolicySummary(
        test=estimate_mean_return(returns),
        seed_means=returns.mean(1).tolist(),
        median=float(np.median(returns)),
        validation=estimate_mean_return(stack_returns(runs, "validation")),
        gain=None if runs[0] is baseline else gain,
        metric_means={
            key: fmean(values)
            for key in _OPTIONAL_METRIC_HEADERS
            if (values := [run.metrics[key] for run in runs if key in run.metrics])
        },
    )


def format_policy_tables(
    baselines: Mapping[str, PolicyScores], rows: Mapping[str, Sequence[PolicyScores]]
) -> Iterator[str]:
    """Yield Markdown blocks that compare each of `rows` with the last of `baselines`, by label."""
    baseline_label, baseline = list(baselines.items())[-1]
    labeled_runs = [*((label, [run]) for label, run in baselines.items()), *rows.items()]
    summaries = [(label, summarize_policy(runs, baseline)) for label, runs in labeled_runs]
    metric_keys = [
        key
        for key in _OPTIONAL_METRIC_HEADERS
        if any(key in summary.metric_means for _, summary in summaries)
    ]
    yield (
        f"{INTERVAL_NOTE} The gain over *{baseline_label}* is computed on paired episodes. "
        "*Shuffled observations* is the test score when the policy receives the observations of "
        "other episodes. *Updates* are generations or gradient steps."
    )
    header = ["", "test", "by seed", "median", "gain", "validation"]
    header += [_OPTIONAL_METRIC_HEADERS[key] for key in metric_keys]
    yield format_table(header, (_format_row(*entry, metric_keys) for entry in summaries))


def _format_row(label: str, summary: PolicySummary, metric_keys: Sequence[str]) -> list[str]:
    margin = summary.test.margin
    metric_cells = {
        key: format_score(mean, margin) if key == _SHUFFLED_METRIC else f"{mean:,.0f}"
        for key, mean in summary.metric_means.items()
    }
    return [
        escape_markdown(label),
        f"{summary.test}",
        ", ".join(format_score(mean, margin) for mean in summary.seed_means),
        format_score(summary.median, margin),
        "" if summary.gain is None else f"{summary.gain:+}",
        f"{summary.validation}",
        *(metric_cells.get(key, "") for key in metric_keys),
    ]
