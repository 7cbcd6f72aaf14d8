"""A local Dask cluster, whose workers do not start in the workspace."""

import subprocess
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client, LocalCluster

from codream.common.errors import CodreamError
from codream.common.pool import open_pool

pytestmark = pytest.mark.slow

WORKER_OPTIONS = (
    *("--host", "127.0.0.1", "--no-nanny", "--nthreads", "2"),
    *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
)


@pytest.fixture
def cluster(user_environ, tmp_path):
    """A scheduler's address, and the processes of its two workers."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with ExitStack() as stack:
        address = stack.enter_context(LocalCluster(n_workers=0, **options)).scheduler_address
        command, workers = ["dask", "worker", address, *WORKER_OPTIONS], []
        for _ in range(2):
            process = subprocess.Popen(command, cwd=tmp_path, env=user_environ)
            workers.append(stack.enter_context(process))
            stack.callback(process.kill)
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def list_listening_addresses():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = (socket for process in processes for socket in process.net_connections())
    return {socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN}


def test_cluster_outputs_equal_local_outputs(workspace, cluster):
    address, workers = cluster
    expected = workspace.read_output_hashes()
    stages = {"collect@car", "collect_round@doom_again", "evolve@doom_clear", "evaluate@doom_clear"}
    arguments = "--force", "--single-item", *sorted(stages)
    assert workspace.repro(*arguments, CODREAM_SCHEDULER=address) == stages
    assert workspace.read_output_hashes() == expected
    processes = [psutil.Process(worker.pid) for worker in workers]
    mapped_paths = [entry.path for process in processes for entry in process.memory_maps()]
    for library in ("Box2D", "vizdoom"):
        assert any(library in path for path in mapped_paths), library


def test_jobs_of_killed_worker_are_resubmitted(cluster, monkeypatch):
    address, workers = cluster
    monkeypatch.setenv("CODREAM_SCHEDULER", address)
    commands = [f"sleep 0.3; echo {index} $PPID" for index in range(20)]
    with open_pool(subprocess.getoutput, 20, "test", allow_cluster=True) as map_jobs:
        results = map_jobs(commands)
        lines = [next(results) for _ in range(6)]
        workers[0].kill()
        lines += results
    assert [int(line.split()[0]) for line in lines] == list(range(20))
    assert int(lines[-1].split()[1]) == workers[1].pid


def test_worker_with_different_code_is_rejected(workspace, cluster):
    address, _ = cluster
    with (workspace / "lib/codream/world_model/dream/algorithm.py").open("a") as file:
        file.write("UNUSED_CONSTANT = 1\n")
    workspace.repro("check")
    command = "dvc", "repro", "--single-item", "evolve@doom_clear"
    result = workspace.run(*command, succeeds=False, CODREAM_SCHEDULER=address)
    assert "error: a Dask worker's codream.world_model.dream.algorithm differs" in result.stderr


def test_invalid_scheduler_address_is_named_in_error(monkeypatch):
    monkeypatch.setenv("CODREAM_SCHEDULER", "invalid://127.0.0.1")
    with (
        pytest.raises(CodreamError, match="no Dask scheduler answers at CODREAM_SCHEDULER=invalid"),
        open_pool(abs, 1, "test", allow_cluster=True),
    ):
        pass


def test_local_pool_opens_no_listening_socket(monkeypatch):
    monkeypatch.setenv("CODREAM_WORKERS", "2")
    initial_addresses = list_listening_addresses()
    with open_pool(abs, 2, "test", allow_cluster=True) as map_jobs:
        assert list(map_jobs([-1, -2])) == [1, 2]
        assert list_listening_addresses() <= initial_addresses
