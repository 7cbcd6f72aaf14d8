from itertools import permutations

import pytest
import torch

from codream.common.registry import get_component


@pytest.mark.parametrize(
    ("name", "reduce"), [("sum", torch.sum), ("mean", torch.mean), ("Largest", torch.amax)]
)
def test_combine_is_permutation_invariant_and_preserves_shape(name, reduce):
    aggregator, features = get_component("aggregator", name)(), torch.randn(3, 4, 5)
    for permuted in permutations(features):
        torch.testing.assert_close(aggregator.combine(torch.stack(permuted)), reduce(features, 0))
