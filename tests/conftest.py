import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import torch
from hypothesis import settings

from codream.common.process import file_lock
from codream.common.torch_runtime import use_single_thread
from codream.storage.checkpoints import Checkpoint

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.pop("CODREAM_SCHEDULER", None)
# A shell starts its background jobs with SIGINT ignored, which their children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no CUDA GPU")


@pytest.fixture(autouse=True, scope="session")
def _use_single_thread():
    with use_single_thread():
        yield


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def user_environ():
    """The variables of a user whose venv is active. DVC runs each stage through `SHELL`."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "SHELL": "/bin/sh"}


@pytest.fixture(scope="session")
def run_command(user_environ):
    """Run a command as that user would, and assert whether it `succeeds`."""

    def run(directory, *command, succeeds=True, **variables):
        result = subprocess.run(
            command, cwd=directory, env=user_environ | variables, capture_output=True, text=True
        )
        assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def run_with_interruptions(tmp_path, monkeypatch):
    """Call `compute(checkpoint)` until it returns, interrupting it after `save_count` saves."""
    monkeypatch.setenv("CODREAM_CHECKPOINT_SECONDS", "0")

    def run(compute, save_count):
        class InterruptingCheckpoint(Checkpoint):
            remaining_saves = save_count

            def save_if_due(self):
                super().save_if_due()
                self.remaining_saves -= 1
                if not self.remaining_saves:
                    raise KeyboardInterrupt

        for attempt in range(50):
            torch.manual_seed(attempt)
            with suppress(KeyboardInterrupt):
                result = compute(InterruptingCheckpoint(tmp_path / "checkpoint"))
                assert attempt > 1
                return result
        pytest.fail("the computation restarts from its beginning after each interruption")

    return run


@pytest.fixture(scope="session")
def project(tmp_path_factory, root):
    """The smoke profile's configs, for tests to vary."""
    from codream.config.profile import write_params
    from codream.config.validation import load_project

    path = tmp_path_factory.mktemp("smoke") / "params.yaml"
    write_params(root / "params.yaml", "smoke", path)
    return load_project(path)


@pytest.fixture(scope="session")
def car_task(project):
    return project.tasks["car"]


@pytest.fixture(scope="session")
def doom_task(project):
    return project.tasks["doom"]


@pytest.fixture(scope="session")
def completed_workspace(tmp_path_factory, run_command, worker_id):
    """A smoke workspace in which the whole pipeline has run. Copy it before changing it."""
    base = tmp_path_factory.getbasetemp()
    directory = (base if worker_id == "master" else base.parent) / "a café workspace"
    with file_lock(directory.with_name("completed_workspace.lock")):
        if not directory.exists():
            run_command(directory.parent, "codream", "init", directory.name, "--profile", "smoke")
            run_command(directory, "codream", "repro", "-j", "2", CODREAM_WORKERS="1")
    return directory


@pytest.fixture(scope="session")
def limit_memory():
    """A context in which the process can allocate at most 400 MB more."""

    @contextmanager
    def limit():
        original = resource.getrlimit(resource.RLIMIT_DATA)
        byte_count = psutil.Process().memory_info().data + 400 * 10**6
        resource.setrlimit(resource.RLIMIT_DATA, (byte_count, original[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, original)

    return limit
