"""The files in tests/data/format_1 were written by commit a1d37c4. Never regenerate them."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import codream
from codream.config.validation import load_project
from codream.envs.base import parse_env_config
from codream.storage.episodes import EpisodeDataset
from codream.storage.migrations import migrate_params
from codream.world_model.data.gathering import load_co_observed
from codream.world_model.dream.group import Group
from codream.world_model.learners.history import TrainingHistory
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.reward import RewardModel
from codream.world_model.models.vae import VAE

DATA = Path(__file__).parent / "data/format_1"
EXPECTED = json.loads((DATA / "expected.json").read_text())
STEP_COUNT = 16


def make_frame(shape, step):
    rows, columns, channels = np.indices(shape)
    values = rows * (step + 1) + columns * (7 - step) + 80 * channels + 37 * step
    return (values % 256).astype(np.uint8)


def make_team_observations(prefix, agent_count, size, step):
    return {
        f"{prefix}_{index}": np.sin(np.arange(size) * (index + 1) + step).astype(np.float32)
        for index in range(agent_count)
    }


def write_migrated_params(directory):
    path = directory / "params.yaml"
    path.write_text(migrate_params((DATA / "params.yaml").read_text()))
    return path


@pytest.fixture(params=["format 1", "saved again"])
def load_policy(request, tmp_path):
    def load(name):
        path = DATA / f"policies/{name}.safetensors"
        if request.param == "saved again":
            codream.load_policy(path).save(path := tmp_path / path.name)
        return codream.load_policy(path)

    return load


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("car_pair", (96, 96, 3)),
        ("doom_clear", (120, 160, 3)),
        ("pole", (400, 600, 3)),
        ("pendulum", (500, 500, 3)),
    ],
)
def test_policy_takes_recorded_actions(load_policy, name, shape):
    policy = load_policy(name)
    policy.reset()
    actions = [policy.act(make_frame(shape, step)) for step in range(STEP_COUNT)]
    np.testing.assert_allclose(actions, EXPECTED["actions"][name], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "spaces"), [("team_armi", ("predator", 5, 98)), ("team_spread", ("agent", 3, 18))]
)
def test_team_takes_recorded_actions(load_policy, name, spaces):
    policy = load_policy(name)
    policy.reset(seed=0)
    actions = [policy.act(make_team_observations(*spaces, step)) for step in range(STEP_COUNT)]
    assert [list(step.values()) for step in actions] == EXPECTED["actions"][name]


@pytest.mark.parametrize("model_class", [VAE, MDNRNN, RewardModel])
def test_model_loads_every_tensor(model_class):
    path = DATA / f"agents/pole/{model_class.kind}.safetensors"
    expected = {name.replace("reader.", "network."): x for name, x in load_file(path).items()}
    torch.testing.assert_close(dict(model_class.load(path).state_dict()), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("directory", "kind"), [("rollouts/pole", "rollouts"), ("agents/pole/latents", "latents")]
)
def test_dataset_loads_every_column(directory, kind):
    dataset = EpisodeDataset.open(DATA / directory, kind)
    assert parse_env_config(dataset.metadata, dataset.directory).env_id == "CartPole-v1"
    manifest = json.loads((DATA / directory / "manifest.json").read_text())
    assert dataset.metadata["seed_count"] == manifest["levels"]
    shard_paths = sorted((DATA / directory).glob("*.h5"))
    for index, path in zip(range(len(dataset.row_counts)), shard_paths, strict=True):
        with h5py.File(path) as file:
            for name, values in dataset.read_shard(index, list(file)).items():
                np.testing.assert_array_equal(values, file[name][()], strict=True)


def test_group_loads_co_observed_latents():
    directory = DATA / "groups/car_pair/members"
    means = {name: latents.means for name, latents in load_co_observed(directory).items()}
    expected = {
        name: load_file(directory / name / "observed.safetensors")["means"]
        for name in ("car_left", "car_right")
    }
    torch.testing.assert_close(means, expected, rtol=0, atol=0)


@pytest.mark.parametrize("hosting", ["turns", "together"])
def test_group_and_migrated_params_give_recorded_dream_return(tmp_path, hosting):
    task = load_project(write_migrated_params(tmp_path)).tasks["car"]
    group = Group.load(DATA / "groups/car_pair")
    controller = TrainingHistory.load(DATA / "controllers/car_pair.safetensors").controller
    dream = group.make_dream(task.controller, task.dream.replace(hosting=hosting))
    dream_return = dream.compute_returns(controller[None], 0).item()
    assert dream_return == pytest.approx(EXPECTED["dream_returns"][hosting], rel=1e-4)


@pytest.mark.slow
def test_migrated_params_run_under_dvc(tmp_path, run_command):
    run_command(tmp_path, "codream", "init", "workspace", "--profile", "smoke")
    write_migrated_params(workspace := tmp_path / "workspace")
    run_command(workspace, "dvc", "repro", "vae@pole")
    assert VAE.load(workspace / "data/agents/pole/pole/vision.safetensors").latent_dim == 8
