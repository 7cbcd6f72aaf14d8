"""Starts ViZDoom's engine on take_cover, such that no file or process outlives its owner."""

import os
import shlex
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import vizdoom

from codream.envs.take_cover import watchdog
from codream.envs.take_cover.config import MAX_EPISODE_STEPS


class Engine:
    """The stock scenario at skill 4, rendered as 160x120 RGB without a window.

    The engine is a separate process. It writes to its working directory, and blocks forever if its
    owner dies. It therefore runs in a temporary directory, and a watchdog process cleans up.
    """

    def __init__(self) -> None:
        directory = Path(tempfile.mkdtemp(prefix="codream-doom-"))
        watchdog_process = subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__, directory],
            stdin=subprocess.PIPE,
            start_new_session=True,  # so that it does not receive the terminal's SIGINT
        )
        self.game = game = vizdoom.DoomGame()
        self.close = weakref.finalize(self, _stop_processes, game, watchdog_process)
        game.load_config(str(Path(vizdoom.scenarios_path, "take_cover.cfg")))
        game.set_doom_game_path(str(Path(vizdoom.root_path, "freedoom2.wad")))
        game.set_doom_config_path(str(directory / "settings.ini"))
        game.set_window_visible(False)
        game.set_doom_skill(4)
        game.set_screen_resolution(vizdoom.ScreenResolution.RES_160X120)
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_episode_timeout(MAX_EPISODE_STEPS + 1)  # so that the last tic is rendered
        with _open_launcher(directory) as launcher:
            game.set_vizdoom_path(str(launcher))
            game.init()


@contextmanager
def _open_launcher(directory: Path) -> Iterator[Path]:
    """Yield a script that runs the engine in `directory`, for which ViZDoom has no setting."""
    executable = shlex.quote(str(Path(vizdoom.root_path, "vizdoom")))
    script = os.fsencode(
        f'#!/bin/sh\ncd {shlex.quote(str(directory))} && echo $$ "$@" > {watchdog.PID_FILE} '
        f'&& exec {executable} "$@"\n'
    )
    if hasattr(os, "memfd_create"):
        # An in-memory file is executable even where the temporary directory is mounted noexec.
        with os.fdopen(os.memfd_create("codream-doom"), "wb", buffering=0) as file:
            file.write(script)
            yield Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")
    else:
        launcher = directory / "launch"
        launcher.write_bytes(script)
        launcher.chmod(0o700)
        yield launcher


def _stop_processes(game: vizdoom.DoomGame, watchdog_process: subprocess.Popen[bytes]) -> None:
    game.close()
    watchdog_process.communicate(watchdog.CLEAN_SHUTDOWN)
