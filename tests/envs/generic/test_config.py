import json

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from hypothesis import given
from hypothesis import strategies as st

import codream
from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.envs.base import ParamsEnvConfig, parse_env_config

ACTION_SPACES = {
    "discrete": Discrete(3, start=-1),
    "box": Box(np.float32([[-2, 0], [1, 5]]), np.float32([[2, 1], [3, 5]])),
    "multi_discrete": MultiDiscrete([[2, 3], [1, 4]], dtype=np.int16, start=[[0, -5], [7, 1]]),
    "multi_binary": MultiBinary([2, 2]),
    "oversized": MultiBinary(129),
    "unbounded": Box(-np.inf, np.inf, (2,)),
}


class SpacesOnlyEnv(gymnasium.Env):
    def __init__(self, space="box", shape=(8, 8, 3)):
        self.action_space = ACTION_SPACES[space]
        self.observation_space = Box(0, 255, shape, np.uint8)


gymnasium.register("SpacesOnly-v0", SpacesOnlyEnv)


def make_config(environment="SpacesOnly-v0", **values):
    return parse_config(ParamsEnvConfig, {"environment": environment, **values}, "params.yaml")


@pytest.mark.parametrize("space", ["discrete", "box", "multi_discrete", "multi_binary"])
@given(action=st.lists(st.floats(-1, 1), min_size=10, max_size=10))
def test_every_action_maps_into_action_space(space, action):
    config = make_config(arguments={"space": space})
    quantized = config.quantize_actions(torch.tensor(action[: config.action_dim])).numpy()
    env_action = config.to_env_action(quantized)
    assert ACTION_SPACES[space].contains(env_action)
    assert env_action.dtype == ACTION_SPACES[space].dtype


@pytest.mark.parametrize(
    ("space", "sizes"),
    [("discrete", (3,)), ("multi_discrete", (2, 3, 1, 4)), ("multi_binary", (2, 2, 2, 2))],
)
def test_quantized_action_is_one_hot_at_each_block_maximum(space, sizes):
    config = make_config(arguments={"space": space})
    assert (config.categorical_sizes, config.action_dim) == (sizes, sum(sizes))
    actions = torch.rand(3, 5, sum(sizes), generator=torch.Generator().manual_seed(0))
    blocks = [block == block.amax(-1, keepdim=True) for block in actions.split(sizes, -1)]
    assert torch.equal(config.quantize_actions(actions), torch.cat(blocks, -1).float())


def test_multi_discrete_action_inverts_gymnasium_flatten():
    config, space = (
        make_config(arguments={"space": "multi_discrete"}),
        ACTION_SPACES["multi_discrete"],
    )
    space.seed(0)
    for expected in (space.sample() for _ in range(20)):
        action = np.float32(gymnasium.spaces.flatten(space, expected))
        np.testing.assert_array_equal(config.to_env_action(action), expected, strict=True)
    extremes = [config.to_env_action(row).tolist() for row in config.get_extreme_actions()]
    assert extremes == [[[0, -5], [7, 1]], [[1, -3], [7, 4]]]


def test_arrow_keys_set_multi_binary_elements():
    config = make_config(arguments={"space": "multi_binary"})
    action = config.quantize_actions(torch.tensor(config.map_keys_to_action({"left", "down"})))
    assert config.to_env_action(action.numpy()).tolist() == [[1, 0], [0, 1]]


def test_actions_span_action_space():
    box, discrete = (make_config(arguments={"space": space}) for space in ("box", "discrete"))
    assert box.to_env_action(np.array([-1, 1, 0, 0])).tolist() == [[-2, 1], [2, 5]]
    assert [discrete.to_env_action(row) for row in np.eye(3)] == [-1, 0, 1]
    assert [discrete.to_env_action(row) for row in discrete.get_extreme_actions()] == [-1, 1]


