"""A: the built-in aggregators, which combine the members' features into the controller's input.

Each one's `combine` maps (members, ..., features) to (..., output features).
"""

from torch import Tensor


class Sum:
    """The paper's A. It adds axes that have a different meaning for each member."""

    def combine(self, features: Tensor) -> Tensor:
        """Return the sum over members."""
        return features.sum(0)


class Mean:
    """The sum, at the scale of a single member."""

    def combine(self, features: Tensor) -> Tensor:
        """Return the mean over members."""
        return features.sum(0) / len(features)


class Max:
    """The element-wise maximum."""

    def combine(self, features: Tensor) -> Tensor:
        """Return each feature's largest value over members."""
        return features.amax(0)


class AlignedSum:
    """Each member has its own weights in C's first layer, which sums them in one space."""

    def combine(self, features: Tensor) -> Tensor:
        """Return the members' features, concatenated."""
        return features.movedim(0, -2).flatten(-2)


class Vote(AlignedSum):
    """Each member has a whole C of its own, and their outputs are averaged."""

    is_vote = True
