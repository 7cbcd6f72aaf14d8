import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from codream.common.device import Backend
from codream.storage.episodes import EpisodeDataset, get_shard_path, write_shard
from codream.storage.headers import write_manifest
from codream.world_model.bias import Bias
from codream.world_model.models.vae import VAE
from codream.world_model.training.vae import VAELoss, train_vae


@pytest.mark.parametrize("free_nats", [0, 1000])
def test_loss_is_weighted_squared_error_plus_kl(car_task, free_nats):
    torch.manual_seed(0)
    config = car_task.vision.replace(free_nats=free_nats, kl_weight=3, dashboard_weight=5)
    vae, views = VAE(config), torch.randint(256, (4, 64, 64, 3)).byte()
    torch.nn.init.zeros_(vae.decoder[-1].weight)
    output_bias = torch.nn.init.zeros_(vae.decoder[-1].bias)
    error = (output_bias.view(8, 8, 3).repeat(8, 8, 1) - views / 256).square()
    divergence = kl_divergence(Normal(*vae.encode(views)), Normal(0, 1)).sum(1).mean()
    expected = (error[:, :56].sum() + 5 * error[:, 56:].sum()) / 4 + 3 * max(divergence, free_nats)
    loss = VAELoss(vae, config, scene_rows=56)((views,))
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, output_bias) for x in (loss, expected)))


def test_bf16_loss_and_gradient_match_fp32(car_task):
    torch.manual_seed(0)
    vae, views = VAE(car_task.vision), torch.randint(256, (8, 64, 64, 3)).byte()
    vae.set_mean_view(views)
    results = []
    for precision in ("fp32", "bf16"):
        torch.manual_seed(1)
        with Backend(precision).autocast():
            loss = VAELoss(vae, car_task.vision, scene_rows=56)((views,))
        results.append([loss, *torch.autograd.grad(loss, list(vae.parameters()))])
    for fp32_values, bf16_values in zip(*results, strict=True):
        assert (fp32_values - bf16_values).norm() < 0.05 * fp32_values.norm()


def test_train_reconstructs_biased_view(car_task, tmp_path):
    frames = np.full((12, 64, 64, 3), 40, np.uint8)
    for index, frame in enumerate(frames):
        frame[4 * index : 4 * index + 8, :, index % 3] = 220
    for index in range(2):
        columns = {"frames": frames, "first": np.ones(12, bool)}
        write_shard(get_shard_path(tmp_path, index), "rollouts", columns, {})
    write_manifest(tmp_path, "rollouts", {"rows": [12, 12]})
    bias = Bias(kind="occlusion", window={"left": 0, "top": 0, "width": 32, "height": 64})
    config = car_task.vision.replace(steps=300, batch=12, widths=(16, 16, 32))
    rollouts, layout = EpisodeDataset.open(tmp_path, "rollouts"), car_task.game.layout
    vae, _ = train_vae(rollouts, bias, car_task.game, config, seed=0, backend=Backend("auto"))
    views = bias.view(frames, layout)
    decoded = vae.decode(vae.encode(torch.from_numpy(views))[0]).numpy()
    assert np.abs(decoded.astype(int) - views).mean() < np.abs(views - views.mean(0)).mean() / 4
