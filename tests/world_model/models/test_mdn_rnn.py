import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Categorical, MixtureSameFamily, Normal

from codream.world_model.models.mdn_rnn import MDNRNN, GaussianMixture, MDNRNNArchitecture


def build_model(latent_dim, component_count=2):
    architecture = MDNRNNArchitecture(hidden=16, head=[16], gaussians=component_count)
    return MDNRNN(architecture, latent_dim, action_dim=2, predicts_termination=False)


def build_reference_distribution(mixture, temperature=1.0):
    logits, means, log_stds = mixture.components.mT.unbind(-3)
    stds = (log_stds - 1).exp() * math.sqrt(temperature)
    components = Normal(mixture.offset[..., None] + means, stds)
    return MixtureSameFamily(Categorical(logits=logits / temperature), components)


@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 6))
def test_log_prob_matches_torch_distributions(seed, component_count, latent_dim):
    torch.manual_seed(seed)
    offset, latents = 2 * torch.randn(2, 7, latent_dim)
    mixture = GaussianMixture(offset, torch.randn(7, 3, component_count, latent_dim))
    expected = build_reference_distribution(mixture).log_prob(latents)
    torch.testing.assert_close(mixture.compute_log_prob(latents), expected)


@pytest.mark.parametrize("temperature", [0.3, 1.0, 1.7])
def test_samples_follow_tempered_mixture(temperature):
    torch.manual_seed(0)
    mixture, count = GaussianMixture(torch.randn(1, 2), torch.randn(1, 3, 4, 2)), 20_000
    noise = build_model(2, component_count=4).sample_noise(count, torch.default_generator)
    batch = GaussianMixture(mixture.offset, mixture.components.expand(count, -1, -1, -1))
    samples = batch.sample(temperature, noise)
    quantiles = build_reference_distribution(mixture, temperature).cdf(samples).sort(0).values
    assert (quantiles - torch.linspace(0, 1, count)[:, None]).abs().max() < 0.015


@pytest.mark.parametrize("requires_grad", [False, True])
def test_step_matches_forward_over_sequence(requires_grad):
    model = build_model(latent_dim=3).requires_grad_(requires_grad)
    latents, actions = torch.randn(6, 4, 3), torch.randn(6, 4, 2)
    is_first = torch.zeros(6, 4).index_fill(0, torch.tensor(0), 1)
    state = model.get_initial_state(4)
    _, expected = model(latents, actions, is_first, state)
    for step in range(6):
        state = model.step(latents[step], actions[step], state, is_first=step == 0)
    torch.testing.assert_close(state, expected)


def test_a_very_narrow_unused_component_leaves_the_gradient_finite():
    components = torch.tensor([[[[0.0], [-90]], [[0], [5]], [[0], [-90]]]], requires_grad=True)
    log_prob = GaussianMixture(torch.zeros(1, 1), components).compute_log_prob(torch.zeros(1, 1))
    log_prob.sum().backward()
    assert log_prob.item() == pytest.approx(1 - math.log(2 * math.pi) / 2)
    assert components.grad.isfinite().all()
