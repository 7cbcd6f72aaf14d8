"""Compare teams, over their seeds, in tables and learning curves."""

from pathlib import Path

from codream.pipeline.results import read_arena_results
from codream.pipeline.selection_types import ComparisonSelection
from codream.reporting.markdown import write_markdown
from codream.reporting.team_comparison import draw_learning_curves, format_team_tables
from stages.common import run


def main(name: str, comparison: ComparisonSelection) -> None:
    directory, arenas = Path("plots/comparisons", name), read_arena_results(comparison)
    write_markdown(directory / "tables.md", format_team_tables(comparison.labels, arenas))
    draw_learning_curves(comparison.labels, arenas, directory / "learning.png")


if __name__ == "__main__":
    run(main)
