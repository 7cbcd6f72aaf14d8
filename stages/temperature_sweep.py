"""Draw the real and the dream returns of early-stopped policies, by temperature."""

from pathlib import Path

from codream.pipeline.results import read_temperature_runs
from codream.reporting.sweep_figures import draw_temperature_sweep
from stages.common import run


def main(name: str, temperatures: dict[str, float]) -> None:
    path = Path(f"plots/temperature_sweeps/{name}.png")
    draw_temperature_sweep(read_temperature_runs(temperatures), path)


if __name__ == "__main__":
    run(main)
