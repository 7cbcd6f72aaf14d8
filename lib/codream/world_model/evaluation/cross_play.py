"""How a controller scores in the dream of each member of a group: the paper's figure 3."""

from dataclasses import replace

from torch import Tensor

from codream.world_model.dream.algorithm import make_generator
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.models.controller import ControllerConfig

ROLLOUTS_PER_HOST = 256


def compute_cross_play_rewards(
    group: Group,
    controller_config: ControllerConfig,
    controller: Tensor,
    is_individual: bool,
    dream_config: DreamConfig,
) -> list[float]:
    """Return the mean reward per step in each member's dream, without the reward cap.

    A collective's guests get translated latents. The controller of an individual gets the host's
    own z and h, whichever member it was trained for.
    """
    uncapped = dream_config.replace(hosting="turns", reward_cap=None)
    rewards = []
    for index, (member, model) in enumerate(zip(group.members, group.world_models, strict=True)):
        players = replace(group, members=[member], world_models=[model]) if is_individual else group
        rollouts = {"rollouts": ROLLOUTS_PER_HOST * len(players.members)}
        dream = players.make_dream(controller_config, uncapped.model_copy(update=rollouts))
        hosts = (0 if is_individual else index,)
        returns = dream.compute_turn_returns(hosts, controller[None], make_generator(hosts, seed=0))
        rewards.append(returns.item() / dream_config.horizon)
    return rewards
