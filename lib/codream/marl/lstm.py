"""A batch of small LSTMs, in which a step is one matrix product and one pass over the gates.

`torch.nn.LSTM` can neither batch over agents with separate weights nor mask a step, and at these
sizes it spends most of its time outside the matrix products.
"""

from typing import Any

import torch
from torch import Tensor

from codream.common.kernels import lstm_step, lstm_step_backward


def compute_final_hidden(inputs: Tensor, weight: Tensor, mask: Tensor | None = None) -> Tensor:
    """Run each LSTM from a zero state, and return its final hidden state, (lstms, hidden, batch).

    Args:
        inputs: (steps, lstms, input_dim, batch). For a bias, include a constant feature.
        weight: (lstms, input_dim + hidden, 4 * hidden), with the gates in torch's order.
        mask: (steps, lstms, batch). Where it is false, the step leaves the state unchanged.
    """
    hidden: Tensor = _BatchedLSTM.apply(inputs, weight, mask)
    return hidden


class _BatchedLSTM(torch.autograd.Function):
    """`gate_inputs[step]` holds the input of `step`, followed by the previous hidden state."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, mask: Tensor | None) -> Tensor:
        step_count, lstm_count, input_dim, batch_size = inputs.shape
        hidden_dim = weight.shape[1] - input_dim
        gate_inputs = inputs.new_empty(step_count + 1, lstm_count, weight.shape[1], batch_size)
        gate_inputs[:-1, :, :input_dim], gate_inputs[0, :, input_dim:] = inputs, 0
        gates = inputs.new_empty(step_count, lstm_count, 4 * hidden_dim, batch_size)
        cells = inputs.new_zeros(step_count + 1, lstm_count, hidden_dim, batch_size)
        for step in range(step_count):
            # The initial hidden state is zero, so the first product leaves it out.
            row_count = input_dim + hidden_dim if step else input_dim
            torch.bmm(weight[:, :row_count].mT, gate_inputs[step, :, :row_count], out=gates[step])
            lstm_step(gates.numpy(), cells.numpy(), gate_inputs.numpy(), step)
            if mask is not None:
                for states in (cells, gate_inputs[:, :, input_dim:]):
                    states[step + 1] = states[step + 1].where(mask[step, :, None], states[step])
        ctx.save_for_backward(weight, gate_inputs, gates, cells, mask)
        return gate_inputs[-1, :, input_dim:]

    @staticmethod
    def backward(ctx: Any, grad_hidden: Tensor) -> tuple[Tensor, Tensor, None]:
        weight, gate_inputs, gates, cells, mask = ctx.saved_tensors
        if mask is not None:
            raise NotImplementedError("backward requires mask=None; masks are for evaluation only")
        step_count, input_dim = len(gates), gate_inputs.shape[2] - cells.shape[2]
        grad_inputs = torch.empty_like(gate_inputs)
        grad_inputs[-1, :, input_dim:] = grad_hidden
        grad_gates, grad_cell = torch.empty_like(gates), torch.zeros_like(cells[0])
        activations = gates.numpy(), cells.numpy()
        gradients = grad_inputs.numpy(), grad_cell.numpy(), grad_gates.numpy()
        for step in reversed(range(step_count)):
            row_count = gate_inputs.shape[2] if step else input_dim
            lstm_step_backward(*activations, *gradients, step)
            torch.bmm(weight[:, :row_count], grad_gates[step], out=grad_inputs[step, :, :row_count])
        # A single product over all steps writes the gradient of a large weight only once.
        left, right = (
            tensor[:step_count].permute(1, 2, 0, 3).flatten(2)
            for tensor in (gate_inputs, grad_gates)
        )
        grad_weight, batch_size = torch.empty_like(weight), gates.shape[-1]
        torch.bmm(left[:, :input_dim], right.mT, out=grad_weight[:, :input_dim])
        left, right = left[:, input_dim:, batch_size:], right[..., batch_size:]
        torch.bmm(left, right.mT, out=grad_weight[:, input_dim:])
        return grad_inputs[:-1, :, :input_dim], grad_weight, None
