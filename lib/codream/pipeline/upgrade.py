"""`codream upgrade`: replaces a workspace's code and pipeline, and migrates its params.

The last commit that codream made in the workspace shows which files the user has edited since.
"""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from configobj import ConfigObj

from codream.common.bounded_yaml import format_yaml, parse_yaml
from codream.common.errors import CodreamError
from codream.common.fingerprint import hash_file
from codream.config.loading import PARAMS_PATH, read_params_text
from codream.pipeline.git import AUTHOR_EMAIL, commit_all, run_git
from codream.pipeline.orphans import is_own_stage
from codream.pipeline.study import prepare_study_upgrade
from codream.pipeline.workspace import PACKAGE, TEMPLATE, copy_pipeline
from codream.storage.files import atomic_write, write_text
from codream.storage.migrations import migrate_params

_CODE_PATHS = ("lib/codream", "stages", "dvc.yaml", "stamps")
_GENERATED_DIRECTORY = "stamps/"
_PIPELINE_PATH = Path("dvc.yaml")


def upgrade_workspace(force: bool) -> list[str] | None:
    """Upgrade and commit the current workspace. Return the edited files that were replaced.

    Return None if it is up to date. Without `force`, refuse to replace an edited file.
    """
    params_text = _migrate_params_file()
    if Path("lib/codream").resolve() == PACKAGE:
        raise CodreamError("this workspace's lib/ is the installed codream; update it with git")
    if changes := run_git(Path(), "status", "--porcelain"):
        raise CodreamError(f"commit or stash these changes first:\n{changes.rstrip()}")
    base = run_git(Path(), "log", "-1", "--format=%H", f"--author={AUTHOR_EMAIL}").strip()
    with TemporaryDirectory() as name:
        copy_pipeline(TEMPLATE, PACKAGE, new_root := Path(name))
        user_stages = _read_user_stages()
        if user_stages:
            _append_stages(new_root / _PIPELINE_PATH, user_stages)
        new_files = _list_new_files(new_root)
        obsolete_files = _list_own_files(base) - set(new_files)
        edited_files = [
            path
            for path in _list_edited_files(base)
            if path in obsolete_files
            or (path in new_files and hash_file(Path(path)) != hash_file(new_root / path))
        ]
        if edited_files and not force:
            lines = [f"{path} has edits that the upgrade would replace" for path in edited_files]
            remedy = "git keeps them; run `codream upgrade --force`, then redo them as plugins"
            raise CodreamError("\n".join([*lines, remedy]))
        for path in Path("studies").glob("*/params.yaml"):
            prepare_study_upgrade(path.parent)
        _remove_files(obsolete_files)
        for path in map(Path, new_files):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(new_root / path, path)
    if params_text != read_params_text():
        write_text(PARAMS_PATH, params_text)
    _add_missing_lines(Path(".gitignore"), TEMPLATE / ".gitignore")
    _stop_linking_to_cache()
    if not run_git(Path(), "status", "--porcelain"):
        return None
    commit_all(Path(), "Upgrade codream")
    return edited_files


def _migrate_params_file() -> str:
    try:
        return migrate_params(read_params_text())
    except ValueError as error:
        raise CodreamError(f"{PARAMS_PATH}: {error}") from None


def _list_new_files(root: Path) -> list[str]:
    paths = (path for name in _CODE_PATHS for path in (root / name, *(root / name).rglob("*")))
    return [path.relative_to(root).as_posix() for path in paths if path.is_file()]


def _list_tracked_files(paths: Iterable[str] = _CODE_PATHS) -> list[str]:
    return run_git(Path(), "ls-files", "-z", "--", *paths).split("\0")[:-1]


def _list_own_files(base: str) -> set[str]:
    """Return the tracked files that codream wrote: without a `base` commit, all of them."""
    files = set(_list_tracked_files())
    if base:
        options = ("-z", "--name-only", "--relative", "--no-renames", "--format=")
        files &= set(run_git(Path(), "log", f"--author={AUTHOR_EMAIL}", *options).split("\0"))
    return files | set(_list_tracked_files([_GENERATED_DIRECTORY]))


def _list_edited_files(base: str) -> Iterator[str]:
    """Yield the files that differ from those in the `base` commit: without one, every file."""
    paths = _list_tracked_files()
    if base:
        options = ("-z", "--name-only", "--relative", "--no-renames", "--diff-filter=d")
        paths = run_git(Path(), "diff", *options, base, "--", *_CODE_PATHS).split("\0")[:-1]
    for path in paths:
        is_only_extended = bool(base) and Path(path) == _PIPELINE_PATH and _keeps_pipeline(base)
        if not path.startswith(_GENERATED_DIRECTORY) and not is_only_extended:
            yield path


def _read_pipeline(commit: str) -> dict[str, dict[str, object]]:
    return dict(parse_yaml(run_git(Path(), "show", f"{commit}:./{_PIPELINE_PATH}")))


def _read_user_stages() -> dict[str, object]:
    """Return the stages in `dvc.yaml` that the user added."""
    stages = _read_pipeline("HEAD")["stages"]
    return {name: stage for name, stage in stages.items() if not _is_own_stage(name, stage)}


def _is_own_stage(name: str, stage: object) -> bool:
    match stage:
        case {"cmd": command} | {"do": {"cmd": command}}:
            return is_own_stage(name, command)
    return False


def _keeps_pipeline(base: str) -> bool:
    """Return whether `dvc.yaml` differs from that in `base` only by the user's own stages."""
    old, new = _read_pipeline(base), _read_pipeline("HEAD")
    for pipeline in (old, new):
        stages = pipeline["stages"].items()
        pipeline["stages"] = {name: stage for name, stage in stages if _is_own_stage(name, stage)}
    return old == new


def _append_stages(path: Path, stages: dict[str, object]) -> None:
    if names := stages.keys() & parse_yaml(path.read_text(encoding="utf-8"))["stages"].keys():
        raise CodreamError(f"{_PIPELINE_PATH}: codream has a stage {min(names)} too; rename yours")
    _, _, body = format_yaml({"stages": stages}).partition("\n")
    write_text(path, f"{path.read_text(encoding='utf-8')}\n{body}")


def _remove_files(names: set[str]) -> None:
    for path in map(Path, names):
        path.unlink(missing_ok=True)
    # A directory that holds only bytecode would still import, as a namespace package.
    for directory in sorted({p for name in names for p in Path(name).parents[:-1]}, reverse=True):
        shutil.rmtree(directory / "__pycache__", ignore_errors=True)
        if directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()


def _add_missing_lines(path: Path, template_path: Path) -> None:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    template_lines = template_path.read_text(encoding="utf-8").splitlines()
    if missing := [x for x in template_lines if x not in lines and not x.startswith("#")]:
        write_text(path, "".join(f"{line}\n" for line in [*lines, *missing]))


def _stop_linking_to_cache() -> None:
    """Replace hard links by copies, since a write through one would alter the cached object."""
    config = ConfigObj(".dvc/config", encoding="utf-8")
    if "hardlink" in config.get("cache", {}).get("type", ""):
        config["cache"]["type"] = "reflink,copy"
        config["cache"].comments["type"] = []
        config.write()
    for directory in (Path("data"), *Path("studies").glob("*/data")):
        for path in list(directory.rglob("*")):
            if path.is_file() and not path.is_symlink() and path.stat().st_nlink > 1:
                with atomic_write(path) as temp_path:
                    shutil.copyfile(path, temp_path)
