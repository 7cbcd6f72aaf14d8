"""Both CarRacing environments and the simulator, compared with the stock environment."""

import math
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from codream.envs.car_racing.config import CarRacingConfig
from codream.envs.car_racing.env import ExactCarRacing, FastCarRacing

FAST_ENV_ID = "codream.envs:FastCarRacing-v0"
CAR_REGION = np.s_[:, 66:78, 44:52]
DASHBOARD_REGION = np.s_[:, 84:]
STRAIGHT_ACTIONS = np.tile(np.float32([0, 0.2, 0]), (1000, 1))


def run_episode(env, seed, actions):
    """Return the observations, and each step's reward, terminated, truncated and info."""
    observations, results = [env.reset(seed=seed)[0]], []
    for action in actions:
        observation, reward, terminated, truncated, info = env.step(action)
        observations.append(observation)
        results.append((reward, terminated, truncated, info))
        if terminated or truncated:
            break
    return np.array(observations), results


def sample_actions(seed, step_count):
    actions = np.random.default_rng(seed).uniform((-0.5, 0, -2), (0.5, 1, 1), (step_count // 6, 3))
    return np.float32(actions.clip((-1, 0, 0), 1).repeat(6, axis=0))


def make_stock_env_without_rendering(**arguments):
    env = gymnasium.make("CarRacing-v3", **arguments)
    env.unwrapped._render = lambda mode: np.zeros((96, 96, 3), np.uint8)
    return env


@pytest.mark.parametrize(
    ("seed", "actions"),
    [(0, sample_actions(0, 180)), (1, sample_actions(1, 180)), (2, STRAIGHT_ACTIONS)],
    ids=["random 0", "random 1", "leaves playfield"],
)
def test_both_renderers_match_stock_env(seed, actions):
    stock, stock_results = run_episode(gymnasium.make("CarRacing-v3"), seed, actions)
    exact, exact_results = run_episode(ExactCarRacing(), seed, actions)
    fast, fast_results = run_episode(gymnasium.make(FAST_ENV_ID), seed, actions)
    assert exact_results == fast_results == stock_results
    assert stock_results[-1][1] == (actions is STRAIGHT_ACTIONS)
    np.testing.assert_array_equal(exact, stock)
    error = np.abs(fast.astype(int) - stock)
    assert error.mean() <= 1
    assert error.mean((1, 2, 3)).max() <= 3
    assert error[CAR_REGION].mean() <= 8
    assert error[DASHBOARD_REGION].mean() <= 3


@pytest.mark.parametrize("omega", [500, 2500, 9000])
def test_exact_renderer_matches_gauge_that_overlaps_scene(omega):
    observations = []
    for env in (gymnasium.make("CarRacing-v3").unwrapped, ExactCarRacing()):
        env.reset(seed=0)
        env.car.wheels[2].omega = omega
        observations.append(env.step(np.zeros(3, np.float32))[0])
    np.testing.assert_array_equal(*observations)


@pytest.mark.parametrize("arguments", [{"continuous": False}, {"domain_randomize": True}])
def test_fast_env_supports_stock_arguments(arguments):
    actions = [3] * 60 if "continuous" in arguments else sample_actions(3, 60)
    stock, stock_results = run_episode(gymnasium.make("CarRacing-v3", **arguments), 3, actions)
    fast, fast_results = run_episode(gymnasium.make(FAST_ENV_ID, **arguments), 3, actions)
    assert fast_results == stock_results
    assert np.abs(fast.astype(int) - stock).mean() <= 3


def record_lap_actions(seed):
    """Return the actions of a controller that follows the centre line for one lap."""
    env = make_stock_env_without_rendering().unwrapped
    env.reset(seed=seed)
    centers = np.array(env.track)[:, 2:]
    actions, terminated = [], False
    while not terminated:
        hull = env.car.hull
        nearest = np.linalg.norm(centers - tuple(hull.position), axis=1).argmin()
        x, y = hull.GetLocalPoint(tuple(centers[(nearest + 4) % len(centers)]))
        actions.append(np.float32([np.arctan2(x, y), (hull.linearVelocity.length < 45) / 2, 0]))
        terminated = env.step(actions[-1])[2]
    return actions


@pytest.mark.parametrize("finishes_lap", [True, False])
def test_lap_and_time_limit_end_episode_as_in_stock_env(finishes_lap):
    seed, actions = (4, record_lap_actions(4)) if finishes_lap else (5, STRAIGHT_ACTIONS * 0)
    arguments = {"max_episode_steps": len(actions) + 1} if finishes_lap else {}
    _, expected = run_episode(make_stock_env_without_rendering(**arguments), seed, actions)
    assert run_episode(gymnasium.make(FAST_ENV_ID, **arguments), seed, actions)[1] == expected
    _, terminated, truncated, info = expected[-1]
    assert (terminated, truncated) == (finishes_lap, not finishes_lap)
    assert info.get("lap_finished", False) == finishes_lap


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_fast_env_passes_gymnasium_checker():
    check_env(gymnasium.make(FAST_ENV_ID, render_mode="rgb_array").unwrapped)


def test_unpickled_env_returns_same_observations():
    env, actions = FastCarRacing(), sample_actions(6, 30)
    unpickled = pickle.loads(pickle.dumps(env))
    expected, _ = run_episode(env, 6, actions)
    np.testing.assert_array_equal(run_episode(unpickled, 6, actions)[0], expected)


@pytest.mark.parametrize("action_repeat", [1, 4, 7])
def test_simulator_steps_sum_to_stock_episode(action_repeat):
    action = np.float32([0.4, 0.05, 0])
    _, stock_results = run_episode(make_stock_env_without_rendering(), 7, [action] * 1000)
    with CarRacingConfig(action_repeat=action_repeat).make_simulator(exact=True) as simulator:
        simulator.reset(7)
        results = [simulator.step(action) for _ in range(math.ceil(1000 / action_repeat))]
    rewards, _, truncations = zip(*results, strict=True)
    assert sum(rewards) == pytest.approx(sum(reward for reward, *_ in stock_results))
    assert list(truncations) == [False] * (len(results) - 1) + [True]


@pytest.mark.parametrize("tile_index", [0, 40, 130, 210])
def test_reset_car_starts_moving_along_road(tile_index):
    env = FastCarRacing()
    env.reset(seed=8)
    env.reset_car(tile_index, lateral_offset=2, heading_offset=0, speed=50)
    assert env.is_on_road
    rewards = [env.step(np.zeros(3, np.float32))[1] for _ in range(5)]
    assert env.car.hull.linearVelocity.length == pytest.approx(50, abs=0.5)
    assert abs(env.car.hull.angularVelocity) < 0.01
    # Five steps cover 5 units, and a tile is 3.5 long. The tiles at the start give no reward.
    assert round((sum(rewards) + 0.5) * len(env.track) / 1000) in (1, 2)
    env.reset_car(tile_index, lateral_offset=11, heading_offset=0, speed=0)
    assert not env.is_on_road
