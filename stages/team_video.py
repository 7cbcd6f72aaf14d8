"""Record a video of a team's first validation episode."""

from codream.common.seeding import get_episode_seeds
from codream.envs.multi_agent.base import StoredMultiAgentEnvConfig
from codream.pipeline.paths import get_policy_path, get_team_video_path
from codream.reporting.team_video import write_team_video
from stages.common import run
from stages.teams import load_team


def main(name: str, env_config: StoredMultiAgentEnvConfig) -> None:
    team, [seed] = load_team(get_policy_path(name), env_config), get_episode_seeds("validation", 1)
    write_team_video(team.network, env_config, seed, get_team_video_path(name))


if __name__ == "__main__":
    run(main)
