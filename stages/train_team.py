"""Train a team by A3C."""

from pathlib import Path

from codream.envs.multi_agent.base import StoredMultiAgentEnvConfig
from codream.marl.a3c import A3CConfig, train_a3c
from codream.marl.actor_critic import NetworkConfig
from codream.marl.policy import TeamPolicy
from codream.pipeline.paths import get_early_team_path, get_policy_path
from codream.storage.checkpoints import Checkpoint
from codream.storage.results import RETURN_DIGITS, write_table
from stages.common import run


def main(
    name: str,
    env_config: StoredMultiAgentEnvConfig,
    network: NetworkConfig,
    a3c: A3CConfig,
    seed: int,
    checkpoint: Checkpoint,
) -> None:
    result = train_a3c(env_config, network, a3c, seed, checkpoint)
    TeamPolicy(result.early_network, env_config, a3c.epoch_steps).save(get_early_team_path(name))
    TeamPolicy(result.network, env_config, result.env_step_count).save(get_policy_path(name))
    write_table(Path(f"plots/teams/learning/{name}.csv"), result.curve, RETURN_DIGITS)


if __name__ == "__main__":
    run(main)
