"""Computes the generated pages from the committed params, metrics and plots."""

from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from codream.config.schema import Project
from codream.config.validation import load_project
from codream.pipeline.paths import METRICS, TIMINGS
from codream.pipeline.report import compute_table_pages, format_report
from codream.pipeline.selection_types import ReportSelection
from codream.pipeline.selections import select_report
from codream.reporting.markdown import escape_markdown, format_table

from .reference import format_reference

MARKER = "<!-- `make docs` writes all that follows. -->"


def compute_all_table_pages() -> dict[Path, list[str]]:
    """Return the blocks of every committed table, computed from the committed returns."""
    pages: dict[Path, list[str]] = {}
    for directory in _list_result_directories():
        with chdir(directory):
            tables = compute_table_pages(select_scored_results(load_project()))
        pages |= {directory / path: blocks for path, blocks in tables.items()}
    return pages


def compute_manual_pages() -> dict[Path, list[str]]:
    """Return each page's blocks: its present text above `MARKER`, then the generated part."""
    generated_blocks = {
        Path("docs/params.md"): format_reference(),
        Path("docs/results.md"): _format_results(),
    }
    return {
        path: [path.read_text(encoding="utf-8").partition(MARKER)[0].strip(), MARKER, *blocks]
        for path, blocks in generated_blocks.items()
    }


def select_scored_results(project: Project) -> ReportSelection:
    """Return the report's selection without the policies that have no metrics.

    A study's profile can have entries that were added after its last run.
    """
    unscored_names = _list_unscored_policies(project)
    selection = select_report(project)
    tables = {}
    for task, table in selection.tables.items():
        rows = {
            label: scored_names
            for label, names in table.rows.items()
            if (scored_names := [name for name in names if name not in unscored_names])
        }
        tables[task] = table.replace(rows=rows)
    temperature_sweeps = {
        sweep: {name: value for name, value in temperatures.items() if name not in unscored_names}
        for sweep, temperatures in selection.temperature_sweeps.items()
    }
    return selection.replace(tables=tables, temperature_sweeps=temperature_sweeps)


def _list_unscored_policies(project: Project) -> list[str]:
    return [name for name in project.policy_names if not (METRICS / f"{name}.json").exists()]


def _list_result_directories() -> list[Path]:
    """Return the default profile's directory, then each study's."""
    return [Path(), *sorted(path.parent for path in Path("studies").glob("*/params.yaml"))]


def _format_results() -> Iterator[str]:
    for directory in _list_result_directories():
        study, link_prefix = directory.name, f"{'..' / directory}/"
        command = f"make study NAME={study}" if study else "make repro"
        yield f"## The {study} study" if study else "## The default profile"
        yield f"From `{command}`. Its other figures are in [`plots/`]({link_prefix}plots)."
        with chdir(directory):
            project = load_project()
            if unscored_names := _list_unscored_policies(project):
                names = ", ".join(f"`{name}`" for name in unscored_names)
                yield f"These policies of its profile have not been run: {names}."
            selection = select_scored_results(project)
            yield from format_report(selection, 3, image_prefix=link_prefix, has_gallery=False)
            if study:
                yield from _format_training_times(project)


def _format_training_times(project: Project) -> Iterator[str]:
    """Yield the paper's table 1. No stage can write it, since its outputs must be reproducible."""
    environments: dict[str, str] = {}
    for name, entry in project.real_env_policies.items():
        if entry.method == "evolution":
            environments[f"evolve@{entry.source_policy}"] = "dream"
            environments[f"train_real_env@{name}"] = "real"
    if not environments:
        return
    lines = Path(TIMINGS.name).read_text(encoding="utf-8").split()
    cpu_seconds = {stage: float(cpu) for stage, _, cpu in (line.split(",") for line in lines)}
    rows = (
        [escape_markdown(stage), environment, f"{cpu_seconds[stage]:.0f}"]
        for stage, environment in environments.items()
    )
    yield "### Training time of CMA-ES"
    yield format_table(["stage", "environment", "CPU seconds"], rows, text_column_count=2)
