"""Measure how well a policy's world models predict its own validation episodes."""

from codream.envs.base import StoredEnvConfig
from codream.pipeline import paths
from codream.storage.results import write_metrics
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.evaluation.diagnostics import (
    compute_diagnostics,
    record_validation_episodes,
)
from stages.common import run
from stages.policies import load_task_policy


def main(
    name: str, env_config: StoredEnvConfig, group: str, is_online: bool, dream: DreamConfig
) -> None:
    policy = load_task_policy(name, env_config)
    directory = paths.get_online_directory(name) if is_online else paths.get_group_directory(group)
    columns = record_validation_episodes(policy)
    errors, returns = compute_diagnostics(policy, Group.load(directory), dream, columns)
    write_metrics(paths.get_diagnostics_path(name), {"returns": returns, "errors": errors})


if __name__ == "__main__":
    run(main)
