"""Train an agent's M. A memory replica gets copies of its source agent's other files."""

import shutil

from codream.common.device import Backend
from codream.pipeline.paths import get_agent_directory
from codream.storage.checkpoints import Checkpoint
from codream.storage.episodes import EpisodeDataset
from codream.storage.files import atomic_write
from codream.world_model.data.latents import LatentDataset
from codream.world_model.evaluation.termination_metrics import compute_termination_metrics
from codream.world_model.training.mdn_rnn import MDNRNNConfig, train_mdn_rnn
from stages.common import run
from stages.training import save_trained_model


def main(
    agent: str,
    task: str,
    seed: int,
    backend: Backend,
    config: MDNRNNConfig,
    predicts_reward: bool,
    source_agent: str | None,
    checkpoint: Checkpoint,
) -> None:
    source, directory = (get_agent_directory(task, name) for name in (source_agent or agent, agent))
    latents = EpisodeDataset.open(source / "latents", "latents")
    model, curve = train_mdn_rnn(latents, config, seed, backend, checkpoint, predicts_reward)
    metrics = {}
    if config.death_weight is not None:
        metrics = compute_termination_metrics(model, LatentDataset.from_validation_shard(latents))
    if source_agent:
        with atomic_write(directory) as temp_path:
            ignore = shutil.ignore_patterns("memory.*")
            shutil.copytree(source, temp_path, ignore=ignore, copy_function=shutil.copyfile)
    save_trained_model(model, curve, directory, metrics)


if __name__ == "__main__":
    run(main)
