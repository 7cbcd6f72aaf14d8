import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from codream.envs.car_racing.raster import SAMPLES_X, SAMPLES_Y, blend_boxes, draw_polygons


@given(st.integers(0, 2**32), st.integers(3, 8))
def test_draw_polygons_matches_supersampled_matplotlib_paths(seed, corner_count):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, (5, corner_count)))
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    polygons = rng.uniform(-3, 12, (5, 1, 2)) + rng.uniform(1, 9, (5, 1, 1)) * circle
    colors = rng.choice([0.0, 90.0, 255.0], (5, 3))
    image = np.ones((8, 10, 3), np.uint8)
    draw_polygons(image, polygons, colors, 2)
    centers = np.indices((8 * SAMPLES_Y, 10 * SAMPLES_X))[::-1].reshape(2, -1).T + 0.5
    samples = np.zeros((len(centers), 3))
    for polygon, color in zip(polygons, colors, strict=True):
        samples[Path(polygon).contains_points(centers / (SAMPLES_X, SAMPLES_Y))] = color
    means = samples.reshape(8, SAMPLES_Y, 10, SAMPLES_X, 3).mean((1, 3))
    np.testing.assert_array_equal(image, (means.astype(int) - 2).clip(0))


def test_blend_boxes_covers_clipped_area():
    image = np.zeros((4, 4, 3), np.uint8)
    blend_boxes(image, np.array([[0.5, -3, 2.25, 1.5]]), np.array([[200.0, 0, 0]]))
    assert image[..., 0].sum() == pytest.approx(200 * 1.75 * 1.5, abs=2)
    assert not image[2:].any()
