"""The outputs of the stages that train V, M and R."""

from collections.abc import Mapping
from pathlib import Path

from codream.storage.results import Curve, write_metrics, write_table
from codream.world_model.models.base import Model


def save_trained_model(
    model: Model, curve: Curve, agent_directory: Path, extra_metrics: Mapping[str, float]
) -> None:
    """Write an agent's `model`, its learning `curve`, and its validation loss."""
    model.save(agent_directory / f"{model.kind}.safetensors")
    write_table(Path(f"plots/{model.kind}/{agent_directory.name}.csv"), curve)
    metrics = {"held_out_loss": curve[-1]["held_out"], **extra_metrics}
    write_metrics(Path(f"metrics/{model.kind}/{agent_directory.name}.json"), metrics)
