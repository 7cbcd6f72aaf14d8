"""Makes a new git and DVC workspace with its own copy of the pipeline and the library."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from codream.common.errors import CodreamError
from codream.config.loading import add_import_directory
from codream.config.profile import validate_profile, write_params
from codream.pipeline.git import commit_all, run_git

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
"""A wheel carries the pipeline inside the package. In a checkout, it lies beside lib/."""
COPIED_FILES = ("dvc.yaml", ".dvc/config", ".dvc/.gitignore", ".dvcignore")


def create_workspace(directory: Path, profile: str) -> None:
    """Fill a new or empty `directory` with the params of `profile` and the code, and commit it."""
    validate_profile(profile)
    with _initialize_workspace(directory, f"Start from codream's {profile} profile"):
        write_params(TEMPLATE / "params.yaml", profile, directory / "params.yaml")


def create_env_workspace(directory: Path, env_id: str, pixels: bool) -> None:
    """Do the same with the params that learn the gymnasium environment `env_id`.

    In `module:Name-v0`, a module in the current directory is copied into the workspace.
    """
    from codream.config.env_params import format_env_params  # it imports gymnasium

    add_import_directory(Path())
    params = format_env_params(env_id, pixels)
    module = env_id.rpartition(":")[0].partition(".")[0]
    with _initialize_workspace(directory, "Start from codream's defaults for an environment"):
        (directory / "params.yaml").write_text(params, encoding="utf-8")
        if module and Path(module, "__init__.py").is_file():
            shutil.copytree(module, directory / module, ignore=partial(_list_ignored, directory))
        elif module and (path := Path(f"{module}.py")).is_file():
            shutil.copyfile(path, directory / path)


def _list_ignored(workspace: Path, directory: str, names: list[str]) -> list[str]:
    """A package's copy leaves out its bytecode, and the new `workspace` if it lies inside."""
    return [
        x
        for x in names
        if x == "__pycache__" or Path(directory, x).resolve() == workspace.resolve()
    ]


@contextmanager
def _initialize_workspace(directory: Path, commit_message: str) -> Iterator[None]:
    """Copy the code, let the block add the params, and commit everything."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise CodreamError(f"{directory} is not an empty directory; choose a new one")
    if shutil.which("git") is None:
        raise CodreamError("git is not installed, and DVC needs it")
    # Copies keep their modification times, so the installed bytecode is valid for them.
    copy_pipeline(TEMPLATE, PACKAGE, directory, ignored_pattern="*.nb[ci]")
    shutil.copyfile(TEMPLATE / ".gitignore", directory / ".gitignore")
    yield
    run_git(directory, "init")
    commit_all(directory, commit_message)


def copy_pipeline(
    source: Path, package: Path, directory: Path, ignored_pattern: str = "__pycache__"
) -> None:
    """Copy the library at `package`, and the stages and DVC files in `source`, to `directory`."""
    ignore = shutil.ignore_patterns(ignored_pattern, "template")
    shutil.copytree(package, directory / "lib" / "codream", ignore=ignore)
    shutil.copytree(source / "stages", directory / "stages", ignore=ignore)
    (directory / ".dvc").mkdir(exist_ok=True)
    for name in COPIED_FILES:
        shutil.copyfile(source / name, directory / name)
