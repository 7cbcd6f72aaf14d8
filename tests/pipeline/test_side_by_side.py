"""`codream repro` compared with `dvc repro`, on a pipeline of shell commands."""

import contextlib
import json
import sys
from pathlib import Path

import pytest
import yaml

from codream.common.errors import CodreamError
from codream.pipeline import scheduler

STAGES = {
    "check": {"cmd": "touch specs", "always_changed": True, "outs": [{"specs": {"persist": True}}]},
    "upper": {"cmd": "tr a-z A-Z < input > upper", "deps": ["input"], "outs": ["upper"]},
    "repeat": {
        "cmd": ["echo $DVC_STAGE >> runs", "cat upper upper > repeat"],
        "deps": ["upper"],
        "outs": ["repeat"],
    },
    "size": {
        "cmd": "wc -c < input > size",
        "deps": ["input"],
        "outs": [{"size": {"cache": False}}],
    },
}


@pytest.fixture
def create_project(tmp_path, run_command, monkeypatch):
    """Return a function that creates a DVC project with `STAGES` and any `extra_stages`."""
    monkeypatch.setattr(scheduler, "_run_check", lambda server: Path("specs").touch())

    def create(name, **extra_stages):
        (directory := tmp_path / name).mkdir()
        run_command(directory, "dvc", "init", "--no-scm")
        (directory / "input").write_text("first")
        (directory / "dvc.yaml").write_text(yaml.safe_dump({"stages": STAGES | extra_stages}))
        return directory

    return create


def run_scheduler(directory, *targets):
    with contextlib.chdir(directory):
        scheduler.reproduce(targets, job_count=2)


def read_locked_stages(directory):
    return yaml.safe_load((directory / "dvc.lock").read_text())["stages"]


def test_scheduler_shares_lock_format_and_run_cache_with_dvc(create_project, run_command):
    directory, reference = create_project("scheduler"), create_project("reference")
    run_scheduler(directory)
    run_command(reference, "dvc", "repro")
    assert read_locked_stages(directory) == read_locked_stages(reference)
    (directory / "input").write_text("second")
    run_command(directory, "dvc", "repro")
    (directory / "input").write_text("first")
    run_scheduler(directory)
    assert (directory / "repeat").read_text() == "FIRSTFIRST"
    (directory / "dvc.lock").unlink()  # as after SIGKILL
    run_command(directory, "dvc", "repro")
    assert (directory / "runs").read_text().split() == ["repeat", "repeat"]
    status = json.loads(run_command(directory, "dvc", "status", "--json").stdout)
    assert status == {"check": ["always changed"]}


def test_failure_keeps_finished_stages_and_frozen_stage_never_runs(create_project):
    directory = create_project(
        "scheduler",
        failing={"cmd": "touch failing; false", "deps": ["repeat"], "outs": ["failing"]},
        frozen={"cmd": "touch marker", "frozen": True},
    )
    with pytest.raises(CodreamError, match="failing failed"):
        run_scheduler(directory, "failing", "frozen")
    assert set(read_locked_stages(directory)) - {"frozen"} == {"check", "upper", "repeat"}
    assert not (directory / "marker").exists()
    with pytest.raises(CodreamError, match="unknown_stage"):
        run_scheduler(directory, "unknown_stage")


def test_stages_upstream_of_frozen_stage_do_not_run(create_project, run_command):
    stage = {"cmd": "echo $DVC_STAGE >> runs", "deps": ["repeat"]}
    directory, reference = (create_project(name, last=stage) for name in ("scheduler", "reference"))
    for path in (directory, reference):
        run_command(path, "dvc", "repro", "check", "repeat")
        run_command(path, "dvc", "freeze", "repeat")
        (path / "input").write_text("second")
    run_scheduler(directory, "last")
    run_command(reference, "dvc", "repro", "last")
    assert (directory / "upper").read_text() == "FIRST"
    assert read_locked_stages(directory) == read_locked_stages(reference)


def test_shell_startup_file_does_not_change_python(create_project, tmp_path, monkeypatch):
    # As zsh does, this shell reads its start-up file unless it is given --no-rcs.
    zsh = tmp_path / "zsh"
    zsh.write_text('#!/bin/sh\n[ "$1" = --no-rcs ] && shift || PATH=/nowhere\nexec /bin/sh "$@"\n')
    zsh.chmod(0o700)
    monkeypatch.setenv("SHELL", str(zsh))
    directory = create_project("scheduler", interpreter={"cmd": "command -v python > interpreter"})
    run_scheduler(directory, "interpreter")
    assert Path((directory / "interpreter").read_text()).parent == Path(sys.executable).parent


def test_change_to_param_named_size_reruns_stage(create_project):
    stage = {"cmd": "cp params.yaml copy", "deps": ["input"], "params": ["arguments"]}
    directory = create_project("scheduler", copy=stage | {"outs": ["copy"]})
    for size in (1, 2):
        (directory / "params.yaml").write_text(f"arguments: {{size: {size}}}")
        run_scheduler(directory, "copy")
        assert (directory / "copy").read_text() == f"arguments: {{size: {size}}}"
