import numpy as np
import pytest
import torch

from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.marl.actor_critic import ActorCritic, NetworkConfig


@pytest.fixture(scope="session")
def env_config():
    return PredatorPreyConfig(predators=4, prey=60, toxins=30, episode_steps=30)


@pytest.fixture(scope="session")
def network_config():
    return NetworkConfig(hidden=8, message=5, attention=3, recurrent=4, head=(6,))


@pytest.fixture(scope="session")
def make_network(network_config):
    """Builds a network for four agents, with noise added so that no parameter is near zero."""

    def make(method="armi", shared=True):
        torch.manual_seed(0)
        network = ActorCritic(network_config.replace(method=method, shared=shared), 4, 98, 4)
        for parameter in network.parameters():
            parameter.data += 0.3 * torch.randn_like(parameter)
        return network

    return make


@pytest.fixture(scope="session")
def make_frozen_network(make_network):
    return lambda *args, **kwargs: make_network(*args, **kwargs).eval().requires_grad_(False)


@pytest.fixture(scope="session")
def observations():
    """(4 agents, 3 envs, 98)"""
    return np.random.default_rng(0).random((4, 3, 98), np.float32) ** 8
