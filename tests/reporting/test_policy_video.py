from contextlib import closing

import numpy as np
import pytest
import torch
from PIL import Image

from codream.reporting.policy_video import render_episode, write_dream_video, write_episode_video
from codream.world_model.policy import Policy


@pytest.fixture
def policy(data_directory):
    return Policy.load(data_directory / "policies/car_pair.safetensors")


def test_episode_video_plays_at_real_time_speed(policy, tmp_path):
    write_episode_video(policy, 0, 3, tmp_path / "episode.gif")
    with Image.open(tmp_path / "episode.gif") as video:
        # CarRacing has 50 env steps in a second, and each action lasts four.
        assert (video.n_frames, video.info["duration"]) == (3, 80)


def test_last_panel_is_the_last_members_view(policy):
    with closing(render_episode(policy, 0)) as frames:
        pixels = np.asarray(next(frames))
    np.testing.assert_array_equal(pixels[-192::3, -192::3], policy.views[-1]["frames"][0])


def test_dream_video_skips_steps_without_action_repeat(policy, tmp_path):
    host, env_config = policy.members[0], policy.env_config.replace(action_repeat=1)
    latents = torch.zeros(9, host.vision.latent_dim)
    write_dream_video(env_config, host, latents, tmp_path / "dream.gif")
    with Image.open(tmp_path / "dream.gif") as video:
        assert (video.n_frames, video.info["duration"]) == (3, 80)
