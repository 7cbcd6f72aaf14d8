"""Identifies the code that a stage runs: its modules' hashes and its packages' versions."""

import hashlib
from collections.abc import Collection, Iterable
from contextvars import ContextVar
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from codream.common.source import find_module_path, parse_source, remove_unused_components

NUMERICS_PACKAGES = ("cma", "numba", "numpy", "torch")
"""Their versions can change rounding. They key checkpoints and Dask workers, but no stage spec."""
PROJECT_PACKAGES = ("codream", "stages")
_HASH_LENGTH = 16


class CodeFingerprint(NamedTuple):
    """The code that can affect one stage's results."""

    modules: dict[str, str] = {}  # noqa: RUF012
    """The hash of each project or plugin module, without its comments and docstrings."""
    packages: dict[str, str] = {}  # noqa: RUF012
    """The version of each installed package that simulates the stage's environment."""
    plugins: tuple[str, ...] = ()
    """The modules to import, which register the stage's components."""
    components: tuple[str, ...] = ()
    """The registered names in use. A plugin's other classes do not count in its hash."""

    def find_difference(self) -> str | None:
        """Return the first module or package that differs on this machine, if there is one."""
        actual = hash_modules(self.modules, self.components) | get_package_versions(self.packages)
        expected = self.modules | self.packages
        return next((name for name in expected if actual.get(name) != expected[name]), None)

    def hash_files(self) -> dict[str, str]:
        """Return each module's present hash, with all of its registered classes included."""
        return {name: _hash_text(_read_code(name)) for name in self.modules}


stage_fingerprint: ContextVar[CodeFingerprint] = ContextVar("stage_fingerprint")
"""That of the stage which this process runs."""


def hash_file(path: Path) -> str:
    """Return a hash of the bytes at `path`, or an empty string if it is not a file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_HASH_LENGTH]


def hash_modules(names: Iterable[str], used_components: Collection[str]) -> dict[str, str]:
    """Return the hash of each module's code, without any unused class that a plugin registers."""
    texts, plugin_sources = {}, {}
    for name in sorted(names):
        texts[name], path = _read_code(name), find_module_path(name)
        if name.partition(".")[0] not in PROJECT_PACKAGES and path and path.suffix == ".py":
            plugin_sources[name] = parse_source(path.read_bytes())
    texts |= remove_unused_components(plugin_sources, used_components)
    return {name: _hash_text(text) for name, text in texts.items()}


def get_package_versions(names: Iterable[str]) -> dict[str, str]:
    """Return each distribution's installed version, or an empty string if it is missing."""
    return {name: _get_version(name) for name in sorted(names)}


@cache
def _get_version(name: str) -> str:
    return next((distribution.version for distribution in distributions(name=name)), "")


def _read_code(name: str) -> str:
    if (path := find_module_path(name)) is None:
        return "missing"
    if path.suffix != ".py":  # an extension module
        return hash_file(path)
    return "\n".join(parse_source(path.read_bytes()).lines.values())


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_LENGTH]
