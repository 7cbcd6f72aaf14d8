"""The entry point of every stage that has a spec."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from codream.common.errors import exit_on_error
from codream.common.process import exit_with_parent
from codream.pipeline.paths import get_spec_path
from codream.pipeline.stage import log_time, run_stage
from stages import PARENT_PID, START_TIME


def run(main: Callable[..., None]) -> None:
    """Call `main` with the name on the command line, and the arguments in that entry's spec."""
    script, name = Path(sys.argv[0]).stem, sys.argv[1]
    dvc_stage = os.environ.get("DVC_STAGE", "").rpartition(":")[2] or None
    if dvc_stage:
        exit_with_parent(PARENT_PID)
    with exit_on_error():
        run_stage(main, name, get_spec_path(script, name), dvc_stage)
        if dvc_stage:
            log_time(dvc_stage, START_TIME)
