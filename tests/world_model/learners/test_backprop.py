import pytest
import torch

from codream.common.device import Backend
from codream.world_model.learners.backprop import BackpropConfig, BackpropLearner


def test_output_layer_of_each_voter_starts_at_zero(make_dream, car_task):
    dream = make_dream(car_task, 2, "vote", (4,))
    learner = BackpropLearner(BackpropConfig(steps=1, learning_rate=1e-12))
    layers = dream.spec.split_layers(learner.train(dream, 0, Backend()).controller)
    assert [bool(layer.abs().max() < 1e-9) for layer in layers] == [False, True, False, True]


@pytest.mark.gpu
@pytest.mark.parametrize("network", ["mlp", "rnn"])
def test_train_on_gpu_is_deterministic_and_raises_cpu_return(make_dream, car_task, network):
    task = car_task.replace(rule=car_task.rule.replace(network=network))
    dream = make_dream(task, 2, "aligned", (4,), rollouts=256, reward_cap=None)
    for member in dream.members:
        member.reward_model.eval()
    learner = BackpropLearner(BackpropConfig(steps=50, action_penalty=0))
    controller, repeated = (
        learner.train(dream, 0, Backend("fp32", "cuda")).controller for _ in range(2)
    )
    assert torch.equal(controller, repeated)
    controllers = torch.cat([controller[None], torch.randn(8, len(controller)) / 3])
    trained_return, *random_returns = dream.compute_returns(controllers, seed=1)
    assert trained_return > max(random_returns)
