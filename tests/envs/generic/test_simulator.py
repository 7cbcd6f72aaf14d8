import gymnasium
import numpy as np
import pytest

from codream.common.config import parse_config
from codream.envs.base import ParamsEnvConfig


def test_simulator_matches_stock_env_until_step_limit():
    values = {"environment": "Pendulum-v1", "action_repeat": 2, "step_limit": 9, "pixels": True}
    stock = gymnasium.make("Pendulum-v1", render_mode="rgb_array")
    stock.reset(seed=3)
    action = np.float32([1.0])
    with parse_config(ParamsEnvConfig, values, "params.yaml").make_simulator() as simulator:
        simulator.reset(3)
        rewards, _, truncations = zip(*(simulator.step(action) for _ in range(5)), strict=True)
        assert sum(rewards) == pytest.approx(sum(stock.step(action)[1] for _ in range(9)))
        assert list(truncations) == [False] * 4 + [True]
        np.testing.assert_array_equal(simulator.observe(), stock.render())
