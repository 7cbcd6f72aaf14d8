"""Stage specs: for each stage, one file with its config and the identity of the code it runs.

A stage depends on its data and on its spec alone, so it is stale exactly when one of them changes.
"""

import json
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from codream.common import registry
from codream.common.errors import CodreamError
from codream.common.fingerprint import (
    CodeFingerprint,
    get_package_versions,
    hash_file,
    hash_modules,
)
from codream.common.source import find_module_path
from codream.config.plugins import GYMNASIUM_ID, Component, get_providers
from codream.config.schema import Project
from codream.envs.base import EnvConfig
from codream.envs.multi_agent.base import MultiAgentEnvConfig
from codream.pipeline.imports import NEUTRAL_MODULES, ImportGraph, is_project_module
from codream.pipeline.paths import get_spec_path
from codream.pipeline.stage_configs import StageConfig, list_stage_configs


class SpecBuilder:
    """Computes the specs of a project whose plugins have been imported."""

    def __init__(self, project: Project) -> None:
        self._project, self._graph = project, ImportGraph(project.plugins)
        self._user_hashes: dict[str, str] = {}
        self._compute_fingerprint = cache(self._compute_uncached_fingerprint)
        self._find_modules(frozenset(project.plugins))

    def format_all_specs(self) -> dict[Path, str]:
        """Return the text of each stage's spec, by its path."""
        return {
            get_spec_path(stage.script, stage.name): self._format_spec(stage)
            for stage in list_stage_configs(self._project)
        }

    def list_user_modules(self) -> list[str]:
        """Return the modules outside the project that the specs so far were computed from."""
        return sorted(self._user_hashes)

    def are_user_modules_unedited(self) -> bool:
        """Return whether each of those modules still has the bytes that were read."""
        return all(_hash_module_file(name) == value for name, value in self._user_hashes.items())

    def _format_spec(self, stage: StageConfig) -> str:
        components = set(_find_components([stage.arguments, stage.stored_configs]))
        roots = {f"stages.{stage.script}", *map(registry.get_module_name, stage.classes)}
        roots |= {registry.get_component_module(kind, name) for kind, name in components}
        packages: tuple[str, ...] = ()
        env_modules: set[str] = set()
        if isinstance(env_config := stage.simulates, EnvConfig):
            roots.add(registry.get_module_name(env_config.simulator_class))
            packages = env_config.simulator_packages
            if env_id := env_config.external_env_id:
                registered_id, env_modules = _resolve_env_id(env_id)
                components.add((GYMNASIUM_ID, registered_id))
        elif env_config is not None:
            roots.add(registry.get_module_name(env_config.vec_env_class))
            if factory := env_config.external_factory:
                env_modules = _resolve_factory(factory)
        fingerprint = self._compute_fingerprint(
            frozenset(roots), frozenset(env_modules), frozenset(components), packages
        )
        spec = {"config": stage.arguments, **fingerprint._asdict()}
        return json.dumps(spec, indent=1, default=_to_json_value) + "\n"

    def _compute_uncached_fingerprint(
        self,
        roots: frozenset[str],
        env_modules: frozenset[str],
        components: frozenset[Component],
        packages: tuple[str, ...],
    ) -> CodeFingerprint:
        providers = get_providers()
        used_plugins = {providers[component] for component in components if component in providers}
        if used_plugins:  # a plugin that registers nothing may be imported dynamically by another
            used_plugins |= set(self._project.plugins) - set(providers.values())
        plugins = tuple(name for name in self._project.plugins if name in used_plugins)
        modules = self._find_modules(roots | env_modules | set(plugins)) - NEUTRAL_MODULES
        user_modules = {name for name in modules if not is_project_module(name)}
        external_packages = self._graph.find_packages(user_modules | env_modules)
        names = tuple(sorted({name for _, name in components}))
        # A project module is hashed whole, so all stages share its hash.
        hashes = {name: _hash_project_module(name) for name in sorted(modules - user_modules)}
        hashes |= hash_modules(user_modules, names)
        versions = get_package_versions({*packages, *external_packages})
        return CodeFingerprint(hashes, versions, plugins, names)

    def _find_modules(self, roots: frozenset[str]) -> set[str]:
        try:
            modules = self._graph.find_modules(roots)
        except SyntaxError as error:
            raise CodreamError(f"a module that a stage imports is invalid: {error}") from None
        for name in modules - set(self._user_hashes):
            if not is_project_module(name):
                self._user_hashes[name] = _hash_module_file(name)
        return modules


def _find_components(value: object) -> Iterator[tuple[Any, str]]:
    """Yield the kind and the name of each registered component that a nested `value` selects."""
    if isinstance(value, BaseModel):
        if isinstance(value, EnvConfig):
            yield "environment", value.name
        if isinstance(value, MultiAgentEnvConfig):
            yield "team_environment", value.name
        for key, field in type(value).model_fields.items():
            for validator in (getattr(item, "func", None) for item in field.metadata):
                if (
                    validator is not None
                    and getattr(validator, "func", 0) is registry.validate_name
                ):
                    yield validator.args[0], getattr(value, key)
        value = dict(value)
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _find_components(item)


def _resolve_env_id(env_id: str) -> tuple[str, set[str]]:
    """Return the id that `gymnasium.make` would choose, and the modules that it would import."""
    module, _, name = env_id.rpartition(":")
    # An id without a version means the latest one.
    specs = [s for s in gymnasium.registry.values() if name in (s.id, s.id.rpartition("-v")[0])]
    if not specs:
        return name, {module} - {""}
    spec = max(specs, key=lambda spec: spec.version or 0)
    entry_points = [
        spec.entry_point,
        *(wrapper.entry_point for wrapper in spec.additional_wrappers),
    ]
    return spec.id, {module, *map(_get_defining_module, entry_points)} - {""}


def _resolve_factory(factory: str) -> set[str]:
    return {factory.partition(":")[0], _get_defining_module(pkgutil.resolve_name(factory))} - {""}


def _get_defining_module(entry_point: Any) -> str:
    if isinstance(entry_point, str):
        return entry_point.partition(":")[0]
    return str(getattr(getattr(entry_point, "func", entry_point), "__module__", ""))


def _hash_module_file(name: str) -> str:
    return hash_file(find_module_path(name) or Path())


@cache
def _hash_project_module(name: str) -> str:
    return hash_modules([name], ())[name]


def _to_json_value(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, set | frozenset):  # its order differs between processes
        return sorted(value, key=repr)
    return to_jsonable_python(value)
