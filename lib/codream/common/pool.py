"""Runs fixed-size jobs on local workers or a Dask cluster. Where a job runs changes no result."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from codream.common.dask_pool import get_scheduler_address, open_cluster
from codream.common.errors import CodreamError
from codream.common.registry import import_plugins, list_imported_plugins
from codream.common.resources import get_worker_count
from codream.common.torch_runtime import configure_allocator

Job = TypeVar("Job")
Result = TypeVar("Result")

_worker_function: Callable[[Any], Any]  # set in each worker process


@contextmanager
def open_pool(
    function: Callable[[Job], Result], max_workers: int, label: str, *, allow_cluster: bool = False
) -> Iterator[Callable[[Sequence[Job]], Iterator[Result]]]:
    """Yield a function that maps `function` over a sequence of jobs, in order.

    `function` is sent to each worker once, so it may hold whole networks. Set `allow_cluster` if
    it touches no file, so that it can run on the Dask cluster when there is one.
    """
    if allow_cluster and (address := get_scheduler_address()):
        with open_cluster(address, function, label) as submit:
            yield partial(_map_in_order, submit)
    elif (worker_count := min(get_worker_count(), max_workers)) > 1:
        with _open_executor(function, worker_count, label) as executor:
            yield partial(_map_in_order, lambda job: executor.submit(_run_job, job))
    else:
        yield partial(map, function)


def run_concurrently(
    function: Callable[[Job], Result], jobs: Sequence[Job], label: str
) -> list[Result]:
    """Run all `jobs` at once, whatever the core count. Their tensors are in shared memory."""
    if len(jobs) == 1:
        return [function(jobs[0])]
    with _open_executor(function, len(jobs), label) as executor:
        futures = [executor.submit(_run_job, job) for job in jobs]
        # The executor detects only the death of workers that had started by its last submit.
        executor.submit(int)
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]


def _map_in_order(submit: Callable[[Job], Future[Result]], jobs: Sequence[Job]) -> Iterator[Result]:
    futures = deque(map(submit, jobs))
    while futures:
        yield futures.popleft().result()


@contextmanager
def _open_executor(
    function: Callable[[Any], Any], worker_count: int, label: str
) -> Iterator[ProcessPoolExecutor]:
    """Yield an executor whose workers are killed, not awaited, if the block raises."""
    other_children = set(multiprocessing.active_children())
    # Plain pickle copies tensors, where multiprocessing would move them to shared memory.
    arguments = list_imported_plugins(), pickle.dumps(function)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(worker_count, context, _initialize_worker, arguments) as executor:
        try:
            yield executor
        except BrokenProcessPool:
            raise CodreamError(f"{label}: a worker died; is the machine out of memory?") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - other_children:
                worker.kill()
            raise


def _initialize_worker(plugins: list[str], pickled_function: bytes) -> None:
    global _worker_function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_allocator()
    import_plugins(plugins)
    _worker_function = pickle.loads(pickled_function)


def _run_job(job: Any) -> Any:
    return _worker_function(job)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
