"""Every use of DVC's Python API, most of which is private.

`Pipeline` takes DVC's own steps before and after a stage's command, so that one process can run
commands side by side. A `dvc repro` for each would spend seconds on the index and on `dvc.lock`.
"""

import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import networkx
from dvc.dvcfile import load_file
from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.repo.reproduce import get_active_graph
from dvc.stage.cache import RunCacheNotFoundError
from dvc.stage.run import _make_cmd, get_executable, prepare_kwargs
from dvc.stage.serialize import to_lockfile
from dvc.utils.serialize import modify_yaml, parse_yaml
from dvc_data.hashfile.build import build
from dvc_data.hashfile.gc import gc
from dvc_data.hashfile.hash_info import HashInfo
from dvc_data.hashfile.tree import Tree

from codream.common.errors import CodreamError
from codream.common.process import file_lock
from codream.storage.files import atomic_write

MAX_UNRECORDED_SECONDS = 45
"""The most finished work that neither `dvc.lock` nor the run cache holds, if this process dies."""


class StageSummary(NamedTuple):
    """A stage's command, and the absolute paths that it reads and writes."""

    command: object
    inputs: list[Path]
    outputs: list[Path]


@contextmanager
def open_project(*, locked: bool = False) -> Iterator["DvcProject"]:
    """Yield the current directory's DVC project, and report DVC's errors in one line."""
    logging.getLogger("dvc").setLevel(logging.ERROR)  # it logs each step
    try:
        with Repo() as repo:
            if locked:
                with lock_repo(repo), repo.scm_context(quiet=True):
                    yield DvcProject(repo)
            else:
                yield DvcProject(repo)
    except DvcException as error:
        raise CodreamError(" ".join(str(error).split())) from None


def list_dependencies(stage: str) -> list[Path]:
    """Return a stage's `deps`. This avoids `dvc.lock`, which DVC may be writing."""
    with Repo() as repo:
        return list(
            map(Path, load_file(repo, "dvc.yaml").resolver.resolve_one(stage)[stage]["deps"])
        )


def parse_locked_stages(text: str, source: str) -> dict[str, Any]:
    """Return the `stages` in the `text` of a lock file."""
    return dict(parse_yaml(text, source).get("stages", {}))


class DvcProject:
    """A workspace's DVC config, stages and cache."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.config: dict[str, Any] = repo.config
        self.root_directory, self.dvc_directory = Path(repo.root_dir), Path(repo.dvc_dir)
        self.cache_directory = Path(repo.cache.local_cache_dir)
        self._cache = repo.cache.local

    def summarize_stages(self) -> dict[str, StageSummary]:
        """Return every stage, by its name."""
        return {
            stage.addressing: StageSummary(
                stage.cmd,
                [Path(dep.fs_path) for dep in stage.deps if dep.fs_path],
                [Path(out.fs_path) for out in stage.outs],
            )
            for stage in self.repo.index.stages
        }

    def hash_output(self, path: Path) -> tuple[str, dict[Path, str]]:
        """Return DVC's hash of the file or directory at `path`, and that of each file in it."""
        repo, location = self.repo, str(path.absolute())
        _, _, found = build(
            self._cache, location, repo.fs, "md5", ignore=repo.dvcignore, dry_run=True
        )
        if not path.is_dir():
            return found.hash_info.value, {path: found.hash_info.value}
        return found.hash_info.value, {path.joinpath(*key): info.value for key, _, info in found}

    def find_cached_file(self, md5: str) -> Path | None:
        """Return the cache's file with this hash, if it has one."""
        return Path(self._cache.oid_to_path(md5)) if self._cache.exists(md5) else None

    @contextmanager
    def edit_locked_stages(self, path: Path) -> Iterator[dict[str, Any]]:
        """Yield the `stages` of the lock file at `path`, which is then replaced atomically."""
        edit_lock = Path(self.repo.tmp_dir, "dvc-lock-edit.lock")
        with file_lock(edit_lock), atomic_write(path) as temp_path:
            if path.exists():
                shutil.copyfile(path, temp_path)
            with modify_yaml(temp_path) as lock:
                lock.setdefault("schema", "2.0")
                yield lock.setdefault("stages", {})
            with temp_path.open("rb") as file:
                os.fsync(file.fileno())

    def push_objects(self, remote: str | None, extra_hashes: Iterable[str]) -> int:
        """Upload the run cache and every referenced object. Return the number of new objects."""
        transferred_count = 0
        # The key is the store of an output that names its own remote, and None for the others.
        for store, hashes in self._find_referenced_objects(extra_hashes, push=True).items():
            result = self.repo.cloud.push(hashes, remote=remote, odb=store)
            if result.failed:
                raise CodreamError(f"{len(result.failed)} objects failed to upload; push again")
            transferred_count += len(result.transferred)
        self.repo.stage_cache.push(remote)
        return transferred_count

    def delete_unreferenced_objects(self, extra_hashes: Iterable[str]) -> int:
        """Delete the cached objects that nothing references. Return their number."""
        objects = self._find_referenced_objects(extra_hashes, push=False)
        return int(gc(self._cache, set().union(*objects.values())))

    def _find_referenced_objects(
        self, extra_hashes: Iterable[str], push: bool
    ) -> dict[Any, set[HashInfo]]:
        """Return the objects of the workspace, its commits, its experiments and `extra_hashes`."""
        # `force` skips a directory that was never fetched, in place of a prompt.
        used = self.repo.used_objs(all_commits=True, all_experiments=True, force=True, push=push)
        objects = dict(used)
        extra_objects = objects.setdefault(None, set())
        for value in filter(self._cache.exists, set(extra_hashes)):
            extra_objects.add(hash_info := HashInfo("md5", value))
            if hash_info.isdir:
                extra_objects.update(entry for _, _, entry in Tree.load(self._cache, hash_info))
        return objects


