"""The files of a checkpoint, which are told from a user's files without importing torch."""

from contextlib import suppress
from pathlib import Path

from codream.storage.files import remove_path

STATE_NAME = "state"
FILES_NAME = "files"
_MARKER_NAME = "codream-checkpoint"


def create_directory(directory: Path) -> None:
    """Create `directory`, and mark it as a checkpoint's."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / _MARKER_NAME).touch()


def clear_directory(directory: Path) -> None:
    """Delete the saved state and the partial outputs in `directory`."""
    for name in (STATE_NAME, f"{STATE_NAME}.partial", FILES_NAME):
        remove_path(directory / name)


def delete_directory(directory: Path) -> None:
    """Delete the checkpoint in `directory`, if it holds one, and nothing else."""
    if (directory / _MARKER_NAME).exists():
        clear_directory(directory)
        (directory / _MARKER_NAME).unlink()
        with suppress(OSError):  # it holds other files
            directory.rmdir()
