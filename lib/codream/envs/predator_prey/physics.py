"""The constants of the predator-prey-toxin environment, and its dynamics and sensors in numba.

`bodies` is (4, bodies, envs) and holds x, y, vx and vy of the predators, then the prey, then the
toxins. The env axis is last so that loops over it vectorise. `agents` holds the indices of the
predators that are present. `rng_states` holds one SplitMix64 state for each env.

The constants are defined here because numba's cache does not detect an edit to another file.
"""

import math

import numpy as np
from numba import njit

_f32 = np.float32

SIZE = _f32(256)
"""The side length of the square arena."""
RADIUS = _f32(4)
"""The radius of every body."""
SUBSTEPS = 3
SUBSTEP_SECONDS = _f32(1 / 30)
MAX_SPEED = _f32(76.8)
"""A predator's speed limit on each axis, which is also the speed that one action adds."""
VELOCITY_DECAY = _f32(0.975)
"""The factor on a predator's velocity in each substep."""
DRIFT_SPEED = _f32(64)
"""The constant speed of prey and toxins."""
CATCH_DISTANCE = _f32(10)
MIN_CATCHERS = 2
SENSOR_COUNT = 24
SENSOR_RANGE = _f32(32)

LEFT, RIGHT, UP, DOWN = ACTIONS = range(4)
WALL, PREY, TOXIN, TEAMMATE = CHANNELS = range(4)
VELOCITY_OFFSET = SENSOR_COUNT * len(CHANNELS)
"""The index in an observation of the velocity, which follows the sensor readings."""

# The y axis points down, as on a screen, so the sensors are ordered clockwise from the right.
SENSOR_X = np.cos(np.arange(SENSOR_COUNT) * 2 * math.pi / SENSOR_COUNT).astype(_f32)
SENSOR_Y = np.sin(np.arange(SENSOR_COUNT) * 2 * math.pi / SENSOR_COUNT).astype(_f32)
_THRUST = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]], _f32) * MAX_SPEED
_ZERO, _ONE = _f32(0), _f32(1)
_MIN_POSITION, _MAX_POSITION = RADIUS, SIZE - RADIUS
_READING_SLOPE = _ONE / (SENSOR_RANGE - RADIUS)

_kernel = njit(cache=True, error_model="numpy")
_inline = njit(inline="always")


@_kernel
def _sample_uniform(rng_states: np.ndarray, env: int) -> float:
    """Return the next number in [0, 1) from the generator of `env`."""
    rng_states[env] += np.uint64(0x9E3779B97F4A7C15)
    bits = rng_states[env]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@_kernel
def _spawn_body(
    bodies: np.ndarray, rng_states: np.ndarray, body: int, env: int, speed: float
) -> None:
    for axis in range(2):
        fraction = _sample_uniform(rng_states, env)
        bodies[axis, body, env] = _MIN_POSITION + (_MAX_POSITION - _MIN_POSITION) * fraction
    heading = 2 * math.pi * _sample_uniform(rng_states, env)
    bodies[2, body, env] = speed * math.cos(heading)
    bodies[3, body, env] = speed * math.sin(heading)


@_kernel
def spawn_bodies(
    bodies: np.ndarray, rng_states: np.ndarray, indices: np.ndarray, speed: float
) -> None:
    """Give the bodies at `indices` a random position and heading, and `speed`, in every env."""
    for body in indices:
        for env in range(len(rng_states)):
            _spawn_body(bodies, rng_states, body, env, speed)


@_kernel
def step_bodies(
    bodies: np.ndarray,
    rng_states: np.ndarray,
    agents: np.ndarray,
    first_prey: int,
    first_toxin: int,
    actions: np.ndarray,
) -> np.ndarray:
    """Apply `actions`, (agents, envs). Return the catches and collisions, (2, agents, envs)."""
    env_count = len(rng_states)
    counts = np.zeros((2, len(agents), env_count), _f32)
    contact_counts = np.empty(env_count, np.int32)
    for row, predator in enumerate(agents):
        for axis in range(2):
            for env in range(env_count):
                velocity = bodies[2 + axis, predator, env] + _THRUST[axis, actions[row, env]]
                bodies[2 + axis, predator, env] = min(max(velocity, -MAX_SPEED), MAX_SPEED)
    for _ in range(SUBSTEPS):
        for predator in agents:
            _move_bodies(bodies, predator, predator + 1, VELOCITY_DECAY, _ZERO)
        _move_bodies(bodies, first_prey, bodies.shape[1], _ONE, -_ONE)
        for body in range(first_prey, bodies.shape[1]):
            is_toxin = body >= first_toxin
            distance, min_contacts = (
                (RADIUS + RADIUS, 1) if is_toxin else (CATCH_DISTANCE, MIN_CATCHERS)
            )
            contact_counts[:] = 0
            for predator in agents:
                for env in range(env_count):
                    contact_counts[env] += _is_within(bodies, predator, body, env, distance)
            for env in range(env_count):
                if contact_counts[env] >= min_contacts:
                    for row, predator in enumerate(agents):
                        has_contact = _is_within(bodies, predator, body, env, distance)
                        counts[int(is_toxin), row, env] += has_contact
                    _spawn_body(bodies, rng_states, body, env, float(DRIFT_SPEED))
    return counts


