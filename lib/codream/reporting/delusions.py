"""Reports delusion (the paper's figure 4), and how much of it the world model explains."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import correlation, fmean, pvariance

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from codream.reporting.figures import PALETTE, save_figure
from codream.reporting.markdown import escape_markdown, format_table
from codream.world_model.evaluation import delusion

_FIELD_LABELS = {"dream_score": "dream", "real_score": "real", "occluded_fraction": "occluded"}


@dataclass(frozen=True)
class DelusionResult:
    """One policy's scores in its dream and in the real environment."""

    group: str
    """The name of the group whose world model the policy was trained in."""
    dream_score: float
    real_score: float
    occluded_fraction: float
    """The fraction of its real steps that the policy spends in the occluded region."""
    missed_terminations: Mapping[str, float]
    """The fraction of terminations in the occluded region that M misses, by measurement method."""
    blind_fraction: float | None = None
    """The `occluded_fraction` of the same policy on shuffled observations, if that was played."""

    @property
    def is_deluded(self) -> bool:
        """Whether the policy meets the definition in `world_model.evaluation.delusion`."""
        return delusion.is_deluded(self.dream_score, self.real_score, self.occluded_fraction)


def compute_explained_variance(groups: Sequence[Sequence[float]]) -> float | None:
    """Return epsilon squared: the bias-corrected fraction of the variance between `groups`.

    The result is None where it is undefined, as for one group or for groups of one value.
    """
    values = [value for group in groups for value in group]
    if not 1 < len(groups) < len(values) or not pvariance(values):
        return None
    within_sum_of_squares = sum(len(group) * pvariance(group) for group in groups)
    within_variance = within_sum_of_squares / (len(values) - len(groups))
    total_variance = len(values) * pvariance(values) / (len(values) - 1)
    return max(0.0, 1 - within_variance / total_variance)


def format_delusion_tables(results: Mapping[str, DelusionResult]) -> Iterator[str]:
    """Yield Markdown blocks with a table of `results`, by policy name, and their statistics."""
    groups, methods = _group_by_world_model(results), _find_common_methods(results)
    outcomes = [{result.is_deluded for result in group} for group in groups]
    deluded_count = sum(result.is_deluded for result in results.values())
    yield (
        f"A policy is deluded if it spends at least {delusion.MIN_OCCLUDED_FRACTION:.0%} of its "
        "real steps in the occluded region, and its dream score is at least "
        f"{delusion.MIN_OVERESTIMATE:g} times its real score. *Blind* is its time in that region "
        "when it is shown the observations of other episodes."
    )
    yield (
        f"**Delusion is {'observed' if deluded_count else 'not observed in this setup'}:** "
        f"{deluded_count} of {len(results)} policies are deluded. Of {len(groups)} world models, "
        f"{outcomes.count({True})} delude all their controllers, {outcomes.count({True, False})} "
        f"some and {outcomes.count({False})} none."
    )
    header = ["", *_FIELD_LABELS.values(), "blind", "deluded"]
    header += [f"missed terminations, {method}" for method in methods]
    yield format_table(header, (_format_row(*entry, methods) for entry in results.items()))
    for field, label in _FIELD_LABELS.items():
        values = [[getattr(result, field) for result in group] for group in groups]
        if (fraction := compute_explained_variance(values)) is not None:
            yield f"The world model explains {fraction:.0%} of the variance in *{label}*."
    score_gaps = _compute_score_gaps(groups)
    for method in methods:
        missed_fractions = _compute_missed_fractions(groups, method)
        if len(groups) > 2 and pvariance(missed_fractions) and pvariance(score_gaps):
            coefficient = correlation(missed_fractions, score_gaps)
            yield (
                f"Over the world models, missed terminations ({method}) correlate with the dream "
                f"score minus the real score at r = {coefficient:.2f}."
            )


