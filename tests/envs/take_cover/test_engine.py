import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import psutil
import pytest

ENV_ID = "codream.envs:TakeCover-v0"


@pytest.mark.parametrize("exit_cause", ["pass", "1 / 0", signal.SIGINT, signal.SIGKILL])
def test_owner_exit_leaves_no_process_or_file(tmp_path, monkeypatch, exit_cause):
    temp_directory = tmp_path / "temporary files"
    temp_directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(temp_directory))
    is_signal = isinstance(exit_cause, signal.Signals)
    script_lines = [
        "import gymnasium",
        f"env = gymnasium.make({ENV_ID!r})",
        "env.reset()",
        "print()",
        "input()",
        "while True: env.reset(); env.step(0)" if is_signal else exit_cause,
    ]
    command = [sys.executable, "-uc", "\n".join(script_lines)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with psutil.Popen(command, cwd=tmp_path, **pipes) as owner:
        owner.stdout.readline()
        children = owner.children()
        [arguments] = [child.cmdline() for child in children if child.name() == "vizdoom"]
        instance_id = arguments[arguments.index("+viz_instance_id") + 1]
        owner.stdin.write(b"\n")
        owner.stdin.flush()
        if is_signal:
            time.sleep(0.2)
            owner.send_signal(exit_cause)
        owner.communicate()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert list(tmp_path.rglob("*")) == [temp_directory]
    assert not list(Path("/dev/shm").glob(f"*{instance_id}"))


def test_engine_starts_where_temporary_files_cannot_be_executed(monkeypatch):
    monkeypatch.setattr(Path, "chmod", lambda *arguments: None)  # as on a noexec mount
    with gymnasium.make(ENV_ID) as env:
        assert env.reset(seed=0)[0].shape == (120, 160, 3)
