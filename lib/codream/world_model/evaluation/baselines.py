"""The open-loop baselines: random actions, and the best periodic sweep."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from statistics import fmean

import torch

from codream.common.seeding import EVALUATION_SPLITS, Stream, make_rng
from codream.envs.base import EnvConfig, Simulator
from codream.world_model.evaluation.scores import Evaluator, Returns, compute_open_loop_return


def evaluate_random_actions(evaluator: Evaluator) -> Returns:
    """Return the returns of a uniformly random action at each step."""
    play = partial(_play_random_actions, evaluator.env_config)
    return {split: evaluator.map_episodes(split, play) for split in EVALUATION_SPLITS}


def evaluate_best_sweep(evaluator: Evaluator, periods: Sequence[int]) -> tuple[int, Returns]:
    """Return the one of `periods` whose sweep is best on validation, and that sweep's returns."""
    sweeps = {period: partial(_play_sweep, evaluator.env_config, period) for period in periods}
    validation = {period: evaluator.map_episodes("validation", sweeps[period]) for period in sweeps}
    best = max(validation, key=lambda period: fmean(validation[period].values()))
    return best, {
        "validation": validation[best],
        "test": evaluator.map_episodes("test", sweeps[best]),
    }


def _play_random_actions(env_config: EnvConfig, simulator: Simulator, seed: int) -> float:
    shape = env_config.max_episode_steps, env_config.action_dim
    samples = make_rng(Stream.RANDOM_BASELINE, seed).uniform(-1, 1, shape)
    actions = env_config.quantize_actions(torch.from_numpy(samples)).numpy()
    return compute_open_loop_return(simulator, seed, map(env_config.to_env_action, actions))


def _play_sweep(env_config: EnvConfig, period: int, simulator: Simulator, seed: int) -> float:
    """Alternate between the lowest and the highest action, each for `period` steps.

    The player starts in the middle, so the first run is half as long.
    """
    extremes = env_config.get_extreme_actions()
    actions = (extremes[step // period % 2] for step in count(period // 2))
    return compute_open_loop_return(simulator, seed, map(env_config.to_env_action, actions))
