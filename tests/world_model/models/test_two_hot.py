import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from codream.world_model.models.two_hot import BIN_COUNT, TwoHotBins


def compute_target_probabilities(bins, targets):
    """The gradient of a cross-entropy is the softmax minus the target distribution."""
    logits = (torch.zeros(len(targets), 1) - bins.log_frequencies).requires_grad_()
    bins.compute_cross_entropy(logits, targets).sum().backward()
    return 1 / BIN_COUNT - logits.grad


@given(
    st.lists(st.integers(-1000, 1000), min_size=1, max_size=80),
    st.sampled_from([1e-6, 1.0, 1e6]),
)
def test_target_distribution_has_the_target_as_its_mean(integers, scale):
    targets, bins = torch.tensor(integers) * scale, TwoHotBins()
    bins.fit(targets)
    probabilities = compute_target_probabilities(bins, targets)
    means = bins.compute_mean(probabilities.clamp(min=0).log() - bins.log_frequencies)
    assert means.tolist() == pytest.approx(targets.tolist(), abs=1e-2 * scale)


def test_targets_outside_the_bins_are_clipped():
    bins = TwoHotBins()
    bins.fit(torch.tensor([-2.0, 3.0]))
    probabilities = compute_target_probabilities(bins, torch.tensor([-9.0, 9.0]))
    assert (probabilities @ bins.values).tolist() == pytest.approx([-2, 3], abs=1e-5)


def test_zero_logits_predict_the_mean():
    targets, bins = torch.tensor([-100.0] * 10 + [0.5] * 990), TwoHotBins()
    bins.fit(targets)
    assert bins.compute_mean(torch.zeros(BIN_COUNT)).item() == pytest.approx(-0.505, abs=0.1)
