import numpy as np
import pytest
from PIL import Image

from codream.common.config import parse_config
from codream.common.errors import CodreamError
from codream.envs.frames import Window, resize_images


def test_resize_images_matches_pillow():
    image = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
    expected = np.asarray(Image.fromarray(image).resize((64, 56), Image.Resampling.BILINEAR))
    assert np.abs(resize_images(image[None], 56, 64)[0].astype(int) - expected).max() <= 1


def test_window_rejects_rectangle_outside_frame():
    values = {"left": 33, "top": 0, "width": 32, "height": 64}
    with pytest.raises(CodreamError, match=r"left \+ width \(65\).* at most 64"):
        parse_config(Window, values, "params.yaml")
