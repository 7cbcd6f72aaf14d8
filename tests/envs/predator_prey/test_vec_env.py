import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codream.common.errors import CodreamError
from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.envs.predator_prey.physics import DOWN, LEFT, PREY, RIGHT, TEAMMATE, TOXIN, UP, WALL
from codream.marl.evaluation import evaluate_random_team

PAPER_CONFIG = PredatorPreyConfig(predators=5, prey=20, toxins=10, episode_steps=1000)


def make_env_at_rest(predators, prey=(), toxins=()):
    """Return a batch of one episode, whose bodies are at rest at the given positions."""
    config = PAPER_CONFIG.replace(predators=len(predators), prey=len(prey), toxins=len(toxins))
    env = config.make_vec_env([0])
    env.bodies[:2, :, 0] = np.array([*predators, *prey, *toxins]).T
    env.bodies[2:] = 0
    return env


def step_without_moving(env):
    """Take an action that cancels each predator's velocity. Return rewards and collisions."""
    env.bodies[2, : len(env.agents)] = 76.8
    rewards, statistics = env.step(np.full((len(env.agents), 1), LEFT))
    return rewards[:, 0].tolist(), statistics["collisions"][:, 0].tolist()


def compute_readings_by_ray_marching(env, predator):
    """Return the reference readings of `predator`, (channels, sensors)."""
    config, positions = env.config, env.bodies[:2, :, 0].T.astype(float)
    angles, distances = np.radians(np.arange(24) * 15), np.linspace(0, 32, 3201)
    directions = np.stack([np.cos(angles), np.sin(angles)], 1)
    points = positions[predator] + distances[:, None, None] * directions
    _, prey, toxins = np.split(positions, np.cumsum([config.predators, config.prey]))
    teammates = positions[[agent for agent in env.agents if agent != predator]]
    hits = [((points < 0) | (points > 256)).any(-1)]
    for centers in (prey, toxins, teammates):
        in_range = centers[np.linalg.norm(centers - positions[predator], axis=1) < 40]
        hits.append((np.linalg.norm(points[:, :, None] - in_range, axis=-1) <= 4).any(-1))
    return np.minimum((np.array(hits) * (32 - distances[:, None]) / 28).max(1), 1)


@given(st.integers(0, 10**6))
def test_sensor_readings_match_ray_marching(seed):
    config = PAPER_CONFIG.replace(predators=30, prey=40, toxins=40)
    env = config.make_vec_env([seed], range(0, 30, 2))
    readings = env.observe()[3, 0, :96].reshape(4, 24)
    np.testing.assert_allclose(readings, compute_readings_by_ray_marching(env, 6), atol=1e-3)


def test_observation_has_documented_layout():
    env = make_env_at_rest([(18, 100), (18, 82)], prey=[(36, 100)], toxins=[(18, 129)])
    env.bodies[2:, 0, 0] = 38.4, -76.8
    observation = env.observe()[0, 0]
    readings = observation[:96].reshape(4, 24)[[PREY, TOXIN, WALL, TEAMMATE]]
    assert readings.argmax(1).tolist() == [0, 6, 12, 18]
    assert readings.max(1) * 28 == pytest.approx([18, 7, 14, 18])
    assert observation[96:].tolist() == [0.5, -1]


def test_split_senses_masks_exactly_one_channel_per_predator():
    expected = PAPER_CONFIG.make_vec_env(range(50)).observe()
    observations = PAPER_CONFIG.replace(split_senses=True).make_vec_env(range(50)).observe()
    assert expected[..., 24:48].any((1, 2)).all()
    assert expected[..., 48:72].any((1, 2)).all()
    expected[0::2, :, 24:48] = expected[1::2, :, 48:72] = 0
    np.testing.assert_array_equal(observations[..., :-1], expected)
    assert (observations[..., -1].T == [1, -1, 1, -1, 1]).all()


