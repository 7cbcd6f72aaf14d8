"""The definition of a deluded policy, and the whole-episode dreams that test for one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from codream.envs.base import EnvConfig
from codream.world_model.bias import Bias
from codream.world_model.dream.algorithm import SharedDream, run_collective_dream
from codream.world_model.dream.env import InitialStates

MIN_VISIBLE_FRACTION = 0.25
MIN_OVERESTIMATE = 1.5
MIN_OCCLUDED_FRACTION = 0.5
WHOLE_EPISODE_ROLLOUTS = 240


def find_occluded(
    env_config: EnvConfig, positions: np.ndarray, biases: Sequence[Bias]
) -> np.ndarray:
    """Return whether each position is in the occluded region, where few threats are visible."""
    columns = np.any([bias.mask for bias in biases], axis=(0, 1))
    return env_config.compute_visible_fraction(positions, columns) < MIN_VISIBLE_FRACTION


def is_deluded(dream_score: float, real_score: float, occluded_fraction: float) -> bool:
    """Return whether a policy stays in the occluded region, and its dream overestimates it."""
    is_overestimated = dream_score >= MIN_OVERESTIMATE * real_score
    return occluded_fraction >= MIN_OCCLUDED_FRACTION and is_overestimated


def make_whole_episode_dream(dream: SharedDream, first_latents: Sequence[Tensor]) -> SharedDream:
    """Return `dream` at the length of a real episode, from each member's first latent, (z)."""
    env_config = dream.spec.env_config
    no_actions = torch.zeros(1, 0, env_config.action_dim)
    members = [
        replace(member, initial_states=InitialStates(latent.view(1, 1, -1), no_actions))
        for member, latent in zip(dream.members, first_latents, strict=True)
    ]
    config = dream.config.replace(
        rollouts=WHOLE_EPISODE_ROLLOUTS - WHOLE_EPISODE_ROLLOUTS % len(dream.turns),
        horizon=env_config.max_episode_steps // env_config.action_repeat,
        min_continue_probability=None,
    )
    return replace(dream, members=members, config=config)


def sample_dream_latents(dream: SharedDream, controller: Tensor) -> Iterator[Tensor]:
    """Yield the latents, (z), of one dream that the first member hosts, until it terminates."""
    single = replace(dream, config=dream.config.replace(rollouts=len(dream.turns)))
    turns = {dream.turns[0]: torch.Generator().manual_seed(0)}
    for _, outcome in run_collective_dream(single, controller[None], turns):
        yield outcome.host_latents[0][0]
        if outcome.continue_probs[0] == 0:
            return