@pytest.mark.parametrize(
    ("environment", "arguments", "message"),
    [
        ("SpacesOnly-v0", {"space": "oversized"}, "has 258 actions; the maximum is 256"),
        ("SpacesOnly-v0", {"space": "unbounded"}, r"action space .* is Box\(-inf, inf"),
        ("SpacesOnly-v0", {"shape": [4]}, "nor has the render mode rgb_array; set pixels: false"),
        ("CartPol-v1", {}, "cannot make CartPol-v1: .*Did you mean: `CartPole`"),
        ("CartPole-v1", {"gravity": 1}, "unexpected keyword argument 'gravity'"),
        ("CartPole-v1", {"render_mode": "human"}, "need render_mode rgb_array, not 'human'"),
        ("FrozenLake-v1", {"map_name": "5x5"}, "cannot make FrozenLake-v1: KeyError: '5x5'$"),
        ("Mazes/Small-v0", {}, "write MODULE:Mazes/Small-v0$"),
        (None, {}, "environment should be a gymnasium id, not None"),
        ("CartPole-v1", [], r"arguments should be a mapping, not \[\]"),
    ],
)
def test_unsupported_environment_is_rejected(environment, arguments, message):
    with pytest.raises(CodreamError, match=message):
        make_config(environment, arguments=arguments, pixels=True)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"environment": "Pendulum-v1"}, 200),
        ({"environment": "Pendulum-v1", "step_limit": 9}, 9),
        ({}, 1000),
        ({"arguments": {"max_episode_steps": 10**6}}, 100_000),
    ],
)
def test_step_limit_defaults_to_time_limit_of_environment(values, expected):
    assert make_config(**values).max_episode_steps == expected


CROP = {"left": 0, "top": 0, "width": 8, "height": 8}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, ("vectors",)),
        ({"pixels": True}, ("frames",)),
        ({"crop": None}, ("frames",)),
        ({"crop": CROP}, ("frames",)),
        ({"crop": None, "pixels": False}, ("vectors",)),
    ],
)
def test_pixels_setting_selects_columns_and_survives_storage(values, expected):
    config = make_config("CartPole-v1", **values)
    assert (config.observation_columns, config.pixels) == (expected, expected == ("frames",))
    header = json.loads(json.dumps({"game": config.model_dump()}))
    assert parse_env_config(header, "a file") == config == config.replace()


def test_pixels_setting_does_not_affect_image_observations():
    assert make_config() == make_config(pixels=True) == make_config(crop=None)


def test_format_1_header_equals_config_of_its_params(root):
    stored = codream.load_policy(root / "tests/data/format_1/policies/pendulum.safetensors")
    values = {"arguments": {"g": 9.81}, "action_repeat": 2, "step_limit": 30, "crop": None}
    assert stored.env_config == make_config("Pendulum-v1", **values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"crop": CROP, "pixels": False}, "crop needs frames"),
        ({"pixels": "no"}, "pixels should be true or false, not 'no'"),
    ],
)
def test_invalid_pixel_settings_are_rejected(values, message):
    with pytest.raises(CodreamError, match=message):
        make_config("CartPole-v1", **values)


PART = {"path": [], "kind": "numbers", "shape": [4]}


@pytest.mark.parametrize(
    "changes",
    [
        {"parts": []},
        {"rendered": True},
        {"frame_shape": [8, 8, 3]},
        {"parts": [PART | {"shape": [10**9, 10**9]}]},
        {"parts": [PART | {"kind": "image"}]},
        {"parts": [PART | {"kind": "one_hot"}]},
        {"parts": [PART | {"kind": "one_hot", "shape": [], "ranges": [[0, 10**9]]}]},
        {"parts": [PART | {"kind": "one_hot", "shape": [], "ranges": [[10**30, 2]]}]},
        {"parts": [PART | {"kind": "image", "shape": [8, 8, 3]}] * 9},
        {"parts": [PART | {"path": [None]}]},
        {"action_ranges": [[0, 2]]},
        {"choices": [], "action_ranges": [[0, 10**9]]},
        {"choices": [], "action_ranges": [[0, 2], [0, 2]]},
        {"choices": [], "action_ranges": [[127, 2]], "action_type": "int8"},
    ],
)
def test_inconsistent_or_oversized_stored_spaces_are_rejected(changes):
    values = make_config("CartPole-v1").model_dump()
    with pytest.raises(CodreamError, match="invalid header: game"):
        parse_env_config({"game": values | {"spaces": values["spaces"] | changes}}, "a file")


def test_stored_config_crops_without_making_environment():
    values = make_config(crop={"left": 32, "top": 0, "width": 32, "height": 16}).model_dump()
    images = np.zeros((1, 8, 8, 3), np.uint8)
    images[:, :2, 4:] = 9
    stored = parse_env_config({"game": values | {"environment": "missing:Missing-v0"}}, "a file")
    assert (stored.preprocess(images) == 9).all()


def test_stored_config_without_spaces_is_rejected():
    with pytest.raises(CodreamError, match="spaces: missing"):
        parse_env_config({"game": {"environment": "SpacesOnly-v0"}}, "a file")