@_inline
def _move_bodies(bodies: np.ndarray, start: int, stop: int, decay: _f32, wall_factor: _f32) -> None:
    """Integrate one substep. A velocity is multiplied by `decay`, or by `wall_factor` at a wall."""
    for axis in range(2):
        positions = bodies[axis, start:stop].reshape(-1)
        velocities = bodies[2 + axis, start:stop].reshape(-1)
        for index in range(len(positions)):
            unclamped = positions[index] + velocities[index] * SUBSTEP_SECONDS
            clamped = min(max(unclamped, _MIN_POSITION), _MAX_POSITION)
            positions[index] = clamped
            velocities[index] *= decay if clamped == unclamped else wall_factor


@_inline
def _is_within(bodies: np.ndarray, predator: int, body: int, env: int, distance: _f32) -> bool:
    x = bodies[0, body, env] - bodies[0, predator, env]
    y = bodies[1, body, env] - bodies[1, predator, env]
    is_within: bool = x * x + y * y < distance * distance
    return is_within


@_kernel
def compute_observations(
    bodies: np.ndarray,
    agents: np.ndarray,
    first_prey: int,
    first_toxin: int,
    split_senses: bool,
    out: np.ndarray,
) -> None:
    """Write the observations to `out`, (agents, envs, observation_dim), which must be zeros."""
    env_indices = np.empty(bodies.shape[2], np.uint32)
    for row, predator in enumerate(agents):
        observations, is_even = out[row], predator % 2 == 0
        for env in range(len(observations)):
            _sense_walls(bodies[0, predator, env], bodies[1, predator, env], observations, env)
            for axis in range(2):
                velocity = bodies[2 + axis, predator, env]
                observations[env, VELOCITY_OFFSET + axis] = velocity / MAX_SPEED
            if split_senses:
                observations[env, VELOCITY_OFFSET + 2] = 1 if is_even else -1
        for body in range(bodies.shape[1]):
            if body < first_prey:
                channel, is_visible = TEAMMATE, body != predator and body in agents
            elif body < first_toxin:
                channel, is_visible = PREY, not (split_senses and is_even)
            else:
                channel, is_visible = TOXIN, not split_senses or is_even
            if is_visible:
                for index in range(_find_envs_in_range(bodies, predator, body, env_indices)):
                    _sense_body(bodies, predator, body, env_indices[index], observations, channel)


@_inline
def _sense_walls(x: _f32, y: _f32, observations: np.ndarray, env: int) -> None:
    if min(x, y) < SENSOR_RANGE or max(x, y) > SIZE - SENSOR_RANGE:
        for sensor in range(SENSOR_COUNT):
            x_distance = (SIZE - x if SENSOR_X[sensor] > 0 else x) / abs(SENSOR_X[sensor])
            y_distance = (SIZE - y if SENSOR_Y[sensor] > 0 else y) / abs(SENSOR_Y[sensor])
            reading = _compute_reading(min(x_distance, y_distance))
            observations[env, WALL * SENSOR_COUNT + sensor] = max(reading, _ZERO)


@_inline
def _find_envs_in_range(
    bodies: np.ndarray, predator: int, body: int, env_indices: np.ndarray
) -> int:
    """Write the envs in which `body` is in sensor range to `env_indices`. Return their number."""
    for env in range(len(env_indices)):
        env_indices[env] = _is_within(bodies, predator, body, env, SENSOR_RANGE + RADIUS)
    count = 0
    for env in range(len(env_indices)):  # branchless, because a branch would be mispredicted
        is_in_range, env_indices[np.uint64(count)] = env_indices[env], env
        count += is_in_range
    return count


@_inline
def _sense_body(
    bodies: np.ndarray, predator: int, body: int, env: int, observations: np.ndarray, channel: int
) -> None:
    """Raise the reading in `channel` of each sensor whose ray intersects the circle of `body`."""
    x = bodies[0, body, env] - bodies[0, predator, env]
    y = bodies[1, body, env] - bodies[1, predator, env]
    squared_tangent = x * x + y * y - RADIUS * RADIUS
    for sensor in range(SENSOR_COUNT):
        projection = x * SENSOR_X[sensor] + y * SENSOR_Y[sensor]
        half_chord = np.sqrt(projection * projection - squared_tangent)  # NaN if the ray misses
        is_hit = projection + half_chord > 0
        reading = _compute_reading(projection - half_chord) if is_hit else _ZERO
        feature = np.uint64(channel * SENSOR_COUNT + sensor)
        observations[env, feature] = max(observations[env, feature], reading)


@_inline
def _compute_reading(distance: _f32) -> _f32:
    return min((SENSOR_RANGE - distance) * _READING_SLOPE, _ONE)
