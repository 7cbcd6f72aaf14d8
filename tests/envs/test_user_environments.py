"""What codream passes to a user's environment, and what it accepts in return."""

import datetime
import json
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.common.seeding import EpisodeCounts
from codream.envs.base import ParamsEnvConfig
from codream.envs.multi_agent.base import ParamsMultiAgentEnvConfig
from codream.marl.evaluation import evaluate_random_team
from codream.world_model.evaluation.baselines import evaluate_best_sweep
from codream.world_model.evaluation.scores import Evaluator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # from gymnasium's own checker

FRAME = np.arange(8 * 8 * 3, dtype=np.uint8).reshape(8, 8, 3)
OUTPUTS = {
    "vector": np.zeros(2, np.float32),
    "nan_vector": np.float32([0, np.nan]),
    "frame": FRAME,
    "unit_frame": FRAME / np.float32(255),
    "unscaled_frame": FRAME.astype(np.float32),
    "rgba_frame": np.zeros((8, 8, 4), np.uint8),
    "no_frame": None,
    "one": 1.0,
    "one_array": np.float32([1]),
    "two_rewards": np.ones(2),
    "nan": np.nan,
    "overflow": 1e39,
    "no_reward": None,
}
ACTION_SPACES = {
    "box": Box(-1, 1, (1,)),
    "int32": Discrete(3, dtype=np.int32),
    "uint8": Discrete(3, dtype=np.uint8),
}


class RecordingEnv(gymnasium.Env):
    """Logs its inputs. From its second step, it returns the `OUTPUTS` that its arguments name."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 30}
    observation_space = Box(-1, 1, (2,))
    log: ClassVar = []

    def __init__(
        self,
        space="box",
        reward="one",
        observation="vector",
        frame="frame",
        payload=None,
        **options,
    ):
        self.action_space, self.render_mode = ACTION_SPACES[space], options.get("render_mode")
        self.outputs, self.frame = (OUTPUTS[observation], OUTPUTS[reward]), OUTPUTS[frame]
        self.log.append(repr(payload))
        if isinstance(payload, dict):
            payload.clear()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return OUTPUTS["vector"], {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.log.append(action.tolist())
        action *= 0
        self.step_count += 1
        return *(self.outputs if self.step_count > 1 else (OUTPUTS["vector"], 1)), False, False, {}

    def render(self):
        return self.frame


class RecordingParallelEnv:
    possible_agents = agents = ("two", "three")
    log: ClassVar = []

    def __init__(self, reward="one", observation="vector", payload=None):
        self.reward, self.observation, self.payload = OUTPUTS[reward], OUTPUTS[observation], payload

    def observation_space(self, agent):
        return Box(-1, 1, (2,))

    def action_space(self, agent):
        return Discrete({"two": 2, "three": 3}[agent])

    def reset(self, seed):
        self.log.append(repr(self.payload))
        return dict.fromkeys(self.agents, OUTPUTS["vector"]), {}

    def step(self, actions):
        self.log.append(actions)
        values = self.observation, self.reward, False, False, {}
        return [dict.fromkeys(self.agents, value) for value in values]


gymnasium.register("Recording-v0", RecordingEnv)


def make_env_config(environment="Recording-v0", action_repeat=3, pixels=False, **arguments):
    values = {"environment": environment, "arguments": arguments, "action_repeat": action_repeat}
    return parse_config(
        ParamsEnvConfig, values | {"step_limit": 500, "pixels": pixels}, "params.yaml"
    )


def make_multi_agent_config(**arguments):
    values = {"environment": f"{__name__}:RecordingParallelEnv", "arguments": arguments}
    return parse_config(ParamsMultiAgentEnvConfig, values | {"episode_steps": 100}, "params.yaml")


def reload_config(config):
    """Return `config` after the round trip through a file's JSON header."""
    return type(config).model_validate(json.loads(json.dumps(config.model_dump())))


scalars = st.none() | st.booleans() | st.integers() | st.text("a1: \n#é", max_size=4)
payloads = st.recursive(
    scalars | st.floats() | st.just(datetime.date(2020, 1, 2)),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(scalars, values, max_size=3),
    max_leaves=6,
)


@given(payloads.map(lambda value: {0: 1.0, "value": value}) | payloads)
def test_environment_gets_exact_arguments_before_and_after_saving(payload):
    expected = repr(payload)
    RecordingEnv.log.clear()
    RecordingParallelEnv.log.clear()
    env_config = make_env_config(payload=payload)
    for config in (env_config, env_config, reload_config(env_config)):
        config.make_simulator().close()
    multi_agent_config = make_multi_agent_config(payload=payload)
    for config in (multi_agent_config, reload_config(multi_agent_config)):
        config.make_vec_env([0])
    assert set(RecordingEnv.log) == set(RecordingParallelEnv.log) == {expected}


