from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codream.reporting.claims import (
    ClaimResult,
    evaluate_dream_training,
    evaluate_messages,
    evaluate_meta_learning,
    evaluate_temperature,
    format_claims,
)
from codream.reporting.intervals import Estimate
from codream.reporting.policy_comparison import PolicyScores
from codream.reporting.sweep_figures import TemperatureRun
from codream.storage.results import read_metrics, read_table


def get_outcome(mean, margin, seed_count=3, expected_sign=1):
    return ClaimResult("claim", "case", Estimate(mean, margin), seed_count, expected_sign).outcome


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((5.2, 4.8), "supported"),
        ((-153, 118), "contradicted"),
        ((3.6, 4.3), "open"),
        ((3.6, 4.3, 3, -1), "open"),
        ((3.6, 2.0, 3, -1), "contradicted"),
        ((-3.6, 2.0, 3, -1), "supported"),
        ((99, 1, 2), "open"),
        ((99, None), "open"),
        ((0, 0), "open"),
    ],
)
def test_outcome_requires_three_seeds_and_an_interval_that_excludes_zero(arguments, expected):
    assert get_outcome(*arguments) == expected


@given(st.integers(-50, 50), st.integers(0, 50), st.integers(-60, 60))
def test_outcome_is_invariant_to_scale_and_to_negating_the_claim(mean, margin, exponent):
    scale = 2.0**exponent
    assert get_outcome(mean * scale, margin * scale) == get_outcome(-mean, margin, 3, -1)


def test_meta_learning_claim_is_open_with_a_single_run():
    rows = [{"frames": "9", "meta-learned": "0.4009", "scratch": "0.4021"}]
    [result] = evaluate_meta_learning(rows)
    assert (result.difference.mean, result.outcome) == (pytest.approx(-0.0012), "open")


@pytest.mark.parametrize(
    ("scores", "seed_count", "expected"),
    [([5, 90, 7], 3, "supported"), ([5, 90, 7], 1, "open"), ([5, 50, 90], 3, "open")],
)
def test_temperature_claim_requires_seeds_and_an_interior_optimum(scores, seed_count, expected):
    runs = [
        TemperatureRun(temperature, [{"real": score + seed}])
        for temperature, score in enumerate(scores)
        for seed in range(seed_count)
    ]
    [result] = evaluate_temperature(runs)
    assert result.outcome == expected
    assert ("widen the grid" in result.case) == (scores[-1] == max(scores))


def test_team_of_two_has_no_attention_claim():
    runs = [
        {"attention_in_sight": {}, "agreement": {"heard": agreement, "shuffled": 0.1}}
        for agreement in (0.3, 0.31, 0.32)
    ]
    [result] = evaluate_messages({"pair": runs})
    assert (result.difference.mean, result.outcome) == (pytest.approx(0.21), "supported")


def test_difference_of_committed_returns_matches_committed_metrics(root):
    study = root / "studies/car"
    first, second = (
        [
            PolicyScores(read_metrics(path), read_table(study / f"plots/returns/{path.stem}.csv"))
            for path in study.glob(f"metrics/{name}_?.json")
        ]
        for name in ("strips", "left")
    )
    first_mean, second_mean = (fmean(r.metrics["mean"] for r in runs) for runs in (first, second))
    result = evaluate_dream_training("case", first, second)
    assert result.difference.mean == pytest.approx(first_mean - second_mean, abs=0.1)
    assert (result.seed_count, result.outcome) == (3, "open")


def test_table_names_each_claim_once():
    results = [ClaimResult("claim", case, Estimate(5.2, 4.8), 3) for case in ("a_0", "b")]
    _, table = format_claims(results)
    assert table.splitlines()[1:] == [
        "| --- | --- | --- | --: | --: |",
        r"| claim | a\_0 | **supported** | +5.2 ± 4.8 | 3 |",
        "|  | b | **supported** | +5.2 ± 4.8 | 3 |",
    ]
    assert not list(format_claims([]))
