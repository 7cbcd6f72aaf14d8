"""Which environments may be made for a policy file, whose header is untrusted input.

Making an environment imports the module in its name and calls into it. So the name must be
built in, registered, in the workspace's params, or given on the command line.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from codream.common.errors import CodreamError, format_single_line
from codream.config.loading import PARAMS_PATH, read_params

_BUILT_IN_FACTORY = "codream.envs.predator_prey:parallel_env"
_GYM_ADAPTER_PREFIX = "GymV2"  # these registered ids import the module in their `env_id` argument


def validate_env_id(env_id: str, path: Path, allowed_name: str | None = None) -> None:
    """Raise unless the gymnasium `env_id` in the policy file at `path` may be made."""
    registry_id = env_id.removeprefix("codream.envs:")
    if ":" in registry_id or registry_id.startswith(_GYM_ADAPTER_PREFIX):
        _validate_name(env_id, path, allowed_name, "tasks", "game", "environment")


def validate_env_factory(factory: str | None, path: Path, allowed_name: str | None = None) -> None:
    """Raise unless the PettingZoo `factory` in the team file at `path`, if any, may be called."""
    if factory not in (None, _BUILT_IN_FACTORY):
        _validate_name(str(factory), path, allowed_name, "arenas", "environment")


def _validate_name(
    name: str, path: Path, allowed_name: str | None, section: str, *keys: str
) -> None:
    """`keys` lead from each entry of the params' `section` to the name of its environment."""
    if name == allowed_name:
        return
    entries = _get_nested(read_params(), section) if PARAMS_PATH.exists() else None
    if isinstance(entries, Mapping) and name in [_get_nested(e, *keys) for e in entries.values()]:
        return
    raise CodreamError(
        f"{path} names the environment {format_single_line(name)}, which would import and run "
        f"code. If you trust that name, add it to {PARAMS_PATH} or pass it with --allow-env"
    )


def _get_nested(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
