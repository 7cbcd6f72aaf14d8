import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from codream.envs.predator_prey import physics
from codream.marl.analysis import (
    DISTANCES,
    AttentionSamples,
    MessageSamples,
    compute_action_angles,
    compute_left_probabilities,
    sample_steps,
)


def test_action_angles_of_deterministic_actions():
    angles = compute_action_angles(100 * torch.eye(4))
    assert abs(angles[physics.LEFT]) == pytest.approx(math.pi)
    assert angles[[physics.RIGHT, physics.UP, physics.DOWN]] == pytest.approx(
        [0, math.pi / 2, -math.pi / 2], abs=1e-6
    )


def test_out_of_range_prey_affects_receiver_only_through_messages(make_frozen_network, env_config):
    def compute_prey_effect(method):
        probabilities = compute_left_probabilities(make_frozen_network(method), env_config)
        is_out_of_range = DISTANCES > physics.SENSOR_RANGE + physics.RADIUS
        return np.ptp(probabilities[is_out_of_range], axis=1).max()

    assert compute_prey_effect("il") < 1e-6 < 1e-3 < compute_prey_effect("armi")


def test_visible_attention_of_uniform_weights_matches_baseline(make_frozen_network, env_config):
    network = make_frozen_network("commnet")
    samples = AttentionSamples.from_steps(network, sample_steps(network, env_config, range(20)))
    fractions = samples.compute_visible_attention()
    assert fractions["learned"] == pytest.approx(fractions["equal"])
    assert 1 / 3 <= fractions["equal"] <= 2 / 3


def test_example_is_selected_by_visibility():
    state = np.zeros((4, 5, 3), np.float32)
    state[0, :, 0], state[0, :, 1] = [0, 50, 100, 150, 200], [0, 10, 20, 150, 200]
    network = SimpleNamespace(compute_attention=lambda output: torch.zeros(3, 5, 5))
    samples = AttentionSamples.from_steps(network, [SimpleNamespace(state=state, output=None)])
    assert samples.is_visible.sum((1, 2)).tolist() == [0, 6, 20]
    assert samples.select_example_index() == 1


def test_agreement_is_one_when_message_determines_angle():
    rng = np.random.default_rng(0)
    angles = rng.uniform(-math.pi, math.pi, 1000)
    messages = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    agreement = MessageSamples(messages, angles, rng.permutation(angles)).compute_agreement()
    assert agreement == pytest.approx({"heard": 1, "shuffled": 0}, abs=0.05)


def test_shuffled_messages_change_receiver_angles(make_frozen_network, env_config):
    network = make_frozen_network()
    samples = MessageSamples.from_steps(network, sample_steps(network, env_config, range(5)))
    assert samples.messages.shape == (50, 5)
    assert not np.allclose(samples.angles, samples.shuffled_angles)