class Pipeline:
    """The stages of a locked project, by name. Use it from one thread, then call `write_lock`."""

    def __init__(self, project: DvcProject) -> None:
        self._project, self._repo = project, project.repo
        self._stages = {stage.addressing: stage for stage in self._repo.index.stages}
        active_graph = get_active_graph(self._repo.index.graph)  # a frozen stage needs no other
        self._graph = networkx.relabel_nodes(active_graph, lambda stage: stage.addressing)
        self._unrecorded_stages: list[Any] = []
        self._unrecorded_seconds = 0.0

    def list_stages(self, targets: Sequence[str], excluded: Collection[str]) -> dict[str, set[str]]:
        """Return `targets` and all that they need, in order, each with its direct predecessors."""
        graph, collect = self._graph, self._repo.stage.collect
        # `collect` parses dvc.yaml again, which a stage's exact name does not need.
        chosen = {target for target in targets if target in self._stages}
        chosen |= {stage.addressing for x in targets if x not in chosen for stage in collect(x)}
        chosen = chosen or set(graph)
        # DVC's edges lead from a stage to those that it needs.
        needed = chosen.union(*(networkx.descendants(graph, name) for name in chosen))
        order = list(networkx.topological_sort(graph.subgraph(needed - set(excluded))))
        return {name: set(graph[name]) - set(excluded) for name in reversed(order)}

    def is_changed(self, name: str) -> bool:
        """Return whether a stage's command, dependencies or outputs differ from the lock's."""
        return bool(self._stages[name].changed())

    def list_changes(self, name: str) -> dict[str, str]:
        """Return the status of each part of a stage that differs from the lock's, by its path."""
        stage = self._stages[name]
        changes = {"its command": "modified"} if stage.changed_stage() else {}
        for item in (*(() if stage.frozen else stage.deps), *stage.outs):
            changes |= {path: str(status) for path, status in item.status().items()}
        return changes

    def get_locked_hashes(self, name: str) -> dict[Path, str | None]:
        """Return the hash that the lock has for each dependency of a stage that is not frozen."""
        stage = self._stages[name]
        return {} if stage.frozen else {Path(d.def_path): d.hash_info.value for d in stage.deps}

    def record_if_changed(self, name: str) -> None:
        """Record an `always_changed` stage that has run, unless its outputs are the lock's."""
        stage = self._stages[name]
        if stage.changed_stage() or stage.changed_outs():
            self.record_stage(name, seconds=0)

    def prepare_stage(self, name: str) -> list[dict[str, Any]]:
        """Return Popen's arguments for each command to run: none, if DVC has the results."""
        stage = self._stages[name]
        if not stage.changed():
            return []
        if stage.frozen or not stage.cmd:
            stage.reproduce()
            if stage.path.endswith(".dvc"):
                stage.dump(update_pipeline=False)
            else:
                self._unrecorded_stages.append(stage)
            return []
        stage.remove_outs(ignore_remove=False, force=False)
        try:
            self._repo.stage_cache.restore(stage)
        except RunCacheNotFoundError:
            stage.save_deps()
            lines = stage.cmd if isinstance(stage.cmd, list) else stage.cmd.splitlines()
            # DVC's flags keep the shell from reading start-up files, which could change PATH.
            return [prepare_kwargs(stage) | {"args": _make_cmd(get_executable(), x)} for x in lines]
        self.record_stage(name, seconds=0)
        return []

    def record_stage(self, name: str, seconds: float) -> None:
        """Hash and cache what a stage's commands wrote, which took these `seconds`."""
        stage = self._stages[name]
        is_restorable = all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs)
        stage.save(run_cache=is_restorable)
        stage.commit()
        self._unrecorded_stages.append(stage)
        self._unrecorded_seconds += 0 if is_restorable else seconds
        if self._unrecorded_seconds > MAX_UNRECORDED_SECONDS:
            self.write_lock()

    def write_lock(self) -> None:
        """Record the finished stages, in an order that does not depend on their timing."""
        for path in {stage.path for stage in self._unrecorded_stages}:
            stages = (stage for stage in self._unrecorded_stages if stage.path == path)
            lock_path = Path(path).with_suffix(".lock")
            with self._project.edit_locked_stages(lock_path) as locked_stages:
                for stage in sorted(stages, key=lambda stage: stage.name):
                    locked_stages.update(to_lockfile(stage))
            self._repo.scm_context.track_file(os.path.relpath(lock_path))
        self._unrecorded_stages, self._unrecorded_seconds = [], 0
