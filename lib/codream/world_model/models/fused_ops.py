"""The three operations between a dream's matrix products, each fused into one pass on the CPU.

On a GPU each is its plain torch expression, as the last two are wherever a gradient is required.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from codream.common import kernels


def lstm_cell(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Return an LSTM's next h and c, (batch, hidden), from pre-activation `gates`: (batch, 4h).

    h has the dtype of `gates`, since only matrix products read it.
    """
    if _can_fuse(gates.detach()):
        needs_gradient = gates.requires_grad or cell.requires_grad
        hidden, cell = (_LSTMCell.apply if needs_gradient else _run_lstm_kernel)(gates, cell)
    else:
        input_gate, forget_gate, cell_gate, output_gate = gates.float().chunk(4, dim=1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_gate.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
    return hidden.to(gates.dtype), cell


def _run_lstm_kernel(gates: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, kernels.lstm_cell(_to_array(gates), _to_array(cell))))


class _LSTMCell(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, gates: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
        context.save_for_backward(gates, cell)
        return _run_lstm_kernel(gates, cell)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        arrays = map(_to_array, (*context.saved_tensors, *gradients))
        return tuple(map(torch.from_numpy, kernels.lstm_cell_backward(*arrays)))


def indexed_linear(weights: Tensor, indices: Tensor | None, inputs: Tensor) -> Tensor:
    """Apply `weights[indices[i]]`, (outputs, inputs + 1) with the bias last, to `inputs[i]`."""
    if indices is not None and _can_fuse(weights, inputs):
        arrays = map(_to_array, (weights, indices, inputs))
        return torch.from_numpy(kernels.indexed_linear(*arrays))
    if len(weights) == 1:
        return linear(inputs, weights[0, :, :-1], weights[0, :, -1]).float()
    selected = weights[indices]
    return (selected[..., :-1] * inputs.unsqueeze(1)).sum(-1) + selected[..., -1]


def select_components(components: Tensor, noise: Tensor, temperature: float) -> tuple[Tensor, ...]:
    """Return the mean and log std, (batch, z), of the components with the largest logit + `noise`.

    `components` is (batch, [logit, mean, log std], components, z). The mean's gradient reaches the
    logits as if a softmax at `temperature` had made the choice.
    """
    if _can_fuse(components, noise):
        arrays = kernels.select_components(_to_array(components), _to_array(noise))
        return tuple(map(torch.from_numpy, arrays))
    logits, means, log_stds = components.float().unbind(1)
    logits = logits + noise
    indices = logits.max(1, keepdim=True).indices
    soft_mean = ((logits / temperature).softmax(1) * means.detach()).sum(1)
    mean, log_std = (values.gather(1, indices).squeeze(1) for values in (means, log_stds))
    return straight_through(mean, soft_mean), log_std


def straight_through(values: Tensor, surrogate: Tensor) -> Tensor:
    """Return `values`, whose gradient also flows into their differentiable `surrogate`."""
    if values is surrogate or not surrogate.requires_grad:
        return values
    return values + (surrogate - surrogate.detach())


def _can_fuse(*tensors: Tensor) -> bool:
    return all(tensor.is_cpu and not tensor.requires_grad for tensor in tensors)


def _to_array(tensor: Tensor) -> np.ndarray:
    contiguous = tensor.detach().contiguous()
    is_bf16 = contiguous.dtype == torch.bfloat16
    return (contiguous.view(torch.uint16) if is_bf16 else contiguous).numpy()
