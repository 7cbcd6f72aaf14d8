"""Imports the modules in a params file's `plugins`, and records what each one registers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, get_args

import gymnasium
from pydantic import AfterValidator

import codream.envs  # noqa: F401  # its ids must not be attributed to a plugin
from codream.common import registry
from codream.common.config import parse_config
from codream.config.loading import add_import_directory

GYMNASIUM_ID = "gymnasium id"
Component = tuple[str, str]
"""A registry kind or `GYMNASIUM_ID`, and a name."""

_providers: dict[Component, str] = {}


def _validate_module_name(name: str) -> str:
    if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"should be a module's name, such as my_env for my_env.py, not {name!r}")
    return name


ModuleName = Annotated[str, AfterValidator(_validate_module_name)]


def import_workspace_plugins(values: object, path: Path) -> None:
    """Import the `plugins` in the `values` of the params file at `path`."""
    add_import_directory(path.parent)
    module_names = values.get("plugins", []) if isinstance(values, Mapping) else []
    for module_name in parse_config(list[ModuleName], module_names, path, "plugins"):
        known_components = _list_components()
        registry.import_plugins([module_name])
        _providers.update(dict.fromkeys(_list_components() - known_components, module_name))


def get_providers() -> dict[Component, str]:
    """Return the plugin whose import registered each component that is not built in."""
    return dict(_providers)


def _list_components() -> set[Component]:
    names = {(kind, name) for kind in get_args(registry.Kind) for name in registry.list_names(kind)}
    return names | {(GYMNASIUM_ID, env_id) for env_id in gymnasium.registry}
