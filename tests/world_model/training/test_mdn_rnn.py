import numpy as np
import pytest
import torch
from torch.distributions import Normal

from codream.common.device import Backend
from codream.world_model.training.mdn_rnn import train_mdn_rnn


def test_validation_loss_reaches_entropy_of_known_process(car_task, write_latents):
    rng = np.random.default_rng(0)
    actions = rng.uniform(-1, 1, (900, 6, 2))
    increments = 0.5 * actions + rng.normal(0, 0.1, actions.shape)
    # With widely spread first latents, a loss that crossed episode boundaries would be far higher.
    increments[:, 0] = rng.normal(0, 2, (900, 2))
    dataset = write_latents(increments.cumsum(1), actions)
    config = car_task.memory.replace(steps=400, batch=32)
    _, curve = train_mdn_rnn(dataset, config, seed=0, backend=Backend("auto"))
    assert curve[-1]["held_out"] == pytest.approx(Normal(0, 0.1).entropy().item(), abs=0.08)


def test_corruption_teaches_m_to_ignore_an_outlier(car_task, write_latents):
    latents = np.random.default_rng(0).normal(0, 1, (600, 1, 2)).repeat(8, axis=1)
    noise = np.random.default_rng(1).normal(0, 0.1, latents.shape)
    dataset = write_latents(latents + noise, np.zeros((600, 8, 2)))
    config = car_task.memory.replace(steps=300, batch=32, corruption=0.3)
    model, _ = train_mdn_rnn(dataset, config, seed=0, backend=Backend())
    inputs, actions, is_first = torch.zeros(5, 1, 2), torch.zeros(5, 1, 2), torch.eye(5)[:, :1]
    inputs[-1, 0, 0] = 1.5
    hidden, _ = model(inputs, actions, is_first, model.get_initial_state(1))
    assert model.predict(inputs, actions, hidden).mixture.mean[-1].abs().max() < 0.25
