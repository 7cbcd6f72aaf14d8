"""Resolves the patterns in the entries of `params.yaml` that describe tables and figures."""

from collections.abc import Callable, Iterable

from codream.config.names import match_names
from codream.config.schema import Project
from codream.pipeline.selection_types import (
    ArenaSelection,
    CollectiveSelection,
    ComparisonSelection,
    ReportSelection,
    TableSelection,
    TeamSelection,
)

_PAPER_RECIPE = ("car_racing", "turns", "sum", "evolution")
"""The environment, hosting, aggregator and learner behind the paper's table 2."""


def select_report(project: Project) -> ReportSelection:
    """Return what each table and figure of `project` shows."""
    return ReportSelection(
        agents=list(project.agents),
        policies=project.policy_names,
        teams=list(project.teams),
        random_baselines=_select_random_baselines(project),
        diagnostics=list(project.policies),
        tables={
            task: TableSelection(
                env_name=project.tasks[task].game.name,
                rows={label: project.match_policies(pattern) for label, pattern in rows.items()},
            )
            for task, rows in project.tables.items()
        },
        collectives={
            name: {
                label: _select_collective(project, pattern, entry.alone)
                for label, pattern in entry.together.items()
            }
            for name, entry in project.collectives.items()
        },
        temperature_sweeps={
            name: {
                policy: project.resolve_policy(project.get_source_policy(policy)).dream.temperature
                for policy in project.match_policies(entry.policies)
            }
            for name, entry in project.temperature_sweeps.items()
        },
        few_shots=list(project.few_shots),
        delusions=list(project.delusions),
        comparisons={name: _select_comparison(project, name) for name in project.comparisons},
        team_figures=_group_names(project.team_figures, project.resolve_team),
        real_env_searches=_select_real_env_searches(project),
    )


def _select_random_baselines(project: Project) -> dict[str, str]:
    baselines = {}
    for name in project.policy_names:
        task = project.get_policy_group(name).task
        while task in project.rounds:
            task = project.rounds[task].after
        baselines[name] = f"metrics/random/{task}.json"
    teams = project.teams.items()
    return baselines | {name: f"metrics/random_team/{team.arena}.json" for name, team in teams}


def _select_collective(
    project: Project, pattern: str, member_patterns: dict[str, str]
) -> CollectiveSelection:
    names = match_names(pattern, project.policies)
    policy, members = project.resolve_policy(names[0]), project.get_policy_group(names[0]).members
    env_name, hosting = project.get_policy_task(names[0]).game.name, policy.dream.hosting
    recipe = env_name, hosting, policy.controller.aggregator, policy.learner
    return CollectiveSelection(
        group=policy.group,
        env_config=project.get_policy_task(names[0]).game,
        biases=[project.resolve_agent(member).bias for member in members],
        hosting=hosting,
        follows_paper=recipe == _PAPER_RECIPE,
        together=names,
        alone={name: match_names(member_patterns[name], project.policies) for name in members},
    )


def _select_comparison(project: Project, name: str) -> ComparisonSelection:
    rows: dict[str, dict[str, list[TeamSelection]]] = {arena: {} for arena in project.arenas}
    for label, pattern in project.comparisons[name].items():
        for team in match_names(pattern, project.teams):
            method = project.resolve_team(team).network.method
            selection = TeamSelection(name=team, method=method, has_probes=team in project.analyses)
            rows[project.teams[team].arena].setdefault(label, []).append(selection)
    arenas = {
        arena: ArenaSelection(env_config=env_config, rows=rows[arena])
        for arena, env_config in project.arenas.items()
        if rows[arena]
    }
    return ComparisonSelection(labels=list(project.comparisons[name]), arenas=arenas)


def _select_real_env_searches(project: Project) -> list[dict[str, str]]:
    entries = project.real_env_policies

    def get_config_without_seed(name: str) -> object:
        entry = entries[name]
        return entry.episodes, entry.search, project.resolve_policy(entry.source_policy)

    evolved = [name for name, entry in entries.items() if entry.method == "evolution"]
    groups = _group_names(evolved, get_config_without_seed)
    return [{name: entries[name].source_policy for name in names} for names in groups]


def _group_names(names: Iterable[str], get_key: Callable[[str], object]) -> list[list[str]]:
    """Return the `names` that have equal keys, which need not be hashable."""
    keys = {name: get_key(name) for name in names}
    groups = {name: [other for other in keys if keys[other] == key] for name, key in keys.items()}
    return [group for name, group in groups.items() if group[0] == name]
