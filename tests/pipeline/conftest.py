import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml


@dataclass
class Workspace:
    """A workspace directory, and the commands that a user runs in it."""

    path: Path
    run_command: Callable

    def __truediv__(self, name):
        return self.path / name

    def run(self, *command, **options):
        return self.run_command(self.path, *command, **options)

    def git(self, *command):
        return self.run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", *command)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message", "Keep the results")

    def repro(self, *arguments, **options):
        """Run plain `dvc repro`, and return the stages that it ran apart from `check`."""
        output = self.run("dvc", "repro", *arguments, **options).stdout
        return set(re.findall(r"Running stage '(.*)'", output)) - {"check"}

    def set_params(self, values):
        """Edit params.yaml by dotted keys, creating the sections that it lacks."""
        params = yaml.safe_load((self / "params.yaml").read_text())
        for key, value in values.items():
            *parents, last = key.split(".")
            section = params
            for parent in parents:
                section = section.setdefault(parent, {})
            section[last] = value
        (self / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))

    def read_output_hashes(self):
        """Return each output's hash in dvc.lock."""
        stages = yaml.load((self / "dvc.lock").read_text(), yaml.CSafeLoader)["stages"]
        return {out["path"]: out["md5"] for stage in stages.values() for out in stage["outs"]}

    def list_files(self):
        paths = (path for name in ("data", "metrics", "plots") for path in (self / name).rglob("*"))
        return {path.relative_to(self.path) for path in paths if path.is_file()}

    def clone(self, path):
        self.git("clone", ".", str(path))
        return Workspace(path, self.run_command)


@pytest.fixture
def workspace(completed_workspace, run_command, tmp_path):
    """A copy of the completed smoke workspace."""
    return Workspace(shutil.copytree(completed_workspace, tmp_path / "copy"), run_command)


@pytest.fixture
def make_workspace(run_command, tmp_path):
    """Return a function that makes a workspace of a profile, in which nothing has run."""

    def make(profile):
        run_command(tmp_path, "codream", "init", profile, "--profile", profile)
        return Workspace(tmp_path / profile, run_command)

    return make
