"""The advantage actor-critic loss of one unroll."""

import numpy as np
import torch
from pydantic import StrictBool
from torch import Tensor

from codream.common.config import BaseConfig, Fraction, NonNegative


class LossConfig(BaseConfig):
    """The coefficients of the actor-critic loss."""

    discount: Fraction = 0.94
    """Discount factor (gamma) per step. Values nearer to 1 give later rewards more weight."""
    gae: Fraction = 0.6
    """Lambda of generalized advantage estimation. Lower values trade variance for bias, and 1
    gives A3C's plain n-step return."""
    normalise: StrictBool = True
    """Whether the actor's advantages are normalized to zero mean and unit standard deviation in
    each update."""
    entropy: NonNegative = 0.06
    """Coefficient of the entropy bonus in the loss. Higher values keep the policy more random."""
    value_weight: NonNegative = 2.0
    """Coefficient of the critic's squared error in the loss, relative to the policy loss."""


def compute_gae(
    rewards: np.ndarray, values: np.ndarray, discount: float, gae_lambda: float
) -> np.ndarray:
    """Return the advantages of `rewards`, (steps, ...). `values` has one more step to bootstrap."""
    advantages: np.ndarray = rewards + discount * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += discount * gae_lambda * advantages[step + 1]
    return advantages


def compute_loss(
    logits: Tensor, values: Tensor, actions: np.ndarray, rewards: np.ndarray, config: LossConfig
) -> Tensor:
    """Return the actor-critic loss, averaged over steps, agents and environments.

    Args:
        logits: (steps, agents, batch, actions)
        values: (steps + 1, agents, batch). The last step always bootstraps, because an episode
            ends only by truncation.
        actions: (steps, agents, batch)
        rewards: (steps, agents, batch)
        config: The coefficients.
    """
    advantages = compute_gae(rewards, values.detach().numpy(), config.discount, config.gae)
    value_errors = values[:-1].detach() + torch.from_numpy(advantages) - values[:-1]
    if config.normalise:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    # A softmax over a short axis is fast only if that axis is not the last.
    log_probs = logits.movedim(-1, 0).contiguous().log_softmax(0)
    action_log_probs = log_probs.gather(0, torch.from_numpy(actions)[None])[0]
    entropy = -(log_probs.exp() * log_probs).sum(0)
    actor_objective = action_log_probs * torch.from_numpy(advantages) + config.entropy * entropy
    return (config.value_weight * value_errors * value_errors - actor_objective).mean()
