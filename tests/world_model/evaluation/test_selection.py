import pytest
import torch

from codream.world_model.evaluation.selection import select_best_policy


@pytest.fixture
def policies(make_vector_run):
    """In the corridor, one leaves at once for a reward of 1, and the other earns 10 in 6 steps."""
    game = {"environment": "tests.world_model.vector_envs:Corridor-v0", "step_limit": 6}
    run = make_vector_run(game, policy={"controller": {"hidden": []}})
    group = run.load_group()
    controllers = torch.zeros(2, 2, 7 + group.members[0].memory.hidden_dim + 1)
    controllers[:, :, -1] = torch.eye(2)
    return [run.trainer.make_policy(group, x.flatten(), 0) for x in controllers]


def test_select_best_policy(policies):
    worse, better = policies
    assert select_best_policy([worse, better, worse], 25) == (1, 23)
    assert select_best_policy([better, better, worse], 1000)[0] == 1
    assert select_best_policy([better, worse], 0) == (1, 0)
    assert select_best_policy([worse], 1000) == (0, 0)
