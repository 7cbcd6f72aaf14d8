import shutil
from contextlib import chdir, suppress

import imageio_ffmpeg
import numpy as np
import pygame
import pytest
import torch
from PIL import Image

from codream.cli.dream_viewer import adjust_temperature, compute_key_action, render_dreams
from codream.cli.viewer import play_dream, play_policy
from codream.cli.window import display_frames, open_recording
from codream.common.errors import CodreamError
from codream.envs.car_racing.config import CarRacingConfig
from codream.marl.policy import TeamPolicy
from codream.world_model.dream.algorithm import run_collective_dream
from codream.world_model.dream.config import DreamConfig
from codream.world_model.dream.group import Group
from codream.world_model.models.controller import ControllerConfig
from codream.world_model.policy import Policy


@pytest.fixture
def data_directory(root):
    return root / "tests/data/format_1"


@pytest.mark.parametrize(
    ("policy_class", "name", "expected_size"),
    [(Policy, "car_pair", (1080, 214)), (TeamPolicy, "team_armi", (512, 512))],
)
def test_play_records_without_a_display(
    data_directory, tmp_path, policy_class, name, expected_size
):
    policy = policy_class.load(data_directory / f"policies/{name}.safetensors")
    play_policy(policy, 0, tmp_path / "a b.mp4", 5)
    metadata, *frames = imageio_ffmpeg.read_frames(str(tmp_path / "a b.mp4"))
    assert (metadata["size"], len(frames)) == (expected_size, 5)


@pytest.mark.parametrize(
    ("name", "file_name", "message"),
    [
        ("team_armi", None, "no display; add --record"),
        ("team_armi", "video.avi", r"must be \.gif or \.mp4"),
        ("team_spread", "video.gif", "has no renderer"),
    ],
)
def test_play_rejects_what_it_cannot_show(data_directory, tmp_path, name, file_name, message):
    policy = TeamPolicy.load(data_directory / f"policies/{name}.safetensors")
    with pytest.raises(CodreamError, match=message):
        play_policy(policy, 0, file_name and tmp_path / file_name, None)
    assert not list(tmp_path.iterdir())


def test_interrupted_recording_keeps_its_frames(tmp_path):
    with suppress(KeyboardInterrupt), open_recording(tmp_path / "a.gif", 50) as append_frame:
        append_frame(Image.new("RGB", (4, 4), "red"))
        raise KeyboardInterrupt
    with Image.open(tmp_path / "a.gif") as video:
        assert video.convert("RGB").getpixel((0, 0)) == (255, 0, 0)


def test_viewer_shows_the_dream_that_trains_a_controller(data_directory):
    group = Group.load(data_directory / "groups/car_pair")
    config = DreamConfig(hosting="turns", rollouts=2, horizon=4, temperature=0.7)
    dream = group.make_dream(ControllerConfig(hidden=[]), config)
    # Only the last bias is nonzero, so this controller always drives straight at full throttle.
    controller = 99 * torch.eye(dream.spec.parameter_count)[-1:]
    steps = run_collective_dream(dream, controller, {(1,): torch.Generator().manual_seed(3)})
    frames = render_dreams(group, 1, 0.7, 3, {"up"})
    for (_, outcome), frame in zip(steps, frames, strict=False):
        [host_latent] = outcome.host_latents
        guest_latent = group.world_models[1].translators[0](host_latent)
        left = (frame.width - 2 * 192 - 6) // 2
        for index, latent, column in ((1, host_latent, left), (0, guest_latent, left + 198)):
            panel = np.asarray(frame)[22 : 22 + 192 : 3, column : column + 192 : 3]
            np.testing.assert_array_equal(panel, group.members[index].vision.decode(latent)[0])


@pytest.mark.parametrize(
    ("action_dim", "keys", "expected"),
    [(2, {"left", "up"}, [-1, 1]), (2, set(), [0, 0]), (3, {"right", "down"}, [1, -1, 1])],
)
def test_arrow_keys_map_to_actions(action_dim, keys, expected):
    assert compute_key_action(CarRacingConfig(controls=action_dim), keys).tolist() == expected


@pytest.mark.parametrize(
    ("temperature", "keys", "expected"),
    [(1, {"+"}, 1.05), (1.05, {"-"}, 1), (1, {"=", "-"}, 1), (5, {"+"}, 5), (0.05, {"-"}, 0.05)],
)
def test_plus_and_minus_keys_adjust_the_temperature(temperature, keys, expected):
    assert adjust_temperature(temperature, keys) == pytest.approx(expected)


def test_window_reports_held_and_tapped_keys_until_escape():
    events_by_frame = [
        [(pygame.KEYDOWN, pygame.K_LEFT), (pygame.KEYDOWN, pygame.K_r), (pygame.KEYUP, pygame.K_r)],
        [],
        [(pygame.KEYUP, pygame.K_LEFT)],
        [(pygame.KEYDOWN, pygame.K_ESCAPE)],
    ]
    active_keys, keys_by_frame = set(), []
    pygame.display.init()
    for _ in display_frames([Image.new("RGB", (4, 4), "red")] * 9, "title", 1, active_keys):
        assert pygame.display.get_surface().get_at((0, 0)) == pygame.Color("red")
        keys_by_frame.append(set(active_keys))
        for event_type, key in events_by_frame.pop(0):
            pygame.event.post(pygame.event.Event(event_type, key=key))
    assert keys_by_frame == [set(), {"left", "r"}, {"left"}, set()]


def test_dream_recording_depends_on_keys_and_never_overwrites(completed_workspace, tmp_path):
    def record(file_name, *keys):
        with chdir(completed_workspace):
            play_dream("car_left", None, None, 0, keys, tmp_path / file_name, 8)
        return (tmp_path / file_name).read_bytes()

    assert record("a.gif", "up") == record("b.gif", "up") != record("c.gif", "down")
    with pytest.raises(CodreamError, match=r"a\.gif already exists"):
        record("a.gif")
    with Image.open(tmp_path / "a.gif") as video:
        assert video.width == 3 * 192 + 2 * 6  # the agent's largest group has three members


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["play", "team_il"], "`codream repro train_team@team_il`"),
        (["play", "car_par"], "did you mean car_pair"),
        (["dream", "doom_clear"], "`codream repro translate@doom_clear`"),
        (["dream", "doom_clea"], "did you mean doom_clear"),
    ],
)
def test_missing_input_error_names_the_fix(
    completed_workspace, run_command, tmp_path, arguments, expected
):
    shutil.copy(completed_workspace / "params.yaml", tmp_path)
    assert expected in run_command(tmp_path, "codream", *arguments, succeeds=False).stderr