def test_repeated_action_is_copied_at_every_step():
    config = make_env_config()
    action = config.to_env_action(np.float32([0.5]))
    with config.make_simulator() as simulator:
        simulator.reset(0)
        simulator.step(action)
    assert RecordingEnv.log[-3:] == [[0.5]] * 3
    assert action.tolist() == [0.5]


@pytest.mark.parametrize("space", ["int32", "uint8"])
def test_discrete_action_has_dtype_of_its_space(space):
    action = make_env_config(space=space).to_env_action(np.eye(3)[2])
    assert action == 2
    assert ACTION_SPACES[space].contains(action)


def test_reward_of_one_element_is_accepted():
    with make_env_config(reward="one_array").make_simulator() as simulator:
        simulator.reset(0)
        assert simulator.step(np.float32([0])) == (3, False, False)
    result = (
        make_multi_agent_config(reward="one_array").make_vec_env([0]).step(np.zeros((2, 1), int))
    )
    assert result.rewards.tolist() == [[1], [1]]


INVALID_OUTPUTS = [
    ("reward", "nan", "is nan"),
    ("reward", "overflow", r"is 1e\+39"),
    ("reward", "two_rewards", r"is array\(\[1., 1.\]\)"),
    ("reward", "no_reward", "is None"),
    ("observation", "nan_vector", "holds nan"),
]


@pytest.mark.parametrize("pixels", [False, True])
@pytest.mark.parametrize(("name", "output", "problem"), INVALID_OUTPUTS)
def test_invalid_output_names_environment_step_and_value(name, output, problem, pixels):
    with make_env_config(pixels=pixels, **{name: output}).make_simulator() as simulator:
        simulator.reset(7)
        message = rf"the {name} of Recording-v0 at step 2 \(seed 7\) {problem}"
        with pytest.raises(CodreamError, match=message):
            simulator.step(np.float32([0]))


@pytest.mark.parametrize(("name", "output", "problem"), INVALID_OUTPUTS)
def test_invalid_team_output_names_environment_step_and_value(name, output, problem):
    def take_step(vec_env):
        vec_env.step(np.zeros((2, 1), int))
        vec_env.observe()

    message = rf"RecordingParallelEnv at step 1 \(seed 7\): the {name} of two {problem}"
    with pytest.raises(CodreamError, match=message):
        take_step(make_multi_agent_config(**{name: output}).make_vec_env([7]))


@pytest.mark.parametrize(
    ("output", "problem"),
    [("frame", r"has shape \(8, 8, 3\); expected \(2,\)"), ("no_frame", "is None")],
)
def test_invalid_vector_names_environment_and_step(output, problem):
    with make_env_config(observation=output).make_simulator() as simulator:
        simulator.reset(7)
        with pytest.raises(CodreamError, match=rf"Recording-v0 at step 2 \(seed 7\) {problem}"):
            simulator.step(np.float32([0]))


def test_float_render_gives_same_frames_as_uint8():
    config = make_env_config(pixels=True, frame="unit_frame")
    with config.make_simulator() as simulator:
        simulator.reset(0)
        np.testing.assert_array_equal(simulator.observe(), FRAME, strict=True)
    expected = config.preprocess(FRAME[None])
    np.testing.assert_array_equal(config.preprocess(OUTPUTS["unit_frame"][None]), expected)


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        ("unscaled_frame", "holds 2.0"),
        ("rgba_frame", r"has shape \(8, 8, 4\)"),
        ("no_frame", "is None"),
    ],
)
def test_invalid_render_is_rejected_with_params(frame, problem):
    with pytest.raises(CodreamError, match=rf"render\(\) of Recording-v0 {problem}"):
        make_env_config(pixels=True, frame=frame)


def test_sweep_alternates_discrete_actions(monkeypatch):
    monkeypatch.setenv("CODREAM_WORKERS", "1")
    config = make_env_config("CartPole-v1", action_repeat=1)
    _, returns = evaluate_best_sweep(Evaluator(config, EpisodeCounts(validation=2, test=2)), [1])
    env = gymnasium.make("CartPole-v1")
    for seed, episode_return in returns["test"].items():
        env.reset(seed=seed)
        step_count = 1
        while not env.step((step_count - 1) % 2)[2]:
            step_count += 1
        assert episode_return == step_count


def test_random_team_is_uniform_for_each_agent():
    RecordingParallelEnv.log.clear()
    evaluate_random_team(make_multi_agent_config(), range(30))
    steps = [entry for entry in RecordingParallelEnv.log if isinstance(entry, dict)]
    for agent, action_count in (("two", 2), ("three", 3)):
        frequencies = np.bincount([step[agent] for step in steps]) / len(steps)
        assert frequencies == pytest.approx([1 / action_count] * action_count, abs=0.03)
