import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from codream.world_model.learners.critic import (
    Critic,
    compute_constant_value,
    compute_lambda_returns,
)


@given(st.integers(1, 8), st.floats(0, 1), st.floats(0, 1))
def test_lambda_return_is_the_weighted_mean_of_n_step_returns(horizon, discount, return_lambda):
    torch.manual_seed(0)
    rewards, values = torch.randn(horizon, 3), torch.randn(horizon + 1, 3)
    returns = compute_lambda_returns(rewards, values, discount, return_lambda)
    for start in range(horizon):
        expected = 0
        for length in range(1, horizon - start + 1):
            total = sum(discount**k * rewards[start + k] for k in range(length))
            weight = return_lambda ** (length - 1)
            if start + length < horizon:
                weight *= 1 - return_lambda
            expected = expected + weight * (total + discount**length * values[start + length])
        torch.testing.assert_close(returns[start], expected, atol=1e-5, rtol=1e-5)


def test_update_statistics_preserves_the_predicted_values():
    torch.manual_seed(0)
    critic, features = Critic(4, [8]), torch.randn(10, 4)
    critic.mean = 200
    critic.update_statistics(returns := torch.randn(1000) * 50 + 200)
    assert (critic.mean, critic.std) == pytest.approx(
        (returns.mean().item(), returns.std().item()), rel=1e-2
    )
    critic.layers[-1].reset_parameters()
    expected = critic(features) * critic.std + critic.mean
    critic.update_statistics(torch.randn(1000) * 500 - 3000)
    assert critic.mean < 0
    torch.testing.assert_close(critic(features) * critic.std + critic.mean, expected)


def test_constant_value_is_the_geometric_series():
    weights = 0.9 ** torch.arange(6.0)[:, None]
    assert compute_constant_value(2 * weights[:-1], weights, 0.5) == pytest.approx(2 / (1 - 0.45))
