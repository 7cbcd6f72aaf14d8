"""Users' own environments, recordings and plugins, under real DVC."""

import json
import re
import shutil

import pytest

BANDIT_MODULE = """
import gymnasium
import numpy as np


class Bandit(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (8, 8, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2, dtype=np.int32)

    def __init__(self, payouts):
        self.payouts = payouts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros((8, 8, 3), np.uint8), {}

    def step(self, action):
        return np.zeros((8, 8, 3), np.uint8), np.array([self.payouts[action]]), True, False, {}


gymnasium.register("Bandit-v0", Bandit, disable_env_checker=True)
"""
BRIEF_TRAINING = {
    "tasks.pole.vision.steps": 5,
    "tasks.pole.memory.steps": 5,
    "tasks.pole.evolution.generations": 2,
    "tasks.pole.evaluation": {"validation": 2, "test": 3},
}


def read_metrics(workspace, name):
    return json.loads((workspace / f"metrics/{name}.json").read_text())


@pytest.mark.slow
def test_pipeline_runs_an_example_plugin_of_each_kind(make_workspace, root):
    workspace = make_workspace("cartpole")
    examples = sorted((root / "examples").glob("*.py"))
    for path in examples:
        shutil.copy(path, workspace.path)
    policy = {"group": "pole", "learner": "cross_entropy", "search": {"iterations": 2}}
    policy |= {"controller": {"aggregator": "min_max"}, "dream": {"hosting": "turns"}}
    team = {"arena": "small", "network": {"method": "dot_product"}}
    workspace.set_params(
        BRIEF_TRAINING
        | {
            "plugins": [path.stem for path in examples],
            "tasks.pole.game": {"environment": "Catch-v0", "pixels": True},
            "tasks.pole.collect": {"rollouts": 120},
            "tasks.pole.rule": {"steps": 5},
            "tasks.pole.gather": {"starts": 50, "co_observed": 100},
            "tasks.pole.translator": {"steps": 5},
            "agents.pole.vision": {"network": "mlp", "widths": [16]},
            "agents.coarse": {"task": "pole", "bias": {"kind": "pixelate"}},
            "groups.pole.members": ["pole", "coarse"],
            "policies.pole": policy,
            "arenas.small": {"episode_steps": 20},
            "teams.hunters": team | {"a3c": {"epochs": 2, "epoch_steps": 100, "arenas": 4}},
        }
    )
    workspace.run("codream", "repro", "-j", "1", CODREAM_WORKERS="2")
    assert read_metrics(workspace, "pole")["updates"] == 2
    for name in ("pole", "hunters"):
        output = workspace.run("codream", "evaluate", name, "--seeds", "0-1").stdout
        assert json.loads(output)["episodes"] == 2
    with (workspace / "cross_entropy_learner.py").open("a") as file:
        file.write("EDITED = True\n")
    assert workspace.repro() == {"evolve@pole"}


@pytest.mark.slow
def test_pipeline_runs_installed_environments_with_builtin_components(make_workspace):
    workspace = make_workspace("cartpole")
    game = {"environment": "Pendulum-v1", "arguments": {"g": 9.81}, "action_repeat": 2}
    policy = {"group": "pole", "learner": "gradient", "search": {"steps": 3}}
    policy |= {"controller": {"aggregator": "Largest"}, "dream": {"hosting": "turns"}}
    arena = {"environment": "mpe2.simple_spread_v4:parallel_env", "episode_steps": 25}
    team = {"arena": "spread", "network": {"method": "Loudest"}}
    workspace.set_params(
        BRIEF_TRAINING
        | {
            "tasks.pole.game": game | {"pixels": True},
            "tasks.pole.collect": {"rollouts": 6, "decisions": 40},
            "tasks.pole.rule": {"steps": 5},
            "tasks.pole.gather": {"starts": 8, "co_observed": 30},
            "tasks.pole.translator": {"steps": 5},
            "agents.gray": {"task": "pole", "bias": {"kind": "ColourBlind", "delay": 1}},
            "groups.pole.members": ["pole", "gray"],
            "policies.pole": policy,
            "team.evaluation": {"validation": 2, "test": 3},
            "arenas.spread": arena | {"arguments": {"N": 3}},
            "teams.spreaders": team | {"a3c": {"epochs": 2, "epoch_steps": 200, "arenas": 4}},
            "analyses.spreaders": {},
            "comparisons.teams.Loudest": "spreaders",
        }
    )
    workspace.run("codream", "repro")
    assert [read_metrics(workspace, name)["episodes"] for name in ("pole", "spreaders")] == [3, 3]
    assert "mpe2.simple_spread_v4" in (workspace / "data/report.html").read_text()


@pytest.mark.slow
def test_documented_recording_replaces_collection(make_workspace, root):
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/extending.md").read_text(), re.DOTALL)
    workspace = make_workspace("cartpole")
    workspace.run("python", "-c", next(block for block in blocks if "h5py" in block))
    recording = {"random_play": [], "recordings.pole": {"path": "recordings/main"}}
    recording["tasks.pole.game"] = {"environment": "CartPole-v1"}
    workspace.set_params(BRIEF_TRAINING | recording)
    assert {"adopt@pole", "baseline_recorded@pole", "report"} < workspace.repro()
    assert read_metrics(workspace, "pole")["episodes"] == 3


@pytest.mark.slow
def test_one_step_episodes_with_integer_keys_and_small_rewards(make_workspace):
    workspace = make_workspace("cartpole")
    (workspace / "bandit.py").write_text(BANDIT_MODULE)
    game = {"environment": "bandit:Bandit-v0", "arguments": {"payouts": {0: 0.0042, 1: 0.0042}}}
    changes = {"game": game, "collect.rollouts": 8, "gather.warm_up": 0}
    workspace.set_params(BRIEF_TRAINING | {f"tasks.pole.{k}": v for k, v in changes.items()})
    output = workspace.run("codream", "repro", CODREAM_CHECKPOINT_SECONDS="0").stdout
    assert "pole: 0.0042 ± 0 (mean ± 95% interval" in output
    assert "| in the dream | 0.0042 ± 0 |" in (workspace / "plots/tables/pole.md").read_text()
