"""One short script for each kind of stage in `dvc.yaml`, run as `python -m stages.SCRIPT NAME`."""

import gc
import os
import sys
import time
from pathlib import Path

# These are read before the slow imports, during which DVC may be killed.
PARENT_PID, START_TIME = os.getppid(), time.monotonic()

# At the default threshold, importing torch triggers several full collections.
gc.set_threshold(10_000)

# No stage shows a window or plays a sound, and SDL prints warnings where it has no device.
os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy", PYGAME_HIDE_SUPPORT_PROMPT="1")

# The specs hash this workspace's library, so that is the one to run, whatever is installed.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
