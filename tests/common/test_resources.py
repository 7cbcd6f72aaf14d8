import io
import os
from types import SimpleNamespace

import psutil
import pytest

from codream.common import resources


@pytest.fixture(autouse=True)
def _simulate_large_machine(monkeypatch):
    monkeypatch.delenv("CODREAM_WORKERS", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)))
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda self: list(range(64)))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**40))


def test_worker_count_respects_container_cpu_quota(monkeypatch):
    quota_path, real_open, real_exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists

    def open_with_quota(path, *arguments, **options):
        if path == quota_path:
            return io.StringIO("200000 100000")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr("builtins.open", open_with_quota)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota_path or real_exists(path))
    assert resources.get_worker_count() == 2


@pytest.mark.parametrize(("text", "expected"), [("max\n", 2**40), ("4000000000\n", 4 * 10**9)])
def test_memory_limit_respects_container(monkeypatch, tmp_path, text, expected):
    limit_path = tmp_path / "memory.max"
    limit_path.write_text(text)
    monkeypatch.setattr(resources, "_CGROUP_LIMITS", [limit_path, tmp_path / "missing"])
    assert resources.get_memory_limit() == expected
