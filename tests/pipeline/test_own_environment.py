import json
import shutil

import pytest

from codream.common.bounded_yaml import format_yaml, parse_yaml
from codream.config.env_params import format_env_params
from codream.config.profile import write_params
from codream.config.validation import load_project
from codream.pipeline.workspace import create_env_workspace
from codream.storage.results import read_table


@pytest.mark.parametrize("pixels", [False, True])
def test_init_writes_short_valid_params(tmp_path, pixels):
    create_env_workspace(tmp_path, "LunarLander-v3", pixels)
    assert len((tmp_path / "params.yaml").read_text().splitlines()) <= 20
    project = load_project(tmp_path / "params.yaml")
    assert project.tasks["main"].game.vector_dim == (0 if pixels else 8)
    assert project.policies["main"].online is not None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--env", "LunarLandr-v3"], "Did you mean"),
        (["--env", "CartPole-v1", "--profile", "demo"], "give one of them"),
        (["--pixels"], "--pixels needs --env"),
    ],
)
def test_init_refuses_bad_options_and_writes_nothing(run_command, tmp_path, options, message):
    result = run_command(tmp_path, "codream", "init", "new", *options, succeeds=False)
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "new").exists()


def test_pipeline_learns_an_environment_in_the_users_own_module(run_command, root, tmp_path):
    shutil.copyfile(root / "tests/world_model/vector_envs.py", tmp_path / "my_envs.py")
    run_command(tmp_path, "codream", "init", "match", "--env", "my_envs:Match-v0")
    path = (workspace := tmp_path / "match") / "params.yaml"
    params = parse_yaml(path.read_text())
    params["policies"]["main"]["online"] = {"env_steps": 800, "rounds": 3, "model_steps": 50}
    params["policies"]["main"]["search"] = {"steps": 25}
    params["tasks"]["main"]["evaluation"] = {"validation": 2, "test": 10}
    path.write_text(format_yaml(params))
    summary = run_command(workspace, "codream", "repro").stdout
    metrics = json.loads((workspace / "metrics/main.json").read_text())
    assert metrics["mean"] == 10
    assert metrics["learning_steps"] <= 800
    assert "random actions: " in summary
    assert "Not clearly better" not in summary
    curve = read_table(workspace / "data/timings/main.csv")
    assert [row["step"] for row in curve] == ["1", "2", "3"]
    assert {"env_steps", "real_return", "cpu_seconds"} < set(curve[0])
    assert "trivial predictor" in (workspace / "data/report.html").read_text()
    run_command(workspace, "codream", "dream", "main", "--record", "dream.gif", "--pictures", "2")
    assert (workspace / "dream.gif").exists()


@pytest.mark.parametrize(("profile", "pixels"), [("control-study", False), ("pixel-study", True)])
def test_study_has_the_settings_of_init(root, tmp_path, profile, pixels):
    write_params(root / "params.yaml", profile, tmp_path / "study.yaml")
    study = load_project(tmp_path / "study.yaml")
    for name, task in study.tasks.items():
        (tmp_path / "params.yaml").write_text(format_env_params(task.game.environment, pixels))
        project = load_project(tmp_path / "params.yaml")
        assert project.tasks["main"].model_dump() == task.model_dump()
        expected = project.policies["main"].replace(group=f"{name}_0")
        assert study.policies[f"{name}_0"].model_dump() == expected.model_dump()


@pytest.mark.slow
def test_default_settings_learn_cartpole(run_command, tmp_path):
    run_command(tmp_path, "codream", "init", "pole", "--env", "CartPole-v1")
    run_command(tmp_path / "pole", "codream", "repro")
    metrics = json.loads((tmp_path / "pole/metrics/main.json").read_text())
    assert metrics["mean"] >= 475  # the environment's reward threshold
    assert metrics["real_steps"] <= 30_000
