"""Record a video of a policy's first test episode."""

from codream.common.seeding import get_episode_seeds
from codream.envs.base import StoredEnvConfig
from codream.pipeline.paths import get_video_path
from codream.reporting.policy_video import write_episode_video
from stages.common import run
from stages.policies import load_task_policy


def main(name: str, env_config: StoredEnvConfig, max_frame_count: int) -> None:
    policy, [seed] = load_task_policy(name, env_config), get_episode_seeds("test", 1)
    write_episode_video(policy, seed, max_frame_count, get_video_path(name))


if __name__ == "__main__":
    run(main)
