"""The intermediate state of a long computation, from which an interrupted run resumes."""

import os
import pickle
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import torch

from codream.common.config import NonNegative, parse_config
from codream.common.pool import open_pool
from codream.common.progress import track_progress
from codream.storage.checkpoint_directory import (
    FILES_NAME,
    STATE_NAME,
    clear_directory,
    create_directory,
    delete_directory,
)
from codream.storage.files import atomic_write, remove_path

Job = TypeVar("Job")
Result = TypeVar("Result")
State = TypeVar("State")

INTERVAL_VARIABLE = "CODREAM_CHECKPOINT_SECONDS"
DEFAULT_INTERVAL_SECONDS = 20


class Checkpoint:
    """The states of one computation. The n-th call of `restore` gets the n-th saved state.

    `compute_key` identifies the computation, and is called only once a state is saved or found. A
    state with another key is ignored. Without a `directory`, nothing is saved. States are pickled,
    and are unpickled only after the key has matched, so nobody else must be able to compute it.
    """

    def __init__(self, directory: Path | None = None, compute_key: Callable[[], str] = str) -> None:
        self._directory, self._compute_key = directory, compute_key
        self._states: list[Any] = []
        interval = (
            os.environ.get(INTERVAL_VARIABLE) if directory else None
        ) or DEFAULT_INTERVAL_SECONDS
        self._interval = parse_config(NonNegative, interval, INTERVAL_VARIABLE)
        self._next_save_time = time.monotonic() + self._interval

    def restore(self, initial_state: State) -> State:
        """Return the saved state, or else `initial_state`. Mutate it, and call `save_if_due`."""
        if self._directory is None:
            return initial_state
        saved_states, rng_state = self._saved
        index = len(self._states)
        self._states.append(saved_states[index] if index < len(saved_states) else initial_state)
        if index == len(saved_states) - 1:
            torch.set_rng_state(rng_state)
        state: State = self._states[-1]
        return state

    def save_if_due(self) -> None:
        """Save the states and torch's RNG if the interval has passed. They must be consistent."""
        if self._directory is not None and time.monotonic() >= self._next_save_time:
            create_directory(self._directory)
            with atomic_write(self._directory / STATE_NAME) as path, path.open("wb") as file:
                file.write(self._key)
                pickle.dump((self._states, torch.get_rng_state()), file)
            self._next_save_time = time.monotonic() + self._interval

    def run_jobs(
        self,
        function: Callable[[Job], Any],
        jobs: Sequence[Job],
        label: str,
        *,
        allow_cluster: bool = False,
        max_workers: int | None = None,
        postprocess: Callable[[Any], Result] = lambda result: result,
    ) -> list[Result]:
        """Return `postprocess(function(job))` for each job. Only `function` runs in a worker."""
        results: list[Result] = self.restore([])
        remaining_jobs = jobs[len(results) :]
        worker_count = min(len(remaining_jobs), max_workers or len(remaining_jobs))
        with open_pool(function, worker_count, label, allow_cluster=allow_cluster) as map_jobs:
            for result in track_progress(map_jobs(remaining_jobs), label, len(jobs), len(results)):
                results.append(postprocess(result))
                self.save_if_due()
        return results

    @contextmanager
    def write_directory(self, path: Path) -> Iterator[Path]:
        """Yield a temporary directory that survives a crash, and becomes `path` on success."""
        with atomic_write(path) as temp_path:
            if self._directory is None:
                temp_path.mkdir()
                yield temp_path
                return
            create_directory(self._directory)
            if not self._saved[0]:
                clear_directory(self._directory)
            (files := self._directory / FILES_NAME).mkdir(exist_ok=True)
            yield files
            remove_path(self._directory / STATE_NAME)  # it refers to files that are about to move
            shutil.move(files, temp_path)

    def delete(self) -> None:
        """Delete everything that was saved."""
        if self._directory is not None:
            delete_directory(self._directory)

    @cached_property
    def _key(self) -> bytes:
        return self._compute_key().encode() + b"\n"

    @cached_property
    def _saved(self) -> tuple[list[Any], Any]:
        assert self._directory is not None
        # A power failure can leave the file truncated.
        with (
            suppress(FileNotFoundError, EOFError, pickle.UnpicklingError),
            (self._directory / STATE_NAME).open("rb") as file,
        ):
            if file.readline() == self._key:
                states, rng_state = pickle.load(file)
                return states, rng_state
        return [], None


NO_CHECKPOINT = Checkpoint()
