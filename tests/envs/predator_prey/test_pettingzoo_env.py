import pickle

import numpy as np
import pygame
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

from codream.common.errors import CodreamError
from codream.envs.predator_prey import parallel_env, renderer


def step_all_agents(env, action=0):
    return env.step(dict.fromkeys(env.agents, action))


class VariableTeamEnv(parallel_env):
    """Has predators join and leave while PettingZoo's API test steps it."""

    def reset(self, seed=None, options=None):
        self.step_count = 0
        return super().reset(seed, {"agents": ["predator_0", "predator_3"]})

    def step(self, actions):
        self.step_count += 1
        if self.step_count in (3, 6):
            self.join(f"predator_{self.step_count // 3}")
        if self.step_count in (6, 9):
            self.leave(self.agents[0])
        return super().step(actions)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "arguments", [{}, {"predators": 1, "prey": 0, "toxins": 0}, {"split_senses": True}]
)
def test_env_passes_parallel_api_test(arguments):
    parallel_api_test(parallel_env(**arguments), num_cycles=1100)
    parallel_seed_test(lambda: parallel_env(**arguments))


def test_env_passes_aec_api_test():
    api_test(parallel_to_aec(parallel_env(episode_steps=50)), num_cycles=100)


def test_variable_team_passes_parallel_api_test():
    env = VariableTeamEnv(episode_steps=20)
    parallel_api_test(env, num_cycles=30)
    assert env.step_count == 20


def test_episode_matches_vec_env_with_same_seed():
    env = parallel_env()
    env.reset(seed=7)
    vec_env, event_count = env.config.make_vec_env([3, 7]), 0
    for actions in np.random.default_rng(0).integers(4, size=(1000, 5, 2)):
        observations, rewards, terminations, truncations, infos = env.step(
            dict(zip(env.agents, actions[:, 1], strict=True))
        )
        expected = vec_env.step(actions)
        catches, collisions = (
            np.array([info[key] for info in infos.values()]) for key in ("catches", "collisions")
        )
        assert list(rewards.values()) == expected.rewards[:, 1].tolist()
        assert list(rewards.values()) == (catches - collisions).tolist()
        assert collisions.tolist() == expected.statistics["collisions"][:, 1].tolist()
        np.testing.assert_array_equal(list(observations.values()), vec_env.observe()[:, 1])
        for agent, observation in observations.items():
            assert env.observation_space(agent).contains(observation)
        event_count += (catches + collisions).sum()
    assert event_count > 50
    assert all(truncations.values())
    assert not any(terminations.values())
    assert env.agents == []


def test_seed_determines_later_unseeded_episodes():
    envs = parallel_env(prey=200), pickle.loads(pickle.dumps(parallel_env(prey=200)))
    first, second = ([env.reset(seed)[0]["predator_0"] for seed in (1, None)] for env in envs)
    np.testing.assert_array_equal(first, second)
    assert (first[0] != first[1]).any()


def test_join_and_leave_take_effect_after_next_step():
    env = parallel_env(predators=3)
    env.reset(seed=0, options={"agents": ["predator_2", "predator_0"]})
    env.join("predator_1")
    env.leave("predator_0")
    assert env.agents == ["predator_0", "predator_2"]
    observations, rewards, terminations, _, _ = step_all_agents(env)
    assert terminations == {"predator_0": True, "predator_1": False, "predator_2": False}
    assert rewards["predator_1"] == 0
    assert not observations["predator_1"][96:].any()
    assert list(step_all_agents(env)[0]) == env.agents == ["predator_1", "predator_2"]


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda env: parallel_env(predators=0), "predators: should be greater than or equal to 1"),
        (lambda env: parallel_env(render_mode="ansi"), "should be 'human', 'rgb_array' or None"),
        (lambda env: parallel_env().step({}), "call reset"),
        (lambda env: env.step({"predator_0": 0}), "no action for predator_1"),
        (lambda env: step_all_agents(env, 4), "integers from 0 to 3"),
        (lambda env: env.join("predator_0"), "does not allow rejoining"),
        (lambda env: env.join("wolf"), "predator_0 to predator_1, not 'wolf'"),
        (lambda env: env.leave("wolf"), "wolf is not in the arena"),
        (lambda env: env.show_attention(np.eye(3)), r"should have shape \(2, 2\)"),
        (lambda env: env.render(), "pass a render_mode to parallel_env"),
    ],
)
def test_invalid_call_raises_descriptive_error(invalid_call, message):
    env = parallel_env(predators=2)
    env.reset(seed=0)
    with pytest.raises(CodreamError, match=message):
        invalid_call(env)


def test_render_draws_bodies_and_links_at_their_positions():
    env = parallel_env(predators=2, prey=1, toxins=0, render_mode="rgb_array")
    env.reset(seed=0)
    state, attention = env.config.make_vec_env([0]).get_state()[..., 0], np.array([[0, 1], [0, 0]])
    (x0, x1, prey_x), (y0, y1, prey_y) = state[:2] * 2
    env.show_attention(attention)
    image = env.render()
    assert image.shape == (512, 512, 3)
    assert tuple(image[int(prey_y), int(prey_x)]) == renderer.PREY_COLOR
    colors = [tuple(image[int(y0 + t * (y1 - y0)), int(x0 + t * (x1 - x0))]) for t in (0.4, 0.6)]
    assert [color == renderer.LINK_COLOR for color in colors] == [True, False]
    np.testing.assert_array_equal(renderer.render_state(env.config, state, attention), image)


def test_human_mode_matches_rgb_array_mode():
    human_env, array_env = (parallel_env(render_mode=mode) for mode in ("human", "rgb_array"))
    for env in (human_env, array_env):
        env.reset(seed=0)
        step_all_agents(env)
    window_image = renderer.to_rgb_array(pygame.display.get_surface())
    human_env.close()
    np.testing.assert_array_equal(window_image, array_env.render())
    assert not pygame.display.get_init()
