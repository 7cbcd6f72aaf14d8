"""Deletes the outputs of entries that were removed from `params.yaml`, or renamed.

Some stages depend on a whole directory, so an output left in it would change their hashes, and a
fresh clone would find them stale. An output is deleted only if one of codream's own stages wrote
it, it is unchanged since, no stage takes it as an input, and the cache or git has its bytes.
"""

import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from codream.pipeline.dvc_adapter import DvcProject, StageSummary, open_project, parse_locked_stages
from codream.pipeline.paths import CHECKPOINTS, LOCK_PATH
from codream.storage.checkpoint_directory import delete_directory
from codream.storage.migrations import RENAMED_STAGE_KINDS

OUTPUT_DIRECTORIES = ("data", "metrics", "plots")
# fmt: off
OWN_STAGE_KINDS = frozenset({
    "adopt", "analyse_team", "baseline", "baseline_recorded", "baseline_team", "check", "collect",
    "collect_round", "compare_collectives", "compare_policies", "compare_teams", "diagnose",
    "encode", "evaluate", "evaluate_real_env", "evaluate_team", "evolve", "examine", "few_shot",
    "few_shot_figure", "gather", "memory", "memory_replica", "picture", "report", "rule",
    "team_figures", "team_video", "temperature_sweep", "train_real_env", "train_team", "translate",
    "vae", "video", "video_real_env",
})
# fmt: on


def remove_orphans() -> None:
    """Delete the outputs, lock entries and checkpoints of codream's stages that no longer exist."""
    with open_project() as project:
        stages = project.summarize_stages()
        for directory in CHECKPOINTS.glob("*"):
            if directory.name not in stages:
                delete_directory(directory)
        if not LOCK_PATH.exists():
            return
        locked = parse_locked_stages(LOCK_PATH.read_text(encoding="utf-8"), str(LOCK_PATH))
        entries = {
            name: entry for name, entry in locked.items() if is_own_stage(name, entry["cmd"])
        }
        for path, locked_hash in _find_orphans(stages, entries.values()):
            if files := _list_recoverable_files(project, path, locked_hash):
                _remove_with_empty_parents(files)
            else:
                print(f"kept {path}, which neither the cache nor git can restore", file=sys.stderr)
        if removed_names := set(entries) - set(stages):
            with project.edit_locked_stages(LOCK_PATH) as locked:  # this takes seconds
                for name in removed_names:
                    del locked[name]


def is_own_stage(stage_name: str, command: object) -> bool:
    """Return whether codream, and not the user, defined the stage with this name and `command`."""
    kind, _, _ = stage_name.partition("@")
    is_own_kind = kind in OWN_STAGE_KINDS or kind in RENAMED_STAGE_KINDS
    return is_own_kind and str(command).startswith("exec python -m stages.")


def _find_orphans(
    stages: Mapping[str, StageSummary], entries: Iterable[Mapping[str, Any]]
) -> Iterator[tuple[Path, str]]:
    """Yield the path and the hash of each output of these lock `entries` that nothing uses."""
    outputs = {path for stage in stages.values() for path in stage.outputs}
    locked_hashes = {
        path: out.get("md5")
        for entry in entries
        for out in entry.get("outs", ())
        if (path := Path(out["path"])).absolute() not in outputs
        and path.parts[0] in OUTPUT_DIRECTORIES
        and ".." not in path.parts
        and path.exists()
    }
    if not locked_hashes:
        return
    used_paths = {path.resolve() for path in (*outputs, *_list_user_inputs(stages))}
    for path, locked_hash in locked_hashes.items():
        target = path.resolve()
        if not any(target.is_relative_to(p) or p.is_relative_to(target) for p in used_paths):
            yield path, locked_hash


def _list_user_inputs(stages: Mapping[str, StageSummary]) -> Iterator[Path]:
    """Yield the recordings, the dependencies of users' stages, and the links inside them."""
    for name, stage in stages.items():
        if name.startswith("adopt@") or not is_own_stage(name, stage.command):
            for path in stage.inputs:
                yield path
                yield from filter(Path.is_symlink, path.rglob("*"))


def _list_recoverable_files(project: DvcProject, path: Path, locked_hash: str) -> list[Path]:
    """Return the files of the output at `path`, or none if it changed or any has no other copy."""
    if path.is_symlink() and path.is_dir():
        return []
    actual_hash, hashes = project.hash_output(path)
    if actual_hash != locked_hash:
        return []
    has_copies = all(project.find_cached_file(md5) or _is_committed(p) for p, md5 in hashes.items())
    return list(hashes) if has_copies else []


def _is_committed(path: Path) -> bool:
    result = subprocess.run(["git", "cat-file", "blob", f"HEAD:./{path}"], capture_output=True)
    return result.returncode == 0 and result.stdout == path.read_bytes()


def _remove_with_empty_parents(files: Iterable[Path]) -> None:
    for path in files:
        path.unlink()
        with suppress(OSError):
            for parent in path.parents:
                parent.rmdir()
