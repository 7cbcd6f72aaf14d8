"""Loads a team for a stage that plays it."""

from pathlib import Path

from codream.common.errors import CodreamError
from codream.envs.multi_agent.base import MultiAgentEnvConfig
from codream.marl.policy import TeamPolicy


def load_team(path: Path, env_config: MultiAgentEnvConfig) -> TeamPolicy:
    """Return the team at `path`. The file may come from a remote, so it selects no environment."""
    team = TeamPolicy.load(path)
    if team.env_config != env_config:
        raise CodreamError(f"{path} names another environment than params.yaml; train it again")
    return team
