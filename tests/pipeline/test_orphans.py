"""`check` deletes only the outputs that codream's stages wrote, and that can be restored."""

import contextlib
import errno
import shutil

import pytest
import yaml

from codream.common.errors import CodreamError
from codream.pipeline import scheduler
from codream.pipeline.orphans import OWN_STAGE_KINDS, remove_orphans
from codream.storage.checkpoints import Checkpoint

USER_TEXT = "user content"
COLLECT_SCRIPT = """
import pathlib, sys
directory = pathlib.Path("data/rollouts", sys.argv[1])
directory.mkdir(parents=True)
for name in ("00000.h5", "manifest.json"):
    (directory / name).write_text(name + sys.argv[1])
pathlib.Path(f"plots/{sys.argv[1]}.md").write_text("a table")
"""
COLLECT_STAGE = {
    "foreach": ["old"],
    "do": {
        "cmd": "exec python -m stages.collect ${item}",
        "outs": ["data/rollouts/${item}", {"plots/${item}.md": {"cache": False}}],
    },
}
NESTED_STAGE = {"cmd": "echo raw > data/raw", "wdir": "analysis", "outs": ["data/raw"]}


def write_pipeline(directory, **stages):
    (directory / "dvc.yaml").write_text(yaml.safe_dump({"stages": stages}))


def write_file(path, text=USER_TEXT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run_cleanup(directory, **remaining_stages):
    write_pipeline(directory, **remaining_stages)
    with contextlib.chdir(directory):
        remove_orphans()


def read_locked_names(directory):
    return set(yaml.safe_load((directory / "dvc.lock").read_text())["stages"])


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory, run_command):
    """A DVC project in which one stage of codream's and three user stages have run."""
    directory = tmp_path_factory.mktemp("orphans")
    run_command(directory, "git", "init")
    run_command(directory, "dvc", "init")
    write_file(directory / "stages/collect.py", COLLECT_SCRIPT)
    for name in ("analysis/data", "plots"):
        (directory / name).mkdir(parents=True)
    uncached_output = {"data/notes": {"cache": False, "persist": True}}
    write_pipeline(
        directory,
        collect=COLLECT_STAGE,
        nested=NESTED_STAGE,
        notes={"cmd": "mkdir -p data; echo notes > data/notes", "outs": [uncached_output]},
        cached={"cmd": "mkdir -p data; echo cached > data/cached", "outs": ["data/cached"]},
    )
    run_command(directory, "dvc", "repro")
    return directory


@pytest.fixture
def directory(template_directory, tmp_path):
    return shutil.copytree(template_directory, tmp_path / "copy")


def test_cached_output_is_deleted_and_restorable(directory, run_command):
    originals = {name: (directory / name).read_bytes() for name in ("dvc.yaml", "dvc.lock")}
    run_cleanup(directory)
    assert not (directory / "data/rollouts/old").exists()
    assert "collect@old" not in read_locked_names(directory)
    for name, content in originals.items():
        (directory / name).write_bytes(content)
    run_command(directory, "dvc", "checkout")
    assert (directory / "data/rollouts/old/00000.h5").read_text() == "00000.h5old"


def test_uncached_output_is_deleted_only_if_committed(directory, run_command, tmp_path):
    committed_copy = shutil.copytree(directory, tmp_path / "committed")
    identity = "-c", "user.name=A", "-c", "user.email=a@example.org"
    run_command(committed_copy, "git", "add", "plots")
    run_command(committed_copy, "git", *identity, "commit", "--message", "Add the plots")
    run_cleanup(directory)
    run_cleanup(committed_copy)
    assert (directory / "plots/old.md").exists()
    assert not (committed_copy / "plots/old.md").exists()


@pytest.mark.parametrize("name", ["manifest.json", "notes.txt"])
def test_output_with_edited_or_added_file_is_kept(directory, capsys, name):
    path = write_file(directory / "data/rollouts/old" / name)
    run_cleanup(directory)
    assert path.read_text() == USER_TEXT
    assert "kept data/rollouts/old" in capsys.readouterr().err


def test_output_missing_from_cache_is_kept(directory):
    shutil.rmtree(directory / ".dvc/cache")
    run_cleanup(directory)
    assert (directory / "data/rollouts/old/00000.h5").exists()


def test_dvcignored_file_inside_output_is_kept(directory):
    write_file(directory / ".dvcignore", "*.txt")
    ignored_path = write_file(directory / "data/rollouts/old/notes.txt")
    run_cleanup(directory)
    assert list(ignored_path.parent.iterdir()) == [ignored_path]


def test_outputs_of_removed_user_stages_are_kept(directory):
    run_cleanup(directory, collect=COLLECT_STAGE)
    assert (directory / "data/notes").read_text() == "notes\n"
    assert (directory / "data/cached").read_text() == "cached\n"
    assert {"notes", "cached"} <= read_locked_names(directory)


def test_output_path_relative_to_wdir_does_not_match_root_file(directory):
    unrelated_path = write_file(directory / "data/raw/user.txt")
    run_cleanup(directory, nested=NESTED_STAGE)
    assert unrelated_path.exists()


@pytest.mark.parametrize(
    ("stage_kind", "dependency"),
    [
        ("adopt", "data/rollouts/old"),
        ("adopt", "data/rollouts/old/00000.h5"),
        ("adopt", "links"),
        ("analyze", "data/rollouts"),
    ],
)
def test_output_used_as_dependency_is_kept(directory, stage_kind, dependency):
    (directory / "links").mkdir()
    (directory / "links/a.h5").symlink_to("../data/rollouts/old/00000.h5")
    stage = {"cmd": f"exec python -m stages.{stage_kind}", "deps": [dependency]}
    run_cleanup(directory, **{stage_kind: {"foreach": ["new"], "do": stage}})
    assert (directory / "data/rollouts/old/00000.h5").exists()


def test_user_files_in_checkpoint_directory_are_kept(directory, monkeypatch):
    monkeypatch.setenv("CODREAM_CHECKPOINT_SECONDS", "0")
    checkpoints = directory / "data/checkpoints"
    for stage in ("vae@removed", "vae@with_notes"):
        Checkpoint(checkpoints / stage).save_if_due()
    names = "my_model.pt", "train@a/state", "vae@with_notes/notes.txt"
    expected = {write_file(checkpoints / name) for name in names}
    run_cleanup(directory)
    assert {path for path in checkpoints.rglob("*") if path.is_file()} == expected
    assert not (checkpoints / "vae@removed").exists()


def run_new_stage(directory):
    write_pipeline(directory, check={"cmd": "true"}, new={"cmd": "true"})
    with contextlib.chdir(directory):
        scheduler.reproduce([], job_count=1)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
@pytest.mark.parametrize("write_lock", [run_cleanup, run_new_stage])
def test_interrupted_write_leaves_lock_file_intact(directory, monkeypatch, write_lock, error):
    def raise_error(data, stream):
        raise error

    expected = (directory / "dvc.lock").read_bytes()
    monkeypatch.setattr(scheduler, "_run_check", lambda server: None)  # these stages have no specs
    monkeypatch.setattr("dvc.utils.serialize._yaml._dump", raise_error)
    with pytest.raises((type(error), CodreamError)):
        write_lock(directory)
    assert (directory / "dvc.lock").read_bytes() == expected


def test_own_stage_kinds_match_pipeline(root):
    assert set(yaml.safe_load((root / "dvc.yaml").read_text())["stages"]) == OWN_STAGE_KINDS
