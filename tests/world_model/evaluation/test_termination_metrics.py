import numpy as np
import pytest
import torch

from codream.common.device import Backend
from codream.world_model.data.latents import LatentDataset
from codream.world_model.evaluation.missed_terminations import compute_missed_terminations
from codream.world_model.evaluation.termination_metrics import compute_termination_metrics
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.training.mdn_rnn import train_mdn_rnn


def test_metrics_distinguish_trained_from_disabled_termination_head(doom_task, write_latents):
    # An episode terminates if the last of its 10 actions is 1, and is truncated otherwise.
    actions = np.random.default_rng(0).choice([-1, 1], (600, 11, 1))
    means = np.broadcast_to(np.linspace(-2, 2, 11)[:, None], (600, 11, 1))
    terminated = (actions[..., 0] == 1) & (np.arange(11) == 10)
    dataset = write_latents(means, actions, terminated=terminated)
    config = doom_task.memory.replace(steps=600, batch=32, window=16, death_weight=100)
    model, _ = train_mdn_rnn(dataset, config, 0, Backend("auto"))
    data = LatentDataset.from_validation_shard(dataset)
    all_rows = np.ones(len(data), bool)

    metrics = compute_termination_metrics(model, data)
    assert (metrics["recall"], metrics["false_alarms"]) == (1, 0)
    assert metrics["predicted_deaths"] == pytest.approx(metrics["deaths"], rel=0.05)
    missed = compute_missed_terminations(model, data, all_rows, temperature=0.1)
    assert missed == pytest.approx({"read": 0, "dreamt": 0}, abs=0.1)
    assert compute_missed_terminations(model, data, ~all_rows, temperature=0.1) == {}

    with torch.no_grad():
        model.head[-1].bias[-1] = -100
    assert compute_termination_metrics(model, data)["recall"] == 0
    missed = compute_missed_terminations(model, data, all_rows, temperature=0.1)
    assert missed == pytest.approx({"read": 1, "dreamt": 1})


def test_false_positive_rate_is_zero_without_nonterminal_steps(doom_task, write_latents):
    terminated = np.broadcast_to([False, True], (9, 2))
    dataset = write_latents(np.zeros((9, 2, 3)), terminated=terminated)
    model = MDNRNN(doom_task.memory, latent_dim=3, action_dim=2, predicts_termination=True)
    metrics = compute_termination_metrics(model, LatentDataset.from_validation_shard(dataset))
    assert metrics["false_alarms"] == 0
