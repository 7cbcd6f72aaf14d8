"""Compare collectives with their members, in the real environment and in each member's dream."""

from pathlib import Path

import numpy as np

from codream.pipeline.paths import SCORE_COPIES, get_group_directory, get_history_path
from codream.pipeline.results import read_collectives
from codream.pipeline.selection_types import CollectiveSelection
from codream.reporting.collectives import (
    CrossPlayRewards,
    draw_cross_play,
    format_collective_tables,
)
from codream.reporting.markdown import write_markdown
from codream.storage.files import atomic_write
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.evaluation.cross_play import compute_cross_play_rewards
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.models.controller import ControllerConfig
from stages.common import run


def compute_row_rewards(
    row: CollectiveSelection, dream: DreamConfig, controllers: dict[str, ControllerConfig]
) -> CrossPlayRewards:
    group = Group.load(get_group_directory(row.group))

    def average_seeds(names: list[str], is_individual: bool) -> list[float]:
        weights = {name: TrainingHistory.load(get_history_path(name)).controller for name in names}
        rewards = [
            compute_cross_play_rewards(
                group, controllers[name], weights[name], is_individual, dream
            )
            for name in names
        ]
        return list(np.mean(rewards, axis=0))

    individuals = {member: average_seeds(names, True) for member, names in row.alone.items()}
    return individuals | {"the collective": average_seeds(row.together, False)}


def main(
    name: str,
    rows: dict[str, CollectiveSelection],
    dream: DreamConfig,
    controllers: dict[str, ControllerConfig],
) -> None:
    rewards = {label: compute_row_rewards(row, dream, controllers) for label, row in rows.items()}
    with atomic_write(Path("plots/collectives", name)) as directory:
        blocks = format_collective_tables(read_collectives(rows, SCORE_COPIES))
        write_markdown(directory / "tables.md", blocks)
        draw_cross_play(rewards, directory / "visits.png")


if __name__ == "__main__":
    run(main)
