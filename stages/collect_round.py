"""Record a task's rollouts with a trained policy, and keep those that it was trained on."""

from typing import Any

from codream.envs.base import StoredEnvConfig
from codream.pipeline.paths import get_rollouts_directory
from codream.storage.checkpoints import Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.world_model.data.collection import OnPolicyRound, collect_rollouts
from stages.common import run
from stages.policies import load_task_policy


def main(
    task: str,
    env_config: StoredEnvConfig,
    collect: dict[str, Any],
    policy: str,
    after: str,
    exploration: float,
    checkpoint: Checkpoint,
) -> None:
    config = env_config.get_exploration_class().model_validate(collect)
    earlier_rollouts = EpisodeDataset.open(get_rollouts_directory(after), "rollouts")
    on_policy = OnPolicyRound(load_task_policy(policy, env_config), exploration, earlier_rollouts)
    collect_rollouts(env_config, config, get_rollouts_directory(task), on_policy, checkpoint)


if __name__ == "__main__":
    run(main)
