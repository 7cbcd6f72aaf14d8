"""`dvc repro`, interrupted in the middle of a stage."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

pytestmark = pytest.mark.slow

TIMEOUT_SECONDS = 300
VARIABLES = {"CODREAM_CHECKPOINT_SECONDS": "0.2", "CODREAM_WORKERS": "2"}
MEMORY_STAGE, COLLECT_STAGE, TEAM_STAGE = "memory@car_left", "collect@doom", "train_team@team_armi"
LONG_RUN_PARAMS = {
    MEMORY_STAGE: {"agents.car_left.memory.steps": 2500},
    COLLECT_STAGE: {"tasks.doom.collect.games": 150, "tasks.doom.collect.lives": 2},
    TEAM_STAGE: {"team.a3c.epochs": 80},
}


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def send_sigint_to_group(dvc_process):
    os.killpg(dvc_process.pid, signal.SIGINT)


def send_sigkill_to_stage(dvc_process):
    psutil.Process(dvc_process.pid).children()[0].kill()


def send_sigkill_to_dvc(dvc_process):
    dvc_process.kill()


@pytest.fixture
def interrupt_stage(workspace, user_environ):
    """Lengthen and start a stage, signal it after three checkpoints, and wait for its exit."""

    def interrupt(stage, send_signal=send_sigkill_to_stage):
        workspace.set_params(LONG_RUN_PARAMS[stage])
        workspace.repro("check")  # --single-item does not update the specs
        state_path, save_times = workspace / f"data/checkpoints/{stage}/state", set()

        def has_saved_three_times():
            with suppress(FileNotFoundError):
                save_times.add(state_path.stat().st_mtime_ns)
            return len(save_times) >= 3

        with subprocess.Popen(
            ["dvc", "repro", "--single-item", stage],
            cwd=workspace.path,
            env=user_environ | VARIABLES,
            start_new_session=True,
        ) as dvc_process:
            try:
                wait_until(has_saved_three_times)
                descendants = psutil.Process(dvc_process.pid).children(recursive=True)
                send_signal(dvc_process)
                wait_until(lambda: all(map(has_exited, descendants)))
                dvc_process.wait(timeout=120)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(dvc_process.pid, signal.SIGKILL)

    return interrupt


def run_stage(workspace, stage, *options):
    """Run `stage` alone, and return its progress log."""
    return workspace.run("dvc", "repro", *options, "--single-item", stage).stderr


@pytest.mark.parametrize(
    ("stage", "send_signal"),
    [
        (MEMORY_STAGE, send_sigint_to_group),
        (COLLECT_STAGE, send_sigkill_to_stage),
        (TEAM_STAGE, send_sigkill_to_dvc),
    ],
)
def test_repro_resumes_after_signal_with_identical_outputs(
    workspace, interrupt_stage, stage, send_signal
):
    interrupt_stage(stage, send_signal)
    assert "resumed at" in run_stage(workspace, stage)
    assert not any((workspace / "data/checkpoints").iterdir())
    resumed_hashes = workspace.read_output_hashes()
    assert "resumed at" not in run_stage(workspace, stage, "--force")
    assert workspace.read_output_hashes() == resumed_hashes


def test_asynchronous_a3c_resumes_after_sigkill(workspace, interrupt_stage):
    workspace.set_params({"team.a3c.workers": 2})
    interrupt_stage(TEAM_STAGE)
    assert "resumed at" in run_stage(workspace, TEAM_STAGE)
    _, *rows = (workspace / "plots/teams/learning/team_armi.csv").read_text().splitlines()
    assert len(rows) == 80


def change_param(workspace):
    workspace.set_params({"agents.car_left.memory.state_carry_probability": 0.1})


def change_precision(workspace):
    workspace.set_params({"precision": "fp32"})


def change_code(workspace):
    with (workspace / "lib/codream/world_model/models/mdn_rnn.py").open("a") as file:
        file.write("UNUSED_CONSTANT = 3\n")


def change_input(workspace):
    workspace.set_params({"agents.car_left.bias.window.width": 30})
    workspace.repro("check")
    run_stage(workspace, "encode@car_left")


def delete_checkpoint_secret(workspace):
    """A clone lacks the secret, so it never unpickles a checkpoint from another workspace."""
    shutil.rmtree(workspace / ".dvc/tmp/running")


@pytest.mark.parametrize(
    "change", [change_param, change_precision, change_code, change_input, delete_checkpoint_secret]
)
def test_checkpoint_is_ignored_after_change(workspace, interrupt_stage, change):
    interrupt_stage(MEMORY_STAGE)
    change(workspace)
    workspace.repro("check")
    log = run_stage(workspace, MEMORY_STAGE)
    assert "memory: done" in log
    assert "resumed" not in log
