"""A Dask cluster as a worker pool. Each job carries its inputs, so no disk has to be shared."""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from typing import Any, TypeVar

from codream.common.errors import CodreamError
from codream.common.fingerprint import (
    NUMERICS_PACKAGES,
    CodeFingerprint,
    get_package_versions,
    stage_fingerprint,
)
from codream.common.registry import import_plugins

Job = TypeVar("Job")
Result = TypeVar("Result")

SCHEDULER_VARIABLE = "CODREAM_SCHEDULER"

_JOB_LOCK = threading.Lock()  # a worker's threads share torch's settings and the job function


def get_scheduler_address() -> str | None:
    """Return the address in `CODREAM_SCHEDULER`, if it is set."""
    return os.environ.get(SCHEDULER_VARIABLE) or None


@contextmanager
def open_cluster(
    address: str, function: Callable[[Job], Result], label: str
) -> Iterator[Callable[[Job], Future[Result]]]:
    """Yield a function that submits a job. Dask resubmits the jobs of a worker that dies."""
    if find_spec("distributed") is None:
        raise CodreamError(
            f"{SCHEDULER_VARIABLE} is set, but Dask is missing; install codream[dask]"
        )
    import dask.config
    from distributed import Client, KilledWorker

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError):
        raise CodreamError(f"no Dask scheduler answers at {SCHEDULER_VARIABLE}={address}") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        if not client.nthreads():
            print(f"{label}: waiting for the cluster's first worker", file=sys.stderr, flush=True)
        # Unlike scattered data, a task's result can be recomputed after its worker is lost.
        pickled_function = client.submit(bytes, pickle.dumps(function), pure=False)
        run_job = partial(_run_job, _serialize_fingerprint())
        try:
            yield partial(client.get_executor(pure=False).submit, run_job, pickled_function)
        except KilledWorker:
            raise CodreamError(f"{label}: a job kills its workers; do they lack memory?") from None
        except CancelledError:
            raise CodreamError(f"{label}: lost the connection to {address}") from None


def _serialize_fingerprint() -> bytes:
    """Return the running stage's fingerprint, restricted to the code that a worker runs."""
    fingerprint = stage_fingerprint.get(CodeFingerprint())
    modules: Mapping[str, str] = {
        name: value
        for name, value in fingerprint.modules.items()
        if name.partition(".")[0] != "stages"
    }
    packages = fingerprint.packages | get_package_versions(NUMERICS_PACKAGES)
    return pickle.dumps(fingerprint._replace(modules=dict(modules), packages=packages))


def _run_job(pickled_fingerprint: bytes, pickled_function: bytes, job: Any) -> Any:
    with _JOB_LOCK:
        if difference := _find_difference(pickled_fingerprint):
            # Otherwise DVC would cache the results of other code under this workspace's hashes.
            raise CodreamError(
                f"a Dask worker's {difference} differs from this workspace's; restart the workers "
                "with a copy of its lib/ and its plugins on PYTHONPATH, and the same packages"
            )
        return _load_function(pickled_function)(job)


_loaded_hashes: dict[str, str] = {}
"""A worker keeps the code that it first imported, whatever its files hold later."""


@cache
def _find_difference(pickled_fingerprint: bytes) -> str | None:
    expected: CodeFingerprint = pickle.loads(pickled_fingerprint)
    if difference := expected.find_difference():
        return difference
    import_plugins(expected.plugins)
    for name, file_hash in expected.hash_files().items():
        if _loaded_hashes.setdefault(name, file_hash) != file_hash:
            return name
    return None


_load_function = lru_cache(maxsize=4)(pickle.loads)
