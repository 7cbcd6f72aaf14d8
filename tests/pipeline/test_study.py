"""A study's generated files, its share of the cache, and the backup of its history."""

import contextlib
import json
import shutil
import subprocess

import pytest
import yaml

from codream.common.errors import CodreamError
from codream.common.process import file_lock
from codream.pipeline.study import enter_study
from codream.pipeline.workspace import create_workspace

CACHED_FILES = ".dvc/cache/files/*/*/*"
WRITE_STAGE = {
    "cmd": "mkdir -p data/result; tee data/result/a < params.yaml | cksum > data/result/b",
    "deps": ["params.yaml"],
    "outs": ["data/result"],
}


@pytest.fixture
def new_workspace(make_workspace):
    return make_workspace("smoke")


def refresh_study(workspace_path):
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(workspace_path):
        patch.setenv("PYTHONPATH", "")  # `enter_study` extends it
        with enter_study("team"):
            pass


def append_comment(path):
    with path.open("a") as file:
        file.write("# an edit\n")


def read_study_epochs(workspace):
    params = yaml.safe_load((workspace / "studies/team/params.yaml").read_text())
    return params["team"]["a3c"]["epochs"]


def test_study_shares_cache_and_adds_only_results_to_git(workspace):
    initial_objects = set(workspace.path.glob(CACHED_FILES))
    workspace.run("codream", "study", "team", "train_team@il_clean_0")
    specs = {path.read_bytes() for path in workspace.path.glob("studies/team/data/specs/*/*")}
    new_objects = set(workspace.path.glob(CACHED_FILES)) - initial_objects
    new_files = {path.read_bytes() for path in new_objects if path.suffix != ".dir"}
    curve = "plots/teams/learning/il_clean_0.csv"
    outputs = ["data/policies/il_clean_0.safetensors", "data/early/il_clean_0.safetensors", curve]
    assert new_files - specs == {(workspace / "studies/team" / n).read_bytes() for n in outputs}
    untracked = workspace.git("ls-files", "--others", "--exclude-standard", "studies").stdout
    expected = ["dvc.lock", "params.yaml", curve, "timings.csv"]
    assert untracked.split() == [f"studies/team/{name}" for name in expected]
    status = json.loads(workspace.run("dvc", "status", "--json").stdout)
    assert status == {"check": ["always changed"]}


def test_second_study_run_waits_before_replacing_code(new_workspace, user_environ):
    options = {"cwd": new_workspace.path, "env": user_environ, "stderr": subprocess.PIPE}
    with (
        file_lock(new_workspace / "studies/team/team-study.lock"),
        subprocess.Popen(["codream", "study", "team", "check"], text=True, **options) as process,
    ):
        first_line = process.stderr.readline()
        process.kill()
    assert first_line == "waiting for an earlier run of team-study to end\n"
    assert not (new_workspace / "studies/team/lib").exists()


def test_unknown_study_error_lists_studies(new_workspace):
    result = new_workspace.run("codream", "study", "../team", succeeds=False)
    assert (
        "there is no study '../team'; use one of car, control, doom, pixel, team" in result.stderr
    )


def test_study_shares_cache_under_non_ascii_directory(tmp_path, run_command):
    create_workspace(path := tmp_path / "josé/workspace", "smoke")
    refresh_study(path)
    cache_directory = run_command(path / "studies/team", "dvc", "cache", "dir").stdout
    assert cache_directory.strip() == str(path / ".dvc/cache")


@pytest.mark.parametrize(
    "name", ["params.yaml", "dvc.yaml", "lib/codream/marl/a3c.py", "stages/a.py"]
)
def test_refresh_refuses_to_overwrite_edit_inside_study(new_workspace, name):
    refresh_study(new_workspace.path)
    append_comment(path := new_workspace / "studies/team" / name)
    with pytest.raises(CodreamError, match=f"studies/team/{name} is not what"):
        refresh_study(new_workspace.path)
    assert path.read_text().endswith("# an edit\n")


def test_refresh_copies_workspace_edits_also_in_clone(new_workspace):
    refresh_study(new_workspace.path)
    new_workspace.set_params({"team.a3c.epochs": 5})
    append_comment(new_workspace / "stages/check.py")
    refresh_study(new_workspace.path)
    assert (new_workspace / "studies/team/stages/check.py").read_text().endswith("# an edit\n")
    assert read_study_epochs(new_workspace) == 5
    for name in (".dvc", "lib", "stages"):  # a clone lacks what git ignores
        shutil.rmtree(new_workspace / "studies/team" / name)
    new_workspace.set_params({"team.a3c.epochs": 6})
    refresh_study(new_workspace.path)
    assert read_study_epochs(new_workspace) == 6


def test_committed_study_params_count_as_generated(root, new_workspace):
    (new_workspace / "studies/team").mkdir(parents=True)
    shutil.copyfile(root / "studies/team/params.yaml", new_workspace / "studies/team/params.yaml")
    refresh_study(new_workspace.path)
    assert read_study_epochs(new_workspace) == 4


def test_push_and_gc_keep_every_committed_study_result(new_workspace, run_command):
    study_directory, results = new_workspace / "studies/team", {}
    (new_workspace / "dvc.yaml").write_text(yaml.safe_dump({"stages": {"write": WRITE_STAGE}}))
    new_workspace.run("dvc", "remote", "add", "--default", "store", "../remote")
    for epochs, is_committed in ((5, True), (6, False), (7, True), (8, False)):
        new_workspace.set_params({"team.a3c.epochs": epochs})
        refresh_study(new_workspace.path)
        run_command(study_directory, "dvc", "repro")
        results[epochs] = (study_directory / "data/result/a").read_bytes()
        if is_committed:
            new_workspace.commit()

    def list_cached_epochs():
        objects = {path.read_bytes() for path in new_workspace.path.glob(CACHED_FILES)}
        return [epochs for epochs, content in results.items() if content in objects]

    new_workspace.run("codream", "gc", "--force")
    assert list_cached_epochs() == [5, 7, 8]
    new_workspace.run("codream", "push")
    new_workspace.run("dvc", "gc", "--force", "--workspace", "--projects", "studies/team")
    assert list_cached_epochs() == [8]
    new_workspace.git("checkout", "HEAD~", "--", "studies/team/dvc.lock")
    new_workspace.run("dvc", "--cd", "studies/team", "pull", "--force")
    assert (study_directory / "data/result/a").read_bytes() == results[5]


def test_gc_refuses_cache_outside_workspace(new_workspace):
    new_workspace.run("dvc", "cache", "dir", "../common-cache")
    result = new_workspace.run("codream", "gc", "--force", succeeds=False)
    assert "is outside this workspace" in result.stderr
