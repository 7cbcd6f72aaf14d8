"""Score a team in the arena that it trained in."""

from functools import partial
from pathlib import Path

from codream.common.seeding import EpisodeCounts
from codream.envs.multi_agent.base import StoredMultiAgentEnvConfig
from codream.marl.evaluation import evaluate_team
from codream.pipeline.paths import METRICS, get_policy_path
from codream.reporting.team_scores import write_team_scores
from stages.common import run
from stages.teams import load_team


def main(name: str, env_config: StoredMultiAgentEnvConfig, episode_counts: EpisodeCounts) -> None:
    team = load_team(get_policy_path(name), env_config)
    write_team_scores(
        METRICS / f"{name}.json",
        Path(f"plots/teams/returns/{name}.csv"),
        partial(evaluate_team, team.network, env_config),
        episode_counts,
        real_steps=team.real_steps,
    )


if __name__ == "__main__":
    run(main)
