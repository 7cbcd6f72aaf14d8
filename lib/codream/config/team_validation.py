"""Finds the mistakes in teams, their analyses and their comparisons."""

from collections.abc import Iterator

from codream.config.names import find_unknown_name, find_unmatched_pattern, match_names
from codream.config.schema import Project
from codream.envs.predator_prey.config import PredatorPreyConfig

MAX_MESSAGES_PER_UPDATE = 1_000_000


def find_unknown_names(project: Project) -> Iterator[str]:
    """Yield each reference to a missing arena or team."""
    teams = project.teams
    for name, team in teams.items():
        yield from find_unknown_name(f"teams.{name}.arena", team.arena, "arena", project.arenas)
    for name in project.analyses:
        yield from find_unknown_name(f"analyses.{name}", name, "team", teams)
    for name, entry in project.team_figures.items():
        yield from find_unknown_name(f"team_figures.{name}", name, "team", teams)
        yield from find_unknown_name(f"team_figures.{name}.baseline", entry.baseline, "team", teams)
    for name, rows in project.comparisons.items():
        for label, pattern in rows.items():
            yield from find_unmatched_pattern(f"comparisons.{name}.{label}", pattern, "team", teams)


def find_conflicts(project: Project) -> Iterator[str]:
    """Yield the settings that are valid alone, but not together."""
    for section, find in (
        ("teams", _find_team_conflicts),
        ("analyses", _find_analysis_conflicts),
        ("team_figures", _find_figure_conflicts),
        ("comparisons", _find_comparison_conflicts),
    ):
        for name in getattr(project, section):
            yield from find(project, name, f"{section}.{name}")


def _find_team_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    env_config, network, a3c = project.resolve_team(name)
    if name in project.policy_names:
        yield f"{key}: a policy has this name and its files; rename one"
    if network.communication_class.is_delayed and min(a3c.unroll, env_config.episode_steps) < 2:
        yield f"{key}: delayed messages get no gradient; set a3c.unroll to 2 or more"
    if a3c.arenas * a3c.unroll * env_config.agent_count**2 > MAX_MESSAGES_PER_UPDATE:
        yield (
            f"{key}: a3c.arenas x a3c.unroll x the squared number of agents is at most "
            f"{MAX_MESSAGES_PER_UPDATE:,}; lower one"
        )
    trained_count = a3c.get_agent_count(a3c.epochs - 1, env_config)
    if trained_count < env_config.agent_count and not network.shared:
        yield (
            f"{key}: only {trained_count} of {env_config.agent_count} agents would ever train; "
            "raise a3c.first_predators, or set network.shared"
        )


def _find_analysis_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    env_config, network, _ = project.resolve_team(name)
    team_sizes = project.resolve_probes(name).predators
    if team_sizes and not env_config.has_variable_agent_count:
        yield f"{key}: its environment fixes the team's size; set predators: []"
    elif not network.shared and max(team_sizes, default=0) > env_config.agent_count:
        yield (
            f"{key}: without network.shared, the team has at most {env_config.agent_count} "
            "agents; set predators: []"
        )


def _find_figure_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    env_config, network, _ = project.resolve_team(name)
    baseline = project.team_figures[name].baseline
    if not isinstance(env_config, PredatorPreyConfig):
        yield f"{key}: the figures show predators and prey; choose another team"
    elif env_config.agent_count < 2 or network.method == "il":
        yield f"{key}: the team has no messages to show; choose another"
    if project.resolve_team(baseline).env_config != env_config:
        yield f"{key}.baseline: {baseline} plays another arena; choose another"


def _find_comparison_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    teams = project.teams
    for label, pattern in project.comparisons[name].items():
        for arena in project.arenas:
            cell = [team for team in match_names(pattern, teams) if teams[team].arena == arena]
            configs = list(map(project.resolve_team, cell))
            has_repeated_seed = len({teams[team].seed for team in cell}) < len(cell)
            if has_repeated_seed or any(config != configs[0] for config in configs):
                yield (
                    f"{key}.{label}: {', '.join(cell)} would be averaged, so they must differ in "
                    "their seeds and in nothing else"
                )
