"""Runs git in a workspace."""

import subprocess
from pathlib import Path

from codream.common.errors import CodreamError

AUTHOR_EMAIL = "codream@localhost"
"""It marks the commits in which `lib/`, `stages/` and `dvc.yaml` are as codream wrote them."""


def run_git(directory: Path, *arguments: str) -> str:
    """Return the output of a git command that is run in `directory`."""
    command = ["git", *arguments]
    result = subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise CodreamError(f"git failed in {directory}: {result.stderr.strip()}")
    return result.stdout


def commit_all(directory: Path, message: str) -> None:
    """Commit every change in `directory` as codream, which needs no git identity from the user."""
    settings = ("user.name=codream", f"user.email={AUTHOR_EMAIL}", "commit.gpgsign=false")
    options = [word for setting in settings for word in ("-c", setting)]
    run_git(directory, "add", "--all", ".")
    author = f"--author=codream <{AUTHOR_EMAIL}>"
    run_git(directory, *options, "commit", author, "--no-verify", "--message", message)
