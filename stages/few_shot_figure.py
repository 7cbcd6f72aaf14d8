"""Draw the few-shot errors of a group's translators."""

from pathlib import Path

from codream.reporting.sweep_figures import draw_few_shots
from codream.storage.results import read_table
from stages.common import run


def main(group: str, pair: list[str]) -> None:
    table = read_table(Path(f"plots/few_shots/{group}.csv"))
    rows = [{key: float(value) for key, value in row.items()} for row in table]
    draw_few_shots(pair, rows, Path(f"plots/few_shots/{group}.png"))


if __name__ == "__main__":
    run(main)
