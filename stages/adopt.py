"""Import a task's rollouts from a user's own recording."""

from pathlib import Path

from codream.envs.base import StoredEnvConfig
from codream.pipeline.paths import get_rollouts_directory
from codream.world_model.data.recording_import import import_recording
from stages.common import run


def main(task: str, env_config: StoredEnvConfig, path: Path, rounds: int) -> None:
    import_recording(path, env_config, rounds, get_rollouts_directory(task))


if __name__ == "__main__":
    run(main)
