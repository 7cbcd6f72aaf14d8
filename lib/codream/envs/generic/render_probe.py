"""Tests in a child process whether an environment can render, since a failure may abort it.

MuJoCo's GLFW backend, for example, can abort without a display. This module is also the child's
program, and imports no torch, so that the child starts quickly.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium

from codream.common.registry import import_plugins, list_imported_plugins

TIMEOUT_SECONDS = 120


def is_rendering_broken(env_id: str, arguments: Mapping[str, Any]) -> bool:
    """Return whether the first `render()` of `env_id` fails or hangs in a child process.

    An environment that is registered only in this process cannot be tested, and gives False.
    """
    try:
        result = subprocess.run(
            [sys.executable, "-m", __name__],
            input=pickle.dumps((env_id, dict(arguments), list_imported_plugins())),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return True
    return result.returncode != 0


def _render_first_frame(env_id: str, arguments: dict[str, Any], plugins: list[str]) -> None:
    import_plugins(plugins)
    try:
        env = gymnasium.make(env_id, **arguments)
    except gymnasium.error.UnregisteredEnv:
        return
    with env:
        env.reset(seed=0)
        env.render()


if __name__ == "__main__":
    _render_first_frame(*pickle.load(sys.stdin.buffer))
