import numpy as np
import pytest
import torch

from codream.envs.take_cover.config import LEFT, NOOP, RIGHT, TakeCoverConfig

CONFIG = TakeCoverConfig(rows=20, gamma=2, glare=None, blur=0.3)


def test_quantize_actions_maps_each_third_to_one_action():
    actions = torch.tensor([[-1.0], [-0.34], [-0.33], [0.33], [0.34], [1.0]])
    env_actions = list(map(CONFIG.to_env_action, CONFIG.quantize_actions(actions).numpy()))
    assert env_actions == [LEFT, LEFT, NOOP, NOOP, RIGHT, RIGHT]


@pytest.mark.parametrize("rows", [1, 20, 120])
def test_preprocess_crops_rows_around_horizon(rows):
    observations = np.zeros((2, 120, 160, 3), np.uint8)
    observations[0, 62], observations[1] = 255, 128
    line_frame, gray_frame = CONFIG.replace(rows=rows).preprocess(observations)
    assert line_frame.mean() == pytest.approx(255 / rows, abs=0.5)
    assert (gray_frame == 64).all()


def test_blur_has_configured_std_and_preserves_position():
    observations = np.zeros((1, 120, 160, 3), np.uint8)
    observations[:, :, 99:101] = 255
    row = CONFIG.replace(blur=2).preprocess(observations)[0, 32, :, 0]
    columns = np.arange(64) + 0.5
    assert np.average(columns, weights=row) == pytest.approx(40, abs=0.05)
    assert np.average((columns - 40) ** 2, weights=row) == pytest.approx(2**2, rel=0.05)


def test_glare_dims_explosion_below_fireball():
    observations = np.zeros((1, 120, 160, 3), np.uint8)
    observations[:, :, :50] = observations[:, 61:64, 120:124] = 255
    frame = CONFIG.replace(glare=0.08).preprocess(observations)[0]
    assert frame[:, :8].max() == round(255 * 3 / (1 + 1 / 0.08))
    assert frame[:, 44:].max() == 255
