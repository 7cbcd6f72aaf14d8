"""The order and the worker counts of stages, with DVC and the stages' commands mocked."""

import re
import threading
from contextlib import nullcontext
from unittest.mock import create_autospec

import pytest

from codream.common.errors import CodreamError
from codream.pipeline import scheduler
from codream.pipeline.display import StageDisplay
from codream.pipeline.dvc_adapter import Pipeline

PREDECESSORS = {"a": set(), "z": set(), "b": {"z"}, "c": {"b"}, "d": {"a", "c"}, "e": {"a"}}


@pytest.fixture
def pipeline(monkeypatch):
    """A mock pipeline, in which every stage of `PREDECESSORS` has changed."""
    mock = create_autospec(Pipeline, instance=True)
    mock.list_stages.return_value = PREDECESSORS
    mock.is_changed.return_value = True
    mock.prepare_stage.return_value = [{}]
    monkeypatch.setattr(scheduler, "open_project", lambda locked: nullcontext())
    monkeypatch.setattr(scheduler, "_run_check", lambda server: None)
    monkeypatch.setattr(scheduler, "Pipeline", lambda project: mock)
    return mock


@pytest.fixture
def worker_counts(pipeline, monkeypatch):
    """The worker count of each stage, in the order in which the stages start."""
    counts = {}

    def run_commands(stage, commands, worker_count, display, server):
        assert pipeline.list_stages.return_value[stage] <= set(counts)
        counts[stage] = worker_count
        return True

    monkeypatch.setenv("CODREAM_WORKERS", "8")
    monkeypatch.setattr(scheduler, "_run_commands", run_commands)
    return counts


def test_longest_chain_starts_first(worker_counts):
    scheduler.reproduce([], job_count=1)
    assert list(worker_counts) == ["z", "b", "a", "c", "d", "e"]
    assert set(worker_counts.values()) == {8}


def test_concurrent_stages_divide_workers(worker_counts):
    scheduler.reproduce([], job_count=4)
    assert worker_counts["a"] == worker_counts["z"] == 4


def test_far_shorter_chain_takes_no_workers_from_longest_chain(pipeline, worker_counts):
    predecessors = {stage: PREDECESSORS[stage] for stage in "azbc"} | {"d": {"c"}}
    pipeline.list_stages.return_value = predecessors
    scheduler.reproduce([], job_count=4)
    assert (worker_counts["z"], worker_counts["a"]) == (8, 4)


def test_failure_lets_running_stages_finish_and_starts_no_other(pipeline, monkeypatch):
    barrier, ended_stages = threading.Barrier(2, timeout=60), []

    def run_commands(stage, commands, worker_count, display, server):
        barrier.wait()
        ended_stages.append(stage)
        return False

    monkeypatch.setattr(scheduler, "_run_commands", run_commands)
    with pytest.raises(CodreamError, match=r"[az], [az] failed"):
        scheduler.reproduce([], job_count=2)
    assert sorted(ended_stages) == ["a", "z"]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_display_prints_errors_verbatim(monkeypatch, capsys, is_terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
    monkeypatch.setenv("TERM", "xterm")
    with StageDisplay(2) as display:
        display.start_stage("vae@x")
        display.print_line("vae@x", "vision: 1/4, 0:30 left")
        display.print_line("vae@x", "error: [bold]:smile:")
        display.end_stage("vae@x", "failed")
    output = re.sub(r"\x1b\[[\d;?]*\w", "", capsys.readouterr().out)
    assert "vae@x | error: [bold]:smile:\n" in output
    assert re.search(r"vae@x \| failed after \S+ \(1/2\)\n", output)
    assert ("vae@x | vision: 1/4" in output) != is_terminal
