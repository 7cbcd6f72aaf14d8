import numpy as np
import pytest

from codream.common.errors import CodreamError
from codream.envs.car_racing.config import CarRacingConfig
from codream.envs.car_racing.env import ExactCarRacing


@pytest.fixture
def env():
    env = ExactCarRacing()
    env.reset(seed=0)
    for _ in range(60):
        env.step(np.float32([0.02, 0.3, 0]))
    return env


@pytest.mark.parametrize("dashboard", [True, False])
def test_preprocess_removes_score(env, dashboard):
    observations = []
    for score in (-100, 0, 8, 888, 1000):
        env.reward = score
        observations.append(env.observe())
    assert not np.array_equal(observations[0], observations[1])
    frames = CarRacingConfig(dashboard=dashboard).preprocess(np.array(observations))
    assert (frames == frames[0]).all()


@pytest.mark.parametrize("dashboard", [True, False])
def test_layout_locates_car_and_dashboard(env, dashboard):
    config = CarRacingConfig(dashboard=dashboard)
    layout = config.layout
    frame = config.preprocess(env.observe()[None])[0].astype(int)
    scene = frame[: layout.scene_rows]
    is_red = (scene[..., 0] - scene[..., 1] > 20)[32:]
    assert is_red.sum() > 5
    assert layout.body.compute_mask()[32 : layout.scene_rows][is_red].all()
    assert scene[-2].mean() > 80
    assert (frame[-1].mean() < 20) == dashboard


@pytest.mark.parametrize(
    ("action", "expected"), [((1, 0.5), (0.4, 0.5, 0)), ((-0.5, -1), (-0.2, 0, 0.8))]
)
def test_to_env_action_maps_pedal_to_gas_or_brake(action, expected):
    assert CarRacingConfig().to_env_action(np.array(action)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("controls", "keys", "expected"),
    [
        (2, {"left", "down"}, (-0.4, 0, 0.8)),
        (3, set(), (0, 0, 0)),
        (3, {"right", "up", "down"}, (1, 1, 1)),
    ],
)
def test_arrow_keys_map_to_steering_gas_and_brake(controls, keys, expected):
    config = CarRacingConfig(controls=controls)
    action = np.array(config.map_keys_to_action(keys))
    assert config.to_env_action(action) == pytest.approx(expected)


@pytest.mark.parametrize("observations", [np.zeros((1, 4)), np.zeros((1, 96, 96, 3), np.float32)])
def test_preprocess_rejects_wrong_shape_or_dtype(observations):
    with pytest.raises(CodreamError, match=r"plays CarRacing.*but it was given"):
        CarRacingConfig().preprocess(observations)
