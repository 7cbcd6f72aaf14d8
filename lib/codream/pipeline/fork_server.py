"""Runs `python -m MODULE` as a fork of one server, so that third-party imports are paid once.

This file is also the server's program. It imports no codream or user module, so each stage loads
the code that is on disk when it starts, and finds only its own imports in `sys.modules`.
multiprocessing's forkserver is never reaped, which would hide the stages' CPU time from `time`.
"""

import atexit
import ctypes
import gc
import importlib
import io
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

IS_SUPPORTED = sys.platform == "linux"
"""On macOS, a fork is unsafe once the preloaded modules have loaded system frameworks."""

# fmt: off
PRELOADED_MODULES = (
    "numpy.random", "torch", "numba", "h5py", "gymnasium", "pydantic.main", "pydantic.dataclasses",
    "pydantic.type_adapter", "safetensors.torch", "filelock", "joblib", "psutil", "threadpoolctl",
    "rich.progress", "ruamel.yaml",
)
"""Importing them starts no thread, and initializes neither CUDA nor SDL."""
# fmt: on


class ForkServer:
    """A thread-safe client, whose first `run_module` starts the server and whose exit reaps it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self._control, self._server_control = socket.socketpair()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._control.close()
        self._server_control.close()
        if self._process:
            self._process.wait()

    def run_module(
        self,
        arguments: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        print_line: Callable[[str], None],
    ) -> int:
        """Run `python -m` with `arguments`, and return its exit code as `subprocess` does.

        `print_line` receives each line of stdout and stderr. Variables that are read when the
        interpreter starts or `PRELOADED_MODULES` are imported come from this process, not `env`.
        """
        request = json.dumps({"arguments": list(arguments), "cwd": cwd, "env": dict(env)})
        channel, server_channel = socket.socketpair()
        read_fd, write_fd = os.pipe()
        with channel, os.fdopen(read_fd, errors="replace") as output, suppress(ConnectionError):
            with server_channel, os.fdopen(write_fd, "wb"), self._lock:
                self._process = self._process or self._start_server()
                socket.send_fds(self._control, [b"\0"], [server_channel.fileno(), write_fd])
            channel.sendall(request.encode())
            channel.shutdown(socket.SHUT_WR)
            for line in output:
                print_line(line.rstrip())
            if exit_code := channel.recv(16):
                return int(exit_code)
        print_line(f"error: the fork server exited before {arguments[0]} finished")
        return 1

    def _start_server(self) -> subprocess.Popen[bytes]:
        with self._server_control:
            control_fd = self._server_control.fileno()
            return subprocess.Popen(
                # -P keeps this file's directory out of sys.path.
                [sys.executable, "-P", __file__, str(control_fd), *PRELOADED_MODULES],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[control_fd],
            )


def _preload_modules(names: Sequence[str]) -> dict[str, str]:
    """Import the modules `names`, and return the environment variables that they set."""
    gc.disable()
    # OpenBLAS would start a thread for each core, and stages limit it to one thread anyway.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    original_env = dict(os.environ)
    for name in names:
        with suppress(ImportError):  # a stage that needs the module reports the error
            importlib.import_module(name)
    if "numba" in sys.modules:
        # numba otherwise loads its typing and lowering registries at a process's first call.
        importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    if pydantic := sys.modules.get("pydantic"):
        pydantic.TypeAdapter(int)  # the first one searches every distribution for pydantic plugins
    gc.freeze()  # a collection in a child would copy every page that holds one of these objects
    gc.enable()
    return dict(os.environ.items() - original_env.items())


def _serve_requests(control: socket.socket) -> Any:
    """Fork for each request, and return it in the child. The server exits with its client."""
    channels: dict[int, socket.socket] = {}
    wakeup_reader, wakeup_writer = socket.socketpair()
    wakeup_writer.setblocking(False)
    signal.set_wakeup_fd(wakeup_writer.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        readable, _, _ = select.select([control, wakeup_reader], [], [])
        if wakeup_reader in readable:
            wakeup_reader.recv(4096)
            _reap_children(channels)
            continue
        _, fds, _, _ = socket.recv_fds(control, 1, 2)
        if not fds:
            for pid in channels:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            os._exit(0)
        channel, output_fd = socket.socket(fileno=fds[0]), fds[1]
        if (pid := os.fork()) == 0:
            break
        os.close(output_fd)
        channels[pid] = channel
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for inherited_socket in (control, wakeup_reader, wakeup_writer, *channels.values()):
        inherited_socket.close()
    os.dup2(output_fd, 1)
    os.dup2(output_fd, 2)
    os.close(output_fd)
    with channel, channel.makefile("rb") as file:
        return json.load(file)


def _reap_children(channels: dict[int, socket.socket]) -> None:
    """Send each exited child's exit code to its socket, and remove it from `channels`."""
    for pid in list(channels):
        exited_pid, status = os.waitpid(pid, os.WNOHANG)
        if exited_pid:
            with channels.pop(pid) as channel, suppress(ConnectionError):
                channel.sendall(str(os.waitstatus_to_exitcode(status)).encode())


def _reseed_generators() -> None:
    """Seed the global generators from the OS, as `random` does by itself after a fork."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


def _exit_without_teardown(has_succeeded: threading.Event) -> None:
    """Flush open files and exit. Freeing the preloaded modules costs more than a short stage."""
    if has_succeeded.is_set():
        for value in (*gc.get_objects(), sys.stdout, sys.stderr):
            if type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                with suppress(ValueError):  # it is closed
                    value.flush()
        ctypes.CDLL(None).fflush(None)
        os._exit(0)


def _run_server(control_fd: int, module_names: Sequence[str]) -> None:
    has_succeeded = threading.Event()
    atexit.register(_exit_without_teardown, has_succeeded)  # the first one registered runs last
    # Ctrl-C during the imports must end the server, or a queued request would start afterwards.
    if (sigint_handler := signal.getsignal(signal.SIGINT)) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    added_variables = _preload_modules(module_names)
    # From here on, the server outlives Ctrl-C to reap its children, which handle the signal.
    signal_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    signal.signal(signal.SIGINT, sigint_handler)

    request = _serve_requests(socket.socket(fileno=control_fd))

    signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(added_variables | request["env"])
    module_name, *arguments = request["arguments"]
    sys.argv = ["-m", *arguments]
    sys.path.insert(0, os.path.realpath(request["cwd"]))
    importlib.invalidate_caches()
    _reseed_generators()
    # `python -m` calls this. `run_module` would leave multiprocessing's `__mp_main__` alias stale.
    runpy._run_module_as_main(module_name)  # type: ignore[attr-defined]
    has_succeeded.set()


if __name__ == "__main__":
    _run_server(int(sys.argv[1]), sys.argv[2:])
