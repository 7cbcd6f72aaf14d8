import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codream.world_model.learners.whitening import Whitening


def compute_axis_logits(features, strength):
    """Return the logits, (samples, axes), of a unit step along each search axis but the bias."""
    unit_steps = np.eye(features.shape[1] + 1)[:-1]
    controllers = Whitening.from_features(features, strength).compute_controllers(unit_steps)
    return features @ controllers[:, :-1].T + controllers[:, -1]


@given(st.integers(0, 99), st.floats(0, 1))
def test_logits_have_zero_mean_and_unit_variance_at_any_feature_scale(seed, strength):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(200, 4)) @ (np.eye(4) + 0.5) * rng.uniform(0.1, 100, 4) + 50
    logits = compute_axis_logits(features, strength)
    np.testing.assert_allclose(logits.mean(0), 0, atol=1e-9)
    assert logits.var(0).sum() == pytest.approx(1, rel=0.02)


def test_full_strength_gives_isotropic_covariance():
    features = np.random.default_rng(0).normal(size=(200, 4)) @ (np.eye(4) + 0.5)
    covariance = np.cov(compute_axis_logits(features, strength=1).T, bias=True)
    np.testing.assert_allclose(covariance, np.eye(4) / 4, atol=0.002)


def test_constant_features_give_finite_matrix():
    assert np.isfinite(Whitening.from_features(np.ones((5, 3)), strength=1).matrix).all()
