"""Loads a policy for a stage that plays it."""

from codream.common.errors import CodreamError
from codream.envs.base import EnvConfig
from codream.pipeline.paths import get_policy_path
from codream.world_model.policy import Policy


def load_task_policy(name: str, env_config: EnvConfig) -> Policy:
    """Return the policy `name`. Its file may come from a remote, so it selects no environment."""
    policy = Policy.load(path := get_policy_path(name))
    if policy.env_config != env_config:
        raise CodreamError(f"{path} names another environment than params.yaml; train it again")
    return policy
