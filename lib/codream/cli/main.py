"""The entry point of the `codream` command. It selects the library before any slow import."""

import atexit
import gc
import os
import sys
from pathlib import Path

from codream.common.errors import exit_on_error

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED_COMMANDS = ("init", "upgrade", "--help")


def main() -> None:
    """Run the command line."""
    if sys.argv[1:] and sys.argv[1] not in _INSTALLED_COMMANDS:
        _use_workspace_library()
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # Full collections, during the imports and at exit, would take a third of a short command.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)

    from codream.cli.commands import app

    with exit_on_error():
        app(prog_name="codream")


def _use_workspace_library() -> None:
    """Stages run the library of their workspace, so a command must run the same one."""
    library = Path("lib/codream").resolve()
    if library.is_dir() and Path("dvc.yaml").is_file() and library != _PACKAGE:
        program = (
            f"import sys; sys.path[0] = {str(library.parent)!r}; "
            f"from {__name__} import main; main()"
        )
        os.execv(sys.executable, [sys.executable, "-c", program, *sys.argv[1:]])
