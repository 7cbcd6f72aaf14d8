"""The distribution of a stochastic actor, as noise that is added to the controller's logits.

Without the noise, the same controller takes its most likely action.
"""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from codream.envs.base import EnvConfig


class ActionDistribution(nn.Module, ABC):
    """Every tensor in its methods is (batch, action_dim), and every result is (batch)."""

    output_scale = 1.0
    """The factor from the actor's logits to those of the controller, which `tanh` is applied to."""

    @abstractmethod
    def sample_noise(self, count: int) -> Tensor:
        """Return noise for `count` rows of logits, (count, action_dim), on the CPU."""

    def sample_controller_noise(self, count: int) -> Tensor:
        """Return the same noise at the scale of the controller's logits."""
        return self.sample_noise(count) * self.output_scale

    @abstractmethod
    def evaluate(self, logits: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log probability of `samples`, which are noisy logits, and the entropy."""


class Categorical(ActionDistribution):
    """A softmax for each one-hot block, sampled as the argmax of the logits plus Gumbel noise."""

    output_scale = 1 / 16  # `tanh` would round two large logits to the same value

    def __init__(self, sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.sizes = list(sizes)

    def sample_noise(self, count: int) -> Tensor:
        """Return Gumbel noise."""
        return -(-torch.rand(count, sum(self.sizes)).log()).log()

    def evaluate(self, logits: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log probability and the entropy, each summed over the blocks."""
        log_prob, entropy = logits.new_zeros(2, len(logits))
        # With the short axis first, every operation vectorizes along the batch.
        blocks = (x.T.contiguous().split(self.sizes) for x in (logits, samples))
        for block, block_samples in zip(*blocks, strict=True):
            log_probs = block.log_softmax(0)
            choices = block_samples.max(0, keepdim=True).indices
            log_prob = log_prob + log_probs.gather(0, choices)[0]
            entropy = entropy - (log_probs.exp() * log_probs).sum(0)
        return log_prob, entropy


class SquashedGaussian(ActionDistribution):
    """A Gaussian before `tanh`, with a learned standard deviation for each action dimension."""

    def __init__(self, action_dim: int) -> None:
        super().__init__()
        self.log_std = nn.Parameter(torch.full((action_dim,), math.log(0.7)))

    def sample_noise(self, count: int) -> Tensor:
        """Return Gaussian noise."""
        return torch.randn(count, len(self.log_std)) * self.log_std.detach().cpu().exp()

    def evaluate(self, logits: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log density and the entropy, each up to a constant.

        The entropy is that after `tanh`, so it also keeps the logits from saturating.
        """
        std = self.log_std.exp()
        distance = (samples - logits) / std
        log_prob = -(distance.square() / 2 + self.log_std).sum(1)
        magnitude = torch.addcmul(logits, distance.detach(), std).abs()
        log_slope = -2 * (magnitude + (-2 * magnitude).exp().log1p())
        return log_prob, (self.log_std + log_slope).sum(1)


def make_action_distribution(env_config: EnvConfig) -> ActionDistribution:
    """Return the initial distribution for the actions of `env_config`."""
    sizes = env_config.categorical_sizes
    return Categorical(sizes) if sizes else SquashedGaussian(env_config.action_dim)
