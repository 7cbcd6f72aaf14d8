"""The critic of the actor-critic learner, and the returns that it is trained on."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from codream.world_model.models.base import build_mlp

STATISTICS_RATE = 0.1
"""The weight of one batch in the running mean and variance of the returns."""
MIN_RELATIVE_STD = 0.01
"""The least `std`, as a fraction of `mean`. The first returns can be all equal."""


class Critic(nn.Module):
    """Predicts the discounted return in standardized units, so that any reward scale works.

    The method is from "Learning values across many orders of magnitude".
    """

    def __init__(self, feature_dim: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = build_mlp([feature_dim, *widths, 1])
        for parameter in self.layers[-1].parameters():
            parameter.detach().zero_()
        self.mean, self.std, self.batch_count = 0.0, 1.0, 0

    def forward(self, features: Tensor) -> Tensor:
        """Return the standardized values, (...), of `features`: (..., features)."""
        values: Tensor = self.layers(features)
        return values.squeeze(-1).float()

    @torch.no_grad()
    def update_statistics(self, returns: Tensor) -> None:
        """Move `mean` and `std` towards those of `returns`, and keep every predicted value."""
        self.batch_count += 1
        rate = max(STATISTICS_RATE, 1 / self.batch_count)
        deviations = returns.double() - self.mean
        mean = self.mean + rate * deviations.mean().item()
        std = ((1 - rate) * self.std**2 + rate * deviations.square().mean().item()) ** 0.5
        std = max(std, MIN_RELATIVE_STD * abs(mean)) or self.std
        weight, bias = self.layers[-1].parameters()
        weight.mul_(self.std / std)
        bias.mul_(self.std / std).add_((self.mean - mean) / std)
        self.mean, self.std = mean, std


def compute_constant_value(rewards: Tensor, weights: Tensor, discount: float) -> float:
    """Return the one value for all states at which the mean temporal-difference error is zero.

    `weights`, (steps + 1, batch), are the probabilities of reaching each step.
    """
    return (rewards.sum() / (weights[:-1] - discount * weights[1:]).sum()).item()


def compute_lambda_returns(
    rewards: Tensor, values: Tensor, discount: float, return_lambda: float
) -> Tensor:
    """Return the lambda-return of each step, (steps, batch), from `values`: (steps + 1, batch).

    `rewards`, `values` and the result are weighted by the probability of reaching their step.
    """
    increments = rewards + discount * (1 - return_lambda) * values[1:]
    returns = [values[-1]]
    for increment in increments.flip(0):
        returns.append(increment.add(returns[-1], alpha=discount * return_lambda))
    return torch.stack(returns[:0:-1])
