"""Renders CarRacing's observation directly at 96x96. gymnasium downscales a 1000x800 window."""

import math
from functools import cache, lru_cache

import numpy as np
import pygame
from gymnasium.envs.box2d import car_dynamics
from gymnasium.envs.box2d.car_racing import (
    SCALE,
    STATE_H,
    STATE_W,
    WINDOW_H,
    WINDOW_W,
    ZOOM,
)
from numba import njit

from codream.envs.car_racing.raster import blend_boxes, draw_polygons

SCENE_ROWS = STATE_H * 7 // 8
SCORE_COLUMNS = STATE_W // 8
SCORE_CENTER = (60, WINDOW_H * 15 // 16)  # in window pixels
_X_SCALE, _Y_SCALE = STATE_W / WINDOW_W, STATE_H / WINDOW_H

_DOWNSCALE_ROUNDING_LOSS = 2  # pygame's smoothscale rounds down by one level on each axis
_OUTLINE_WIDTH = 0.5 / (ZOOM * SCALE)  # pygame also fills a polygon's edge: half a window pixel

_SQUARE = np.array([(-1.0, 1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)])
_HULL_PARTS = [
    part * car_dynamics.SIZE + np.sign(part - part.mean(0)) * _OUTLINE_WIDTH
    for part in (
        np.array(car_dynamics.HULL_POLY1),
        np.array(car_dynamics.HULL_POLY2),
        np.array(car_dynamics.HULL_POLY3),
        np.array(car_dynamics.HULL_POLY4),
    )
]
# Each part is split into quadrilaterals, so that all polygons fit into one array.
_HULL_POLYGONS = np.array(
    [part[[0, i, i + 1, i + 2]] for part in _HULL_PARTS for i in range(1, len(part) - 2, 2)]
)
_WHEEL_POSITIONS = np.array(car_dynamics.WHEELPOS) * car_dynamics.SIZE
_WHEEL_POLYGON = _SQUARE * (
    np.array([car_dynamics.WHEEL_W, car_dynamics.WHEEL_R]) * car_dynamics.SIZE + _OUTLINE_WIDTH
)
_CAR_COLORS = np.array(
    [car_dynamics.WHEEL_COLOR, car_dynamics.WHEEL_WHITE] * 4 + [(204, 0, 0)] * len(_HULL_POLYGONS),
    float,
)
_GAUGE_COLORS = np.array(
    [(255, 255, 255), *[(0, 0, 255)] * 2, *[(51, 0, 255)] * 2, (0, 255, 0), (255, 0, 0)], float
)


def render_observation(
    ground: np.ndarray, colors: np.ndarray, car: car_dynamics.Car, zoom: float, score: float
) -> np.ndarray:
    """Return the view from `car`, (96, 96, 3) uint8.

    `ground` is (polygons, 4, 2) in world units and in drawing order, and `colors` is (polygons, 3).
    """
    hull = car.hull
    position, heading = hull.position, hull.angle
    wheels = np.array([(wheel.angle - heading, wheel.phase, wheel.omega) for wheel in car.wheels])
    image = np.zeros((STATE_H, STATE_W, 3), np.uint8)
    polygons, colors = _project_scene(ground, colors, wheels, position.x, position.y, heading, zoom)
    draw_polygons(image[:SCENE_ROWS], polygons, colors, _DOWNSCALE_ROUNDING_LOSS)
    boxes = _compute_gauge_boxes(hull.linearVelocity.length, hull.angularVelocity, wheels)
    blend_boxes(image, boxes, _GAUGE_COLORS)
    image[SCENE_ROWS:, :SCORE_COLUMNS] = _render_score(f"{score:04.0f}")
    return image


@njit(cache=True)
def _project_points(
    points: np.ndarray, x: float, y: float, angle: float, zoom: float, out: np.ndarray
) -> None:
    """Rotate `points` by `angle`, translate them by (`x`, `y`), and write their pixels to `out`.

    The origin is three quarters of the way down the image, and the y axis points up.
    """
    cos, sin = math.cos(angle), math.sin(angle)
    for index in range(len(points)):
        camera_x = x + points[index, 0] * cos - points[index, 1] * sin
        camera_y = y + points[index, 0] * sin + points[index, 1] * cos
        out[index, 0] = STATE_W / 2 + camera_x * zoom * _X_SCALE
        out[index, 1] = STATE_H * 3 / 4 - camera_y * zoom * _Y_SCALE


@njit(cache=True)
def _project_scene(
    ground: np.ndarray,
    colors: np.ndarray,
    wheels: np.ndarray,
    x: float,
    y: float,
    heading: float,
    zoom: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the polygons, in pixels, and colours of the ground near (`x`, `y`) and of the car."""
    cos, sin = math.cos(heading), math.sin(heading)
    origin_x, origin_y = -(x * cos + y * sin), x * sin - y * cos
    view_radius = math.hypot(WINDOW_W / 2, WINDOW_H * 3 / 4) / zoom
    visible, count = np.empty(len(ground), np.int64), 0
    for index in range(len(ground)):
        if (
            _compute_distance(ground, index, 0, x) < view_radius
            and _compute_distance(ground, index, 1, y) < view_radius
        ):
            visible[count] = index
            count += 1
    polygons = np.empty((count, 4, 2))
    for index in range(count):
        _project_points(ground[visible[index]], origin_x, origin_y, -heading, zoom, polygons[index])
    return (
        np.concatenate((polygons, _project_car(wheels, zoom))),
        np.concatenate((colors[visible[:count]], _CAR_COLORS)),
    )


@njit(cache=True, inline="always")
def _compute_distance(ground: np.ndarray, index: int, axis: int, coordinate: float) -> float:
    """Return the distance on `axis` from `coordinate` to polygon `index`, or below 0 inside it."""
    low = high = ground[index, 0, axis]
    for corner in range(1, 4):
        low, high = min(low, ground[index, corner, axis]), max(high, ground[index, corner, axis])
    distance: float = max(low - coordinate, coordinate - high)
    return distance


@njit(cache=True)
def _project_car(wheels: np.ndarray, zoom: float) -> np.ndarray:
    """Return the polygons of each wheel and its stripe, and then of the hull.

    `wheels` is (4, 3): the angle to the hull, the phase and the angular velocity of each.
    """
    polygons = np.zeros((len(_CAR_COLORS), 4, 2))
    for wheel in range(4):
        x, y = _WHEEL_POSITIONS[wheel]
        angle, phase, _ = wheels[wheel]
        _project_points(_WHEEL_POLYGON, x, y, angle, zoom, polygons[2 * wheel])
        # A grey stripe spans 1.2 radians of the wheel, and is visible while it is on top.
        if min(math.sin(phase), math.sin(phase + 1.2)) <= 0:
            stripe = _WHEEL_POLYGON.copy()
            stripe[:2, 1] = _WHEEL_POLYGON[0, 1] * _compute_stripe_edge(phase)
            stripe[2:, 1] = _WHEEL_POLYGON[0, 1] * _compute_stripe_edge(phase + 1.2)
            _project_points(stripe, x, y, angle, zoom, polygons[2 * wheel + 1])
    for index in range(len(_HULL_POLYGONS)):
        _project_points(_HULL_POLYGONS[index], 0.0, 0.0, 0.0, zoom, polygons[8 + index])
    return polygons


@njit(cache=True)
def _compute_stripe_edge(phase: float) -> float:
    return math.cos(phase) if math.sin(phase) <= 0 else math.copysign(1.0, math.cos(phase))


@njit(cache=True)
def _compute_gauge_boxes(speed: float, yaw_rate: float, wheels: np.ndarray) -> np.ndarray:
    """Return the boxes for `speed`, four wheel speeds, steering and `yaw_rate`. A zero is empty."""
    boxes = np.zeros((7, 4))
    if speed > 1e-4:
        boxes[0] = _to_pixel_box(5, 6, 1, 1 + 0.02 * speed)
    for wheel in range(4):
        if abs(wheels[wheel, 2]) > 1e-4:
            boxes[1 + wheel] = _to_pixel_box(7 + wheel, 8 + wheel, 1, 1 + 0.01 * wheels[wheel, 2])
    if abs(wheels[0, 0]) > 1e-4:
        boxes[5] = _to_pixel_box(20, 20 - 10 * wheels[0, 0], 2, 4)
    if abs(yaw_rate) > 1e-4:
        boxes[6] = _to_pixel_box(30, 30 - 0.8 * yaw_rate, 2, 4)
    return boxes


@njit(cache=True)
def _to_pixel_box(x0: float, x1: float, y0: float, y1: float) -> tuple[float, float, float, float]:
    """Map a box on gymnasium's 40x40 grid, whose y axis points up, to left, top, right, bottom."""
    # pygame rounds corners down to window pixels, and fills both edges.
    left, right = int(min(x0, x1) * WINDOW_W / 40), int(max(x0, x1) * WINDOW_W / 40) + 1
    top = int(WINDOW_H - max(y0, y1) * WINDOW_H / 40)
    bottom = int(WINDOW_H - min(y0, y1) * WINDOW_H / 40) + 1
    return left * _X_SCALE, top * _Y_SCALE, right * _X_SCALE, bottom * _Y_SCALE


@lru_cache(maxsize=2048)
def _render_score(text: str) -> np.ndarray:
    """Return the left corner of the dashboard, showing `text`."""
    corner = pygame.Surface((WINDOW_W // 8, WINDOW_H // 8))
    glyphs = [_render_glyph(character) for character in text]
    left = SCORE_CENTER[0] - sum(glyph.get_width() for glyph in glyphs) // 2
    for glyph in glyphs:
        corner.blit(glyph, glyph.get_rect(left=left, centery=corner.get_height() // 2))
        left += glyph.get_width()
    downscaled = pygame.transform.smoothscale(corner, (SCORE_COLUMNS, STATE_H - SCENE_ROWS))
    return pygame.surfarray.array3d(downscaled).swapaxes(0, 1)


@cache
def _render_glyph(character: str) -> pygame.Surface:
    return load_score_font().render(character, True, "white", "black")


@cache
def load_score_font() -> pygame.font.Font:
    """Return the font of the dashboard's score. Reusing it keeps its glyph cache."""
    pygame.font.init()
    pygame.register_quit(load_score_font.cache_clear)  # `pygame.quit` invalidates every font
    return pygame.font.Font(pygame.font.get_default_font(), 42)
