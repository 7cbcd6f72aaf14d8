"""Finds the modules and the installed packages that a module imports, by reading its source."""

import ast
import re
import site
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib.metadata import distributions
from importlib.util import resolve_name
from pathlib import Path

from codream.common.fingerprint import NUMERICS_PACKAGES, PROJECT_PACKAGES
from codream.common.source import find_module_path, parse_source

NEUTRAL_MODULES = frozenset(
    {
        "codream",
        "codream.common.dask_pool",
        "codream.common.errors",
        "codream.common.fingerprint",
        "codream.common.pool",
        "codream.common.process",
        "codream.common.progress",
        "codream.common.registry",
        "codream.common.resources",
        "codream.common.source",
        "codream.pipeline.dvc_adapter",
        "codream.pipeline.imports",
        "codream.pipeline.spec_inputs",
        "codream.pipeline.stage",
        "stages",
        "stages.common",
    }
)
"""They determine where and when a result is computed, but never its value. No spec hashes them."""


def is_project_module(name: str) -> bool:
    """Return whether the module `name` belongs to codream's library or its stages."""
    return _get_top_level(name) in PROJECT_PACKAGES


def is_installed(path: Path) -> bool:
    """Return whether the file at `path` was installed by a package manager, or with Python."""
    directories = (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
    )
    return any(path.is_relative_to(directory) for directory in directories)


class ImportGraph:
    """The imports of the project's modules, the users' own, and those of installed `plugins`."""

    def __init__(self, plugins: Iterable[str]) -> None:
        self._hashed_packages = {*PROJECT_PACKAGES, *map(_get_top_level, plugins)}
        self.list_imports = cache(self._list_imports)
        self.is_hashed = cache(self._is_hashed)

    def find_modules(self, roots: Iterable[str]) -> set[str]:
        """Return the `roots` and all that they import, apart from installed packages."""
        pending, found = [parent for root in roots for parent in _list_parents(root)], set()
        while pending:
            if (name := pending.pop()) not in found and self.is_hashed(name):
                found.add(name)
                pending += self.list_imports(name)
        return found

    def find_packages(self, modules: Collection[str]) -> set[str]:
        """Return the distributions that provide `modules`, or that these import directly."""
        names = {*modules, *(name for module in modules for name in self.list_imports(module))}
        top_levels = set(map(_get_top_level, names)) - {*PROJECT_PACKAGES, *sys.stdlib_module_names}
        packages = {p for name in top_levels for p in _find_distributions(name)}
        return {package.lower() for package in packages} - set(NUMERICS_PACKAGES)

    def _is_hashed(self, name: str) -> bool:
        if _get_top_level(name) in sys.stdlib_module_names or not (path := find_module_path(name)):
            return False
        return _get_top_level(name) in self._hashed_packages or not is_installed(path)

    def _list_imports(self, name: str) -> list[str]:
        path = find_module_path(name)
        if path is None or path.suffix != ".py":
            return []
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        tree = parse_source(path.read_bytes()).tree
        # The project defers an import only where no stage needs it, or the registry names it.
        nodes = tree.body if is_project_module(name) else ast.walk(tree)
        targets = (target for node in nodes for target in _list_targets(node, package))
        return [parent for target in targets for parent in _list_parents(target)]


@cache
def _find_distributions(top_level: str) -> list[str]:
    """Return `packages_distributions()[top_level]`, without parsing every installed file's path."""
    record_pattern = re.compile(rf"\n{re.escape(top_level)}(/.*)?\.py,")
    names = []
    for distribution in distributions():
        if declared := (distribution.read_text("top_level.txt") or "").split():
            is_provider = top_level in declared
        else:
            is_provider = bool(record_pattern.search(f"\n{distribution.read_text('RECORD')}"))
        if is_provider:
            names.append(distribution.name)
    return names


def _list_targets(node: ast.AST, package: str) -> Iterator[str]:
    """Yield the names that an import statement may load. Some are attributes, not modules."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{module}.{alias.name}" for alias in node.names)


def _list_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[: index + 1]) for index in range(len(parts))]


def _get_top_level(name: str) -> str:
    return name.partition(".")[0]
