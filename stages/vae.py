"""Train an agent's V."""

from codream.common.device import Backend
from codream.envs.base import parse_env_config
from codream.pipeline.paths import get_agent_directory, get_rollouts_directory
from codream.storage.checkpoints import Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.world_model.bias import Bias
from codream.world_model.training.vae import VAEConfig
from codream.world_model.training.vision import train_vision
from stages.common import run
from stages.training import save_trained_model


def main(
    agent: str,
    task: str,
    seed: int,
    backend: Backend,
    bias: Bias,
    config: VAEConfig,
    checkpoint: Checkpoint,
) -> None:
    rollouts = EpisodeDataset.open(get_rollouts_directory(task), "rollouts")
    env_config = parse_env_config(rollouts.metadata, rollouts.directory)
    vision, curve = train_vision(rollouts, bias, env_config, config, seed, backend, checkpoint)
    save_trained_model(vision, curve, get_agent_directory(task, agent), {})


if __name__ == "__main__":
    run(main)
