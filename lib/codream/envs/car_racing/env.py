"""Two subclasses of gymnasium's CarRacing that render faster: one exact, one approximate."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pygame
from gymnasium.envs.box2d.car_dynamics import SIZE, WHEELPOS
from gymnasium.envs.box2d.car_racing import (
    GRASS_DIM,
    PLAYFIELD,
    SCALE,
    STATE_H,
    STATE_W,
    WINDOW_H,
    WINDOW_W,
    ZOOM,
    CarRacing,
)
from numba import njit
from pygame.surfarray import pixels2d
from pygame.transform import smoothscale

from codream.envs.car_racing.physics import FastCar
from codream.envs.car_racing.renderer import SCORE_CENTER, load_score_font, render_observation
from codream.envs.car_racing.window_raster import (
    Canvas,
    downscale_rows,
    draw_outlined_polygons,
    materialize_box,
)

_PLAYFIELD_POLYGON = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]) * PLAYFIELD
_GRASS_SQUARE = np.array([(1, 0), (0, 0), (0, 1), (1, 1)]) * GRASS_DIM
_GRASS_POLYGONS = np.array(
    [
        _GRASS_SQUARE + np.array([x, y]) * GRASS_DIM
        for x in range(-20, 20, 2)
        for y in range(-20, 20, 2)
    ]
)
_PANEL_ROWS = WINDOW_H // 8  # the height of the dashboard's black background
_CAR_RADIUS = math.ceil(4 * ZOOM * SCALE)  # in pixels; its corners are within 3 world units
_CAR_BOX = tuple(
    (center - _CAR_RADIUS, center + _CAR_RADIUS) for center in (WINDOW_H // 4, WINDOW_W // 2)
)


class ExactCarRacing(CarRacing):
    """`CarRacing-v3` with byte-identical observations, which draws only the visible polygons."""

    returns_observations = True
    """If false, `reset` and `step` return None as the observation, and only `observe` renders."""
    road: Any
    surf: Any
    track: Any

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode on a new track."""
        observation, info = super().reset(seed=seed, options=options)
        assert self.car is not None
        self.car.__class__ = FastCar
        return observation, info

    def reset_car(
        self, tile_index: int, lateral_offset: float, heading_offset: float, speed: float
    ) -> None:
        """Start an episode on the current track, with the car moving forwards at `speed`.

        The car is `lateral_offset` world units to the right of the centre of tile `tile_index`, and
        is rotated by `heading_offset` radians from the direction of the road.
        """
        assert self.car is not None
        _, heading, x, y = self.track[tile_index]
        self.car.destroy()
        x, y = x + lateral_offset * math.cos(heading), y + lateral_offset * math.sin(heading)
        self.car = car = FastCar(self.world, heading + heading_offset, x, y)
        car.hull.linearVelocity = velocity = car.hull.GetWorldVector((0, speed))
        for wheel, (wheel_x, wheel_y) in zip(car.wheels, WHEELPOS, strict=True):
            wheel.position = car.hull.GetWorldPoint((wheel_x * SIZE, wheel_y * SIZE))
            wheel.linearVelocity = velocity
            wheel.omega = speed / wheel.wheel_rad
        for tile in self.road:
            tile.road_visited = False
        self.tile_visited_count, self.new_lap = 0, False
        self.t = 1.0  # skips the initial zoom
        self.step(None)  # type: ignore[arg-type]
        self.reward = self.prev_reward = 0.0

    @property
    def is_on_road(self) -> bool:
        """Whether any wheel touches the road."""
        assert self.car is not None
        return any(wheel.tiles for wheel in self.car.wheels)

    def observe(self) -> np.ndarray:
        """Render the observation of the current state, (96, 96, 3) uint8."""
        assert self.car is not None
        hull, zoom = self.car.hull, self._zoom
        offset = pygame.Vector2(-hull.position.x * zoom, -hull.position.y * zoom)
        offset = offset.rotate_rad(-hull.angle)
        camera = zoom, (WINDOW_W / 2 + offset.x, WINDOW_H / 4 + offset.y), -hull.angle
        self.surf, downscaled = self._surfaces
        canvas, row_count = self._draw_ground(*camera), self._dashboard_rows
        materialize_box(canvas, *_CAR_BOX)
        self.car.draw(self.surf, *camera, draw_particles=False)
        # Rows are scaled independently, so the vertical flip can be applied to the smaller image.
        downscale_rows(canvas, pixels2d(downscaled).T[::-1])
        materialize_box(canvas, (_PANEL_ROWS, row_count), (0, WINDOW_W))
        canvas.pixels[-row_count:-_PANEL_ROWS] = canvas.pixels[_PANEL_ROWS:row_count][::-1]
        del canvas  # releases its lock on the surface
        self._render_indicators(WINDOW_W, WINDOW_H)
        score = load_score_font().render(f"{self.reward:04.0f}", True, "white", "black")
        self.surf.blit(score, score.get_rect(center=SCORE_CENTER))
        dashboard = self.surf.subsurface(0, WINDOW_H - row_count, WINDOW_W, row_count)
        downscaled.blit(smoothscale(dashboard, (STATE_W, row_count)), (0, WINDOW_H - row_count))
        observation: np.ndarray = self._create_image_array(downscaled, (STATE_W, STATE_H))
        return observation

    @cached_property
    def _surfaces(self) -> tuple[pygame.Surface, pygame.Surface]:
        return pygame.Surface((WINDOW_W, WINDOW_H)), pygame.Surface((STATE_W, WINDOW_H))

    @property
    def _dashboard_rows(self) -> int:
        """The height of the dashboard in window rows. A wheel's gauge can extend into the scene."""
        assert self.car is not None
        max_omega = max(wheel.omega for wheel in self.car.wheels)
        gauge_height = max(4, 0.01 * max_omega, 0.02 * self.car.hull.linearVelocity.length)
        return min(math.ceil(WINDOW_H / 40 * (1 + gauge_height)) + 2, WINDOW_H)

    @property
    def _zoom(self) -> float:
        """Window pixels per world unit. The camera zooms in during the first second."""
        return 0.1 * SCALE * max(1 - self.t, 0) + ZOOM * SCALE * min(self.t, 1)

    def _render(self, mode: str) -> Any:
        if mode != "state_pixels":
            return super()._render(mode)
        return self.observe() if self.returns_observations else None

    def _create_track(self) -> bool:
        if not super()._create_track():
            return False
        polygons, colors = zip(*self.road_poly, strict=True)
        self._ground = np.concatenate([[_PLAYFIELD_POLYGON], _GRASS_POLYGONS, polygons])
        self._colors = np.array(
            [self.bg_color, *[self.grass_color] * len(_GRASS_POLYGONS), *colors], float
        )
        # gymnasium recolours a visited tile in place, so its colour becomes a view of `_colors`.
        rows = {id(color): row for row, color in enumerate(colors, start=1 + len(_GRASS_POLYGONS))}
        for tile in self.road:
            tile.color = self._colors[rows[id(tile.color)]]
        return True

    def _render_road(self, zoom: float, translation: tuple[float, float], angle: float) -> None:
        materialize_box(self._draw_ground(zoom, translation, angle), (0, WINDOW_H), (0, WINDOW_W))

    def _draw_ground(self, zoom: float, translation: tuple[float, float], angle: float) -> Canvas:
        cos, sin = pygame.Vector2(1, 0).rotate_rad(angle)
        polygons, colors = _project_visible_polygons(
            self._ground, self._colors, cos, sin, zoom, translation
        )
        assert self.car is not None
        extent = max(map(abs, self.car.hull.position)) + math.hypot(WINDOW_W, WINDOW_H) / zoom
        # If the playfield, which is the first polygon, covers the window, it is the background.
        start = int(extent < PLAYFIELD)
        canvas = Canvas.from_color(pixels2d(self.surf).T, colors[0] if start else 0)
        draw_outlined_polygons(canvas, polygons[start:], colors[start:])
        return canvas


