import torch

from codream.common.device import Backend
from codream.world_model.training.translator import PairedLatents, train_translator


def test_train_fits_rotation_and_excludes_validation_rows(car_task, make_latents):
    torch.manual_seed(0)
    host, rotation = torch.randn(1000, 3), torch.linalg.qr(torch.randn(3, 3)).Q
    guest = host @ rotation
    guest[950:] += 10
    config = car_task.translator.replace(widths=(32,), steps=300, batch=64, learning_rate=0.02)
    data = PairedLatents(make_latents(host), make_latents(guest))
    translator, curve = train_translator(data, config, (0, 1), Backend("auto"))
    assert (translator(host) - host @ rotation).square().mean() < 0.01
    assert 99 < curve[-1]["held_out"] < 101


def test_max_training_rows_are_evenly_spaced_over_training_rows(make_latents):
    latents = make_latents(torch.arange(100.0)[:, None])
    _, targets = PairedLatents(latents, latents, max_training_rows=5).sample_batch(500)
    assert targets.unique().tolist() == [0, 19, 38, 57, 76]
