"""Train a group's translators and its coupling network."""

from pathlib import Path

from codream.common.device import Backend
from codream.pipeline.paths import get_group_directory
from codream.reporting.curves import merge_curves
from codream.storage.checkpoints import Checkpoint
from codream.storage.results import write_metrics, write_table
from codream.world_model.training.coupling import CouplingConfig
from codream.world_model.training.group import train_group_models
from codream.world_model.training.translator import TranslatorConfig
from stages.common import run


def main(
    group: str,
    config: TranslatorConfig,
    coupling: CouplingConfig | None,
    backend: Backend,
    checkpoint: Checkpoint,
) -> None:
    directory = get_group_directory(group)
    pair_curves, coupling_curve = train_group_models(
        directory / "members", config, coupling, directory / "translators", backend, checkpoint
    )
    curves = {f"{host} to {guest}": curve for (host, guest), curve in pair_curves.items()}
    write_table(Path(f"plots/translator/{group}.csv"), merge_curves(curves))
    losses = {pair: curve[-1]["held_out"] for pair, curve in curves.items()}
    if coupling_curve:
        losses["coupling"] = coupling_curve[-1]["held_out"]
    write_metrics(Path(f"metrics/translator/{group}.json"), losses)


if __name__ == "__main__":
    run(main)
