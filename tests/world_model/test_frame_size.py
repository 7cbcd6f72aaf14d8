"""A task's `game.frame_size`, from its params to its stored policy."""

import numpy as np
import pytest
import torch

from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.config.task import Task
from codream.config.validation import load_project
from codream.reporting.policy_video import render_episode
from codream.storage.episodes import EpisodeDataset
from codream.world_model.bias import Bias, ViewTransform
from codream.world_model.data.collection import collect_rollouts
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.patches import from_patches, to_patches
from codream.world_model.policy import Member, Policy, TrainingMetadata, build_controller_spec
from codream.world_model.training.vision import train_vision

RIGHT_HALF = {"left": 32, "top": 0, "width": 32, "height": 64}


def make_task(frame_size):
    game = {"environment": "CartPole-v1", "pixels": True, "frame_size": frame_size}
    vision = {"steps": 2, "batch": 4, "widths": (4, 4, 8)}
    collect = {"rollouts": 2, "decisions": 4}
    return Task.model_validate({"game": game, "vision": vision, "collect": collect})


@pytest.mark.parametrize("size", [32, 80, 128])
def test_stored_policy_acts_on_frames_of_its_size(size, tmp_path):
    task, bias = make_task(size), Bias(kind="magnification", window=RIGHT_HALF)
    collect_rollouts(task.game, task.collect, tmp_path / "rollouts")
    rollouts = EpisodeDataset.open(tmp_path / "rollouts", "rollouts")
    frames = torch.from_numpy(rollouts.read_validation_shard(["frames"])["frames"])
    assert frames.shape == (5, size, size, 3)
    vision, _ = train_vision(rollouts, bias, task.game, task.vision, 0, Backend())
    assert vision.decode(vision.encode(frames)[0]).shape == frames.shape

    members = [Member("pole", bias, vision, MDNRNN(task.memory, vision.latent_dim, 2, True))]
    spec = build_controller_spec(task.game, task.controller, members)
    training = TrainingMetadata(real_steps=0, rounds=0, learning_steps=0, updates=0)
    path = tmp_path / "policy.safetensors"
    Policy(members, spec, torch.zeros(spec.parameter_count), training).save(path)
    policy = Policy.load(path)
    assert torch.equal(policy.members[0].vision.encode(frames)[0], vision.encode(frames)[0])
    assert len({image.size for image in render_episode(policy, 0, with_reconstructions=True)}) == 1


@pytest.mark.parametrize("size", [32, 48, 128])
def test_patch_holds_eight_by_eight_pixels(size):
    images = torch.rand(2, size, size, 3)
    patches = to_patches(images)
    assert torch.equal(patches[:, size // 16, 1], images[:, 16:24, 8:16].flatten(1))
    assert torch.equal(from_patches(patches), images)


@pytest.mark.parametrize("size", [32, 96, 128])
def test_window_covers_the_same_fraction_at_every_size(size):
    env_config, bias = make_task(size).game, Bias(kind="occlusion", window=RIGHT_HALF)
    views = ViewTransform(bias, env_config)({"frames": np.ones((1, size, size, 3), np.uint8)})
    expected = np.tile(np.arange(size) >= size // 2, (size, 1))
    assert np.array_equal(views["frames"][0].any(-1), expected)
    assert np.array_equal(bias.compute_masks(env_config)["frames"], expected)


@pytest.mark.parametrize(
    ("size", "vision", "message"),
    [
        (84, "{}", "frame_size: should be a multiple of 16"),
        (144, "{}", "frame_size: should be less than or equal to 128"),
        (96, "{network: world_models, widths: [4, 4, 4, 4]}", "cannot encode frames of size 96"),
    ],
)
def test_unsupported_size_is_rejected(size, vision, message, tmp_path):
    (path := tmp_path / "params.yaml").write_text(
        "random_play: [pole]\nagents: {pole: {task: pole}}\ntasks: {pole: {game: "
        f"{{environment: CartPole-v1, pixels: true, frame_size: {size}}}, vision: {vision}}}}}"
    )
    with pytest.raises(CodreamError, match=message):
        load_project(path)
