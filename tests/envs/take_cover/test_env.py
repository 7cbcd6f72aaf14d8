"""The take_cover environment and its simulator."""

import pickle
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import vizdoom
from gymnasium.utils.env_checker import check_env

from codream.common.errors import CodreamError
from codream.envs.take_cover.config import LEFT, NOOP, RIGHT, TakeCoverConfig

CONFIG = TakeCoverConfig(action_repeat=4)


@pytest.fixture(scope="module")
def env():
    with gymnasium.make("codream.envs:TakeCover-v0", render_mode="rgb_array") as env:
        yield env


@pytest.fixture(scope="module")
def simulator():
    with CONFIG.make_simulator() as simulator:
        yield simulator


def get_sweep_action(tic):
    return (LEFT, RIGHT)[(tic + 40) // 80 % 2]


def run_episode(env, seed):
    observations, is_done = [env.reset(seed=seed)[0]], False
    while not is_done:
        action = get_sweep_action(len(observations) - 1)
        observation, reward, terminated, truncated, _ = env.step(action)
        assert reward == 1
        observations.append(observation)
        is_done = terminated or truncated
    return np.array(observations)


@pytest.mark.filterwarnings("error")
def test_env_passes_gymnasium_checker(env):
    check_env(env.unwrapped)


def test_env_matches_stock_vizdoom_scenario(env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stock = vizdoom.DoomGame()
    stock.load_config(str(Path(vizdoom.scenarios_path, "take_cover.cfg")))
    stock.set_window_visible(False)
    stock.set_screen_resolution(vizdoom.ScreenResolution.RES_160X120)
    stock.init()
    with closing(stock):
        stock.set_seed(5)
        stock.new_episode()
        expected = []
        while not stock.is_episode_finished():
            expected.append(stock.get_state().screen_buffer.transpose(1, 2, 0))
            action = get_sweep_action(len(expected) - 1)
            stock.make_action([action == LEFT, action == RIGHT])
        assert stock.is_player_dead()
    np.testing.assert_array_equal(run_episode(env, 5)[:-1], expected)


def test_seed_determines_episode_regardless_of_history(env):
    first, other, repeated = (run_episode(env, seed) for seed in (1, 2, 1))
    with pickle.loads(pickle.dumps(env.unwrapped)) as unpickled:
        assert np.array_equal(first, repeated)
        assert np.array_equal(first, run_episode(unpickled, 1))
    assert not np.array_equal(first, other)


def test_step_rejects_ended_episode_and_invalid_action(env):
    run_episode(env, 0)
    with pytest.raises(CodreamError, match="call reset"):
        env.step(NOOP)
    env.reset(seed=0)
    with pytest.raises(CodreamError, match="0, 1 or 2, not 3"):
        env.step(3)


@pytest.mark.parametrize("seed", range(4))
def test_simulator_terminates_at_same_tic_as_env(env, simulator, seed):
    expected = run_episode(env, seed)
    for is_revivable in (True, False):
        simulator.reset(seed)
        if is_revivable:
            simulator.revive_player()
        terminated = False
        while not terminated:
            assert np.array_equal(simulator.observe(), expected[simulator.env_step_count])
            _, terminated, _ = simulator.step(get_sweep_action(simulator.env_step_count))
        assert 0 <= simulator.env_step_count - (len(expected) - 1) < (4 if is_revivable else 1)


def test_simulator_truncates_after_2100_tics():
    with TakeCoverConfig(action_repeat=41).make_simulator() as simulator:
        simulator.reset(0)
        simulator._game.send_game_command("god")
        results = [simulator.step(NOOP) for _ in range(52)]
    assert sum(reward for reward, _, _ in results) == 2100
    assert [flags for _, *flags in results[-2:]] == [[False, False], [False, True]]


def find_monster_columns(observation):
    """Return the frame columns with monsters, which are nearly black against the far wall."""
    return np.flatnonzero((observation[60:66].max(-1) < 20).any(0)) * 64 // 160


@pytest.mark.parametrize(("action", "expected_fraction"), [(-1, 0), (1, 1)])
def test_visible_fraction_matches_rendered_monsters(simulator, action, expected_fraction):
    simulator.reset(0)
    for _ in range(20):
        simulator.step(CONFIG.to_env_action(np.array([action])))
    positions = np.array([simulator.get_privileged_state()["places"]])
    left_half = np.arange(64) < 32
    left_fraction = CONFIG.compute_visible_fraction(positions, left_half)
    total_fraction = CONFIG.compute_visible_fraction(positions, np.ones(64, bool))
    assert left_fraction / total_fraction == pytest.approx(expected_fraction, abs=0.05)
    rendered_fraction = left_half[find_monster_columns(simulator.observe())].mean()
    assert rendered_fraction == pytest.approx(expected_fraction, abs=0.3)
