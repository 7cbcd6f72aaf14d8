"""Compare policies, over their seeds, with a task's baselines."""

from pathlib import Path

from codream.pipeline.paths import SCORE_COPIES
from codream.pipeline.results import format_task_tables
from codream.reporting.markdown import write_markdown
from stages.common import run


def main(task: str, rows: dict[str, list[str]]) -> None:
    write_markdown(Path(f"plots/tables/{task}.md"), format_task_tables(task, rows, SCORE_COPIES))


if __name__ == "__main__":
    run(main)
