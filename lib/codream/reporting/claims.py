"""Tests the claims of the two papers. Each claim predicts the sign of a difference of means."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Literal

from codream.reporting.collectives import Collective
from codream.reporting.intervals import (
    INTERVAL_NOTE,
    Estimate,
    estimate_difference,
    estimate_mean,
    estimate_paired_difference,
)
from codream.reporting.markdown import escape_markdown, format_table
from codream.reporting.policy_comparison import PolicyScores, stack_returns
from codream.reporting.sweep_figures import TemperatureRun
from codream.reporting.team_comparison import ArenaResults
from codream.storage.results import Row

MIN_SEEDS = 3
_ARMI_BASELINE_NAMES = {"il": "IL", "dial": "DIAL", "vain": "VAIN", "commnet": "CommNet"}
_MESSAGE_CLAIMS = {
    "attention_in_sight": "Visible teammates get more attention than uniform weights give",
    "agreement": "Similar messages lead to more similar actions than shuffled ones",
}


@dataclass(frozen=True)
class ClaimResult:
    """The test of a claim on one case."""

    claim: str
    case: str
    difference: Estimate
    seed_count: int
    """The smaller of the numbers of training seeds on the two sides of `difference`."""
    expected_sign: Literal[1, -1] = 1

    @property
    def outcome(self) -> Literal["supported", "contradicted", "open"]:
        """`open`, unless there are `MIN_SEEDS` seeds and the interval excludes 0."""
        mean, margin = self.difference.mean, self.difference.margin
        if self.seed_count < MIN_SEEDS or margin is None or abs(mean) <= margin:
            return "open"
        return "supported" if mean * self.expected_sign > 0 else "contradicted"


def format_claims(results: Iterable[ClaimResult]) -> Iterator[str]:
    """Yield the Markdown blocks of a table of `results`, or nothing if there are none."""
    rows = [
        [
            claim if index == 0 else "",
            escape_markdown(result.case),
            f"**{result.outcome}**",
            f"{result.difference:+}",
            str(result.seed_count),
        ]
        for claim, claim_results in groupby(results, key=lambda result: result.claim)
        for index, result in enumerate(claim_results)
    ]
    if rows:
        yield (
            f"A claim is *supported* or *contradicted* only with {MIN_SEEDS} or more training "
            "seeds on each side, and an interval that excludes 0. Otherwise it is *open*. A "
            f"difference is the claim's first side minus its second. {INTERVAL_NOTE}"
        )
        header = ["claim", "case", "outcome", "difference", "seeds"]
        yield format_table(header, rows, text_column_count=3)


def evaluate_dream_training(
    case: str, real: Sequence[PolicyScores], dream: Sequence[PolicyScores]
) -> ClaimResult:
    """Test table 1, on one group's controllers from `real` episodes and from a `dream`."""
    gain = estimate_paired_difference(stack_returns(real), stack_returns(dream))
    claim = "Training on real episodes beats training in the dream"
    return ClaimResult(claim, case, gain, min(len(real), len(dream)))


def evaluate_temperature(runs: Sequence[TemperatureRun]) -> Iterator[ClaimResult]:
    """Test figure 2a on the best real score of each of `runs`, if they have three temperatures."""
    scores: dict[float, list[float]] = {}
    for run in sorted(runs, key=lambda run: run.temperature):
        scores.setdefault(run.temperature, []).append(max(run.get_column("real")))
    if len(scores) < 3:
        return
    lowest, *intermediates, highest = scores
    best_intermediate, best_extreme = (
        max(temperatures, key=lambda temperature: fmean(scores[temperature]))
        for temperatures in (intermediates, (lowest, highest))
    )
    gain = estimate_difference(scores[best_intermediate], scores[best_extreme])
    case = f"{best_intermediate:g} against {best_extreme:g}, of {lowest:g} to {highest:g}"
    if gain.mean <= 0:
        # The optimum may lie outside the grid, so the data cannot contradict the claim.
        gain = Estimate(gain.mean, None)
        case += "; the best is an extreme, so widen the grid"
    seed_count = min(len(scores[best_intermediate]), len(scores[best_extreme]))
    yield ClaimResult("An intermediate temperature beats the extremes", case, gain, seed_count)


def evaluate_collectives(name: str, collectives: Mapping[str, Collective]) -> list[ClaimResult]:
    """Test table 2 and figure 3d on `collectives`, by label, which make up comparison `name`."""
    results = []
    for label, collective in collectives.items():
        expected_sign: Literal[1, -1] = -1
        if collective.hosting == "alone":
            claim = "Without T and A, a group scores below its best member"
        elif collective.is_nested:
            claim = "A nested group does not beat its best member"
        else:
            claim, expected_sign = "A complementary group beats its best member", 1
        claim += f" ({escape_markdown(name)})"
        results.append(
            ClaimResult(claim, label, collective.gain, collective.seed_count, expected_sign)
        )
    return sorted(results, key=lambda result: result.claim)


def evaluate_meta_learning(rows: Sequence[Row]) -> Iterator[ClaimResult]:
    """Test meta-learning on the errors in `rows`, the table of one few-shot run with one seed."""
    claim = "A meta-learned translator has a lower error than one trained from scratch"
    for row in rows:
        difference = estimate_difference([float(row["meta-learned"])], [float(row["scratch"])])
        case = f"{row['frames']} frames"
        yield ClaimResult(claim, case, difference, seed_count=1, expected_sign=-1)


def evaluate_armi(arenas: Sequence[ArenaResults]) -> Iterator[ClaimResult]:
    """Test table I in each of `arenas`, on the scores over the last half of training."""
    for baseline, baseline_name in _ARMI_BASELINE_NAMES.items():
        for arena in arenas:
            labels = arena.find_main_labels()
            if "armi" in labels and baseline in labels:
                armi_scores = arena.compute_last_half_means(labels["armi"])
                baseline_scores = arena.compute_last_half_means(labels[baseline])
                yield ClaimResult(
                    claim=f"ARMI beats {baseline_name}",
                    case=arena.env_config.title,
                    difference=estimate_difference(armi_scores, baseline_scores),
                    seed_count=min(len(armi_scores), len(baseline_scores)),
                )


def evaluate_messages(
    cases: Mapping[str, Sequence[Mapping[str, Mapping[str, float]]]],
) -> Iterator[ClaimResult]:
    """Test figures 4 and 6. Each of `cases` has the metrics of `draw_team_figures` for each seed.

    Each metric is a pair: the measured value, and then its chance level.
    """
    for key, claim in _MESSAGE_CLAIMS.items():
        for case, runs in cases.items():
            # In a team of two, each receiver has one sender, so the attention metric is empty.
            pairs = [metrics[key].values() for metrics in runs if metrics[key]]
            if gains := [measured - chance_level for measured, chance_level in pairs]:
                yield ClaimResult(claim, case, estimate_mean(gains), len(gains))
