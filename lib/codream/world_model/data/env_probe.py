"""Chooses a new workspace's settings from one short random episode of its environment."""

from functools import partial
from operator import eq
from typing import NamedTuple

import numpy as np

from codream.common.seeding import Stream, get_episode_seeds, make_rng
from codream.envs.base import EnvConfig, EpisodeColumns

LONG_EPISODE_STEPS = 1000
LONG_EPISODE_REPEAT = 3
PROBE_STEP_COUNT = 100
MAX_RELATIVE_CHANGES = {"vectors": 0.3, "frames": 0.6}
"""The most that a slowly changing observation moves in one env step, in standard deviations."""
MAX_FOREGROUND_FRACTION = 0.1
"""The most of a frame that moving objects cover, on average, if the background is fixed."""
MIN_PIXEL_DIFFERENCE = 8


class ProbeResult(NamedTuple):
    """What the episode suggests."""

    action_repeat: int = 1
    """3 for discrete actions in long episodes whose observation changes slowly. There, one action
    has too small an effect to stand out from the noise of a short dream."""
    has_moving_background: bool = False


def probe_environment(env_config: EnvConfig) -> ProbeResult:
    """Play the episode, unless the spaces and the step limit of `env_config` decide everything."""
    is_long = env_config.max_episode_steps >= LONG_EPISODE_STEPS
    # A benchmark's protocol has fixed the duration of an action.
    may_repeat = is_long and env_config.categorical_sizes and not env_config.benchmark_env_steps
    if not (may_repeat or env_config.has_frames):
        return ProbeResult()
    columns = _record_random_episode(env_config)
    name = env_config.observation_columns[-1]
    is_slow = may_repeat and _compute_relative_change(columns[name]) < MAX_RELATIVE_CHANGES[name]
    fraction = _compute_foreground_fraction(columns["frames"]) if env_config.has_frames else 0
    return ProbeResult(LONG_EPISODE_REPEAT if is_slow else 1, fraction > MAX_FOREGROUND_FRACTION)


def _record_random_episode(env_config: EnvConfig) -> EpisodeColumns:
    # It imports torch, which takes most of the time of `codream init`. No stage runs this module.
    from codream.world_model.data.collection import record_episode, select_from

    exploration = env_config.get_exploration_class().model_validate({})
    actions = exploration.sample_actions(env_config, make_rng(Stream.COLLECTION))
    with env_config.make_simulator() as simulator:
        simulator.reset(*get_episode_seeds("collection", 1))
        is_last_step = partial(eq, PROBE_STEP_COUNT)
        return record_episode(env_config, simulator, select_from(actions), is_last_step)


def _compute_foreground_fraction(frames: np.ndarray) -> float:
    differences = np.abs(frames - np.median(frames, axis=0)).max(-1)
    return float(np.mean(differences >= MIN_PIXEL_DIFFERENCE))


def _compute_relative_change(observations: np.ndarray) -> float:
    """Return the change in one step over the std: of a whole frame, or a vector's median entry."""
    values, axis = observations.astype(float), None
    if values.ndim == 2:
        # An integer entry, such as a grid position, is a state that a repeated action would skip.
        values, axis = values[:, (values % 1).any(0)], 0
    changes = np.atleast_1d(np.square(np.diff(values, axis=0)).mean(axis))
    variances = np.atleast_1d(np.square(values - values.mean(0)).mean(axis))
    ratios = changes[changes > 0] / variances[changes > 0]
    return float(np.median(np.sqrt(ratios))) if ratios.size else np.inf
