"""A script that waits until an engine's owner closes it or dies, and then cleans up.

It runs without site-packages, so it imports only the standard library.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

PID_FILE = "engine"
"""The file in the engine's directory that holds its process id and its arguments."""
CLEAN_SHUTDOWN = b"."
"""The byte that the owner sends after it has stopped the engine itself."""


def clean_up_after_owner(directory: Path) -> None:
    """Wait on stdin, kill the engine if its owner has died, and remove its `directory`."""
    # However the owner dies, the kernel closes its end of the pipe.
    if sys.stdin.buffer.read(1) != CLEAN_SHUTDOWN and (directory / PID_FILE).exists():
        pid, *arguments = (directory / PID_FILE).read_bytes().split()
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
        instance_id = arguments[arguments.index(b"+viz_instance_id") + 1].decode()
        for shared_memory in Path("/dev/shm").glob(f"ViZDoom*{instance_id}"):
            shared_memory.unlink(missing_ok=True)
    shutil.rmtree(directory)


if __name__ == "__main__":
    clean_up_after_owner(Path(sys.argv[1]))
