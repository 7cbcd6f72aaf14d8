import csv
import json

import gymnasium
import numpy as np
import pytest
import torch

import codream
from codream.common.errors import CodreamError
from codream.storage.weights import load_tensors
from codream.world_model.bias import Bias
from codream.world_model.evaluation.scores import run_policy_episode
from codream.world_model.models.vae import VAE

OBSERVATIONS = np.random.default_rng(0).integers(256, size=(10, 96, 96, 3), dtype=np.uint8)


def compute_env_actions(policy, observations):
    policy.reset()
    return np.array([policy.act(observation) for observation in observations])


@pytest.fixture
def policy(make_policy, car_task):
    return make_policy(car_task, "left", "right")


@pytest.fixture
def policy_path(policy, tmp_path):
    policy.save(path := tmp_path / "policy.safetensors")
    return path


def test_act_repeats_each_action_and_reset_clears_state(policy):
    env_actions = compute_env_actions(policy, OBSERVATIONS)
    assert np.diff(env_actions, axis=0).any(1).nonzero()[0].tolist() == [3, 7]
    np.testing.assert_array_equal(compute_env_actions(policy, OBSERVATIONS), env_actions)


@pytest.mark.parametrize(("members", "is_occluded"), [(["left"], True), (["left", "right"], False)])
def test_actions_depend_only_on_member_views(make_policy, car_task, members, is_occluded):
    policy, modified = make_policy(car_task, *members), OBSERVATIONS.copy()
    modified[:, :80, 56:] = 0
    env_actions = [compute_env_actions(policy, x) for x in (OBSERVATIONS, modified)]
    assert np.array_equal(*env_actions) == is_occluded


def test_delayed_views_match_training_source_rows(policy):
    policy.members[0].bias = bias = Bias(delay=1, every=3)
    policy = policy.replace_controller(policy.controller)  # a new policy applies the new bias
    frames = policy.env_config.preprocess(OBSERVATIONS)
    source_rows = bias.get_source_rows(np.arange(10) == 0)
    for observation, row in zip(OBSERVATIONS, source_rows, strict=True):
        policy.step(observation)
        np.testing.assert_array_equal(policy.views[0]["frames"][0], frames[row])


def test_act_rejects_nan_action(policy):
    policy.controller.fill_(torch.nan)
    with pytest.raises(CodreamError, match="action is NaN"):
        policy.act(OBSERVATIONS[0])


def test_act_rejects_observation_of_another_env(make_policy, doom_task):
    message = r"plays TakeCover-v0, .* but it was given \(96, 96, 3\)"
    with pytest.raises(CodreamError, match=message):
        make_policy(doom_task, "clear").act(OBSERVATIONS[0])


def test_save_and_load_preserve_actions(policy, policy_path):
    loaded = codream.load_policy(policy_path)
    np.testing.assert_array_equal(*(compute_env_actions(x, OBSERVATIONS) for x in (loaded, policy)))
    assert loaded.training == policy.training


def test_header_holds_no_training_settings(policy_path):
    _, metadata = load_tensors(policy_path, "policy")
    assert set(metadata) == {"game", "controller", "members", "training"}
    for member in metadata["members"]:
        assert set(member["vision"]["architecture"]) == {"latent", "network", "widths"}
        assert set(member["memory"]["architecture"]) == {"hidden", "head", "gaussians"}
    for key in ("steps", "batch", "optimizer", "learning_rate", "weight_decay", "kl_weight"):
        assert f'"{key}"' not in json.dumps(metadata)


def test_load_preserves_global_rng_state(policy_path):
    expected = torch.get_rng_state()
    codream.load_policy(policy_path)
    assert torch.equal(torch.get_rng_state(), expected)


def test_load_rejects_another_kind_of_file(car_task, tmp_path):
    VAE(car_task.vision).save(path := tmp_path / "model.safetensors")
    with pytest.raises(CodreamError, match="is a vision file, not a policy file"):
        codream.load_policy(path)


def load_trained_policy(workspace, name):
    return codream.load_policy(workspace / f"data/policies/{name}.safetensors")


@pytest.mark.parametrize(
    ("name", "env_id"), [("car_pair", "CarRacing-v3"), ("doom_clear", "codream.envs:TakeCover-v0")]
)
def test_reported_test_return_matches_stock_env(completed_workspace, name, env_id):
    with (completed_workspace / f"plots/returns/{name}.csv").open() as file:
        row = [row for row in csv.DictReader(file) if row["split"] == "test"][-1]
    policy, episode_return, end_flags = load_trained_policy(completed_workspace, name), 0, []
    with gymnasium.make(env_id) as env:
        observation, _ = env.reset(seed=int(row["seed"]))
        policy.reset()
        while not any(end_flags):
            action = policy.act(observation)
            assert env.action_space.contains(action)
            observation, reward, *end_flags, _ = env.step(action)
            episode_return += reward
    assert episode_return == pytest.approx(float(row["return"]), rel=1e-4)


def test_reported_validation_return_uses_validation_seeds(completed_workspace):
    policy = load_trained_policy(completed_workspace, "car_left")
    with policy.env_config.make_simulator(exact=False) as simulator:
        returns = [
            sum(reward for _, reward in run_policy_episode(policy, simulator, seed))
            for seed in (1_000_000, 1_000_001)
        ]
    metrics = json.loads((completed_workspace / "metrics/car_left.json").read_text())
    assert metrics["validation"]["mean"] == pytest.approx(np.mean(returns), abs=0.06)


def test_trained_ensemble_concatenates_individual_controllers(completed_workspace):
    left, right, pair = (
        load_trained_policy(completed_workspace, name).controller
        for name in ("car_left", "car_right", "car_pair")
    )
    assert torch.equal(pair, torch.cat([left, right]))
