"""Chooses between policies on validation episodes, within a budget of env steps."""

from collections.abc import Sequence

from codream.common.seeding import SEEDS_PER_SPLIT, get_episode_seeds
from codream.world_model.evaluation.scores import run_policy_episode
from codream.world_model.policy import Policy


def select_best_policy(policies: Sequence[Policy], budget: int) -> tuple[int, int]:
    """Return the index of the best of `policies`, and the env steps used, at most `budget`.

    All play each validation seed in turn, and only the seeds that all completed count. Of equal
    policies, the last one is chosen.
    """
    env_config, totals, used = policies[0].env_config, [0.0] * len(policies), 0
    with env_config.make_simulator() as simulator:
        for seed in get_episode_seeds("validation", SEEDS_PER_SPLIT if policies[1:] else 0):
            returns = []
            for policy in policies:
                if used + env_config.max_episode_steps > budget:
                    break
                returns.append(sum(x for _, x in run_policy_episode(policy, simulator, seed)))
                used += simulator.env_step_count
            if len(returns) < len(policies):
                break
            totals = [total + value for total, value in zip(totals, returns, strict=True)]
    return max(reversed(range(len(policies))), key=totals.__getitem__), used
