"""Score a team with its messages perturbed, and with other numbers of agents."""

from pathlib import Path

from codream.common.seeding import EpisodeCounts
from codream.envs.multi_agent.base import StoredMultiAgentEnvConfig
from codream.marl.probes import ProbeConfig, run_probes
from codream.pipeline.paths import get_policy_path
from codream.storage.checkpoints import Checkpoint
from codream.storage.results import RETURN_DIGITS, write_table
from stages.common import run
from stages.teams import load_team


def main(
    name: str,
    env_config: StoredMultiAgentEnvConfig,
    episode_counts: EpisodeCounts,
    config: ProbeConfig,
    checkpoint: Checkpoint,
) -> None:
    network = load_team(get_policy_path(name), env_config).network
    rows = run_probes(network, env_config, config, episode_counts.get_seeds("test"), checkpoint)
    write_table(Path(f"plots/teams/probes/{name}.csv"), rows, RETURN_DIGITS)


if __name__ == "__main__":
    run(main)
