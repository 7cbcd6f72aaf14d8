"""A stage records no result that its spec does not describe."""

import json

import pytest

ENV_MODULE = """
import os
import pathlib

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv


class Pole(CartPoleEnv):
    def step(self, action):
        exec(os.environ.pop("DURING_STAGE", ""))
        return super().step(action)


def replace_text(path, old, new):
    path = pathlib.Path(path)
    path.write_text(path.read_text().replace(old, new))


gymnasium.register("Pole-v0", Pole, max_episode_steps=20)
"""


@pytest.fixture
def pole(make_workspace):
    """A workspace whose environment runs the code in `DURING_STAGE` at its first step."""
    workspace = make_workspace("cartpole")
    (workspace / "pole_env.py").write_text(ENV_MODULE)
    evaluation = {"validation": 2, "test": 6}
    changes = {"tasks.pole.game.environment": "Pole-v0", "tasks.pole.evaluation": evaluation}
    workspace.set_params({"plugins": ["pole_env"], **changes})
    return workspace


def run_baseline(workspace, *options, **variables):
    command = "dvc", "repro", *options, "baseline@pole"
    return workspace.run(*command, CODREAM_WORKERS="1", **variables)


def count_test_episodes(workspace):
    return json.loads((workspace / "metrics/random/pole.json").read_text())["episodes"]


def test_params_edit_during_a_stage_leaves_it_stale(pole):
    run_baseline(pole, DURING_STAGE="replace_text('params.yaml', 'test: 6', 'test: 3')")
    assert count_test_episodes(pole) == 6
    assert pole.repro("baseline@pole") == {"baseline@pole"}
    assert count_test_episodes(pole) == 3


def test_code_edit_during_a_stage_fails_it(pole):
    edit = "replace_text('pole_env.py', 'steps=20', 'steps=21')"
    result = run_baseline(pole, succeeds=False, DURING_STAGE=edit)
    assert "error: pole_env changed while this stage ran" in result.stderr
    assert "baseline@pole" not in (pole / "dvc.lock").read_text()


def test_dynamic_import_fails_a_stage_until_it_is_listed_as_a_plugin(pole):
    (pole / "rewards.py").write_text("SCALE = 100\n")
    result = run_baseline(pole, succeeds=False, DURING_STAGE="import rewards")
    assert "error: this stage imported rewards, which data/specs/baseline" in result.stderr
    pole.set_params({"plugins": ["pole_env", "rewards"]})
    run_baseline(pole, DURING_STAGE="import rewards")
    assert count_test_episodes(pole) == 6


def test_single_item_run_refuses_only_a_stale_spec(pole):
    pole.run("codream", "stamp")
    pole.set_params({"tasks.pole.evaluation.test": 4})
    result = run_baseline(pole, "--single-item", succeeds=False)
    assert "baseline/pole.json does not match the present params and code" in result.stderr
    pole.run("codream", "stamp")
    pole.set_params({"tasks.pole.vision.steps": 7})
    run_baseline(pole, "--single-item")
    assert count_test_episodes(pole) == 4


def test_scoring_stage_refuses_a_policy_of_another_environment(workspace):
    policies = workspace / "data/policies"
    (policies / "car_left.safetensors").unlink()
    (policies / "doom_clear.safetensors").rename(policies / "car_left.safetensors")
    result = workspace.run("dvc", "repro", "--single-item", "evaluate@car_left", succeeds=False)
    assert "car_left.safetensors names another environment than params.yaml" in result.stderr
