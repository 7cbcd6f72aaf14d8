import numpy as np
import pytest
import torch

from codream.common.device import Backend
from codream.common.errors import CodreamError
from codream.world_model.training.reward import train_reward_model


@pytest.mark.parametrize("network", ["mlp", "rnn"])
def test_train_fits_reward_of_two_latents_and_skips_terminal_steps(
    car_task, write_latents, network
):
    means = np.random.default_rng(0).normal(size=(600, 5, 2))
    rewards = np.diff(means[..., 0], prepend=means[:, :1, 0])
    terminated = np.broadcast_to(np.arange(5) == 4, rewards.shape)
    rewards[terminated] = -100
    config = car_task.rule.replace(
        network=network, endings=False, width=16, steps=300, batch=64, learning_rate=0.02
    )
    dataset = write_latents(means, rewards=rewards, terminated=terminated)
    model, curve = train_reward_model(dataset, config, 0, Backend("auto"))
    assert curve[-1]["held_out"] < 0.02
    window = torch.zeros(1, config.window, 2)
    window[0, -2:, 0] = torch.tensor([-0.5, 1.0])
    assert model(window).item() == pytest.approx(1.5, abs=0.15)


def test_train_on_one_step_episodes_requires_endings(car_task, write_latents):
    terminated = np.broadcast_to([False, True], (9, 2))
    dataset = write_latents(np.zeros((9, 2, 3)), rewards=terminated, terminated=terminated)
    with pytest.raises(CodreamError, match=r"set rule\.endings to true"):
        train_reward_model(dataset, car_task.rule.replace(endings=False), 0, Backend())
    _, curve = train_reward_model(dataset, car_task.rule.replace(endings=True), 0, Backend())
    assert curve[-1]["held_out"] < curve[0]["held_out"]