def draw_delusions(results: Mapping[str, DelusionResult], path: Path) -> None:
    """Draw figure 4 for `results`, with their occluded fractions and missed terminations."""
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    panels = figure.subplot_mosaic([["scores", "gaps"], ["occluded", "gaps"]], width_ratios=[2, 1])
    _plot_scores(panels["scores"], results)
    panels["occluded"].sharex(panels["scores"])
    _plot_occluded_fractions(panels["occluded"], results)
    panels["scores"].tick_params(labelbottom=False)
    _plot_score_gaps(panels["gaps"], results)
    save_figure(figure, path)


def _plot_scores(axes: Axes, results: Mapping[str, DelusionResult]) -> None:
    positions = np.arange(len(results))
    dream_scores = [result.dream_score for result in results.values()]
    real_scores = [result.real_score for result in results.values()]
    axes.bar(positions - 0.2, dream_scores, 0.4, facecolor=PALETTE[0], label="dream")
    axes.bar(positions + 0.2, real_scores, 0.4, facecolor=PALETTE[1], label="real")
    axes.set(ylabel="score", xticks=[])
    axes.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)


def _plot_occluded_fractions(axes: Axes, results: Mapping[str, DelusionResult]) -> None:
    positions = range(len(results))
    fractions = [result.occluded_fraction for result in results.values()]
    labels = [f"{name} (deluded)" if results[name].is_deluded else name for name in results]
    axes.bar(positions, fractions, facecolor=PALETTE[2])
    blind_fractions = np.array([result.blind_fraction for result in results.values()], float)
    axes.scatter(positions, blind_fractions, color="black", marker="_", s=200, label="blind")
    axes.legend(loc="upper right", frameon=False)
    axes.axhline(delusion.MIN_OCCLUDED_FRACTION, color="black", linestyle=":")
    axes.set_xticks(positions, labels, rotation=45, ha="right")
    axes.set(ylabel="fraction of real steps\nin the occluded region", ylim=(0, 1))


def _plot_score_gaps(axes: Axes, results: Mapping[str, DelusionResult]) -> None:
    groups = _group_by_world_model(results)
    score_gaps = _compute_score_gaps(groups)
    for method, marker, color in zip(
        _find_common_methods(results), "o^", PALETTE[3:], strict=False
    ):
        missed_fractions = _compute_missed_fractions(groups, method)
        axes.scatter(missed_fractions, score_gaps, c=color, marker=marker, label=method)
        axes.legend(title="one point per world model")
    axes.set_xlabel("fraction of terminations missed in the occluded region")
    axes.set_ylabel("dream score minus real score")


def _format_row(name: str, result: DelusionResult, methods: Sequence[str]) -> list[str]:
    return [
        escape_markdown(name),
        f"{result.dream_score:.0f}",
        f"{result.real_score:.0f}",
        f"{result.occluded_fraction:.0%}",
        "" if result.blind_fraction is None else f"{result.blind_fraction:.0%}",
        "yes" if result.is_deluded else "no",
        *(f"{result.missed_terminations[method]:+.0%}" for method in methods),
    ]


def _group_by_world_model(results: Mapping[str, DelusionResult]) -> list[list[DelusionResult]]:
    groups: dict[str, list[DelusionResult]] = {}
    for result in results.values():
        groups.setdefault(result.group, []).append(result)
    return list(groups.values())


def _find_common_methods(results: Mapping[str, DelusionResult]) -> list[str]:
    """Return the keys of `missed_terminations` that all `results` have."""
    first, *others = (result.missed_terminations for result in results.values())
    return [method for method in first if all(method in other for other in others)]


def _compute_missed_fractions(
    groups: Sequence[Sequence[DelusionResult]], method: str
) -> list[float]:
    return [fmean(result.missed_terminations[method] for result in group) for group in groups]


def _compute_score_gaps(groups: Sequence[Sequence[DelusionResult]]) -> list[float]:
    return [fmean(result.dream_score - result.real_score for result in group) for group in groups]
