"""Find a controller for another policy's members on real episodes: by CMA-ES or early stopping."""

from pathlib import Path

from codream.envs.base import StoredEnvConfig
from codream.pipeline.paths import get_history_path, get_policy_path
from codream.storage.checkpoints import Checkpoint
from codream.storage.results import RETURN_DIGITS, write_table
from codream.world_model.learners.cma_es import CMAESConfig
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.learners.real_env import evolve_in_real_env, select_best_snapshot
from stages.common import run
from stages.policies import load_task_policy


def main(
    name: str,
    env_config: StoredEnvConfig,
    source_policy: str,
    episode_count: int,
    search: CMAESConfig | None,
    seed: int,
    checkpoint: Checkpoint,
) -> None:
    source = load_task_policy(source_policy, env_config)
    if search:
        policy, curve = evolve_in_real_env(source, search, episode_count, seed, checkpoint)
    else:
        history = TrainingHistory.load(get_history_path(source_policy))
        policy, curve = select_best_snapshot(source, history, episode_count, checkpoint)
    policy.save(get_policy_path(name))
    write_table(Path(f"plots/real_env_policies/{name}.csv"), curve, RETURN_DIGITS)


if __name__ == "__main__":
    run(main)
