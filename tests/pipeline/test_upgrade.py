"""`codream upgrade`, on a workspace with the layout and the params of format 1."""

import shutil
import subprocess

import pytest
import yaml

from codream.pipeline.git import commit_all

RELEASED_COMMIT = "a1d37c4"
OLD_PIPELINE = "stages:\n  check:\n    cmd: exec python -m stages.check\n"
USER_STAGE = "  notes:\n    cmd: echo done > notes.txt\n    outs: [notes.txt]\n"


@pytest.fixture
def old_workspace(make_workspace, root):
    workspace = make_workspace("smoke")
    for name in ("lib", "stages"):
        shutil.rmtree(workspace / name)
    params = (root / "tests/data/format_1/params.yaml").read_text()
    files = {
        "lib/codream/__init__.py": "",
        "lib/codream/cli/main.py": "def main():\n    print('the old library')\n",
        "lib/codream/world/custom_biases.py": "",
        "stages/referee.py": "",
        "stamps/simulators.txt": "gymnasium 1.4\n",
        "dvc.yaml": OLD_PIPELINE,
        "params.yaml": f"# My comment on twins.\n{params}",
        ".dvc/config": '[cache]\n    type = "hardlink,copy"\n[remote "lab"]\n    url = /lab\n',
    }
    for name, text in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)
    commit_all(workspace.path, "Start")
    return workspace


def test_upgrade_replaces_code_and_keeps_comments_remotes_and_user_stages(old_workspace):
    workspace = old_workspace
    (workspace / "dvc.yaml").write_text(OLD_PIPELINE + USER_STAGE)
    (workspace / "stages/mine.py").write_text("print(1)\n")
    workspace.commit()
    (linked := workspace / "data/linked").parent.mkdir()
    (cached := workspace / "data/cached").write_text("weights")
    linked.hardlink_to(cached)
    assert workspace.run("codream", "check").stdout == "the old library\n"

    assert "Upgraded and committed" in workspace.run("codream", "upgrade").stdout
    assert "is valid" in workspace.run("codream", "check").stdout
    assert (workspace / "params.yaml").read_text().startswith("# My comment on twins.\n")
    assert workspace.repro("notes") == {"notes"}
    assert (workspace / "stages/mine.py").exists()
    assert not any((workspace / name).exists() for name in ("lib/codream/world", "stamps"))
    assert workspace.run("dvc", "config", "cache.type").stdout == "reflink,copy\n"
    assert workspace.run("dvc", "config", "remote.lab.url").stdout == "/lab\n"
    assert (linked.read_text(), linked.stat().st_nlink) == ("weights", 1)

    workspace.commit()
    assert "already has the installed version" in workspace.run("codream", "upgrade").stdout
    assert (workspace / "stages/mine.py").exists()


def test_upgrade_refuses_uncommitted_changes(old_workspace):
    (old_workspace / "notes.txt").write_text("unsaved")
    assert "notes.txt" in old_workspace.run("codream", "upgrade", "-f", succeeds=False).stderr
    assert (old_workspace / "dvc.yaml").read_text() == OLD_PIPELINE


def test_upgrade_lists_edited_files_and_replaces_them_only_with_force(old_workspace):
    workspace, edited = old_workspace, "lib/codream/world/custom_biases.py"
    (workspace / edited).write_text("class Mine: ...\n")
    (workspace / "dvc.yaml").write_text(OLD_PIPELINE + "    frozen: true\n")
    workspace.commit()
    lines = workspace.run("codream", "upgrade", succeeds=False).stderr.splitlines()
    assert [line.split()[1] for line in lines[:-1]] == ["dvc.yaml", edited]
    assert workspace.git("status", "--porcelain").stdout == ""
    assert f"Replaced {edited}" in workspace.run("codream", "upgrade", "--force").stdout
    assert workspace.git("show", f"HEAD~:{edited}").stdout == "class Mine: ...\n"


@pytest.mark.slow
def test_released_workspace_runs_before_and_after_an_upgrade(make_workspace, root, tmp_path):
    archive = subprocess.run(["git", "archive", RELEASED_COMMIT], cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks commit {RELEASED_COMMIT}")
    (released := tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", released], input=archive.stdout, check=True)
    workspace = make_workspace("smoke")
    shutil.rmtree(workspace.path)
    command = "python", "-c", "from codream.cli.main import main; main()", "init", workspace.path
    workspace.run_command(tmp_path, *command, "--profile", "smoke", PYTHONPATH=f"{released}/lib")
    workspace.run("codream", "repro", "referee@doom_stopped", "train_team@team_il")
    workspace.commit()

    def read_returns():
        outputs = (
            workspace.run("codream", "evaluate", name, "--seeds", "0-2").stdout
            for name in ("doom_stopped", "team_il")
        )
        return [value for text in outputs for value in yaml.safe_load(text)["returns"].values()]

    old_returns = read_returns()
    workspace.run("codream", "upgrade")
    assert (new_returns := read_returns()) == pytest.approx(old_returns, abs=0.05)  # one decimal
    workspace.run("codream", "repro", "train_real_env@doom_stopped", "train_team@team_il")
    assert read_returns() == new_returns
    assert not (workspace / "plots/refereed").exists()
