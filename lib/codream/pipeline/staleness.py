"""`codream repro --dry`: which stages would run, and why."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from codream.pipeline.check import compute_specs
from codream.pipeline.dvc_adapter import DvcProject, Pipeline, open_project
from codream.pipeline.scheduler import CHECK_STAGE

MAX_LISTED_CHANGES = 4


def explain_stale_stages(targets: Sequence[str]) -> dict[str, str]:
    """Return the reason why each of the stale stages behind `targets` would run. Write nothing."""
    specs, reasons = compute_specs(), dict[str, str]()
    with open_project(locked=True) as project:
        pipeline = Pipeline(project)
        for name, predecessors in pipeline.list_stages(targets, [CHECK_STAGE]).items():
            locked_hashes = pipeline.get_locked_hashes(name)
            changes = [
                change
                for path in locked_hashes.keys() & specs.keys()
                for change in _describe_spec(project, locked_hashes[path], specs[path])
            ]
            statuses = pipeline.list_changes(name)
            changes += [f"{path}: {statuses[path]}" for path in statuses if Path(path) not in specs]
            if locked_hashes and not any(locked_hashes.values()):
                reasons[name] = "has not run"
            elif changes:
                reasons[name] = _join_changes(changes)
            elif stale_predecessors := sorted(predecessors & reasons.keys()):
                reasons[name] = f"if its inputs change, after {_join_changes(stale_predecessors)}"
    return reasons


def _describe_spec(project: DvcProject, locked_hash: str | None, text: str) -> Iterator[str]:
    if locked_hash == hashlib.md5(text.encode(), usedforsecurity=False).hexdigest():
        return
    if not (locked_hash and (cached_path := project.find_cached_file(locked_hash))):
        yield "its settings or its code changed"
        return
    old, new = json.loads(cached_path.read_bytes()), json.loads(text)
    changes = [
        *_compare_values(old["config"], new["config"]),
        *(
            f"{x.partition(': ')[0]}: modified"
            for x in _compare_values(old["modules"], new["modules"])
        ),
        *_compare_values(old["packages"], new["packages"]),
    ]
    yield from changes or ["its plugins changed"]


def _compare_values(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """Yield a line for each difference between two JSON values."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            # A script's argument is called `config` where it has only one.
            path = key if name == "config" else f"{key}.{name}".removeprefix(".")
            yield from _compare_values(old.get(name), new.get(name), path)
        if old.keys() == new.keys() and list(old) != list(new):
            yield f"{key}: reordered"
    elif old != new:
        yield f"{key}: {json.dumps(old)} -> {json.dumps(new)}"


def _join_changes(changes: Sequence[str]) -> str:
    hidden_count = len(changes) - MAX_LISTED_CHANGES
    suffix = f", and {hidden_count} more" if hidden_count > 0 else ""
    return ", ".join(changes[:MAX_LISTED_CHANGES]) + suffix
