"""Compares the fused CPU kernels with the torch expressions that a GPU runs."""

from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from codream.world_model.models import fused_ops
from codream.world_model.models.fused_ops import indexed_linear, lstm_cell, select_components

SEEDS, SIZES = st.integers(0, 2**32), st.integers(1, 40)
DTYPES = st.sampled_from([torch.float32, torch.bfloat16])


def assert_fused_matches_unfused(operation, first, *others, tolerance=1e-5):
    # An input that requires a gradient selects the torch expression.
    expected = operation(first.clone().requires_grad_(), *others)
    torch.testing.assert_close(operation(first, *others), expected, atol=tolerance, rtol=tolerance)


@given(SEEDS, SIZES, SIZES, DTYPES, st.sampled_from([0.01, 1, 1000]))
def test_lstm_cell_output_and_gradient_match_unfused(seed, batch_size, hidden_dim, dtype, std):
    torch.manual_seed(seed)
    gates = torch.randn(batch_size, 4 * hidden_dim).mul(std).to(dtype).requires_grad_()
    cell = torch.randn(batch_size, hidden_dim, requires_grad=True)
    output_gradients = torch.randn(2, batch_size, hidden_dim).unbind()
    results = []
    for is_fused in (True, False):
        with patch.object(fused_ops, "_can_fuse", return_value=is_fused):
            state = lstm_cell(gates, cell)
        results.append([*state, *torch.autograd.grad(state, (gates, cell), output_gradients)])
    tolerance = 1e-5 if dtype == torch.float32 else 0.01
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("gate_index", range(4))
def test_lstm_cell_propagates_nan(gate_index):
    gates = torch.zeros(1, 4).index_fill(1, torch.tensor(gate_index), torch.nan)
    assert lstm_cell(gates, torch.ones(1, 1))[0].isnan()


@given(SEEDS, SIZES, SIZES, SIZES)
def test_indexed_linear_matches_unfused(seed, batch_size, layer_count, input_dim):
    torch.manual_seed(seed)
    weights = torch.randn(layer_count, 2, input_dim + 1)
    noncontiguous_inputs = torch.randn(input_dim, batch_size).T
    indices = torch.randint(layer_count, (batch_size,))
    assert_fused_matches_unfused(indexed_linear, weights, indices, noncontiguous_inputs)


@given(SEEDS, SIZES, st.integers(1, 5), SIZES, DTYPES)
def test_select_components_matches_unfused(seed, batch_size, component_count, latent_dim, dtype):
    torch.manual_seed(seed)
    components = torch.randn(batch_size, 3, component_count, latent_dim + 1).to(dtype)[..., 1:]
    noise = torch.randn(batch_size, component_count, latent_dim)
    assert_fused_matches_unfused(select_components, components, noise, 1, tolerance=0)


def test_select_components_gradient_raises_logit_of_larger_mean():
    logits, means, log_stds = [0.0, 0.0], [1.0, 3.0], [0.0, 0.0]
    components = torch.tensor([logits, means, log_stds]).view(1, 3, 2, 1).requires_grad_()
    mean, _ = select_components(components, torch.tensor([[[1e-6], [0.0]]]), temperature=2)
    [gradient] = torch.autograd.grad(mean, components)
    assert gradient.flatten().tolist() == pytest.approx([-0.25, 0.25, 1, 0, 0, 0])
