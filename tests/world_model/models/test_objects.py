import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm

from codream.world_model.data.encoding import encode_columns
from codream.world_model.models.objects import PIXEL_VARIANCE, ObjectMixture
from codream.world_model.policy import Policy
from codream.world_model.training.objects import align_objects, estimate_background
from tests.world_model.sprite_env import BALL_SIZE, SPRITE, SpriteEnv


@pytest.fixture(scope="module")
def sprite_run(make_vector_run):
    biases = [{}, {"delay": 1, "every": 2}]
    return make_vector_run(SPRITE, biases, vision={"objects": 2}, collect={"rollouts": 24})


def make_red_tracker(frame_size=64):
    model = ObjectMixture(1, frame_size).requires_grad_(False)
    model.color_means[0, 0], model.color_means[1:, 1] = 1, 1
    return model


def draw_dots(positions):
    frames = torch.zeros(len(positions), 64, 64, 3, dtype=torch.uint8)
    for frame, position in zip(frames, positions, strict=True):
        if position:
            frame[position[1] + 32, position[0] + 32, 0] = 255
    return frames


@given(st.integers(0, 2**32), st.integers(0, 60), st.integers(0, 60))
def test_features_are_the_moments_of_the_pixels_of_one_colour(seed, row, column):
    weights = np.random.default_rng(seed).integers(100, 256, (3, 3))
    frames = torch.zeros(1, 64, 64, 3, dtype=torch.uint8)
    frames[0, row : row + 3, column : column + 3, 0] = torch.from_numpy(weights)
    frames[0, 63, :, 1] = 255
    rows, columns = np.indices((3, 3)).reshape(2, -1)
    positions = np.stack([columns + column, rows + row]) - 31.5
    covariance = np.cov(positions, aweights=weights.ravel(), bias=True)
    shape = sqrtm(covariance + PIXEL_VARIANCE * np.eye(2))
    center, size = np.average(positions, 1, weights.ravel()), np.sqrt(weights.sum() / 255)
    expected = [*center, size, shape[0, 0], shape[1, 1], shape[0, 1], *[0] * 5]
    np.testing.assert_allclose(make_red_tracker().encode(frames)[0], expected, atol=0.01)


def test_features_do_not_depend_on_the_frame_size():
    frames = draw_dots([(3, -7)])
    doubled = frames.repeat_interleave(2, 1).repeat_interleave(2, 2)
    expected = make_red_tracker().encode(frames)
    torch.testing.assert_close(make_red_tracker(128).encode(doubled), expected, atol=0.07, rtol=0)


def test_an_absent_object_keeps_its_position_within_an_episode():
    model = make_red_tracker()
    frames = draw_dots([(0, 0), (2, -1), None, (9, 9), (10, 9), None, (5, 5)])
    is_first = torch.tensor([True, False, False, False, False, True, False])
    features = model.add_motion(model.encode(frames), is_first)
    assert features[:, 0].tolist() == pytest.approx([0.5, 2.5, 2.5, 9.5, 10.5, 0, 5.5], abs=1e-3)
    assert features[:, 6].tolist() == pytest.approx([0, 2, 0, 0, 1, 0, 0], abs=1e-3)
    assert features[:, 7].tolist() == pytest.approx([0, -1, 0, 0, 0, 0, 0], abs=1e-3)


def test_a_drawn_object_has_the_features_that_it_was_drawn_from():
    model, features = make_red_tracker(), torch.tensor([[5.3, -9.6, 3, 2, 1.5, 0.5, *[0] * 5]])
    torch.testing.assert_close(
        model.encode(model.draw_objects(features)), features, atol=0.2, rtol=0
    )


