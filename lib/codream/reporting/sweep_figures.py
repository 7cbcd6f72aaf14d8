"""Draws sweeps over the dream's temperature (the paper's figure 2) and a translator's data size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from codream.reporting.figures import get_line_style, save_figure
from codream.storage.results import Row


@dataclass(frozen=True)
class TemperatureRun:
    """The scores of the snapshots of one controller, which was trained at `temperature`."""

    temperature: float
    rows: Sequence[Row]
    """A row for each snapshot, with the columns `step`, `real` and `dream`."""

    def get_column(self, name: str) -> list[float]:
        """Return each snapshot's value in the column `name`."""
        return [float(row[name]) for row in self.rows]


def draw_temperature_sweep(runs: Sequence[TemperatureRun], path: Path) -> None:
    """Draw the real score against the temperature, and both scores of `runs` during training."""
    figure = Figure(figsize=(13, 4), layout="constrained")
    summary_axes, real_axes, dream_axes = figure.subplots(1, 3)
    runs = sorted(runs, key=lambda run: run.temperature)
    temperatures = [run.temperature for run in runs]
    real_curves = [run.get_column("real") for run in runs]
    best_scores, last_scores = list(map(max, real_curves)), [curve[-1] for curve in real_curves]
    summary_axes.plot(temperatures, best_scores, "k-o", label="best snapshot")
    summary_axes.plot(temperatures, last_scores, "k:^", label="last snapshot")
    summary_axes.set(xlabel="temperature", ylabel="real validation score")
    summary_axes.legend()
    for index, run in enumerate(runs):
        steps, label = run.get_column("step"), f"{run.temperature:g}"
        for axes, column in ((real_axes, "real"), (dream_axes, "dream")):
            axes.plot(steps, run.get_column(column), label=label, **get_line_style(index))
    real_axes.set(xlabel="generation or gradient step", ylabel="real validation score")
    dream_axes.set(xlabel="generation or gradient step", ylabel="mean training return in the dream")
    dream_axes.legend(title="temperature")
    save_figure(figure, path)


def draw_few_shots(pair: Sequence[str], rows: Sequence[Mapping[str, float]], path: Path) -> None:
    """Draw the validation error of the translator between `pair` against its training set size.

    Each of `rows` has the number of `frames`, and the error for each of two initializations.
    """
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes, frame_counts = figure.subplots(), [row["frames"] for row in rows]
    for index, column in enumerate(name for name in rows[0] if name != "frames"):
        errors, marker = [row[column] for row in rows], "o^"[index]
        axes.semilogx(frame_counts, errors, marker=marker, label=column, **get_line_style(index))
    axes.set(xlabel="co-observed frames", ylabel="validation squared error")
    axes.set_title(f"{' and '.join(pair)}, a pair held out from meta-training")
    axes.legend()
    save_figure(figure, path)
