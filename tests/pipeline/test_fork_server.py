"""Forked stages compared with subprocesses. The server preloads only numpy, to start quickly."""

import json
import os
import signal
import subprocess
import sys
from textwrap import dedent

import psutil
import pytest

from codream.pipeline import fork_server, scheduler

pytestmark = pytest.mark.skipif(not fork_server.IS_SUPPORTED, reason="the server needs Linux")

STAGE_COMMAND = "exec python -m stages.example car"
CLIENT_PROGRAM = """
import os
from concurrent.futures import ThreadPoolExecutor
from codream.pipeline import fork_server
fork_server.PRELOADED_MODULES = ()
with fork_server.ForkServer() as server, ThreadPoolExecutor() as executor:
    executor.submit(server.run_module, ["example"], os.getcwd(), os.environ, print).result()
"""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(fork_server, "PRELOADED_MODULES", ("numpy.random",))
    with fork_server.ForkServer() as server:
        yield server


@pytest.fixture
def run_stage(server, tmp_path, user_environ):
    """Return a function that runs `source` as a stage, and returns its exit code and lines."""
    (tmp_path / "stages").mkdir()

    def run(source, command=STAGE_COMMAND, **variables):
        (tmp_path / "stages/example.py").write_text(dedent(source))
        env = user_environ | variables
        options, lines = {"args": ["/bin/sh", "-c", command], "cwd": str(tmp_path), "env": env}, []
        return scheduler._run_command(options, lines.append, server), lines

    return run


@pytest.mark.parametrize(
    "source",
    [
        "import os, sys; print(sys.argv, sys.path, os.getcwd(), __spec__.name, sys.stdin.read())",
        "import sys; print([name for name in sys.modules if name.startswith('codream')])",
        "import sys; sys.exit('error: the loss is NaN')",
        "import sys; sys.exit(3)",
        "import os; os.kill(os.getpid(), 9)",
        "import atexit; atexit.register(print, 'exit handler')",
        "file = open(1, 'w', closefd=False); file.write('unflushed')",
        """
        import multiprocessing
        class Result: pass
        def make_result(): return Result()
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(type(pool.apply_async(make_result).get(60)) is Result)
        """,
    ],
)
def test_forked_stage_matches_subprocess(run_stage, source):
    assert run_stage(source) == run_stage(source, f"true; {STAGE_COMMAND}")


def test_only_exact_stage_command_is_forked(run_stage):
    source = "import sys; print('numpy' in sys.modules)"
    assert run_stage(source) == (0, ["True"])
    assert run_stage(source, f"{STAGE_COMMAND} | cat") == (0, ["False"])


def test_stages_share_no_variables_or_random_state(run_stage):
    source = """
        import json, os, numpy
        print(json.dumps([os.getenv("FIRST"), os.getenv("LEAKED"), numpy.random.rand()]))
        os.environ["LEAKED"] = "1"
    """
    first, second = (json.loads(run_stage(source, **env)[1][0]) for env in ({"FIRST": "1"}, {}))
    assert (first[:2], second[:2]) == (["1", None], [None, None])
    assert first[2] != second[2]


def test_stage_fails_when_server_is_killed(run_stage):
    expected = 1, ["error: the fork server exited before stages.example finished"]
    assert run_stage("import os; os.kill(os.getppid(), 9)") == expected
    assert run_stage("") == expected


def test_client_counts_cpu_time_of_stage(server, run_stage):
    start_seconds = sum(os.times()[2:4])
    run_stage("import time\nwhile time.process_time() < 0.5: pass")
    server.__exit__()
    assert sum(os.times()[2:4]) - start_seconds > 0.45


@pytest.mark.parametrize(
    ("send_signal", "signal_number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]
)
def test_signal_to_client_ends_stage(tmp_path, send_signal, signal_number):
    source = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    (tmp_path / "example.py").write_text(source)
    command = [sys.executable, "-u", "-c", CLIENT_PROGRAM]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, **options) as client:
        stage = psutil.Process(int(client.stdout.readline()))
        send_signal(client.pid, signal_number)
        stage.wait(timeout=60)
