"""Renders the predator-prey-toxin environment with pygame."""

from functools import cache
from itertools import permutations

import numpy as np
import pygame

from codream.envs.predator_prey import physics
from codream.envs.predator_prey.config import PredatorPreyConfig
from codream.envs.predator_prey.vec_env import PredatorPreyVecEnv

PIXELS_PER_UNIT = 2
IMAGE_SIZE = int(physics.SIZE) * PIXELS_PER_UNIT
_SUPERSAMPLING = 2
_CANVAS_SCALE = PIXELS_PER_UNIT * _SUPERSAMPLING
_MIN_LINK_WEIGHT = 0.05

# From the colour-blind-safe palette of Okabe and Ito.
PREDATOR_COLOR = (0, 114, 178)
PREY_COLOR = (0, 158, 115)
TOXIN_COLOR = (213, 94, 0)
LINK_COLOR = (204, 121, 167)
_WALL_COLOR = (110, 110, 110)
_IDLE_SENSOR_COLOR = (225, 225, 225)
_CATCH_AREA_COLOR = (205, 228, 250)
_CHANNEL_COLORS = {
    physics.WALL: _WALL_COLOR,
    physics.PREY: PREY_COLOR,
    physics.TOXIN: TOXIN_COLOR,
    physics.TEAMMATE: PREDATOR_COLOR,
}


def render_state(
    config: PredatorPreyConfig, state: np.ndarray, attention: np.ndarray | None = None
) -> np.ndarray:
    """Return an RGB image of one episode's `state`, (4, bodies), with all predators present."""
    vec_env = PredatorPreyVecEnv(config, [0])
    vec_env.bodies[..., 0] = state
    return to_rgb_array(render_surface(vec_env, attention))


def render_surface(
    vec_env: PredatorPreyVecEnv, attention: np.ndarray | None = None
) -> pygame.Surface:
    """Draw the first episode of `vec_env`. `attention` is (receiver, sender) over its `agents`."""
    canvas = pygame.Surface((IMAGE_SIZE * _SUPERSAMPLING,) * 2)
    canvas.fill("white")
    positions = vec_env.bodies[:2, :, 0].T.astype(float) * _CANVAS_SCALE
    predators = positions[list(vec_env.agents)]
    for position in predators:
        _draw_catch_area(canvas, position)
    for position, observation in zip(predators, vec_env.observe()[:, 0], strict=True):
        _draw_sensors(canvas, position, observation)
    if attention is not None:
        _draw_links(canvas, predators, attention)
    radius = float(physics.RADIUS) * _CANVAS_SCALE
    prey, toxins = np.split(positions[vec_env.config.predators :], [vec_env.config.prey])
    for position in prey:
        pygame.draw.circle(canvas, PREY_COLOR, position, radius)
    for position in toxins:
        pygame.draw.circle(canvas, TOXIN_COLOR, position, radius, width=round(radius / 2))
    for index, position in zip(vec_env.agents, predators, strict=True):
        pygame.draw.circle(canvas, PREDATOR_COLOR, position, radius)
        label = _load_font().render(str(index), True, "white")
        canvas.blit(label, label.get_rect(center=position))
    pygame.draw.rect(canvas, _WALL_COLOR, canvas.get_rect(), _SUPERSAMPLING * 2)
    return pygame.transform.smoothscale(canvas, (IMAGE_SIZE, IMAGE_SIZE))


def to_rgb_array(surface: pygame.Surface) -> np.ndarray:
    """Return the pixels of `surface`, (height, width, 3) uint8."""
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))


def _draw_catch_area(canvas: pygame.Surface, position: np.ndarray) -> None:
    """Blend a disc multiplicatively, so that an overlap, in which prey are caught, is darker."""
    radius = float(physics.CATCH_DISTANCE) * _CANVAS_SCALE
    disc = pygame.Surface((2 * radius, 2 * radius))
    disc.fill("white")
    pygame.draw.circle(disc, _CATCH_AREA_COLOR, (radius, radius), radius)
    canvas.blit(disc, disc.get_rect(center=tuple(position)), special_flags=pygame.BLEND_MULT)


def _draw_sensors(canvas: pygame.Surface, position: np.ndarray, observation: np.ndarray) -> None:
    """Draw each sensor's ray up to the nearest object that it detects, in that object's colour."""
    readings = observation[: physics.VELOCITY_OFFSET].reshape(len(physics.CHANNELS), -1)
    lengths = physics.SENSOR_RANGE - readings.max(0) * (physics.SENSOR_RANGE - physics.RADIUS)
    ends = position + (np.stack([physics.SENSOR_X, physics.SENSOR_Y]) * lengths * _CANVAS_SCALE).T
    for end, channels in zip(ends, readings.T, strict=True):
        color = _CHANNEL_COLORS[int(channels.argmax())] if channels.any() else _IDLE_SENSOR_COLOR
        pygame.draw.line(canvas, color, position.tolist(), end.tolist(), _SUPERSAMPLING)


def _draw_links(canvas: pygame.Surface, positions: np.ndarray, attention: np.ndarray) -> None:
    """Draw a line from each receiver halfway to each sender, as wide as its `attention` weight."""
    for receiver, sender in permutations(range(len(positions)), 2):
        if (weight := float(attention[receiver, sender])) >= _MIN_LINK_WEIGHT:
            start, midpoint = positions[receiver], (positions[receiver] + positions[sender]) / 2
            width = max(1, round(weight * 3 * _CANVAS_SCALE))
            pygame.draw.line(canvas, LINK_COLOR, start.tolist(), midpoint.tolist(), width)


@cache
def _load_font() -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_load_font.cache_clear)  # `pygame.quit` invalidates every font
    return pygame.font.Font(None, round(2.4 * float(physics.RADIUS) * _CANVAS_SCALE))
