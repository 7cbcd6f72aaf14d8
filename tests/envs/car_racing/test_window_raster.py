import numpy as np
import pygame
from hypothesis import given
from hypothesis import strategies as st
from pygame import gfxdraw
from pygame.surfarray import array2d
from pygame.transform import smoothscale

from codream.envs.car_racing.window_raster import (
    CELL_COUNT,
    WIDTH,
    Canvas,
    downscale_rows,
    draw_outlined_polygons,
    materialize_box,
)

HEIGHT = 40


@given(seed=st.integers(0, 2**32), radius=st.sampled_from([4, 12, 60, 400, 15_000]))
def test_canvas_matches_pygame_before_and_after_downscaling(seed, radius):
    """The polygons include self-intersecting ones, degenerate ones and ones far off the canvas."""
    rng = np.random.default_rng(seed)
    for left in rng.choice([0, 300, WIDTH - HEIGHT], 50):
        polygons = rng.integers(0, HEIGHT, (4, 1, 2)) + rng.integers(-radius, radius, (4, 4, 2))
        polygons[..., 0] += left
        background, *colors = rng.integers(0, 1 << 24, 5).tolist()
        surface = pygame.Surface((WIDTH, HEIGHT))
        surface.fill(background)
        for polygon, color in zip(polygons.tolist(), map(surface.unmap_rgb, colors), strict=True):
            gfxdraw.aapolygon(surface, polygon, color)
            gfxdraw.filled_polygon(surface, polygon, color)
        canvas = Canvas.from_color(rng.integers(0, 1 << 24, (HEIGHT, WIDTH), np.uint32), background)
        draw_outlined_polygons(canvas, polygons, np.array(colors))
        downscaled = np.empty((HEIGHT, CELL_COUNT), np.uint32)
        downscale_rows(canvas, downscaled)
        expected = array2d(smoothscale(surface, (CELL_COUNT, HEIGHT))).T
        np.testing.assert_array_equal(downscaled, expected)
        materialize_box(canvas, (0, HEIGHT), (0, WIDTH))
        np.testing.assert_array_equal(canvas.pixels, array2d(surface).T)
