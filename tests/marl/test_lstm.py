import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from codream.marl.lstm import compute_final_hidden


def run_torch_lstm(inputs, weight):
    """The reference implementation: `torch.nn.LSTM`, applied to one LSTM at a time."""
    input_dim = inputs.shape[2]
    lstm = torch.nn.LSTM(input_dim, weight.shape[1] - input_dim, bias=False)
    states = []
    for sequences, matrix in zip(inputs.unbind(1), weight, strict=True):
        parameters = {"weight_ih_l0": matrix[:input_dim].T, "weight_hh_l0": matrix[input_dim:].T}
        _, (hidden, _) = torch.func.functional_call(lstm, parameters, sequences.mT)
        states.append(hidden[0].T)
    return torch.stack(states)


def make_inputs_and_weight(step_count, lstm_count, batch_size, hidden_dim, std=0.7, seed=0):
    torch.manual_seed(seed)
    inputs = torch.randn(step_count, lstm_count, 3, batch_size, requires_grad=True)
    weight = torch.randn(lstm_count, 3 + hidden_dim, 4 * hidden_dim) * std
    return inputs, weight.requires_grad_()


@given(
    st.integers(1, 5), st.integers(1, 4), st.integers(1, 40), st.integers(1, 9), st.integers(0, 99)
)
def test_output_and_gradients_match_torch(step_count, lstm_count, batch_size, hidden_dim, seed):
    arguments = make_inputs_and_weight(step_count, lstm_count, batch_size, hidden_dim, seed=seed)
    actual, expected = compute_final_hidden(*arguments), run_torch_lstm(*arguments)
    assert_close(actual, expected, atol=1e-5, rtol=0)
    grad_output = torch.randn_like(actual)
    gradients = [torch.autograd.grad(state, arguments, grad_output) for state in (actual, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("std", [5, 50, 1e6])
def test_saturated_gates_match_torch(std):
    arguments = make_inputs_and_weight(1, 2, 200, 8, std)
    assert_close(compute_final_hidden(*arguments), run_torch_lstm(*arguments), atol=2e-5, rtol=0)


def test_empty_sequence_gives_zero_state_and_gradient():
    inputs, weight = make_inputs_and_weight(0, 2, 4, 3)
    state = compute_final_hidden(inputs, weight)
    state.sum().backward()
    assert state.shape == (2, 3, 4)
    assert not state.any()
    assert not weight.grad.any()


@given(st.lists(st.booleans(), min_size=4, max_size=4).filter(any))
def test_masking_steps_equals_removing_them(step_mask):
    inputs, weight = make_inputs_and_weight(4, 2, 3, 5)
    mask = torch.ones(4, 2, 3, dtype=torch.bool)
    mask[:, :, 1] = torch.tensor(step_mask)[:, None]
    state = compute_final_hidden(inputs, weight, mask)
    assert_close(state[..., 1], run_torch_lstm(inputs[step_mask], weight)[..., 1])
    assert_close(state[..., 0], run_torch_lstm(inputs, weight)[..., 0])
