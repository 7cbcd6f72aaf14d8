"""Score random actions in an arena."""

from functools import partial
from pathlib import Path

from codream.common.seeding import EpisodeCounts
from codream.envs.multi_agent.base import StoredMultiAgentEnvConfig
from codream.marl.evaluation import evaluate_random_team
from codream.reporting.team_scores import write_team_scores
from stages.common import run


def main(arena: str, env_config: StoredMultiAgentEnvConfig, episode_counts: EpisodeCounts) -> None:
    write_team_scores(
        Path(f"metrics/random_team/{arena}.json"),
        Path(f"plots/teams/random/{arena}.csv"),
        partial(evaluate_random_team, env_config),
        episode_counts,
    )


if __name__ == "__main__":
    run(main)
