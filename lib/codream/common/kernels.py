"""Fused numba kernels for the elementwise operations between a network's matrix products.

They share one file because numba's cache does not detect an edit to a callee in another file.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import overload

_f32 = np.float32
_ONE, _TWO = _f32(1), _f32(2)

_kernel = njit(cache=True, error_model="numpy", fastmath={"contract"})
# LLVM inlines these. With numba's own `inline="always"`, a kernel takes far longer to compile.
_inline = njit(forceinline=True, error_model="numpy", fastmath={"contract"})


def _to_float32(element: Any) -> Any:
    """Convert an `element` inside a kernel. numpy lacks bfloat16, so uint16 holds its bits."""


@overload(_to_float32, strict=False)
def _overload_to_float32(element: Any) -> Any:
    if element == types.uint16:
        return lambda element: np.uint32(element << 16).view(np.float32)
    return lambda element: element


@_inline
def _sigmoid(x: _f32) -> _f32:
    """Approximate the sigmoid to 1e-6 with arithmetic only, because `exp` does not vectorise."""
    y = min(max(x, _f32(-16)), _f32(16)) * _f32(-1 / 16)
    # The Taylor series of expm1(y), followed by four doublings of its argument.
    e = _f32(1 / 120) + y * (_f32(1 / 720) + y * _f32(1 / 5040))
    e = y + y * y * (_f32(1 / 2) + y * (_f32(1 / 6) + y * (_f32(1 / 24) + y * e)))
    for _ in range(4):
        e = e * (e + _TWO)
    return _ONE / (_TWO + e)


@_inline
def _tanh(x: _f32) -> _f32:
    return _TWO * _sigmoid(_TWO * x) - _ONE


@_kernel
def lstm_step(gates: np.ndarray, cells: np.ndarray, inputs: np.ndarray, step: int) -> None:
    """Activate `gates[step]` in place. Write c to `cells[step + 1]` and h to `inputs[step + 1]`.

    Each array is (steps, LSTMs, ...). The last values of an LSTM's input are its hidden state h.
    """
    for lstm in range(cells.shape[1]):
        input_gate, forget_gate, cell_gate, output_gate = _split_gates(gates[step, lstm])
        cell, next_cell = cells[step, lstm].reshape(-1), cells[step + 1, lstm].reshape(-1)
        hidden = inputs[step + 1, lstm].reshape(-1)[-len(next_cell) :]
        for gate in (input_gate, forget_gate, output_gate):
            for i in range(len(gate)):
                gate[i] = _sigmoid(gate[i])
        for i in range(len(cell_gate)):
            cell_gate[i] = _tanh(cell_gate[i])
        for i in range(len(next_cell)):
            next_cell[i] = forget_gate[i] * cell[i] + input_gate[i] * cell_gate[i]
        for i in range(len(next_cell)):
            hidden[i] = output_gate[i] * _tanh(next_cell[i])


@_kernel
def lstm_step_backward(
    gates: np.ndarray,
    cells: np.ndarray,
    d_inputs: np.ndarray,
    d_cells: np.ndarray,
    d_gates: np.ndarray,
    step: int,
) -> None:
    """Backpropagate through `lstm_step`, from `d_inputs[step + 1]` to `d_gates[step]`.

    `d_cells` holds the gradient of c after the step on entry, and of c before the step on return.
    """
    for lstm in range(cells.shape[1]):
        input_gate, forget_gate, cell_gate, output_gate = _split_gates(gates[step, lstm])
        d_input_gate, d_forget_gate, d_cell_gate, d_output_gate = _split_gates(d_gates[step, lstm])
        cell, next_cell = cells[step, lstm].reshape(-1), cells[step + 1, lstm].reshape(-1)
        d_hidden = d_inputs[step + 1, lstm].reshape(-1)[-len(next_cell) :]
        d_cell = d_cells[lstm].reshape(-1)
        for i in range(len(next_cell)):
            tanh_cell = _tanh(next_cell[i])
            d_output_gate[i] = d_hidden[i] * tanh_cell * output_gate[i] * (_ONE - output_gate[i])
            d_cell[i] += d_hidden[i] * output_gate[i] * (_ONE - tanh_cell * tanh_cell)
        for i in range(len(next_cell)):
            d_input_gate[i] = d_cell[i] * cell_gate[i] * input_gate[i] * (_ONE - input_gate[i])
            d_cell_gate[i] = d_cell[i] * input_gate[i] * (_ONE - cell_gate[i] * cell_gate[i])
        for i in range(len(next_cell)):
            d_cell[i] *= forget_gate[i]
            d_forget_gate[i] = d_cell[i] * cell[i] * (_ONE - forget_gate[i])


@njit(inline="always")
def _split_gates(gates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return flat views of the input, forget, cell and output gates."""
    flat = gates.reshape(4, -1)
    return flat[0], flat[1], flat[2], flat[3]


