"""`codream init`, from a checkout and from a wheel."""

import platform
import sys
import tomllib
import zipfile
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement

from codream.config.validation import load_project
from codream.pipeline.workspace import create_workspace

DEFAULT_POLICIES = ["car_clear", "car_left", "car_right", "car_pair", "doom_clear"]


@pytest.mark.parametrize(
    ("profile", "policies", "test_episode_count"),
    [
        ("default", DEFAULT_POLICIES, 100),
        ("smoke", [*DEFAULT_POLICIES, "doom_twin", "doom_again"], 2),
        ("demo", ["car_pair"], 100),
    ],
)
def test_init_commits_valid_params(tmp_path, run_command, profile, policies, test_episode_count):
    create_workspace(tmp_path, profile)
    project = load_project(tmp_path / "params.yaml")
    assert list(project.policies) == policies
    assert project.tasks["car"].evaluation.test == test_episode_count
    assert run_command(tmp_path, "git", "status", "--porcelain").stdout == ""


def test_init_for_vector_environment_imports_no_torch(tmp_path, run_command):
    arguments = "init", "new", "--env", "CartPole-v1"
    imports = run_command(tmp_path, "codream", *arguments, PYTHONPROFILEIMPORTTIME="1").stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "gymnasium" in modules
    assert "torch" not in modules


def test_init_copies_bytecode_but_not_numba_cache(tmp_path, monkeypatch):
    (cache_directory := tmp_path / "package/__pycache__").mkdir(parents=True)
    for name in ("kernels.pyc", "kernels.nbi", "kernels.1.nbc"):
        (cache_directory / name).touch()
    monkeypatch.setattr("codream.pipeline.workspace.PACKAGE", cache_directory.parent)
    create_workspace(tmp_path / "new", "smoke")
    copies = (tmp_path / "new/lib/codream/__pycache__").iterdir()
    assert [path.name for path in copies] == ["kernels.pyc"]


def test_init_refuses_non_empty_directory(tmp_path, run_command):
    (tmp_path / "params.yaml").write_text("user content")
    result = run_command(tmp_path, "codream", "init", ".", succeeds=False)
    assert result.stderr == "error: . is not an empty directory; choose a new one\n"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user content"]


def test_init_with_unknown_profile_creates_nothing(tmp_path, run_command):
    result = run_command(tmp_path, "codream", "init", "new", "--profile", "big", succeeds=False)
    assert "use one of car-study, cartpole, control-study, " in result.stderr
    assert not any(tmp_path.iterdir())


def test_wheel_and_checkout_create_identical_workspaces(root, tmp_path, run_command):
    run_command(root, sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    variables = {"PYTHONPATH": str(tmp_path / "site"), "GIT_CONFIG_GLOBAL": str(tmp_path / "none")}
    script = "import codream; print(codream.__file__)"
    package_path = run_command(tmp_path, "python", "-c", script, **variables).stdout
    assert package_path.startswith(str(tmp_path))
    run_command(tmp_path, "codream", "init", "from wheel", **variables)
    create_workspace(tmp_path / "from checkout", "default")
    wheel_tree, checkout_tree = (
        run_command(tmp_path / name, "git", "ls-tree", "-r", "HEAD").stdout
        for name in ("from wheel", "from checkout")
    )
    assert wheel_tree == checkout_tree
    for key in ("core.analytics", "core.check_update"):
        assert run_command(tmp_path / "from wheel", "dvc", "config", key).stdout.strip() == "false"


def test_overwriting_recording_does_not_alter_cache(tmp_path, run_command):
    create_workspace(tmp_path, "demo")
    (tmp_path / "recordings").mkdir()
    (recording := tmp_path / "recordings/a.h5").write_text("version 1")
    run_command(tmp_path, "dvc", "add", "recordings")
    recording.chmod(0o644)  # root could write to a read-only link without this
    recording.write_text("version 2")
    run_command(tmp_path, "dvc", "checkout", "--force", "recordings")
    assert recording.read_text() == "version 1"


@pytest.mark.parametrize(
    ("name", "untested_versions"),
    [
        ("python", ["3.10.9", "3.14.0"]),
        ("dvc", ["3.67.0", "3.69.0"]),
        ("dvc-data", ["3.19.0"]),
        ("gymnasium", ["1.5.0"]),
        ("pygame-ce", ["2.6.0"]),
    ],
)
def test_requirements_allow_only_tested_versions(root, name, untested_versions):
    metadata = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    lines = f"python{metadata['requires-python']}", *metadata["dependencies"]
    specifier = {entry.name: entry.specifier for entry in map(Requirement, lines)}[name]
    assert (platform.python_version() if name == "python" else version(name)) in specifier
    assert not list(specifier.filter(untested_versions))
