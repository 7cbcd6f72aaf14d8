import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.wrappers import FrameStackObservation
from hypothesis import given, settings
from hypothesis import strategies as st

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.envs.base import ParamsEnvConfig, StoredEnvConfig

LAYOUTS = {
    "rgb": lambda x: x,
    "channels_first": lambda x: x.transpose(2, 0, 1),
    "rgba": lambda x: np.dstack([x, 255 - x[..., 0]]),
    "gray": lambda x: x[..., 0],
    "gray_last": lambda x: x[..., :1],
    "gray_first": lambda x: x[None, ..., 0],
}
VALUE_RANGES = [
    (0, 255, "uint8"),
    (0, 255, "int64"),
    (0, 255, "float32"),
    (0, 1, "float16"),
    (0, 1, "float32"),
    (-1, 1, "float64"),
]


def make_image(seed, shape, is_gray):
    channel_count = 1 if is_gray else 3
    image = np.random.default_rng(seed).integers(256, size=(*shape, channel_count), dtype=np.uint8)
    return image.repeat(3 // channel_count, axis=2)


class NoiseImages(gymnasium.Env):
    """Observes `make_image(step)` in some format."""

    def __init__(self, shape, layout, value_range, is_gray, is_nested):
        self.shape, self.layout, self.value_range = shape, layout, value_range
        self.is_gray, self.is_nested = is_gray, is_nested
        low, high, dtype = value_range
        space = Box(low, high, LAYOUTS[layout](np.zeros((*shape, 3))).shape, dtype)
        self.observation_space = Dict(camera=space) if is_nested else space
        self.action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return self.observe(), {}

    def step(self, action):
        self.step_count += 1
        return self.observe(), 0.0, False, False, {}

    def observe(self):
        low, high, dtype = self.value_range
        image = LAYOUTS[self.layout](make_image(self.step_count, self.shape, self.is_gray))
        image = (low + image * ((high - low) / 255)).astype(dtype)
        return {"camera": image} if self.is_nested else image


def make_noise_env(stack_size=None, **arguments):
    env = NoiseImages(**arguments)
    return FrameStackObservation(env, stack_size) if stack_size else env


gymnasium.register("NoiseImages-v0", make_noise_env, disable_env_checker=True)


def make_config(shape=(40, 50), layout="rgb", value_range=VALUE_RANGES[0], **arguments):
    arguments = {"is_gray": False, "is_nested": False, **arguments}
    arguments |= {"shape": list(shape), "layout": layout, "value_range": list(value_range)}
    values = {"environment": "NoiseImages-v0", "arguments": arguments}
    return parse_config(ParamsEnvConfig, values, "game")


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    shape=st.tuples(st.integers(33, 90), st.integers(33, 90)),
    layout=st.sampled_from(list(LAYOUTS)),
    value_range=st.sampled_from(VALUE_RANGES),
    stack_size=st.sampled_from([None, None, 1, 2, 3, 4]),
    is_nested=st.booleans(),
)
def test_every_format_gives_the_frames_of_uint8_rgb(
    shape, layout, value_range, stack_size, is_nested
):
    is_gray = layout.startswith("gray")
    config = make_config(
        shape, layout, value_range, is_gray=is_gray, stack_size=stack_size, is_nested=is_nested
    )
    config = parse_config(StoredEnvConfig, config.model_dump(mode="json"), "game")
    with config.make_simulator() as simulator:
        simulator.reset(0)
        observations = [simulator.observe()]
        for _ in range(2):
            simulator.step(0)
            observations.append(simulator.observe())
        images = [make_image(step, shape, is_gray) for step in range(3)]
        assert is_nested or np.array_equal(simulator.render(), images[-1])
    columns = config.to_columns(observations)
    assert list(columns) == ["frames"]
    assert columns["frames"].dtype == np.uint8
    assert np.array_equal(columns["frames"], make_config(shape).to_columns(images)["frames"])


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, 10)])
def test_ambiguous_bounds_are_rejected(bounds, is_nested):
    with pytest.raises(CodreamError, match=r"declare the bounds \[0, 1\], \[-1, 1\] or \[0, 255\]"):
        make_config(value_range=(*bounds, "float32"), is_nested=is_nested)


@pytest.mark.parametrize("value", [255.0, -0.5, np.nan])
def test_value_outside_bounds_is_rejected(value):
    config = make_config(value_range=(0, 1, "float32"))
    with pytest.raises(CodreamError, match=rf"holds {value}; expected values in \[0, 1\]"):
        config.to_columns([np.full((40, 50, 3), value)])


def test_small_array_stays_a_vector():
    config = make_config((10, 10), "gray", (0, 1, "float32"))
    assert (config.has_frames, config.vector_dim) == (False, 100)
