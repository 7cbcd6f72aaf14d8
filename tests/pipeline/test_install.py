"""Installation into a clean venv, without a checkout."""

import os
import sys
from functools import partial

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.timeout(3000)  # it installs every package, then runs the stages sequentially
def test_pipeline_runs_after_install_from_wheel_or_git_url(
    root, completed_workspace, run_command, tmp_path
):
    home = tmp_path / "Zoë's données"
    home.mkdir()
    run_command(root, sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home)
    run_command(home, sys.executable, "-m", "venv", "venv")
    run_in_venv = partial(
        run_command,
        PATH=os.pathsep.join([str(home / "venv/bin"), os.defpath]),
        GIT_CONFIG_GLOBAL=str(home / "none"),
    )
    pip_install = "python", "-m", "pip", "install", "-q", "--constraint", root / "constraints.txt"

    run_in_venv(home, *pip_install, next(home.glob("*.whl")))
    run_in_venv(home, "codream", "init", "from wheel", "--profile", "smoke")
    scripts = ", ".join(f"stages.{path.stem}" for path in (root / "stages").glob("[a-z]*.py"))
    run_in_venv(home / "from wheel", "python", "-c", f"import {scripts}")
    targets = "evaluate@car_pair", "video@car_pair", "evolve@doom_clear", "team_video@team_armi"
    run_in_venv(home / "from wheel", "dvc", "repro", *targets)
    assert (home / "from wheel/metrics/car_pair.json").exists()
    # These stages used every core. Those of `completed_workspace` had one worker each.
    for name in ("car_pair", "doom_clear", "team_armi"):
        path = f"data/policies/{name}.safetensors"
        assert (home / "from wheel" / path).read_bytes() == (
            completed_workspace / path
        ).read_bytes()

    run_in_venv(home, *pip_install, "--force-reinstall", "--no-deps", f"git+{root.as_uri()}")
    run_in_venv(home, "codream", "init", "from git", "--profile", "smoke")
    run_in_venv(home / "from git", "dvc", "repro", "evaluate_team@team_il", "baseline@doom")
    assert (home / "from git/metrics/team_il.json").exists()
