"""An aggregator: the controller reads each feature's minimum and maximum over the members.

Copy this file to the root of a workspace, and add to its params.yaml:

    plugins: [min_max_aggregator]
    tasks:
      main:
        controller: {aggregator: min_max}
        dream: {hosting: turns}
"""

import torch
from torch import Tensor

import codream


@codream.register("aggregator", "min_max")
class MinMax:
    """Its output is twice as long as one member's features, whatever the size of the group."""

    def combine(self, features: Tensor) -> Tensor:
        """Map `features`, (members, ..., features), to (..., 2 * features)."""
        return torch.cat([features.amin(0), features.amax(0)], dim=-1)
