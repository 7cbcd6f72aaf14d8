"""The settings of a dream."""

from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from codream.common.config import BaseConfig, Count, Fraction, NonNegative, Number, Positive

Hosts = tuple[int, ...]
"""The indices of the members whose models generate a dream. The other members are guests."""


class DreamConfig(BaseConfig):
    """The dynamics and the rewards of a dream, and how many dreams evaluate a controller."""

    hosting: Literal["turns", "together", "alone", "apart"] = "apart"
    """Which members generate a dream. `turns` is the paper's Algorithm 1. With `together`, each
    member predicts its own latent, corrected by the coupling network. `alone` is the paper's
    "Joint": turns without guests, T or A. `apart` trains an ensemble, each member on its own."""
    rollouts: Annotated[Count, Field(le=4096)] = 32
    """Number of dreams that evaluate each controller, divided equally between the turns."""
    horizon: Annotated[Count, Field(le=10_000)] = 80
    """Number of steps in a dream. Long dreams drift to the easy states that M prefers, and short
    ones stay close to recorded states."""
    temperature: Positive = 1.0
    """Sampling temperature of M. It divides the mixture's logits and multiplies its variances."""
    reward_cap: Number | None = None
    """Upper bound on the predicted reward per step. Without it, short dreams favour speeds at which
    the car leaves the track."""
    cap_softness: NonNegative = 0.0
    """Width, in units of reward, of the softplus that smooths the cap. A hard cap gives no gradient
    above it."""
    shortfall_penalty: NonNegative = 0.0
    """Coefficient of a penalty on the squared shortfall from `reward_cap`. It prices a mistake that
    is short in a dream but ruins a real episode."""
    min_continue_probability: Annotated[Fraction, Field(lt=1)] | None = 0.05
    """Where M predicts termination, each reward is weighted by the probability that the episode has
    continued, and a dream ends once that is below this value. With None, termination is sampled,
    which is far noisier."""

    def get_turns(self, member_count: int) -> list[Hosts]:
        """Return the hosts of each turn."""
        indices = tuple(range(member_count))
        return [indices] if self.hosting == "together" else [(index,) for index in indices]

    def count_sharing_turns(self, member_count: int) -> int:
        """Return the number of turns between which `rollouts` is divided."""
        return 1 if self.hosting == "apart" else len(self.get_turns(member_count))

    def compute_weights(self, continue_probs: Tensor) -> Tensor:
        """Return the weights of the next rewards: 0 or 1 where termination is sampled."""
        return continue_probs.ceil() if self.min_continue_probability is None else continue_probs

    def shape_rewards(self, rewards: Tensor) -> Tensor:
        """Apply the reward cap and the shortfall penalty to predicted `rewards`."""
        if self.reward_cap is None:
            return rewards
        gap = self.reward_cap - rewards
        shortfall = softplus(gap, 1 / self.cap_softness) if self.cap_softness else gap.relu()
        return self.reward_cap - shortfall * (1 + self.shortfall_penalty * shortfall)
