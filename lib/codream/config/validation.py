"""Validates the whole of `params.yaml`, so that a mistake is reported before any training."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from codream.common.config import BaseConfig, parse_config
from codream.common.errors import CodreamError
from codream.common.registry import get_component
from codream.config import memory_validation, report_validation, team_validation, world_validation
from codream.config.loading import PARAMS_PATH, read_params
from codream.config.plugins import import_workspace_plugins
from codream.config.schema import Project

_Section = tuple[str, type[BaseConfig], Any]
"""A dotted key, the config class of its section, and that section's values."""


def load_project(path: Path = PARAMS_PATH) -> Project:
    """Import the plugins of the params file at `path`, and return its validated values.

    The error for an invalid file has a line for each bad key.
    """
    values = read_params(path)
    import_workspace_plugins(values, path)
    project = parse_config(Project, values, path)
    # Each pass relies on those before it.
    for finders in (
        (
            world_validation.find_unknown_names,
            report_validation.find_unknown_names,
            team_validation.find_unknown_names,
            lambda project: _find_missing_recordings(project, path.parent),
        ),
        (_find_invalid_learner_sections,),
        (_find_invalid_overrides,),
        (
            world_validation.find_conflicts,
            report_validation.find_conflicts,
            team_validation.find_conflicts,
        ),
        (
            memory_validation.find_oversized_models,
            memory_validation.find_oversized_teams,
            _find_untrackable_arguments,
        ),
    ):
        if problems := dict.fromkeys(line for find in finders for line in find(project)):
            raise CodreamError("\n".join(f"{path}: {line}" for line in problems))
    return project


def _find_missing_recordings(project: Project, directory: Path) -> Iterator[str]:
    for name, recording in project.recordings.items():
        if not (directory / recording.path).exists():
            yield f"recordings.{name}.path: there is no {recording.path}"


def _find_invalid_learner_sections(project: Project) -> Iterator[str]:
    for name, task in project.tasks.items():
        for learner, values in task.learner_sections.items():
            config_class = get_component("learner", learner).config_class
            yield from _find_invalid_values(f"tasks.{name}.{learner}", config_class, values)


def _find_invalid_overrides(project: Project) -> Iterator[str]:
    for key, shared, overrides in _list_overrides(project):
        if shared is not None:
            yield from _find_invalid_values(key, type(shared), dict(shared) | overrides)
        elif overrides:
            yield f"{key}: this section is null in the task; remove it here"
    for section in _list_searches(project):
        yield from _find_invalid_values(*section)


def _list_overrides(project: Project) -> Iterator[tuple[str, BaseConfig | None, dict[str, Any]]]:
    """Yield each key that overrides a shared section, with that section and the overrides."""
    tasks, groups = project.tasks, project.groups
    owners: list[tuple[str, BaseConfig, BaseConfig]] = [
        *((f"agents.{n}", entry, tasks[entry.task]) for n, entry in project.agents.items()),
        *((f"groups.{n}", entry, tasks[entry.task]) for n, entry in groups.items()),
        *((f"policies.{n}", e, project.get_policy_task(n)) for n, e in project.policies.items()),
        *((f"few_shots.{n}", e, tasks[groups[n].task]) for n, e in project.few_shots.items()),
        *((f"teams.{n}", entry, project.team) for n, entry in project.teams.items()),
    ]
    for key, entry, defaults in owners:
        for name, overrides in entry:
            if name in type(defaults).model_fields:
                yield f"{key}.{name}", getattr(defaults, name), overrides
    for name, overrides in project.analyses.items():
        yield f"analyses.{name}", project.team.probes, overrides


def _list_searches(project: Project) -> Iterator[_Section]:
    searches = [
        *(("policies", n, entry.learner, entry.search) for n, entry in project.policies.items()),
        *(
            ("real_env_policies", name, "evolution", entry.search)
            for name, entry in project.real_env_policies.items()
        ),
    ]
    for section, name, learner, overrides in searches:
        values = project.get_policy_task(name).learner_sections.get(learner, {}) | overrides
        yield f"{section}.{name}.search", get_component("learner", learner).config_class, values


def _find_invalid_values(key: str, config_class: type[BaseConfig], values: Any) -> Iterator[str]:
    try:
        parse_config(config_class, values, "", key)
    except CodreamError as error:
        yield from (line.removeprefix(": ") for line in str(error).splitlines())


def _find_untrackable_arguments(project: Project) -> Iterator[str]:
    """DVC serializes params as JSON with sorted keys, and crashes on a value with no such form."""
    env_configs: dict[str, object] = {f"tasks.{n}.game": t.game for n, t in project.tasks.items()}
    env_configs |= {f"arenas.{name}": arena for name, arena in project.arenas.items()}
    for key, env_config in env_configs.items():
        try:
            json.dumps(getattr(env_config, "arguments", None), sort_keys=True)
        except TypeError:
            yield (
                f"{key}.arguments: DVC cannot track a date, or a mapping whose keys mix text and "
                "numbers; quote them"
            )