@njit(cache=True)
def _project_visible_polygons(
    ground: np.ndarray,
    colors: np.ndarray,
    cos: float,
    sin: float,
    zoom: float,
    translation: tuple[float, float],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the window coordinates and 0xRRGGBB colours of the polygons that may be visible."""
    polygons, packed_colors = np.empty(ground.shape, np.int64), np.empty(len(ground), np.int64)
    count = 0
    for index in range(len(ground)):
        outcode = 0b1111  # one bit for each window edge that all corners are outside of
        for corner in range(4):
            x, y = ground[index, corner, 0], ground[index, corner, 1]
            column = polygons[count, corner, 0] = int((cos * x - sin * y) * zoom + translation[0])
            row = polygons[count, corner, 1] = int((sin * x + cos * y) * zoom + translation[1])
            outcode &= (
                (column < 0) | (column >= WINDOW_W) << 1 | (row < 0) << 2 | (row >= WINDOW_H) << 3
            )
        if not outcode:
            red, green, blue = colors[index]
            packed_colors[count] = int(red) << 16 | int(green) << 8 | int(blue)
            count += 1
    return polygons[:count], packed_colors[:count]


class FastCarRacing(ExactCarRacing):
    """A drop-in replacement for `CarRacing-v3` that renders directly at 96x96.

    Its arguments, seeds, physics, rewards, episode ends and `render` are those of `CarRacing-v3`.

    - Observation: (96, 96, 3) uint8, with the dashboard. Its mean error is about 1/255.
    - Action: steering in [-1, 1], gas and brake in [0, 1]; one of five with `continuous=False`.
    - Reward: 1000 / tiles for each new tile, -0.1 a step, and -100 for leaving the playfield.
    - Episode end: terminated after the lap or outside the playfield; truncated after 1,000 steps.
    """

    def observe(self) -> np.ndarray:
        """Render the observation of the current state, (96, 96, 3) uint8."""
        assert self.car is not None
        return render_observation(self._ground, self._colors, self.car, self._zoom, self.reward)
