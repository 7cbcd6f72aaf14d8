"""Train an agent's R. Without a `rule`, write the empty files that DVC requires."""

from pathlib import Path

from codream.common.device import Backend
from codream.pipeline.paths import get_agent_directory
from codream.storage.checkpoints import Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.storage.results import write_metrics, write_table
from codream.world_model.models.reward import save_reward_model
from codream.world_model.training.reward import RewardConfig, train_reward_model
from stages.common import run
from stages.training import save_trained_model


def main(
    agent: str,
    task: str,
    seed: int,
    backend: Backend,
    config: RewardConfig | None,
    checkpoint: Checkpoint,
) -> None:
    directory = get_agent_directory(task, agent)
    if config is None:
        save_reward_model(None, directory / "rule.safetensors")
        write_table(Path(f"plots/rule/{agent}.csv"), [])
        write_metrics(Path(f"metrics/rule/{agent}.json"), {})
        return
    latents = EpisodeDataset.open(directory / "latents", "latents")
    model, curve = train_reward_model(latents, config, seed, backend, checkpoint)
    save_trained_model(model, curve, directory, {})


if __name__ == "__main__":
    run(main)
