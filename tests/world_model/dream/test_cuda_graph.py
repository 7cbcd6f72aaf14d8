from functools import partial

import pytest
import torch

from codream.world_model.dream.cuda_graph import wrap_cuda_graph


def sample_returns(function, controllers):
    return torch.stack([function(controllers, torch.manual_seed(seed)).cpu() for seed in range(30)])


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("task_name", "hosting"),
    [("car_task", "together"), ("car_task", "turns"), ("doom_task", "turns")],
)
def test_cuda_graph_returns_match_cpu_distribution(request, make_dream, task_name, hosting):
    dream = make_dream(request.getfixturevalue(task_name), 2, hosting=hosting, rollouts=256)
    hosts, cuda_dream = dream.turns[0], dream.to(torch.device("cuda"))
    replay_graph = wrap_cuda_graph(partial(cuda_dream.compute_turn_returns, hosts))
    for count in (4, 4, 3):
        controllers = torch.randn(count, dream.spec.parameter_count) * torch.arange(count)[:, None]
        cpu_returns = sample_returns(partial(dream.compute_turn_returns, hosts), controllers)
        gpu_returns = sample_returns(replay_graph, controllers.cuda())
        assert torch.equal(gpu_returns, sample_returns(replay_graph, controllers.cuda()))
        assert len(gpu_returns[:, 0].unique()) == 30
        differences = [x[:, 1:] - x[:, :1] for x in (gpu_returns, cpu_returns)]
        for actual, expected in ((gpu_returns, cpu_returns), differences):
            assert ((actual.mean(0) - expected.mean(0)).abs() < expected.std(0)).all()
