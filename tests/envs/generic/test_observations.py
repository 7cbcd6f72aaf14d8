import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.envs.base import ParamsEnvConfig, parse_env_config

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # from gymnasium's own checker

IMAGE_SPACE = spaces.Box(0, 255, (6, 9, 3), np.uint8)
REGISTERED_SPACES = []


class BufferEnv(gymnasium.Env):
    """Takes no render mode, and counts steps in an observation buffer that it reuses."""

    action_space = spaces.Discrete(2)

    def __init__(self, space_index):
        self.observation_space = REGISTERED_SPACES[space_index]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = {"counts": (np.zeros(1, np.float32),)}
        return self.observation, {}

    def step(self, action):
        self.observation["counts"][0][0] += 1
        return self.observation, 0, False, False, {}


gymnasium.register("Buffer-v0", BufferEnv, disable_env_checker=True)


def make_config(space, **values):
    """Return the config of an environment that observes `space`, as loaded from a header."""
    REGISTERED_SPACES.append(space)
    values |= {"environment": "Buffer-v0", "arguments": {"space_index": len(REGISTERED_SPACES) - 1}}
    config = parse_config(ParamsEnvConfig, values, "params.yaml")
    stored = parse_env_config(json.loads(json.dumps({"game": config.model_dump()})), "a file")
    assert stored == config
    return stored


shapes = st.sampled_from([(), (1,), (3,), (2, 2), (2, 1, 3)])
starts = st.integers(-9, 9)
leaf_spaces = st.one_of(
    st.builds(spaces.Box, st.just(-np.inf), st.just(np.inf), shapes, st.just(np.float64)),
    st.builds(spaces.Box, st.just(0), st.just(99), shapes, st.sampled_from([np.float16, np.int64])),
    st.builds(spaces.Discrete, st.integers(1, 5), start=starts),
    st.builds(spaces.MultiBinary, st.sampled_from([1, 3, (2, 2)])),
    starts.map(lambda x: spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[x, 0], [1, -x]])),
)
vector_spaces = st.recursive(
    leaf_spaces,
    lambda children: (
        st.lists(children, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from(["b", "a", "c.d"]), children, min_size=1).map(
            lambda values: spaces.Dict(list(values.items()))
        )
    ),
    max_leaves=6,
)


@given(vector_spaces)
def test_vectors_match_gymnasium_flatten(space):
    space.seed(0)
    config, observations = make_config(space), [space.sample() for _ in range(4)]
    expected = np.float32([spaces.flatten(space, observation) for observation in observations])
    assert (config.vector_dim, config.has_frames) == (spaces.flatdim(space), False)
    [(name, vectors)] = config.to_columns(observations).items()
    assert name == "vectors"
    np.testing.assert_array_equal(vectors, expected, strict=True)


def test_images_become_cropped_strips_beside_the_vector():
    space = spaces.Dict(a=IMAGE_SPACE, b=spaces.Tuple([spaces.Discrete(2), IMAGE_SPACE]))
    config = make_config(space, pixels=False, crop={"left": 0, "top": 0, "width": 64, "height": 32})
    first, second = np.zeros((2, 6, 9, 3), np.uint8)
    first[:3], second[:3] = 10, 20
    columns = config.to_columns([{"a": first, "b": (1, second)}])
    assert columns["vectors"].tolist() == [[0, 1]]
    assert columns["frames"].shape == (1, 64, 64, 3)
    assert (columns["frames"] == np.repeat([10, 20], 32)[:, None]).all()


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Text(5), "has a Text space"),
        (spaces.Dict(a=spaces.Sequence(spaces.Discrete(2))), "has a Sequence space"),
        (spaces.Graph(spaces.Discrete(2), None), "has a Graph space"),
        (spaces.Dict(), "holds no values"),
        (spaces.Discrete(10**12), "flattens to 1,000,000,000,000 entries"),
        (
            spaces.Tuple([spaces.MultiBinary(513)] * 2),
            "1,026 entries or more; the maximum is 1,024",
        ),
        (spaces.Tuple([IMAGE_SPACE] * 9), "has 9 images; the maximum is 8"),
    ],
)
def test_unsupported_space_error_suggests_pixels(space, message):
    with pytest.raises(CodreamError, match=f"space of Buffer-v0 .*{message}.*Set pixels: true"):
        make_config(space)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"box": [0, np.inf]}, r"\['box'\] in the observation of Buffer-v0 holds inf"),
        ({"box": [0, 1e39]}, r"holds 1e\+39; expected finite numbers"),
        ({"box": [0, 1, 2]}, r"has shape \(3,\); expected \(2,\)"),
        ({"box": [0, [1]]}, "expected an array of numbers"),
        ({"pair": (0, 0)}, r"\['pair'\]\[0\] in .* holds 0; expected an integer from 1 to 3"),
        ({"pair": (1.5, 0)}, "holds 1.5; expected an integer"),
        ({"pair": (1,)}, r"expected a value at \['pair'\]\[1\]"),
        ({"pair": (1, np.zeros((6, 9, 3)))}, "is float64; expected uint8"),
    ],
)
def test_invalid_observation_error_names_part_and_value(changes, message):
    pair = spaces.Tuple([spaces.Discrete(3, start=1), IMAGE_SPACE])
    space = spaces.Dict(box=spaces.Box(-1, 1, (2,)), pair=pair, seed=0)
    with pytest.raises(CodreamError, match=message):
        make_config(space).to_columns([space.sample() | changes])


def test_simulator_copies_reused_buffers_and_needs_no_render_mode():
    config = make_config(spaces.Dict(counts=spaces.Tuple([spaces.Box(0, 9, (1,))])))
    with config.make_video_simulator() as simulator:
        simulator.reset(0)
        first = simulator.observe()
        simulator.step(0)
        assert config.to_columns([first, simulator.observe()])["vectors"].tolist() == [[0], [1]]
        assert simulator.render() is None
