"""SOAP, which is AdamW in the eigenbasis of each layer's gradients, and its schedule.

The method is from "SOAP: Improving and Stabilizing Shampoo using Adam". It costs a few small matrix
products in each step, and reaches a given loss in far fewer steps.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw

BETAS = (0.9, 0.99)
EPSILON = 1e-8
BASIS_UPDATE_INTERVAL = 20
COVARIANCE_UPDATE_INTERVAL = 2
WARMUP_FRACTION = 0.03
_MIN_MOMENT_RATIO = (1 - BETAS[1]) * (1 - BETAS[0] ** 2 / BETAS[1]) / (1 - BETAS[0]) ** 2
"""For any gradients, Adam's second moment is at least this times its squared first moment."""


def get_lr_scale(step: int, total_steps: int) -> float:
    """Return the fraction of the peak learning rate: a linear warm-up, then a linear decay."""
    return min(step / (WARMUP_FRACTION * total_steps), (total_steps + 1 - step) / total_steps, 1.0)


class SOAP:
    """Preconditions each axis of a weight matrix whose length is at most `max_dim`.

    With a `max_dim` of 0, this is AdamW. Under autocast, the rotations run at its precision, which
    is that of the gradients; the moments and the bases stay in fp32.
    """

    def __init__(self, parameters: Iterable[Tensor], max_dim: int, weight_decay: float) -> None:
        self._states = [_ParameterState(parameter, max_dim) for parameter in parameters]
        self._weight_decay = weight_decay
        self._step_count = 0

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update every parameter from its gradient."""
        states = self._states
        gradients = [state.rotate_gradient(self._step_count) for state in states]
        # A preconditioned parameter takes its step from zero, which is then rotated back.
        targets = [
            torch.zeros_like(state.exp_avg)
            if state.bases
            else state.parameter.view_as(state.exp_avg)
            for state in states
        ]
        adamw(
            targets,
            gradients,
            exp_avgs=[state.exp_avg for state in states],
            exp_avg_sqs=[state.exp_avg_sq for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state.step_count for state in states],
            fused=True,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=learning_rate,
            weight_decay=self._weight_decay,
            eps=EPSILON,
            maximize=False,
        )
        for state, update in zip(states, targets, strict=True):
            if state.bases:
                state.parameter.mul_(1 - learning_rate * self._weight_decay)
                state.parameter.add_(state.rotate(update, inverse=True).view_as(state.parameter))
        self._step_count += 1


class _ParameterState:
    """One parameter, viewed as a matrix, with Adam's moments in its current basis."""

    def __init__(self, parameter: Tensor, max_dim: int) -> None:
        self.parameter = parameter
        self.exp_avg = parameter.new_zeros(parameter.shape).view(len(parameter), -1)
        self.exp_avg_sq = torch.zeros_like(self.exp_avg)
        self.step_count = parameter.new_zeros(())
        self.covariances = {
            axis: parameter.new_zeros(length, length)
            for axis, length in enumerate(self.exp_avg.shape)
            if parameter.dim() > 1 and length <= max_dim
        }
        self.bases: dict[int, Tensor] = {}

    def rotate_gradient(self, step: int) -> Tensor:
        assert self.parameter.grad is not None
        gradient = self.parameter.grad.reshape(self.exp_avg.shape)
        if step % COVARIANCE_UPDATE_INTERVAL == 0:
            for axis, covariance in self.covariances.items():
                rows = gradient.T if axis else gradient
                covariance.addmm_(rows, rows.T, beta=BETAS[1] ** COVARIANCE_UPDATE_INTERVAL)
        if step % BASIS_UPDATE_INTERVAL == 0 and self.covariances:
            with torch.autocast(gradient.device.type, enabled=False):
                self._update_bases()
        return self.rotate(gradient).contiguous()

    def rotate(self, matrix: Tensor, inverse: bool = False) -> Tensor:
        for axis, basis in self.bases.items():
            rotation = basis.T if inverse else basis
            matrix = matrix @ rotation if axis else rotation.T @ matrix
        return matrix.float()

    def _update_bases(self) -> None:
        """Run one power iteration, so that each basis vector keeps its entries of `exp_avg_sq`."""
        exp_avg = self.rotate(self.exp_avg, inverse=True)
        for axis, covariance in self.covariances.items():
            if axis in self.bases:
                product = covariance @ self.bases[axis]
                order = (product * self.bases[axis]).sum(0).argsort(descending=True, stable=True)
                self.exp_avg_sq = self.exp_avg_sq.index_select(axis, order)
                self.bases[axis] = torch.linalg.qr(product[:, order]).Q
            else:
                eigenvectors = torch.linalg.eigh(covariance.double()).eigenvectors
                self.bases[axis] = eigenvectors.flip(1).float()
        self.exp_avg = self.rotate(exp_avg).contiguous()
        # Momentum can rotate onto an axis that has had no gradient, where its step is unbounded.
        self.exp_avg_sq = self.exp_avg_sq.maximum(_MIN_MOMENT_RATIO * self.exp_avg.square())
