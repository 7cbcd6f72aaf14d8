"""Measure how many frames a group's translators need, with and without meta-learning."""

from pathlib import Path

from codream.common.device import Backend
from codream.pipeline.paths import get_group_directory
from codream.storage.checkpoints import Checkpoint
from codream.storage.results import write_table
from codream.world_model.data.gathering import load_co_observed
from codream.world_model.training.reptile import compute_few_shot_errors
from codream.world_model.training.translator import TranslatorConfig
from stages.common import run


def main(
    group: str,
    config: TranslatorConfig,
    frame_counts: list[int],
    backend: Backend,
    checkpoint: Checkpoint,
) -> None:
    co_observed = list(load_co_observed(get_group_directory(group) / "members").values())
    rows = compute_few_shot_errors(co_observed, config, frame_counts, backend, checkpoint)
    write_table(Path(f"plots/few_shots/{group}.csv"), rows)


if __name__ == "__main__":
    run(main)
