import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from codream.reporting.intervals import (
    Estimate,
    estimate_difference,
    estimate_mean,
    estimate_mean_return,
    estimate_paired_difference,
)

SAMPLES = st.lists(st.integers(-1000, 1000), min_size=2, max_size=8, unique=True)


def get_bounds(estimate):
    return estimate.mean - estimate.margin, estimate.mean + estimate.margin


def compute_coverage_of_zero(estimates):
    return np.mean([abs(estimate.mean) < estimate.margin for estimate in estimates])


@given(SAMPLES)
def test_mean_interval_matches_scipy(values):
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert get_bounds(estimate_mean(values)) == pytest.approx(expected)


@given(SAMPLES, SAMPLES)
def test_difference_interval_matches_scipy_welch_test(first, second):
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert get_bounds(estimate_difference(first, second)) == pytest.approx(expected)


def test_single_value_has_no_interval():
    assert f"{estimate_mean([2.0])}" == "2"
    assert f"{estimate_difference([2.0], [1.0, 0.0]):+}" == "+1.5"
    assert f"{estimate_difference([2.0, 2.0], [1.0, 1.0]):+}" == "+1 ± 0"


@given(st.floats(-1000, 1000), st.floats(0.001, 10), st.integers(-30, 30))
def test_formatted_estimate_resolves_its_margin_at_any_scale(mean, margin, exponent):
    mean, margin = mean * 10.0**exponent, margin * 10.0**exponent
    parsed_mean, parsed_margin = map(float, f"{Estimate(mean, margin)}".split(" ± "))
    assert parsed_mean == pytest.approx(mean, abs=0.06 * margin)
    assert parsed_margin == pytest.approx(margin, rel=0.06, abs=0)


def test_mean_return_has_nominal_coverage_with_seed_and_episode_variance():
    rng = np.random.default_rng(0)
    estimates = [
        estimate_mean_return(rng.normal(0, 30, (3, 1)) + rng.normal(0, 50, 100)) for _ in range(500)
    ]
    assert 0.94 < compute_coverage_of_zero(estimates) < 0.995


def test_paired_difference_has_nominal_coverage_with_seed_and_episode_variance():
    rng = np.random.default_rng(0)

    def sample_returns(episode_effects):
        return episode_effects + rng.normal(0, 5, (3, 1)) + rng.normal(0, 10, (3, 40))

    estimates = [
        estimate_paired_difference(sample_returns(effects), sample_returns(effects))
        for effects in rng.normal(0, 50, (500, 40))
    ]
    assert max(estimate.margin for estimate in estimates) < 50
    assert 0.94 < compute_coverage_of_zero(estimates) < 0.995
