"""What every built-in learner must do, in a dream whose optimal controller is known."""

import pytest
import torch
from torch import nn

from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.common.registry import get_component
from codream.world_model.dream.algorithm import SharedDream
from codream.world_model.dream.env import AgentWorldModel, InitialStates
from codream.world_model.models.aggregator import Mean
from codream.world_model.models.controller import ControllerSpec
from codream.world_model.models.mdn_rnn import GaussianMixture

BUDGETS = {
    "evolution": {"population": 12, "generations": 80, "sigma": 0.3},
    "gradient": {"steps": 80, "learning_rate": 0.2, "action_penalty": 0, "weight_decay": 0},
}


class IntegratorDynamics(nn.Module):
    """A stub of M that adds the action to a one-dimensional latent."""

    def get_initial_state(self, batch_size):
        return torch.zeros(batch_size, 1), torch.zeros(batch_size, 1)

    def step(self, latents, actions, state, is_first):
        return actions, state[1]

    def predict(self, latents, actions, hidden):
        return GaussianMixture(latents + hidden, torch.zeros(len(hidden), 3, 1, 1)), None, None

    def clip_latents(self, latents):
        return latents

    def sample_noise(self, batch_size, generator):
        return torch.zeros(batch_size, 1, 1), torch.randn(batch_size, 1, generator=generator) / 1000


class QuadraticReward(nn.Module):
    """A stub of R that penalizes the squared distance from `target`."""

    window = 1

    def __init__(self, target):
        super().__init__()
        self.target = target

    def forward(self, windows):
        return -((windows[:, -1, 0] - self.target) ** 2)


def make_integrator_dream(task, *targets):
    initial_states = InitialStates(torch.linspace(-0.3, 0.3, 9).view(9, 1, 1), torch.zeros(9, 0, 1))
    translators = dict.fromkeys(range(len(targets)), nn.Identity())
    members = [
        AgentWorldModel(IntegratorDynamics(), QuadraticReward(target), initial_states, translators)
        for target in targets
    ]
    controller_config = task.controller.replace(aggregator="mean", hidden=[])
    spec = ControllerSpec(task.game, controller_config, Mean(), layer_shapes=((1, 3),))
    config = task.dream.replace(hosting="turns", rollouts=8, horizon=4, reward_cap=None)
    return SharedDream(members, None, spec, config)


@pytest.fixture(params=BUDGETS)
def learner(request, car_task):
    learner_class = get_component("learner", request.param)
    values = car_task.learner_sections[request.param] | BUDGETS[request.param]
    return learner_class(learner_class.config_class(**values))


def test_train_maximizes_mean_return_over_hosts(car_task, learner):
    dream = make_integrator_dream(car_task, 0.0, 0.4)
    history = learner.train(dream, 0, Backend("fp32"))
    assert list(history.snapshots) == list(range(8, 81, 8))
    # The optimal fixed point is 0.2, at a distance of 0.2 from both targets.
    latent_weight, _, bias = history.controller.tolist()
    assert -bias / latent_weight == pytest.approx(0.2, abs=0.02)
    mean_return = dream.compute_returns(history.controller[None], seed=0).item()
    assert mean_return == pytest.approx(-4 * 0.2**2, abs=0.02)
    assert history.curve[-1]["mean"] > history.curve[0]["mean"]


def test_seed_determines_controller(car_task, learner):
    first, repeated, other = (
        learner.train(make_integrator_dream(car_task, 0.2), seed, Backend("fp32")).controller
        for seed in (0, 0, 1)
    )
    assert torch.equal(first, repeated)
    assert not torch.equal(first, other)


def test_train_raises_on_nan_return(car_task, learner):
    with pytest.raises(CodreamError, match=r"NaN in (generation|step) 1;"):
        learner.train(make_integrator_dream(car_task, torch.nan), 0, Backend("fp32"))
