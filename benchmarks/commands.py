"""The latency of commands in a workspace where no stage is stale."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.timing import measure_rates

COMMANDS = ("codream --help", "codream check", "codream repro", "dvc repro")


def benchmark_commands() -> None:
    print("| command, in a completed workspace | seconds |\n|---|--:|")
    for command in COMMANDS:
        [rate] = measure_rates(partial(_run_command, *command.split()))
        print(f"| `{command}` | {1 / rate:.2f} |")


def _run_command(program: str, *arguments: str) -> int:
    program_path = Path(sys.executable).with_name(program)
    subprocess.run([program_path, *arguments], check=True, capture_output=True)
    return 1