def test_contact_features_show_the_offset_of_a_close_object_only():
    model, latents = ObjectMixture(3, 64), torch.zeros(1, 33)
    latents[0, [0, 1, 8, 9, 16, 17]] = torch.tensor([10.0, 5, 10, 8, -20, 0])
    closeness = 3 * np.exp(-1 / 2)
    expected = [closeness, 0, closeness, closeness, 0, -closeness, 0, 0, 0]
    np.testing.assert_allclose(model.update_contacts(latents)[0, 24:], expected, atol=1e-6)
    model.is_tracked[1] = 0
    assert model.update_contacts(latents)[0, 24:].abs().max() < 1e-6


def test_dreamt_contact_features_follow_the_dreamt_positions(sprite_run):
    group, trainer = sprite_run.load_group(), sprite_run.trainer
    env = group.make_dream(trainer.controller_config, trainer.dream_config).make_env((0,))
    env.reset(torch.Generator().manual_seed(0), 32)
    [latents] = env.step(torch.eye(2).repeat(16, 1))[1].host_latents
    torch.testing.assert_close(latents, group.members[0].vision.update_contacts(latents))


def test_the_background_lacks_an_object_that_rarely_moves():
    frames = draw_dots([(0, 0)] * 9 + [(5, 5)])
    frames[:, 10] = 77
    background = estimate_background(frames)
    assert background[10].unique().tolist() == [77]
    assert background.count_nonzero() == 64 * 3


def test_aligned_objects_keep_their_indices(sprite_run):
    reference, model = (sprite_run.load_group().members[0].vision.objects for _ in range(2))
    model.reorder_slots(torch.tensor([1, 0, *range(2, len(model.logits))]))
    frames = torch.from_numpy(sprite_run.rollouts.read_shard(1, ["frames"])["frames"][:16])
    assert not torch.allclose(model.encode(frames), reference.encode(frames))
    align_objects(model, reference, torch.stack([frames[1:], frames[:-1]], dim=1))
    assert torch.equal(model.encode(frames), reference.encode(frames))


def test_training_tracks_a_small_ball_instead_of_large_terrain(sprite_run):
    group, env = sprite_run.load_group(), SpriteEnv()
    objects, images, expected = group.members[0].vision.objects, [], []
    for seed in range(1000, 1020):
        env.reset(seed)
        images += [env.step(seed % 2)[0] for _ in range(seed % 5 + 1)][-1:]
        expected.append([env.paddle, *(env.ball + BALL_SIZE / 2)])
    frames = torch.from_numpy(group.env_config.to_columns(images)["frames"])
    features = objects.to_features(objects.encode(frames)).flatten(1)
    np.testing.assert_allclose(features[:, [0, 8, 9]], np.array(expected) / 4 - 32, atol=0.15)


def test_a_member_that_sees_nothing_has_finite_latents(make_vector_run):
    bias = {"kind": "occlusion", "window": {"left": 0, "top": 0, "width": 1, "height": 1}}
    run = make_vector_run(SPRITE, [bias], vision={"steps": 2})
    assert run.load_models().data[0].means.isfinite().all()


def test_a_stored_policy_sees_the_latents_that_its_models_were_trained_on(sprite_run, tmp_path):
    group, env = sprite_run.load_group(), SpriteEnv()
    config = sprite_run.trainer.controller_config
    spec = group.make_dream(config, sprite_run.trainer.dream_config).spec
    sprite_run.trainer.make_policy(group, torch.zeros(spec.parameter_count), 0).save(tmp_path / "p")
    policy, images = Policy.load(tmp_path / "p"), [env.reset(1)[0]]
    images += [env.step(1)[0] for _ in range(6)]
    played = []
    for image in images:
        policy.step(image)
        played.append(torch.cat(policy._latents))
    steps = dict.fromkeys(["actions", "rewards", "terminated", "truncated"], np.zeros(7))
    columns = group.env_config.to_columns(images) | steps | {"first": np.arange(7) == 0}
    for member, latents in zip(group.members, torch.stack(played, dim=1), strict=True):
        expected = encode_columns(member.vision, member.bias, group.env_config, columns)["means"]
        np.testing.assert_allclose(latents, expected, atol=1e-3)
        assert np.ptp(expected[:, 6]) > 0.5
