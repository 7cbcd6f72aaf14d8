"""The `learning` part of the benchmarks: env steps and CPU time to each task's target return."""

from collections.abc import Iterator, Mapping
from statistics import geometric_mean

from matplotlib.figure import Figure

from benchmarks.learning.driver import (
    METHODS,
    OUTPUT_DIRECTORY,
    get_curve_path,
    run_missing_curves,
)
from benchmarks.learning.tasks import TASKS, Checkpoint, read_curve
from codream.reporting.figures import get_line_style, save_figure
from codream.reporting.markdown import format_table

LABELS = {
    "codream": "codream",
    "ppo": "PPO",
    "dqn": "DQN",
    "sac": "SAC",
    "dreamer_v3": "DreamerV3",
}
MEASURES = {"env_steps": "env steps", "cpu_seconds": "CPU seconds"}

Curves = Mapping[str, Mapping[str, list[Checkpoint]]]
"""The checkpoints of each method, by its name, on each of its tasks."""


def benchmark_learning() -> None:
    run_missing_curves(METHODS)
    curves = {
        method.name: {x: read_curve(get_curve_path(method.name, x)) for x in method.env_ids}
        for method in METHODS
    }
    print("\n\n".join(format_tables(curves)))
    save_figure(plot_curves(curves), path := OUTPUT_DIRECTORY / "learning.png")
    print(f"\nThe curves are in {path}")


def format_tables(curves: Curves) -> Iterator[str]:
    """Yield a table for each measure. `>` marks a run that ended short of the target."""
    for measure, title in MEASURES.items():
        rows = [
            [env_id, *(_format_cost(curves[name], env_id, measure) for name in curves)]
            for env_id in TASKS
        ]
        ratios = (_format_mean_ratio(curves, name, measure) for name in list(curves)[1:])
        rows.append(["geometric mean of the ratios to codream", "", *ratios])
        yield format_table([f"{title} to the target", *map(LABELS.__getitem__, curves)], rows)


def plot_curves(curves: Curves) -> Figure:
    figure = Figure(figsize=(2.6 * len(TASKS), 5.4), layout="constrained")
    grid, lines = figure.subplots(len(MEASURES), len(TASKS), sharey="col"), {}
    for row, (measure, title) in zip(grid, MEASURES.items(), strict=True):
        row[0].set_ylabel("validation return")
        for axes, (env_id, task) in zip(row, TASKS.items(), strict=True):
            axes.axhline(task.target_return, color="grey", linestyle=":")
            axes.set(title=env_id, xlabel=title, xscale="log")
            axes.tick_params(which="minor", labelbottom=False)
            for index, (name, checkpoints) in enumerate(curves.items()):
                if points := [
                    (getattr(x, measure), x.mean_return) for x in checkpoints.get(env_id, ())
                ]:
                    style = get_line_style(index) | {"marker": "."}
                    [lines[LABELS[name]]] = axes.plot(*zip(*points, strict=True), **style)
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    return figure


def _is_solved(runs: Mapping[str, list[Checkpoint]], env_id: str) -> bool:
    return runs[env_id][-1].reaches_target(TASKS[env_id].target_return)


def _format_cost(runs: Mapping[str, list[Checkpoint]], env_id: str, measure: str) -> str:
    if env_id not in runs:
        return ""
    return f"{'' if _is_solved(runs, env_id) else '> '}{getattr(runs[env_id][-1], measure):,.0f}"


def _format_mean_ratio(curves: Curves, name: str, measure: str) -> str:
    ours, theirs = curves["codream"], curves[name]
    if not all(_is_solved(ours, env_id) for env_id in theirs):
        return "codream missed a target"
    ratio = geometric_mean(
        getattr(theirs[x][-1], measure) / getattr(ours[x][-1], measure) for x in theirs
    )
    return f"{'' if all(_is_solved(theirs, x) for x in theirs) else '> '}{ratio:.1f}x"
