"""Finds the mistakes in the tables, figures and analyses of world models."""

from collections.abc import Iterator

from codream.config.entries import CollectivesEntry
from codream.config.names import find_unknown_name, find_unmatched_pattern, match_names
from codream.config.schema import Project
from codream.world_model.data.gathering import MAX_CO_OBSERVED
from codream.world_model.data.latents import count_training_rows


def find_unknown_names(project: Project) -> Iterator[str]:
    """Yield each reference to a missing entry."""
    for task, rows in project.tables.items():
        yield from find_unknown_name("tables", task, "task", project.tasks)
        for label, pattern in rows.items():
            key = f"tables.{task}.{label}"
            yield from find_unmatched_pattern(key, pattern, "policy", project.policy_names)
    for section in ("delusions", "temperature_sweeps", "collectives"):
        for name, entry in getattr(project, section).items():
            key = f"{section}.{name}.task"
            yield from find_unknown_name(key, entry.task, "task", project.tasks)
    for section, known in (
        ("delusions", list(project.policies)),
        ("temperature_sweeps", project.policy_names),
    ):
        for name, entry in getattr(project, section).items():
            key = f"{section}.{name}.policies"
            yield from find_unmatched_pattern(key, entry.policies, "policy", known)
    for name, entry in project.collectives.items():
        for part in ("together", "alone"):
            for label, pattern in getattr(entry, part).items():
                key = f"collectives.{name}.{part}.{label}"
                yield from find_unmatched_pattern(key, pattern, "policy", project.policies)
    for name in project.few_shots:
        yield from find_unknown_name(f"few_shots.{name}", name, "group", project.groups)


def find_conflicts(project: Project) -> Iterator[str]:
    """Yield the analyses that do not suit their policies or groups."""
    yield from _find_table_conflicts(project)
    for name, entry in project.delusions.items():
        task = project.tasks[entry.task]
        if not task.game.records_positions or task.rule is not None:
            yield (
                f"delusions.{name}.task: needs `rule: null`, and an environment that records "
                "positions, such as take_cover"
            )
        key = f"delusions.{name}.policies"
        yield from _find_online_policies(project, key, entry.policies)
        yield from _find_other_tasks(project, key, entry.policies, entry.task)
    for name, entry in project.temperature_sweeps.items():
        key = f"temperature_sweeps.{name}.policies"
        yield from _find_other_tasks(project, key, entry.policies, entry.task)
        for policy in project.match_policies(entry.policies):
            if policy in project.policies or project.real_env_policies[policy].method != "stopping":
                yield f"{key}: {policy} is not an entry of real_env_policies with method: stopping"
    for name, collectives in project.collectives.items():
        yield from _find_collective_conflicts(project, f"collectives.{name}", collectives)
    for name in project.few_shots:
        yield from _find_few_shot_conflicts(project, name)


def _find_other_tasks(project: Project, key: str, pattern: str, expected: str) -> Iterator[str]:
    for name in project.match_policies(pattern):
        if (actual := project.get_policy_group(name).task) != expected:
            yield f"{key}: {name} plays {actual}, not {expected}"


def _find_online_policies(project: Project, key: str, pattern: str) -> Iterator[str]:
    for name in match_names(pattern, project.policies):
        if project.policies[name].online:
            yield f"{key}: {name} is online, and this analysis needs its group's own models"


def _find_table_conflicts(project: Project) -> Iterator[str]:
    def get_episodes(task: str) -> object:
        return project.tasks[task].game.env_id, project.tasks[task].evaluation.episode_counts

    for task, rows in project.tables.items():
        if task in project.rounds:
            yield f"tables.{task}: a round has no baselines; name the task that its rounds start at"
        for label, pattern in rows.items():
            for name in project.match_policies(pattern):
                if get_episodes(project.get_policy_group(name).task) != get_episodes(task):
                    yield f"tables.{task}.{label}: {name} is scored on other episodes than {task}"


def _find_collective_conflicts(
    project: Project, key: str, entry: CollectivesEntry
) -> Iterator[str]:
    def list_groups(pattern: str) -> list[str]:
        return sorted({project.policies[n].group for n in match_names(pattern, project.policies)})

    for pattern in (*entry.alone.values(), *entry.together.values()):
        yield from _find_online_policies(project, key, pattern)
    for member, pattern in entry.alone.items():
        if any(project.groups[group].members != [member] for group in list_groups(pattern)):
            yield f"{key}.alone.{member}: should name policies whose only member is {member}"
    for label, pattern in entry.together.items():
        row_key = f"{key}.together.{label}"
        yield from _find_other_tasks(project, row_key, pattern, entry.task)
        group, *other_groups = list_groups(pattern)
        if other_groups or len(project.groups[group].members) < 2:
            yield f"{row_key}: should name the policies of one group of two or more"
        elif missing := [m for m in project.groups[group].members if m not in entry.alone]:
            yield f"{key}.alone.{missing[0]}: missing; add a pattern for this member's own policies"


def _find_few_shot_conflicts(project: Project, name: str) -> Iterator[str]:
    key, entry, group = f"few_shots.{name}", project.few_shots[name], project.groups[name]
    if entry.task not in (None, group.task):
        yield f"{key}.task: should be {group.task}, the task of group {name}"
    if len(group.members) < 3:
        yield f"{key}: meta-training leaves out one pair, so the group needs 3 members or more"
    if project.resolve_few_shot_translator(name).meta is None:
        yield f"{key}.translator.meta: is null; write {{}} to meta-learn with the default settings"
    frame_count = project.resolve_gather(name).co_observed or MAX_CO_OBSERVED
    if max(entry.frames) > (row_count := count_training_rows(frame_count)):
        yield f"{key}.frames: the group has {row_count} to train on; raise gather.co_observed"
