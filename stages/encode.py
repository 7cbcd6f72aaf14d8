"""Encode a task's rollouts as an agent's latents."""

from codream.common.device import Backend, DeviceName
from codream.pipeline.paths import get_agent_directory, get_rollouts_directory
from codream.storage.checkpoints import Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.world_model.bias import Bias
from codream.world_model.data.encoding import encode_rollouts
from stages.common import run


def main(
    agent: str, task: str, seed: int, bias: Bias, device_name: DeviceName, checkpoint: Checkpoint
) -> None:
    rollouts = EpisodeDataset.open(get_rollouts_directory(task), "rollouts")
    directory, device = get_agent_directory(task, agent), Backend(device_name=device_name).device
    vision_path = directory / "vision.safetensors"
    encode_rollouts(rollouts, vision_path, bias, seed, directory / "latents", device, checkpoint)


if __name__ == "__main__":
    run(main)
