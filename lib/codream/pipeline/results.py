"""Reads what the scoring stages wrote, for the tables and figures that compare it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from codream.pipeline.paths import METRICS
from codream.pipeline.selection_types import (
    CollectiveSelection,
    ComparisonSelection,
    TeamSelection,
)
from codream.reporting.collectives import Collective
from codream.reporting.policy_comparison import PolicyScores, format_policy_tables
from codream.reporting.sweep_figures import TemperatureRun
from codream.reporting.team_comparison import ArenaResults, TeamRun
from codream.storage.results import read_metrics, read_table

_BASELINES = {"random actions": "random", "open-loop sweep": "sweep"}


def read_policy_scores(names: Iterable[str], metrics_directory: Path) -> list[PolicyScores]:
    """Return what `evaluate` wrote for each of `names`."""
    return [
        PolicyScores(
            read_metrics(metrics_directory / f"{name}.json"),
            read_table(Path(f"plots/returns/{name}.csv")),
        )
        for name in names
    ]


def format_task_tables(
    task: str, rows: Mapping[str, list[str]], metrics_directory: Path
) -> list[str]:
    """Return the Markdown blocks that compare the policies in `rows` with a task's baselines."""
    baselines = {
        label: PolicyScores(metrics, read_table(Path(f"plots/{kind}/{task}.csv")))
        for label, kind in _BASELINES.items()
        if (metrics := read_metrics(METRICS / kind / f"{task}.json"))
    }
    scores = {label: read_policy_scores(names, metrics_directory) for label, names in rows.items()}
    return list(format_policy_tables(baselines, scores))


def read_collectives(
    rows: Mapping[str, CollectiveSelection], metrics_directory: Path
) -> dict[str, Collective]:
    """Return the scores of each row of an entry of `collectives`, by its label."""
    return {
        label: Collective(
            row.biases,
            row.hosting,
            row.follows_paper,
            read_policy_scores(row.together, metrics_directory),
            {m: read_policy_scores(names, metrics_directory) for m, names in row.alone.items()},
            row.env_config,
        )
        for label, row in rows.items()
    }


def read_temperature_runs(temperatures: Mapping[str, float]) -> list[TemperatureRun]:
    """Return the snapshot returns of each early-stopped policy in `temperatures`."""
    return [
        TemperatureRun(temperature, read_table(Path(f"plots/real_env_policies/{name}.csv")))
        for name, temperature in temperatures.items()
    ]


def read_arena_results(comparison: ComparisonSelection) -> list[ArenaResults]:
    """Return the results of the teams in `comparison`, for each arena."""
    results = []
    for name, arena in comparison.arenas.items():
        random = read_metrics(METRICS / f"random_team/{name}.json")
        runs = {label: list(map(_read_team_run, teams)) for label, teams in arena.rows.items()}
        results.append(ArenaResults(arena.env_config, random | {"score": random["mean"]}, runs))
    return results


def _read_team_run(team: TeamSelection) -> TeamRun:
    return TeamRun(
        team.method,
        read_table(Path(f"plots/teams/learning/{team.name}.csv")),
        read_table(Path(f"plots/teams/returns/{team.name}.csv")),
        read_table(Path(f"plots/teams/probes/{team.name}.csv")) if team.has_probes else [],
    )
