"""Record a task's rollouts with its random policy."""

from typing import Any

from codream.envs.base import StoredEnvConfig
from codream.pipeline.paths import get_rollouts_directory
from codream.storage.checkpoints import Checkpoint
from codream.world_model.data.collection import collect_rollouts
from stages.common import run


def main(
    task: str, env_config: StoredEnvConfig, collect: dict[str, Any], checkpoint: Checkpoint
) -> None:
    config = env_config.get_exploration_class().model_validate(collect)
    collect_rollouts(env_config, config, get_rollouts_directory(task), checkpoint=checkpoint)


if __name__ == "__main__":
    run(main)
