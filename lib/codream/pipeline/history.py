"""`codream push` and `codream gc`: DVC's commands, extended to the history of the studies.

A study is a DVC project without git history of its own. So `dvc push --all-commits` leaves out its
results, and `dvc gc --all-commits` deletes them.
"""

from collections.abc import Iterator
from pathlib import Path

from codream.common.errors import CodreamError
from codream.pipeline.dvc_adapter import open_project, parse_locked_stages
from codream.pipeline.git import run_git

_STUDY_LOCKS = "studies/*/dvc.lock"


def push_history(remote: str | None) -> int:
    """Upload the run cache and every referenced result. Return the number of new objects."""
    with open_project(locked=True) as project:
        return project.push_objects(remote, _read_study_hashes(project.root_directory))


def collect_garbage() -> int:
    """Delete the cached objects that nothing references. Return their number."""
    with open_project(locked=True) as project:
        cache_directory = project.cache_directory.resolve()
        if not cache_directory.is_relative_to(project.dvc_directory.resolve()):
            raise CodreamError(
                f"the cache {cache_directory} is outside this workspace, so other projects may "
                "need its objects; nothing was deleted"
            )
        return project.delete_unreferenced_objects(_read_study_hashes(project.root_directory))


def _read_study_hashes(root: Path) -> Iterator[str]:
    """Yield each output's hash from the studies' lock files, in the workspace and every commit."""
    texts = {str(path): path.read_text(encoding="utf-8") for path in root.glob(_STUDY_LOCKS)}
    options = ["--all", "--full-history", "--root", "-m", "--raw", "--no-abbrev", "--no-renames"]
    changes = run_git(root, "log", *options, "--diff-filter=d", "--format=", "--", _STUDY_LOCKS)
    for blob in {line.split()[3] for line in changes.splitlines() if line.startswith(":")}:
        texts[f"git object {blob}"] = run_git(root, "cat-file", "blob", blob)
    for source, text in texts.items():
        for stage in parse_locked_stages(text, source).values():
            yield from (out["md5"] for out in stage.get("outs", ()) if "md5" in out)
