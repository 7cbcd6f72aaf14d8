"""The memory and the number of workers that this machine allows."""

import os
from pathlib import Path

import psutil

from codream.common.errors import CodreamError

WORKERS_VARIABLE = "CODREAM_WORKERS"
BYTES_PER_WORKER = 600 << 20
_CGROUP_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),  # cgroup v2
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),  # cgroup v1
)


def get_memory_limit() -> int:
    """Return the bytes of memory that this process may use: the machine's or its container's."""
    texts = (path.read_text(encoding="ascii").strip() for path in _CGROUP_LIMITS if path.exists())
    return min([psutil.virtual_memory().total, *(int(text) for text in texts if text != "max")])


def get_worker_count() -> int:
    """Return `CODREAM_WORKERS` if it is set, else one for each core, limited by the memory."""
    value = os.environ.get(WORKERS_VARIABLE)
    if not value:
        from joblib import cpu_count  # it imports numpy, which an up-to-date pipeline never needs

        core_count: int = cpu_count()  # respects the affinity mask and a container's quota
        return max(1, min(core_count, get_memory_limit() // 2 // BYTES_PER_WORKER))
    if not value.isdecimal() or int(value) < 1:
        raise CodreamError(f"{WORKERS_VARIABLE} should be a positive integer, not {value!r}")
    return int(value)
