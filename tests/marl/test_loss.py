import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from codream.marl.loss import LossConfig, compute_gae, compute_loss


@given(st.integers(1, 8), st.floats(0, 1), st.floats(0, 1))
def test_gae_equals_weighted_mean_of_n_step_returns(step_count, discount, gae_lambda):
    rng = np.random.default_rng(step_count)
    rewards, values = rng.normal(size=step_count), rng.normal(size=step_count + 1)
    for t, advantage in enumerate(compute_gae(rewards, values, discount, gae_lambda)):
        horizons = range(1, step_count - t + 1)
        returns = [
            sum(discount**k * rewards[t + k] for k in range(n)) + discount**n * values[t + n]
            for n in horizons
        ]
        weights = [
            gae_lambda ** (n - 1) * (1 - gae_lambda if n < horizons[-1] else 1) for n in horizons
        ]
        assert advantage == pytest.approx(np.dot(weights, returns) - values[t], abs=1e-9)


@pytest.mark.parametrize("normalise", [False, True])
def test_single_step_gradients_match_reference(normalise):
    torch.manual_seed(0)
    logits, values = torch.randn(1, 2, 6, 4).requires_grad_(), torch.randn(2, 2, 6).requires_grad_()
    actions, rewards = torch.randint(4, (1, 2, 6)), torch.randn(1, 2, 6)
    config = LossConfig(discount=0.9, gae=1, normalise=normalise, entropy=0.1, value_weight=0.5)
    actual = compute_loss(logits, values, actions.numpy(), rewards.numpy(), config)

    policy = torch.distributions.Categorical(logits=logits)
    td_errors = rewards + 0.9 * values[1].detach() - values[0]
    advantages = td_errors.detach()
    if normalise:
        advantages = (advantages - advantages.mean()) / advantages.std(correction=0)
    actor_objective = policy.log_prob(actions) * advantages + 0.1 * policy.entropy()
    expected = (0.5 * td_errors**2 - actor_objective).mean()

    gradients = [torch.autograd.grad(loss, [logits, values]) for loss in (actual, expected)]
    torch.testing.assert_close(*gradients)
