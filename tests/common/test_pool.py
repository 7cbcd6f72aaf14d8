import os

import pytest

from codream.common.errors import CodreamError
from codream.common.pool import open_pool, run_concurrently


def map_in_pool(function, jobs):
    with open_pool(function, len(jobs), "test") as map_jobs:
        return list(map_jobs(jobs))


@pytest.mark.parametrize("worker_count", ["1", "2"])
def test_open_pool_returns_results_in_job_order(monkeypatch, worker_count):
    monkeypatch.setenv("CODREAM_WORKERS", worker_count)
    assert map_in_pool(abs, range(-5, 0)) == [5, 4, 3, 2, 1]


def test_open_pool_raises_when_worker_dies(monkeypatch):
    monkeypatch.setenv("CODREAM_WORKERS", "2")
    with pytest.raises(CodreamError, match="test: a worker died"):
        map_in_pool(os._exit, [1, 1])


@pytest.mark.parametrize("value", ["0", "two", "1.5"])
def test_open_pool_rejects_invalid_worker_count(monkeypatch, value):
    monkeypatch.setenv("CODREAM_WORKERS", value)
    with pytest.raises(CodreamError, match=f"CODREAM_WORKERS should be .*, not '{value}'"):
        map_in_pool(abs, [1])


@pytest.mark.parametrize("exiting_index", [0, 1])
def test_run_concurrently_raises_when_any_worker_dies(exiting_index):
    jobs = ["import time; time.sleep(10**6)"] * 2
    jobs[exiting_index] = "import os; os._exit(1)"
    with pytest.raises(CodreamError, match="test: a worker died"):
        run_concurrently(exec, jobs, "test")
