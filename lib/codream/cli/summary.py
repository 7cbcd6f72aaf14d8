"""The scores that `codream repro` prints when it has finished."""

from collections.abc import Iterator
from pathlib import Path

from codream.pipeline import paths
from codream.reporting.intervals import Estimate
from codream.storage.results import read_metrics


def format_summary() -> Iterator[str]:
    """Yield a line for each policy and team in the report, and one with the report's path."""
    selection = read_metrics(paths.get_spec_path("report", "report"))["config"]["selection"]
    videos = {name: paths.get_video_path(name) for name in selection["policies"]}
    for names in selection["team_figures"]:
        videos |= {name: paths.get_team_video_path(name) for name in names}
    failed_names = []
    for name, baseline_path in selection["random_baselines"].items():
        metrics, baseline = map(read_metrics, (paths.METRICS / f"{name}.json", Path(baseline_path)))
        score, random = (Estimate(values["mean"], values["ci95"]) for values in (metrics, baseline))
        line = f"{name}: {score} (mean ± 95% interval over {metrics['episodes']} test episodes)"
        line += f"; random actions: {random}"
        yield f"{line}; watch {videos[name].resolve()}" if name in videos else line
        if metrics["mean"] - metrics["ci95"] <= baseline["mean"] + baseline["ci95"]:
            failed_names.append(name)
    if failed_names:
        yield (
            f"Not clearly better than random actions: {', '.join(failed_names)}. See the report's "
            "diagnostics, and the manual's troubleshooting page."
        )
    yield f"The report is {paths.REPORT.resolve()}"
