import sys

import gymnasium
import numpy as np
import pytest
import yaml

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.config.env_params import format_env_params
from codream.envs.base import ParamsEnvConfig, StoredEnvConfig


def make_config(environment="ALE/Pong-v5", **values):
    return parse_config(ParamsEnvConfig, {"environment": environment, **values}, "game")


def test_simulator_matches_emulator_driven_frame_by_frame():
    config = make_config("ALE/Breakout-v5")
    stock = gymnasium.make("ale_py:ALE/Breakout-v5", frameskip=1, repeat_action_probability=0.0)
    rng, lives = np.random.default_rng(0), []
    with stock, config.make_simulator() as simulator:
        simulator.reset(3)
        stock.reset(seed=3)
        for _ in range(stock.np_random.integers(1, 31)):
            frame, *_ = stock.step(0)
        assert np.array_equal(simulator.observe(), frame)
        while True:
            action = rng.integers(4)
            frames, rewards, terminations, _, infos = zip(
                *(stock.step(action) for _ in range(4)), strict=True
            )
            assert simulator.step(action) == (sum(rewards), any(terminations), False)
            lives.append(infos[-1]["lives"])
            if any(terminations):
                break
            assert np.array_equal(simulator.observe(), np.maximum(*frames[2:]))
        assert simulator.env_step_count == len(lives)
    assert set(lives) == {5, 4, 3, 2, 1, 0}


def test_documented_environment_matches_simulator():
    env = gymnasium.make("codream.envs:Atari100k-v0", game="Pong")
    with env, make_config().make_simulator() as simulator:
        simulator.reset(5)
        env.reset(seed=5)
        for action in np.random.default_rng(0).integers(6, size=40):
            simulator.step(action)
            assert np.array_equal(env.step(action)[0], simulator.observe())


@pytest.mark.parametrize("pixels", [False, True])
def test_config_follows_protocol(pixels):
    config = make_config(pixels=pixels)
    assert (config.name, config.action_dim, config.action_repeat) == ("atari", 6, 1)
    assert (config.max_episode_steps, config.render_fps) == (27_000, 15)
    assert config.spaces.frame_shape == (210, 160, 3)
    assert "ale-py" in config.simulator_packages
    assert parse_config(StoredEnvConfig, config.model_dump(), "game") == config


def test_id_with_module_selects_stock_environment():
    assert make_config("ale_py:ALE/Pong-v5").name == "gymnasium"


def test_init_budget_is_100k_steps_with_random_episodes():
    params = yaml.safe_load(format_env_params("ALE/Pong-v5", pixels=False))
    collect, online = params["tasks"]["main"]["collect"], params["policies"]["main"]["online"]
    assert collect["rollouts"] * collect["decisions"] + online["env_steps"] == 100_000


def test_missing_package_is_reported(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(CodreamError, match="install it with `pip install ale-py`"):
        make_config("ALE/Boxing-v5")


@pytest.mark.parametrize(
    ("environment", "message"),
    [("ALE/Pongg-v5", "Did you mean: `Pong`"), ("ALE/Pong", "an id such as ALE/Pong-v5")],
)
def test_unknown_game_is_rejected(environment, message):
    with pytest.raises(CodreamError, match=message):
        make_config(environment)
