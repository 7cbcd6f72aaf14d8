"""Each long computation gives the same result with repeated interruptions as with none."""

from functools import partial

import pytest
import torch

from codream.common.device import Backend
from codream.common.registry import get_component
from codream.common.seeding import EpisodeCounts
from codream.storage import episodes
from codream.storage.episodes import EpisodeDataset
from codream.world_model.bias import Bias
from codream.world_model.data.collection import OnPolicyRound, collect_rollouts
from codream.world_model.data.encoding import encode_rollouts
from codream.world_model.dream.group import Group
from codream.world_model.evaluation.baselines import evaluate_random_actions
from codream.world_model.evaluation.scores import Evaluator
from codream.world_model.learners.ensemble import train_controller
from codream.world_model.training.group import train_group_models
from codream.world_model.training.mdn_rnn import train_mdn_rnn
from codream.world_model.training.reward import train_reward_model
from codream.world_model.training.vae import train_vae

BACKEND, CPU = Backend("auto"), torch.device("cpu")


@pytest.fixture(scope="module")
def datasets(doom_task, doom_rollouts, make_policy, tmp_path_factory):
    """Rollouts and latents with three training shards."""
    directory, policy = tmp_path_factory.mktemp("resume"), make_policy(doom_task, "clear")
    on_policy = OnPolicyRound(policy, 0.2, doom_rollouts)
    collect_rollouts(doom_task.game, doom_task.collect, directory / "rollouts", on_policy)
    rollouts = EpisodeDataset.open(directory / "rollouts", "rollouts")
    assert len(rollouts.training_indices) == 3
    policy.members[0].vision.save(vae_path := directory / "vision.safetensors")
    encode_rollouts(rollouts, vae_path, Bias(), 0, directory / "latents", CPU)
    return rollouts, EpisodeDataset.open(directory / "latents", "latents")


@pytest.mark.parametrize("name", ["vae", "mdn_rnn", "reward_model"])
def test_resume_model_training(
    datasets, doom_task, car_task, run_with_interruptions, monkeypatch, name
):
    # With one shard in each block, a resumed run has to skip to the right block.
    monkeypatch.setattr(episodes, "MAX_BLOCK_BYTES", 1)
    rollouts, latents = datasets
    train = {
        "vae": partial(train_vae, rollouts, Bias(), doom_task.game, doom_task.vision),
        "mdn_rnn": partial(train_mdn_rnn, latents, doom_task.memory),
        "reward_model": partial(train_reward_model, latents, car_task.rule.replace(dropout=0.5)),
    }[name]
    expected, expected_curve = train(0, BACKEND)
    resumed, curve = run_with_interruptions(partial(train, 0, BACKEND), save_count=7)
    torch.testing.assert_close(resumed.state_dict(), expected.state_dict(), rtol=0, atol=0)
    assert curve == expected_curve


def test_resume_group_training(
    car_group_directory, car_task, run_with_interruptions, read_files, tmp_path
):
    members, output = car_group_directory / "members", tmp_path / "output"
    configs = car_task.translator, car_task.coupling
    train = partial(train_group_models, members, *configs, output, BACKEND)
    run_with_interruptions(train, save_count=9)
    assert read_files(output) == read_files(car_group_directory / "translators")


def test_resume_collection(car_rollouts, car_task, run_with_interruptions, read_files, tmp_path):
    collect = partial(collect_rollouts, car_task.game, car_task.collect, tmp_path / "output", None)
    run_with_interruptions(collect, save_count=1)
    assert read_files(tmp_path / "output") == read_files(car_rollouts.directory)


def test_resume_encoding(car_rollouts, car_agents, run_with_interruptions, read_files, tmp_path):
    vae_path, output = car_agents["left"] / "vision.safetensors", tmp_path / "output"
    expected = EpisodeDataset.open(car_agents["left"] / "latents", "latents")
    bias, seed = Bias(**expected.metadata["bias"]), expected.metadata["seed"]
    encode = partial(encode_rollouts, car_rollouts, vae_path, bias, seed, output, CPU)
    run_with_interruptions(encode, save_count=1)
    assert read_files(output) == read_files(expected.directory)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("evolution", {"generations": 12, "averaged": 0.5}),
        ("gradient", {"steps": 12}),
        ("actor_critic", {"steps": 12, "batch": 4}),
    ],
)
def test_resume_controller_training(
    car_group_directory, car_task, run_with_interruptions, name, changes
):
    group = Group.load(car_group_directory)
    dream = group.make_dream(car_task.controller.replace(hidden=[2]), car_task.dream)
    learner_class = get_component("learner", name)
    values = car_task.learner_sections.get(name, {}) | changes
    learner = learner_class(learner_class.config_class(**values))
    train = partial(train_controller, learner, dream, 0, BACKEND)
    expected, resumed = train(), run_with_interruptions(train, save_count=5)
    torch.testing.assert_close(resumed.snapshots, expected.snapshots, rtol=0, atol=0)
    assert resumed.curve == expected.curve


def test_resume_evaluation(doom_task, run_with_interruptions):
    make_evaluator = partial(Evaluator, doom_task.game, EpisodeCounts(validation=12, test=2))
    resumed = run_with_interruptions(
        lambda checkpoint: evaluate_random_actions(make_evaluator(checkpoint)), save_count=1
    )
    assert resumed == evaluate_random_actions(make_evaluator())
