import numpy as np
import pytest

import codream
from codream.common.errors import CodreamError
from codream.common.registry import list_names
from codream.envs.predator_prey import parallel_env
from codream.marl.evaluation import evaluate_team
from codream.marl.policy import TeamPolicy


@pytest.fixture
def save_and_load_policy(make_network, env_config, tmp_path):
    def save_and_load(method="armi", shared=True):
        path = tmp_path / "team.safetensors"
        TeamPolicy(make_network(method, shared), env_config, 0).save(path)
        return codream.load_policy(path)

    return save_and_load


@pytest.mark.parametrize("method", list_names("communication"))
def test_loaded_policy_in_pettingzoo_env_matches_evaluation(
    save_and_load_policy, make_frozen_network, env_config, method
):
    policy = save_and_load_policy(method, shared=False)
    env = parallel_env(**env_config.model_dump(exclude={"name"}))
    observations, _ = env.reset(seed=7)
    policy.reset(seed=7)
    total_reward = collision_count = 0
    while env.agents:
        observations, rewards, _, _, infos = env.step(policy.act(observations))
        total_reward += sum(rewards.values())
        collision_count += sum(info["collisions"] for info in infos.values())
    stats = evaluate_team(make_frozen_network(method, shared=False), env_config, range(7, 8))
    assert collision_count > 0
    assert stats.returns[0] == total_reward / 4
    assert stats.statistics["collisions"][0] == collision_count / 4


def test_shared_policy_accepts_any_agent_count_and_key_order(save_and_load_policy):
    policy = save_and_load_policy()
    for agent_count in (1, 9):
        observations, _ = parallel_env(predators=agent_count).reset(seed=0)
        policy.reset(seed=0)
        actions = policy.act(observations)
        policy.reset(seed=0)
        assert policy.act(dict(reversed(observations.items()))) == actions
        assert set(actions) == set(observations)
        np.testing.assert_allclose(policy.attention().sum(1), agent_count > 1, atol=1e-6)


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        (np.zeros((96, 96, 3)), "takes a dict of observations"),
        ({"predator_4": np.zeros(98)}, "agent index 4 is out of range.* agents 0 to 3"),
        ({"agent_0": np.zeros(98)}, "'agent_0'"),
        ({"predator_0": np.zeros(99)}, "split_senses=False"),
    ],
)
def test_act_rejects_observations_from_other_env(save_and_load_policy, observations, message):
    with pytest.raises(CodreamError, match=message):
        save_and_load_policy(shared=False).act(observations)


def test_attention_before_act_raises(save_and_load_policy):
    with pytest.raises(CodreamError, match="call act first"):
        save_and_load_policy().attention()
