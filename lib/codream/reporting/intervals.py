"""Means and differences of means, with 95% confidence intervals from Student's t distribution."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean, variance

import numpy as np

from codream.reporting.numbers import count_margin_decimals, format_decimals, format_score

INTERVAL_NOTE = (
    "± is the 95% confidence interval of a mean. It includes the variance between training seeds "
    "where a row has several."
)
_UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% confidence interval."""

    mean: float
    margin: float | None
    """The half-width of the interval, or None for a sample of one value."""

    def __format__(self, sign: str) -> str:
        """Format as `mean ± margin`, at the margin's precision. `sign` is empty, or `+`."""
        mean, margin = self.mean, self.margin
        if margin is None:
            return format_score(mean, sign=sign)
        if (decimals := count_margin_decimals(mean, margin)) is None:
            return f"{format_score(mean, sign=sign)} ± 0"
        return f"{format_decimals(mean, decimals, sign)} ± {format_decimals(margin, decimals)}"


def estimate_mean(values: Collection[float]) -> Estimate:
    """Return the mean of independent `values`."""
    return Estimate(fmean(values), _compute_margin([values]))


def estimate_difference(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Return the mean of `first` minus that of the independent `second`, by Welch's method."""
    return Estimate(fmean(first) - fmean(second), _compute_margin([first, second]))


def estimate_mean_return(returns: np.ndarray) -> Estimate:
    """Return the mean of `returns`, (seeds, episodes), where every seed plays the same episodes."""
    return _add_seed_variance(estimate_mean(returns.mean(0).tolist()), [returns])


def estimate_paired_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Return the mean of `first` minus that of `second`, which are returns: (seeds, episodes).

    Their episodes are paired, and their training seeds are independent.
    """
    differences = first.mean(0) - second.mean(0)
    return _add_seed_variance(estimate_mean(differences.tolist()), [first, second])


def _add_seed_variance(episode_estimate: Estimate, samples: Sequence[np.ndarray]) -> Estimate:
    """Add the margin over the training seeds of `samples` to that over episodes, in quadrature.

    Both margins include the noise of single returns, so the interval is slightly conservative.
    """
    seed_means = [returns.mean(1).tolist() for returns in samples if len(returns) > 1]
    if episode_estimate.margin is None or not seed_means:
        return episode_estimate
    margin = math.hypot(episode_estimate.margin, _compute_margin(seed_means) or 0)
    return Estimate(episode_estimate.mean, margin)


def _compute_margin(samples: Sequence[Collection[float]]) -> float | None:
    """Return the margin of a sum of the means of `samples`, with Welch's degrees of freedom."""
    if min(map(len, samples)) < 2:
        return None
    squared_errors = [variance(sample) / len(sample) for sample in samples]
    if (total := sum(squared_errors)) == 0:
        return 0.0
    degrees_of_freedom = 1 / sum(
        (squared_error / total) ** 2 / (len(sample) - 1)
        for squared_error, sample in zip(squared_errors, samples, strict=True)
    )
    from scipy.special import stdtrit  # `codream repro` prints estimates without importing scipy

    return float(stdtrit(degrees_of_freedom, _UPPER_QUANTILE)) * math.sqrt(total)
