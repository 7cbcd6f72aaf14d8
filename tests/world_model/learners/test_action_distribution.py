import pytest
import torch
from torch import distributions

from codream.world_model.learners.action_distribution import Categorical, SquashedGaussian


def test_categorical_matches_torch_distributions():
    torch.manual_seed(0)
    distribution, logits = Categorical((3, 2)), torch.randn(50, 5)
    samples = logits + distribution.sample_noise(50)
    blocks = [distributions.Categorical(logits=x) for x in logits.split([3, 2], dim=1)]
    choices = [x.argmax(1) for x in samples.split([3, 2], dim=1)]
    log_probs, entropies = distribution.evaluate(logits, samples)
    expected = blocks[0].log_prob(choices[0]) + blocks[1].log_prob(choices[1])
    torch.testing.assert_close(log_probs, expected)
    torch.testing.assert_close(entropies, blocks[0].entropy() + blocks[1].entropy())


def test_controller_noise_samples_the_softmax_of_large_logits():
    torch.manual_seed(0)
    distribution, logits = Categorical((3,)), torch.tensor([20.0, 21.0, 19.0])
    outputs = logits * distribution.output_scale + distribution.sample_controller_noise(20_000)
    frequencies = outputs.tanh().argmax(1).bincount() / 20_000
    assert frequencies.tolist() == pytest.approx(logits.softmax(0).tolist(), abs=0.01)


def test_squashed_gaussian_matches_torch_distributions_up_to_a_constant():
    torch.manual_seed(0)
    distribution, logits = SquashedGaussian(2), torch.randn(50, 2)
    samples = logits + distribution.sample_noise(50)
    log_probs, entropies = distribution.evaluate(logits, samples)
    normal = distributions.Normal(logits, distribution.log_std.exp())
    assert (log_probs - normal.log_prob(samples).sum(1)).std() < 1e-5
    log_slopes = distributions.TanhTransform().log_abs_det_jacobian(samples, samples.tanh())
    assert (entropies - (normal.entropy() + log_slopes).sum(1)).std() < 1e-5
