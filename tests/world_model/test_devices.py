"""The requirements of training on a GPU that can be verified on a CPU."""

import sys

import pytest
import torch

from codream.common.device import Backend
from codream.world_model.models.mdn_rnn import MDNRNN
from codream.world_model.models.reward import RewardModel
from codream.world_model.models.translator import Translator
from codream.world_model.models.vae import VAE
from codream.world_model.training.loop import MSELoss
from codream.world_model.training.mdn_rnn import MDNRNNLoss
from codream.world_model.training.vae import VAELoss

META_DEVICE = torch.device("meta")  # like a GPU, it rejects operations with CPU tensors


def test_every_loss_backpropagates_on_another_device(car_task, doom_task):
    latents, flags = torch.zeros(5, 2, 3), torch.zeros(5, 2, dtype=torch.bool)
    views = torch.zeros(2, 64, 64, 3, dtype=torch.uint8)
    windows = torch.zeros(2, car_task.rule.window, 3)
    mdn_rnn = MDNRNN(
        doom_task.memory,
        latent_dim=3,
        action_dim=3,
        predicts_termination=True,
        predicts_reward=True,
    )
    batches = {
        VAELoss(VAE(car_task.vision), car_task.vision, scene_rows=56): [views],
        MDNRNNLoss(mdn_rnn, doom_task.memory): [latents, latents, flags, flags, flags.float()],
        MSELoss(RewardModel(car_task.rule, latent_dim=3)): [windows, torch.zeros(2)],
        MSELoss(Translator(car_task.translator, latent_dim=3)): [latents, latents],
    }
    for loss, batch in batches.items():
        for _ in range(2):  # the second batch reads the LSTM state that the first one left
            loss.to(META_DEVICE)(tuple(x.to(META_DEVICE) for x in batch)).backward()
        assert {parameter.grad.device for parameter in loss.parameters()} == {META_DEVICE}


def test_training_stages_import_without_simulators(root, run_command):
    names = "vae", "encode", "memory", "rule", "translate", "evolve"
    modules = ", ".join(f"stages.{name}" for name in names)
    code = f"import sys; sys.modules.update(Box2D=None, vizdoom=None); import {modules}; print(1)"
    assert run_command(root, sys.executable, "-c", code).stdout == "1\n"


@pytest.mark.parametrize(
    ("has_gpu", "expected"), [(True, ["cpu", "cuda"]), (False, ["cpu", "cpu"])]
)
def test_gpu_is_used_only_on_request(project, monkeypatch, has_gpu, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    names = project.device, "auto"
    assert [Backend(device_name=name).device.type for name in names] == expected
