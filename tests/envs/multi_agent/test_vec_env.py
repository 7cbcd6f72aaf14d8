import pickle

import numpy as np
import pytest
from mpe2 import simple_speaker_listener_v4

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.envs.multi_agent.base import ParamsMultiAgentEnvConfig
from codream.marl.a3c import A3CConfig, train_a3c
from codream.marl.actor_critic import NetworkConfig
from codream.marl.evaluation import evaluate_random_team, evaluate_team
from codream.marl.policy import TeamPolicy

SPEAKER_LISTENER = "mpe2.simple_speaker_listener_v4:parallel_env"
"""Its two agents have different observation and action spaces."""


def make_config(environment, episode_steps=6, **arguments):
    values = {"environment": environment, "arguments": arguments, "episode_steps": episode_steps}
    return parse_config(ParamsMultiAgentEnvConfig, values, "params.yaml")


def test_vec_env_matches_stock_env_across_pickling_and_then_returns_zeros():
    vec_env = make_config(SPEAKER_LISTENER, max_cycles=4).make_vec_env([7, 8])
    stock = simple_speaker_listener_v4.parallel_env(max_cycles=4)
    observations, _ = stock.reset(seed=8)
    for action in (4, 1, 3, 0):
        expected = [
            [*observations["speaker_0"], *[0] * 8, 1, 0],
            [*observations["listener_0"], 0, 1],
        ]
        np.testing.assert_array_equal(vec_env.observe()[:, 1], expected)
        observations, rewards, *_ = stock.step({"speaker_0": action % 3, "listener_0": action})
        result = vec_env.step(np.full((2, 2), action))
        assert result.rewards[:, 1] == pytest.approx([*rewards.values()])
        vec_env = pickle.loads(pickle.dumps(vec_env))
    assert vec_env.step_count == 4
    assert not vec_env.observe().any()
    assert not vec_env.step(np.zeros((2, 2), int)).rewards.any()


@pytest.mark.parametrize(
    ("environment", "arguments", "message"),
    [
        (
            SPEAKER_LISTENER,
            {"continuous_actions": True},
            r"action space of speaker_0 is Box\(0.0, 1.0, \(3,\)",
        ),
        ("mpe2.simple_v3:env", {}, "turn-based"),
        ("mpe2.nothing:parallel_env", {}, "cannot make mpe2.nothing"),
        (None, {}, "environment should be the import path of a function, not None"),
    ],
)
def test_unsupported_environment_is_rejected(environment, arguments, message):
    with pytest.raises(CodreamError, match=message):
        make_config(environment, **arguments)


def test_trained_team_beats_random_and_accepts_stock_observations(tmp_path):
    config = make_config("mpe2.simple_v3:parallel_env", 25)
    network_config = NetworkConfig(hidden=32, head=[32])
    a3c_config = A3CConfig(epochs=4, epoch_steps=5000, arenas=10, gae=0.9)
    network = train_a3c(config, network_config, a3c_config, seed=0).network
    seeds = range(30)
    random_return = evaluate_random_team(config, seeds).returns.mean()
    assert evaluate_team(network, config, seeds).returns.mean() > random_return / 2
    TeamPolicy(network, config, 0).save(tmp_path / "team.safetensors")
    policy = TeamPolicy.load(tmp_path / "team.safetensors")
    assert policy.act({"agent_0": np.zeros(4, np.float32)})["agent_0"] in range(5)
    with pytest.raises(CodreamError, match=r"agent_0 has shape \(5,\); expected \(4,\)"):
        policy.act({"agent_0": np.zeros(5)})