@_kernel
def lstm_cell(gates: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the next h and c for pre-activation `gates`, (batch, 4 x hidden) in torch's order."""
    hidden, next_cells = np.empty_like(cells), np.empty_like(cells)
    logits = gates.reshape(len(cells), 4, cells.shape[1])
    for row in range(len(cells)):
        for i in range(cells.shape[1]):
            input_gate = _sigmoid(_to_float32(logits[row, 0, i]))
            increment = input_gate * _tanh(_to_float32(logits[row, 2, i]))
            forget_gate = _sigmoid(_to_float32(logits[row, 1, i]))
            next_cells[row, i] = forget_gate * cells[row, i] + increment
        for i in range(cells.shape[1]):
            output_gate = _sigmoid(_to_float32(logits[row, 3, i]))
            hidden[row, i] = output_gate * _tanh(next_cells[row, i])
    return hidden, next_cells


@_kernel
def lstm_cell_backward(
    gates: np.ndarray, cells: np.ndarray, d_hidden: np.ndarray, d_next_cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradients of the `gates` and `cells` of `lstm_cell`, from those of its outputs."""
    row_count, hidden_dim = cells.shape
    logits = gates.reshape(row_count, 4, hidden_dim)
    d_logits, d_cells = np.empty((row_count, 4, hidden_dim), np.float32), np.empty_like(cells)
    activations = np.empty((4, hidden_dim), np.float32)
    input_gate, forget_gate = activations[0], activations[1]
    cell_gate, output_gate = activations[2], activations[3]
    for row in range(row_count):
        for gate in (0, 1, 3):
            for i in range(hidden_dim):
                activations[gate, i] = _sigmoid(_to_float32(logits[row, gate, i]))
        for i in range(hidden_dim):
            cell_gate[i] = _tanh(_to_float32(logits[row, 2, i]))
        for i in range(hidden_dim):
            tanh_cell = _tanh(forget_gate[i] * cells[row, i] + input_gate[i] * cell_gate[i])
            d_tanh_cell = d_hidden[row, i] * output_gate[i]
            d_logits[row, 3, i] = d_tanh_cell * tanh_cell * (_ONE - output_gate[i])
            d_cells[row, i] = d_next_cells[row, i] + d_tanh_cell * (_ONE - tanh_cell * tanh_cell)
        for i in range(hidden_dim):
            d_logits[row, 0, i] = (
                d_cells[row, i] * cell_gate[i] * input_gate[i] * (_ONE - input_gate[i])
            )
            d_logits[row, 2, i] = (
                d_cells[row, i] * input_gate[i] * (_ONE - cell_gate[i] * cell_gate[i])
            )
        for i in range(hidden_dim):
            d_cells[row, i] *= forget_gate[i]
            d_logits[row, 1, i] = d_cells[row, i] * cells[row, i] * (_ONE - forget_gate[i])
    return d_logits.reshape(row_count, 4 * hidden_dim), d_cells


@njit(cache=True, fastmath={"contract", "reassoc"})  # vectorising the sum reorders its terms
def indexed_linear(weights: np.ndarray, indices: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Apply the linear layer `weights[indices[row]]` to each row of `inputs`.

    `weights` is (layers, output_dim, input_dim + 1), and its last column is the bias.
    """
    outputs = np.empty((len(inputs), weights.shape[1]), np.float32)
    for row in range(len(inputs)):
        layer = np.uint64(indices[row])
        for output in range(weights.shape[1]):
            total = weights[layer, output, inputs.shape[1]]
            for column in range(inputs.shape[1]):
                total += weights[layer, output, column] * _to_float32(inputs[row, column])
            outputs[row, output] = total
    return outputs


@_kernel
def select_components(mixture: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and log std, each (batch, dim), of the argmax of the logits plus `noise`.

    `mixture` is (batch, 3, components, dim): the logits, the means and the log stds.
    `noise` is (batch, components, dim).
    """
    row_count, _, component_count, dim = mixture.shape
    means, log_stds = np.empty((row_count, dim), _f32), np.empty((row_count, dim), _f32)
    for row in range(row_count):
        for column in range(dim):
            best, best_score = np.uint64(0), np.float32(-np.inf)
            for index in range(component_count):
                score = _to_float32(mixture[row, 0, index, column]) + noise[row, index, column]
                best = np.uint64(index) if score > best_score else best
                best_score = max(best_score, score)
            means[row, column] = _to_float32(mixture[row, 1, best, column])
            log_stds[row, column] = _to_float32(mixture[row, 2, best, column])
    return means, log_stds
