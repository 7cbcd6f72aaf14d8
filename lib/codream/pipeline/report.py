"""All that the metrics and plots of the current workspace show, as Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from codream.pipeline import results
from codream.pipeline.paths import METRICS, get_diagnostics_path
from codream.pipeline.selection_types import ReportSelection
from codream.reporting import claims
from codream.reporting.collectives import format_collective_tables
from codream.reporting.diagnostics import format_diagnostics
from codream.reporting.intervals import Estimate
from codream.reporting.markdown import escape_markdown, format_table
from codream.reporting.numbers import format_score
from codream.reporting.team_comparison import format_team_tables
from codream.storage.results import read_metrics, read_table

_PUBLISHED_SCORES = {
    "car_racing": (
        "With its own models and a linear controller, the paper scores 851.9 in the dream "
        "and 900.0 on real episodes with the whole frame, about 620 with half of it, and 750.8 "
        "with the pair."
    ),
    "take_cover": '"World Models" scores 1,092.',
}


def format_report(
    selection: ReportSelection, level: int, image_prefix: str = "", has_gallery: bool = True
) -> Iterator[str]:
    """Yield blocks under headings of this `level`. Each image's path starts with `image_prefix`."""
    marks = "#" * level
    if claim_blocks := list(claims.format_claims(evaluate_claims(selection))):
        yield from (f"{marks} The papers' claims", *claim_blocks)
    for task, table in selection.tables.items():
        yield f"{marks} Policies: {escape_markdown(task)}"
        yield Path(f"plots/tables/{task}.md").read_text(encoding="utf-8").strip()
        if published := _PUBLISHED_SCORES.get(table.env_name):
            yield published
    if has_gallery:
        yield from (f"{marks} Every score", _format_scores(selection.random_baselines))
    if has_gallery and selection.diagnostics:
        metrics = {name: read_metrics(get_diagnostics_path(name)) for name in selection.diagnostics}
        yield from (f"{marks} Diagnostics", *format_diagnostics(metrics))
    for heading, names, patterns in _list_sections(selection, has_gallery):
        for name in names:
            yield f"{marks} {heading}: {escape_markdown(name)}"
            for path in (p for x in patterns for p in sorted(Path("plots").glob(x.format(name)))):
                if path.suffix == ".md":
                    yield re.sub("(?m)^#+", f"{marks}#", path.read_text(encoding="utf-8").strip())
                else:
                    yield f"![{heading}: {escape_markdown(path.stem)}](<{image_prefix}{path}>)"


def evaluate_claims(selection: ReportSelection) -> Iterator[claims.ClaimResult]:
    """Yield every case of a paper's claim that the workspace's metrics and plots can test."""
    for sources in selection.real_env_searches:
        source_names = list(dict.fromkeys(sources.values()))
        real, dream = (results.read_policy_scores(x, METRICS) for x in (sources, source_names))
        yield claims.evaluate_dream_training(", ".join(source_names), real, dream)
    for temperatures in selection.temperature_sweeps.values():
        yield from claims.evaluate_temperature(results.read_temperature_runs(temperatures))
    for name, rows in selection.collectives.items():
        yield from claims.evaluate_collectives(name, results.read_collectives(rows, METRICS))
    for name in selection.few_shots:
        yield from claims.evaluate_meta_learning(read_table(Path(f"plots/few_shots/{name}.csv")))
    for comparison in list(selection.comparisons.values())[:1]:
        yield from claims.evaluate_armi(results.read_arena_results(comparison))
    yield from claims.evaluate_messages(
        {
            ", ".join(names): [read_metrics(METRICS / f"team_figures/{n}.json") for n in names]
            for names in selection.team_figures
        }
    )


def compute_table_pages(selection: ReportSelection) -> dict[Path, list[str]]:
    """Return the blocks of each table under plots/ that follows from the per-episode returns."""
    pages = {}
    for task, table in selection.tables.items():
        blocks = results.format_task_tables(task, table.rows, METRICS)
        pages[Path(f"plots/tables/{task}.md")] = blocks
    for name, rows in selection.collectives.items():
        blocks = list(format_collective_tables(results.read_collectives(rows, METRICS)))
        pages[Path(f"plots/collectives/{name}/tables.md")] = blocks
    for name, comparison in selection.comparisons.items():
        blocks = list(format_team_tables(comparison.labels, results.read_arena_results(comparison)))
        pages[Path(f"plots/comparisons/{name}/tables.md")] = blocks
    return pages


def _list_sections(
    selection: ReportSelection, has_gallery: bool
) -> Iterator[tuple[str, Iterable[str], list[str]]]:
    """Yield each heading, with its entries and the patterns of each entry's files under plots/."""
    yield "Collectives", selection.collectives, ["collectives/{}/*.md", "collectives/{}/*.png"]
    sweeps = selection.temperature_sweeps
    yield "Temperature and early stopping", sweeps, ["temperature_sweeps/{}.png"]
    yield "Translators from few frames", selection.few_shots, ["few_shots/{}.png"]
    yield "Delusion", selection.delusions, [f"delusions/{{}}/*.{x}" for x in ("md", "png", "gif")]
    yield "Teams", selection.comparisons, ["comparisons/{}/*.md", "comparisons/{}/*.png"]
    if has_gallery:
        teams = [name for names in selection.team_figures for name in names]
        yield "Team figures", teams, ["team_figures/{}/*.png", "team_figures/{}/*.gif"]
        yield "Agent", selection.agents, ["reconstructions/{}.png", "dreams/{}.png"]
        yield "Episode", selection.policies, ["episodes/{}.gif"]


def _format_scores(random_baselines: Mapping[str, str]) -> str:
    rows = []
    for name, baseline_path in random_baselines.items():
        metrics, baseline = map(read_metrics, (METRICS / f"{name}.json", Path(baseline_path)))
        mean, random = (Estimate(values["mean"], values["ci95"]) for values in (metrics, baseline))
        cells = f"{mean}", f"{random}", format_score(metrics["median"], mean.margin)
        counts = str(metrics["episodes"]), f"{metrics['real_steps']:,}"
        rows.append([escape_markdown(name), *cells, *counts])
    header = ["", "test ± 95% interval", "random actions", "median", "episodes", "real steps"]
    return format_table(header, rows)