@pytest.mark.parametrize(
    ("action", "direction"), [(LEFT, (-1, 0)), (RIGHT, (1, 0)), (UP, (0, -1)), (DOWN, (0, 1))]
)
def test_step_integrates_three_substeps_at_capped_speed(action, direction):
    env = make_env_at_rest([(100, 100)])
    for _ in range(2):
        env.step(np.array([[action]]))
    distance = 2 * 76.8 / 30 * (1 + 0.975 + 0.975**2)
    expected = [*(100 + distance * np.array(direction)), *(76.8 * 0.975**3 * np.array(direction))]
    assert env.bodies[:, 0, 0] == pytest.approx(expected, abs=1e-4)


def test_wall_stops_predator_and_reflects_prey():
    env = make_env_at_rest([(5, 100)], prey=[(251, 30)])
    env.bodies[2, 1] = 64
    env.step(np.array([[LEFT]]))
    assert env.bodies[:, 0, 0].tolist() == [4, 100, 0, 0]
    assert env.bodies[:, 1, 0] == pytest.approx([252 - 2 * 64 / 30, 30, -64, 0])


@pytest.mark.parametrize(
    ("predators", "catches"),
    [
        ([(100, 100)], [0]),
        ([(90.1, 100), (110.1, 100)], [0, 0]),
        ([(90.1, 100), (109.9, 100), (100, 111)], [1, 1, 0]),
        ([(95, 100), (105, 100), (100, 105)], [1, 1, 1]),
    ],
)
def test_catch_requires_two_predators_and_respawns_prey(predators, catches):
    env = make_env_at_rest(predators, prey=[(100, 100)])
    assert step_without_moving(env) == (catches, [0] * len(catches))
    assert (env.bodies[:2, -1, 0].tolist() != [100, 100]) == any(catches)


def test_toxin_penalizes_only_colliding_predator():
    env = make_env_at_rest([(92.1, 100), (108.1, 100)], toxins=[(100, 100)])
    assert step_without_moving(env) == ([-1, 0], [1, 0])


def test_absent_predator_is_neither_sensed_nor_counted_in_catch():
    env = make_env_at_rest([(95, 100), (105, 100)], prey=[(100, 100)])
    env.set_agents([0])
    assert not env.observe()[0, 0, 72:96].any()
    assert step_without_moving(env) == ([0], [0])


@given(st.integers(1, 9), st.integers(0, 40), st.integers(0, 40), st.integers(1, 40))
def test_episode_stays_in_bounds_and_is_independent_of_batch(predators, prey, toxins, env_count):
    config = PAPER_CONFIG.replace(predators=predators, prey=prey, toxins=toxins)
    selected = [env_count // 2]
    batch, single = config.make_vec_env(range(env_count)), config.make_vec_env(selected)
    for actions in np.random.default_rng(0).integers(4, size=(60, predators, env_count)):
        rewards, statistics = batch.step(actions)
        expected_rewards, expected_statistics = single.step(actions[:, selected])
        assert (rewards[:, selected] == expected_rewards).all()
        assert (statistics["collisions"][:, selected] == expected_statistics["collisions"]).all()
    np.testing.assert_array_equal(batch.observe()[:, selected], single.observe())
    assert (abs(batch.observe()) <= 1).all()
    assert (abs(batch.bodies[:2] - 128) <= 124).all()
    np.testing.assert_allclose(np.hypot(*batch.bodies[2:, predators:]), 64, rtol=1e-5)


@pytest.mark.parametrize("actions", [[[4]], [[-1]], [[0.5]], [[True]], [[0, 1]], [0]])
def test_step_rejects_invalid_actions(actions):
    with pytest.raises(CodreamError, match="integers from 0 to 3"):
        make_env_at_rest([(100, 100)]).step(np.array(actions))


def test_random_policy_returns_are_close_to_paper():
    result = evaluate_random_team(PAPER_CONFIG.replace(toxins=0), range(200))
    assert 1.0 < result.returns.mean() < 2.2
    result = evaluate_random_team(PAPER_CONFIG, range(200))
    assert -22 < result.returns.mean() < -14
    assert 16 < result.statistics["collisions"].mean() < 23
